"""One backbone from its first weights to its trained ones, with the caches that spare it repeated work."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from newkind.errors import InvalidInput
from newkind.model.extractor import stock
from newkind.training import backbones
from newkind.training.balance import Balance
from newkind.training.data.batches import Batches
from newkind.training.data.cache import TensorCache
from newkind.training.data.photos import TrainingPhoto, by_class, subsample
from newkind.training.data.split import HoldOutSplit
from newkind.training.distributed import ProcessGroup
from newkind.training.evaluate.measures import EmbeddedPhotos
from newkind.training.fit import balancing, loop
from newkind.training.fit.features import Features
from newkind.training.fit.learner import Learner
from newkind.training.progress import Progress
from newkind.training.settings import TrainingSettings

_PHOTOS_FOR_A_FIRST_WEIGHT = 16
_BLENDS = (0.35, 0.7, 1.0)
_UNTRAINED = "Embedding, untrained"


class Trainer:
    """`work` is this run's own folder. `cache` is one that outlasts it, and that other runs may share."""

    def __init__(
        self,
        settings: TrainingSettings,
        split: HoldOutSplit,
        work: Path,
        cache: Path | None,
        group: ProcessGroup,
        progress: Progress,
    ) -> None:
        self._settings, self._split, self._group, self._progress = settings, split, group, progress
        if settings.backbone in stock.FURTHER:
            raise InvalidInput(
                f"{settings.backbone} does not classify, so it is no backbone. Choose a stock extractor."
            )
        torch.manual_seed(settings.seed)
        self.backbone = backbones.load(settings.backbone, size=settings.size, crop=settings.crop).to(group.device)
        identity, depth = self.backbone.manifest().identity, self.backbone.depth
        if not group.agrees(_key(identity, settings.model_dump(), split)):
            raise InvalidInput("The processes differ in their photos or settings. Give every machine the same.")
        self._kept = cache or work
        dtype = group.dtype(settings.mixed_precision)
        kept = self._kept / f"{identity}-{dtype}"
        self._checkpoint = work / f"checkpoint-{_key(identity, settings.all_stages, split)}.safetensors"
        self._shared = (
            kept / f"first-stage-{_key(identity, settings.first_stage, split)}.safetensors" if cache else None
        )
        self._untrained = TensorCache(kept / "untrained-readings")
        blocks = min(settings.blocks, depth) if self.backbone.source else depth
        activations = (
            TensorCache(kept / f"all-but-last-{blocks}") if blocks < depth and not settings.changes_pixels else None
        )
        self._features = Features(self.backbone, blocks, activations, dtype, group, progress)

    def untrained(self, photos: Sequence[TrainingPhoto]) -> EmbeddedPhotos:
        """To be called before `fit`, or with a blend of 0."""
        embeddings = self._features.embed(photos, _UNTRAINED, self._untrained)
        return EmbeddedPhotos(embeddings, self._features.references())

    def balance(self) -> Balance | None:
        """One that suits the training photos, for the backbone to be given after `fit`. To be called before it."""
        if not (self._settings.balance and self.backbone.looks):
            return None
        blank = Balance(self.backbone.parts, self.backbone.looks)
        read = partial(self._features.read, what=_UNTRAINED, kept=self._untrained)
        found = balancing.find(blank, self._split.seen, read, self._settings.seed, self._group)
        return found and found.to(self._group.device)

    def fit(self, loaders: int = 0, *, compiled: bool = False) -> Learner:
        settings, seen, activations = self._settings, self._split.seen, self._features.activations
        self._features.fill_cache(seen)
        classes = {label: index for index, label in enumerate(by_class(seen))}
        size = self.backbone.preprocessing.size
        batches = Batches(seen, classes, activations or self._frames(), size, settings, self._group)
        start = self._first_weights(len(classes))
        learner = Learner(self.backbone, self._features.blocks, start, settings, cached=activations is not None)
        first = _learnable(self.backbone, self._features.blocks)
        if compiled:
            learner.compile_back()
        loop.fit(learner, batches, self._checkpoint, self._shared, loaders, self._progress)
        self._ends = first, _learnable(self.backbone, self._features.blocks)
        return learner

    @property
    def blends(self) -> tuple[float, ...]:
        """Those worth trying. With two towers the far end is no better for later classes, yet can win by chance."""
        return _BLENDS[:-1] if isinstance(self.backbone, backbones.TwoTowers) else _BLENDS

    def blend(self, share: float) -> None:
        """After `fit`, sets the weights `share` of the way from the first to the trained ones.

        A part of the way often keeps most of the gain and most of what the backbone knew (Wortsman et al., "Robust
        fine-tuning of zero-shot models", CVPR 2022).
        """
        first, last = self._ends
        blended = {name: torch.lerp(first[name], last[name], share) for name in first}
        self.backbone.back_layers(self._features.blocks).load_state_dict(blended, strict=False)

    def trained(self, photos: Sequence[TrainingPhoto]) -> EmbeddedPhotos:
        """To be called after `fit`."""
        seen = {photo.digest for photo in self._split.seen}
        return EmbeddedPhotos(self._features.embed(photos, "Embedding, trained"), self._features.references(), seen)

    def _frames(self) -> TensorCache:
        """Each training photo, decoded once. For random crops it keeps the margin that the centre crop leaves out."""
        framing = self.backbone.preprocessing
        if self._settings.augment:
            framing = replace(framing, size=round(framing.size / framing.crop), crop=1)

        def frame(photo: TrainingPhoto) -> tuple[Tensor]:
            return (torch.tensor(framing.pixels(photo.load(), photo.box)),)

        frames = TensorCache(self._kept / f"frames-{framing.size}-{framing.crop:g}")
        frames.fill(self._split.seen, frame, "Decoding photos", self._group, self._progress)
        return frames

    def _first_weights(self, classes: int) -> Tensor:
        """A pretrained backbone's classifier starts at the class means."""
        if not self.backbone.source:
            return torch.randn(classes, self.backbone.dimension)
        sample = subsample(self._split.seen, _PHOTOS_FOR_A_FIRST_WEIGHT, self._settings.seed)
        embeddings = self._features.embed(sample, _UNTRAINED, self._untrained)
        rows = [[torch.from_numpy(embeddings[photo.digest]) for photo in some] for some in by_class(sample).values()]
        return torch.stack([torch.stack(some).mean(dim=0) for some in rows])


def _learnable(backbone: backbones.Backbone, blocks: int) -> dict[str, Tensor]:
    state = backbone.back_layers(blocks).state_dict()
    return {name: value.clone() for name, value in state.items() if value.is_floating_point()}


def _key(untrained: str, settings: dict[str, Any], split: HoldOutSplit) -> str:
    """Equal only for runs that take the same steps."""
    photos = [[(photo.label, photo.digest, photo.is_copy) for photo in part] for part in vars(split).values()]
    return hashlib.sha256(json.dumps([untrained, settings, photos]).encode()).hexdigest()[:16]

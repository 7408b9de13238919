"""Photos through the backbone, with the frozen front's share of the work done only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from newkind.model import references
from newkind.model.arrays import Floats, Pixels
from newkind.training.backbones import Activations, Backbone
from newkind.training.data.batches import on_device
from newkind.training.data.cache import TensorCache
from newkind.training.data.photos import TrainingPhoto, framed
from newkind.training.distributed import ProcessGroup
from newkind.training.progress import Progress

_BATCH = 64
_PIXELS_AT_ONCE = 4 * 224**2
"""On a CPU, more only spills out of its caches."""


@dataclass(frozen=True)
class Features:
    """In training's own precision. They start and judge a run; what a bundle stores comes from its graph."""

    backbone: Backbone
    blocks: int
    activations: TensorCache | None
    dtype: torch.dtype
    group: ProcessGroup
    progress: Progress

    @torch.no_grad()
    def fill_cache(self, photos: Sequence[TrainingPhoto]) -> None:
        def halved(photo: TrainingPhoto) -> Activations:
            return tuple(row.half() if row.is_floating_point() else row for (row,) in self._front([photo]))

        if self.activations is not None:
            with self.group.autocast(self.dtype):  # Around all photos, so that the weights are cast once.
                self.activations.fill(photos, halved, "Caching activations", self.group, self.progress)

    def embed(self, photos: Sequence[TrainingPhoto], what: str, kept: TensorCache | None = None) -> dict[str, Floats]:
        """Embeddings by digest, from the weights and the balance as they are now."""
        embeddings = self._rows(photos, what, kept, self._weighed, self.backbone.dimension)
        return dict(zip((photo.digest for photo in photos), embeddings.numpy(), strict=True))

    def read(self, photos: Sequence[TrainingPhoto], what: str, kept: TensorCache) -> Tensor:
        """The backbone's readings, a row a photo."""
        width = self.backbone.dimension + sum(self.backbone.parts[part] for part in self.backbone.looks)
        return self._rows(photos, what, kept, Tensor.cpu, width)

    @torch.no_grad()
    def references(self) -> Floats:
        """The embeddings of the pictures that the head measures "unrelated" by."""
        self.backbone.eval()
        return torch.cat([self._weighed(self._readings(some)) for some in self._reference_fronts]).numpy()

    @torch.no_grad()
    def _rows(
        self,
        photos: Sequence[TrainingPhoto],
        what: str,
        kept: TensorCache | None,
        finish: Callable[[Tensor], Tensor],
        width: int,
    ) -> Tensor:
        """What `finish` makes of each photo's readings, which `kept` holds. The processes share the work."""
        self.fill_cache(photos)
        self.backbone.eval()
        rows, mine = torch.zeros(len(photos), width), []
        for index in range(self.group.rank, len(photos), self.group.size):
            if kept is not None and photos[index] in kept:
                rows[[index]] = finish(*kept.batch([photos[index]]))
            else:
                mine.append(index)
        fitting = max(1, _PIXELS_AT_ONCE // self.backbone.preprocessing.size**2)
        size = _BATCH if self.group.device.type == "cuda" else min(_BATCH, fitting)
        for batch in self.progress.batches(mine, size, what):
            readings = self._readings(self._activations([photos[index] for index in batch]))
            rows[batch] = finish(readings)
            if kept is not None:
                for index, row in zip(batch, readings, strict=True):
                    kept[photos[index]] = (row.clone(),)
        return self.group.sum(rows)

    @cached_property
    def _reference_fronts(self) -> list[Activations]:
        return [self._front_of(picture[None]) for picture in references.pictures(self.backbone.preprocessing.size)]

    def _activations(self, photos: list[TrainingPhoto]) -> Activations:
        if self.activations is None:
            return self._front(photos)
        return on_device(self.activations.batch(photos), self.group.device)

    def _front(self, photos: list[TrainingPhoto]) -> Activations:
        return self._front_of(framed(photos, self.backbone.preprocessing))

    def _front_of(self, pixels: Pixels) -> Activations:
        with self.group.autocast(self.dtype):
            return self.backbone.front(torch.tensor(pixels, device=self.group.device), self.blocks)

    def _readings(self, activations: Activations) -> Tensor:
        with self.group.autocast(self.dtype):
            return self.backbone.readings(activations, self.blocks).float()

    def _weighed(self, readings: Tensor) -> Tensor:
        return normalize(self.backbone.weigh(readings.to(self.group.device)), dim=-1).cpu()

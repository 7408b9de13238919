"""The RDI paper's looks inside an extractor. A bundle keeps no classifier, so prototypes stand in for its weights."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import BaseModel

from newkind.model.arrays import Flags, Floats, Indices, Pixels, unit
from newkind.model.extractor.extractor import Extractor
from newkind.training.data.photos import TrainingPhoto, subsample
from newkind.training.evaluate.measures import EmbeddedPhotos, classes_of
from newkind.training.evaluate.protocol import SessionPlan
from newkind.training.fit import rdi
from newkind.training.progress import Progress

_CLASSES_SHOWN = 5
_PHOTOS_A_CLASS = 12
_PHOTOS_IN_PAIRS = 1500


class PatchCosines(BaseModel, frozen=True):
    """Mean cosines of the patches of base test photos to prototypes. None where no patch is of that kind."""

    central_to_own: float | None
    central_to_others: float | None
    redundant_to_own: float | None
    redundant_to_others: float | None


@dataclass(frozen=True)
class PatchView:
    """One test photo, with an (h, w) map of p values."""

    label: str
    novel: bool
    pixels: Pixels
    embedding: Floats
    """(p,)"""
    irrelevant: Floats
    """(p,): the pooled ALI patches, which is the dummy class's feature. Zero if there are none."""
    match: Floats
    """(h, w): each patch's cosine to the predicted class."""
    relevant: Flags
    """(h, w)"""
    to_own: Floats
    """(h, w)"""
    to_others: Floats
    """(h, w): the mean over the other classes."""


@dataclass(frozen=True)
class Analyses:
    looks: list[PatchView]
    within: Floats
    """Cosine distances between test photos of one base class."""
    between: Floats

    @classmethod
    def of(
        cls,
        extractor: Extractor,
        embedded: EmbeddedPhotos,
        sessions: SessionPlan,
        rho: float | None,
        progress: Progress,
    ) -> "Analyses":
        examples, test = sessions.after(len(sessions.taught) - 1)
        labels, evidence = embedded.evidence(examples)
        base = sessions.base
        tested = [label for label in labels if label in {photo.label for photo in test}]
        shown = _spread([label for label in tested if label in base], _CLASSES_SHOWN)
        shown += _spread([label for label in tested if label not in base], _CLASSES_SHOWN)
        photos = subsample([photo for photo in test if photo.label in shown], _PHOTOS_A_CLASS, 0)
        looks = [
            _look(extractor, photo, evidence.means, labels.index(photo.label), photo.label not in base, rho)
            for photo in progress.track(photos, "Looking at patches", len(photos))
        ]
        paired = subsample([photo for photo in test if photo.label in base], max(2, _PHOTOS_IN_PAIRS // len(base)), 0)
        return cls(looks, *distances(embedded.of(paired), classes_of(paired, labels)))

    @property
    def patch_cosines(self) -> PatchCosines:
        def mean(side: str, relevant: bool) -> float | None:
            parts = [getattr(look, side)[look.relevant == relevant] for look in self.looks if not look.novel]
            return float(np.concatenate(parts).mean()) if sum(map(len, parts)) else None

        return PatchCosines(
            central_to_own=mean("to_own", True),
            central_to_others=mean("to_others", True),
            redundant_to_own=mean("to_own", False),
            redundant_to_others=mean("to_others", False),
        )


def distances(embeddings: Floats, classes: Indices) -> tuple[Floats, Floats]:
    """The cosine distance of each pair of (n, d) unit embeddings: within a class, and between two."""
    first, second = np.triu_indices(len(classes), 1)
    apart = 1 - (embeddings @ embeddings.T)[first, second]
    same = classes[first] == classes[second]
    return apart[same], apart[~same]


def _look(
    extractor: Extractor, photo: TrainingPhoto, means: Floats, own: int, novel: bool, rho: float | None
) -> PatchView:
    pixels = extractor.bundle.manifest.preprocessing.pixels(photo.load(), photo.box)
    embeddings, maps = extractor.embed_with_patches(pixels[None])
    width = maps.shape[-1]
    embedding, prototypes = unit(embeddings[0, :width]), unit(means[:, :width])
    patches = torch.tensor(maps).flatten(1, 2)
    with_dummy = torch.tensor(np.pad(prototypes, ((0, 1), (0, 0))))
    mask = rdi.relevant_patches(torch.tensor(embedding[None]), patches, with_dummy, rho)
    cosines = unit(maps[0]) @ prototypes.T
    return PatchView(
        label=photo.label,
        novel=novel,
        pixels=pixels,
        embedding=embedding,
        irrelevant=unit(rdi.pool(patches, ~mask)[0].numpy()),
        match=cosines[..., (prototypes @ embedding).argmax()],
        relevant=mask.numpy().reshape(maps.shape[1:3]),
        to_own=cosines[..., own],
        to_others=np.delete(cosines, own, axis=-1).mean(axis=-1),
    )


def _spread(labels: list[str], count: int) -> list[str]:
    return labels[:: max(1, len(labels) // count)][:count]

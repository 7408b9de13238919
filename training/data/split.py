"""Which photos and classes training must not see, so that they can judge it afterwards."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from newkind.errors import InvalidInput
from newkind.model.arrays import Floats
from newkind.training.data.photos import TrainingPhoto, by_class

FEWEST_CLASSES = 2

_FEWEST_TO_SPARE_A_CLASS = 4
_NEAR = 0.25
"""Two shots are near-identical when their squared distance is under this share of the variance within either, and
of the variance across all photos. The second keeps a fixed camera's background from making every shot a twin."""
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class HoldOutSplit:
    seen: list[TrainingPhoto]
    unseen: list[TrainingPhoto]
    """Photos of the classes in `seen`."""
    novel: list[TrainingPhoto]
    """All photos of the classes that are held out whole."""


class NearDuplicates:
    """Finds near-identical shots by their thumbnails, which need no extractor and are the same on every machine."""

    def __init__(self, photos: Sequence[TrainingPhoto]) -> None:
        self._variance = float(_thumbnails(photos).var(axis=0).sum())

    def groups(self, photos: Sequence[TrainingPhoto]) -> list[list[TrainingPhoto]]:
        """The photos, with the boxes of one file, and all that a chain of near-identical shots joins, in one group."""
        thumbnails = _thumbnails(photos)
        first: dict[Path | bytes, int] = {}
        group = np.array([first.setdefault(photo.source, number) for number, photo in enumerate(photos)])
        for start in range(0, len(photos), _ROWS_AT_ONCE):
            for near in self._near(thumbnails[start : start + _ROWS_AT_ONCE], thumbnails):
                if len(joined := np.unique(group[near])) > 1:
                    group[np.isin(group, joined)] = joined[0]
        members: dict[int, list[TrainingPhoto]] = {}
        for number, photo in zip(group.tolist(), photos, strict=True):
            members.setdefault(number, []).append(photo)
        return list(members.values())

    def _near(self, these: Floats, those: Floats) -> np.typing.NDArray[np.bool_]:
        # Whole numbers in float64 make these sums exact, so that equal thumbnails are at distance zero.
        a, b = these.astype(np.float64), those.astype(np.float64)
        distances = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
        scale = np.minimum(np.minimum.outer(_contrast(a), _contrast(b)), self._variance)
        return np.asarray(distances <= _NEAR * scale)


def hold_out(photos: Sequence[TrainingPhoto], photo_share: float, class_share: float, seed: int) -> HoldOutSplit:
    """Holds out about those shares. Near-identical shots in a class, and copies of a file anywhere, stay together."""
    classes = by_class(sorted(photos, key=lambda photo: photo.digest))
    if len(classes) < FEWEST_CLASSES:
        raise InvalidInput(
            f"Training needs photos of at least {FEWEST_CLASSES} classes, and found "
            f"{f'only {next(iter(classes))!r}' if classes else 'none'}. Give one subfolder of photos for each class."
        )
    if not (photo_share or class_share):
        return HoldOutSplit([photo for members in classes.values() for photo in members], [], [])
    rng = random.Random(seed)
    twins = NearDuplicates(photos)
    groups = {label: twins.groups(members) for label, members in classes.items()}
    labels = rng.sample(list(classes), len(classes))
    spare = 0
    if class_share and len(classes) >= _FEWEST_TO_SPARE_A_CLASS:
        spare = min(max(1, round(class_share * len(classes))), len(classes) - FEWEST_CLASSES)
    # Only a class with two different shots can be both taught and asked about.
    novel = sorted(labels, key=lambda label: len(groups[label]) < 2)[:spare]

    unseen = [photo for label in classes if label not in novel for photo in _some(groups[label], photo_share, rng)]
    held = set(unseen)
    seen = [photo for label in classes if label not in novel for photo in classes[label] if photo not in held]
    digests = {photo.digest for photo in seen}
    return HoldOutSplit(
        seen,
        [photo for photo in unseen if photo.digest not in digests],
        [photo for label in sorted(novel) for photo in classes[label] if photo.digest not in digests],
    )


def _some(groups: list[list[TrainingPhoto]], share: float, rng: random.Random) -> list[TrainingPhoto]:
    """Whole groups that make up about `share` of the photos: at least one, and never the largest."""
    if not share:
        return []
    wanted = max(1, round(share * sum(map(len, groups))))
    candidates = rng.sample(groups, len(groups))
    candidates.remove(max(candidates, key=len))
    taken: list[TrainingPhoto] = []
    for group in candidates:
        if len(taken) + len(group) <= wanted:
            taken += group
    return taken or min(candidates, key=len, default=[])


def _thumbnails(photos: Sequence[TrainingPhoto]) -> Floats:
    joined = np.frombuffer(b"".join(photo.thumbnail for photo in photos), np.uint8)
    return joined.reshape(len(photos), -1).astype(np.float32)


def _contrast(thumbnails: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.float64]:
    """Each thumbnail's squared distance from its own mean colour."""
    colours = thumbnails.reshape(len(thumbnails), -1, 3)
    return np.asarray(((colours - colours.mean(axis=1, keepdims=True)) ** 2).sum(axis=(1, 2)))

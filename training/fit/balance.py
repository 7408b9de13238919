"""How much each part of an embedding should count on this kind of photo.

Texture tells fields from forests, and says little about birds. A weight for each part is too little to learn the
training classes by heart, so what it gains holds for later classes too, also where trained blocks would harm them.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from newkind.model.arrays import Floats, Indices, unit
from newkind.model.head.evidence import Evidence, members
from newkind.model.head.parameters import DEFAULTS
from newkind.model.head.whitening import Scatter, Whitening
from newkind.training.data.photos import TrainingPhoto, by_class
from newkind.training.data.split import FEWEST_CLASSES, NearDuplicates
from newkind.training.evaluate.measures import EmbeddedPhotos

_PHOTOS, _CLASSES = 1400, 100
_TRIALS, _DRAWS, _SHOTS = 4, 10, 3
_FEWEST_SHOTS = 4
"""Different shots of a class: two to measure its scatter by, one to teach and one to ask about."""
_STEP, _MOST_STEPS = 2**0.5, 4
"""No part counts more than four times, or less than a quarter, as much against another as it did."""
_WORTH_A_STEP = 0.001
"""In nats a photo. Photos that are too easy to tell leave the stock balance as it is."""
_SHARPNESSES = np.geomspace(1, 100, 25)


def find(
    parts: Mapping[str, int],
    photos: Sequence[TrainingPhoto],
    embed: Callable[[Sequence[TrainingPhoto]], EmbeddedPhotos],
    seed: int,
) -> dict[str, float] | None:
    """A factor for each part, the largest being 1, or None if the stock balance is as good as any.

    `parts` gives their widths. The search moves one part a step at a time, for as long as that pays. `embed` must be
    the untrained extractor, since the parts that learned would get their own training photos all right.
    """
    rng = random.Random(seed)
    if len(parts) == 1 or len(classes := _sample(photos, rng)) < FEWEST_CLASSES:
        return None
    embedded = embed([photo for some in classes for photo in some])
    trials = [_Trial.of(classes, embedded, rng) for _ in range(_TRIALS)]

    def factors(steps: tuple[int, ...]) -> dict[str, float]:
        return {part: round(_STEP**step, 2) for part, step in zip(parts, steps, strict=True)}

    @cache
    def loss(steps: tuple[int, ...]) -> float:
        return fmean(trial.loss(scale(parts, factors(steps))) for trial in trials)

    here, moves = (0,) * len(parts), np.eye(len(parts), dtype=int)
    while True:
        around = [tuple((steps - steps.max()).tolist()) for steps in here + np.concatenate([moves, -moves])]
        best = min((steps for steps in around if min(steps) >= -_MOST_STEPS), key=loss)
        if loss(here) - loss(best) < _WORTH_A_STEP:
            return factors(here) if any(here) else None
        here = best


def scale(parts: Mapping[str, int], factors: Mapping[str, float]) -> Floats:
    """(d,): what to multiply an embedding by."""
    return np.repeat(np.array([factors[part] for part in parts], np.float32), list(parts.values()))


def _sample(photos: Sequence[TrainingPhoto], rng: random.Random) -> list[list[TrainingPhoto]]:
    """Some photos of some classes. Near-identical shots count once, or they would favour what sees the background."""
    twins = NearDuplicates(photos)
    distinct = [[group[0] for group in twins.groups(some)] for some in by_class(photos).values()]
    usable = [some for some in distinct if len(some) >= _FEWEST_SHOTS]
    usable = rng.sample(usable, min(len(usable), _CLASSES))
    return [rng.sample(some, min(len(some), _PHOTOS // len(usable))) for some in usable]


@dataclass(frozen=True)
class _Trial:
    """Later classes, played by the training classes.

    Half of the photos give the head its whitening, as base classes do. Of the others, a few are taught and the rest
    asked about.
    """

    base: Floats
    base_classes: Indices
    later: Floats
    later_classes: Indices
    references: Floats
    draws: list[list[Indices]]
    """Each class's shots, as rows of `later`."""

    @classmethod
    def of(cls, photos: list[list[TrainingPhoto]], embedded: EmbeddedPhotos, rng: random.Random) -> "_Trial":
        shuffled = [rng.sample(some, len(some)) for some in photos]

        def half(start: int) -> tuple[Floats, Indices]:
            rows = [embedded.of(some[start::2]) for some in shuffled]
            return np.concatenate(rows), np.repeat(np.arange(len(rows)), [len(some) for some in rows])

        later, classes = half(0)
        draws = [
            [np.array(rng.sample(list(rows), min(_SHOTS, len(rows) - 1))) for rows in members(classes)]
            for _ in range(_DRAWS)
        ]
        return cls(*half(1), later, classes, embedded.references, draws)

    def loss(self, scale: Floats) -> float:
        """The cross-entropy of the answers at the sharpness that suits them. A count of mistakes is too coarse."""
        evidence = Evidence.of(unit(self.base * scale), self.base_classes, self.references)
        whitening, later = Whitening.fit(evidence, Scatter.of(evidence), DEFAULTS), unit(self.later * scale)
        means = np.array([later[rows].mean(axis=0) for draw in self.draws for rows in draw])
        distances = np.split(whitening.distances(later, means, whitening.squares(means)), len(self.draws), axis=1)
        asked = [np.delete(np.arange(len(later)), np.concatenate(draw)) for draw in self.draws]
        logits = -torch.tensor(np.concatenate([some[rows] for some, rows in zip(distances, asked, strict=True)])).log()
        truth = torch.tensor(self.later_classes[np.concatenate(asked)])
        return min(cross_entropy(sharpness * logits, truth).item() for sharpness in _SHARPNESSES)

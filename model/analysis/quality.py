"""What is wrong with a collection, found from its own examples."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from newkind.model.analysis.evaluation import Folds
from newkind.model.arrays import Floats, Indices, unit
from newkind.model.head import twins
from newkind.model.head.calibration import probabilities
from newkind.model.head.evidence import Evidence, members
from newkind.model.head.parameters import DEFAULTS
from newkind.model.head.prototypes import Prototypes
from newkind.model.head.recall import recalled
from newkind.model.head.whitening import Scatter

Need = Literal["more", "variety"]

_ENOUGH = 5
_VARIED = 3
_PLENTY = 20
_WEAK = 0.7
"""A class below this accuracy needs more photos, until it has plenty."""
_SAME_WITHIN = 0.09
"""Two classes are one if their examples lie only this much further, on a log scale, from the other prototype."""
_SAME_WITHIN_USUAL = 0.2
"""Or only this share of what is usual between neighbours in the collection."""
_SAME_SWAPPED = 0.25
"""Or if more than this share of their examples lie nearer to the other."""
_MISPLACED = 0.35
"""A suspect lies this much nearer to another class, on a log scale; more where classes overlap anyway."""
_ALIEN = 2.7
"""Or it lies this many standard deviations further from its own class than examples usually do."""
_CHUNK = 512


@dataclass(frozen=True)
class ClassVerdict:
    examples: int
    distinct: int
    """The examples, counting a burst once."""
    judged: int
    """The examples that `accuracy` rests on."""
    accuracy: float | None
    needs: Need | None


@dataclass(frozen=True)
class Mixup:
    """`count` examples of class `actual`, a `share` of those judged, were taken for class `predicted`."""

    actual: int
    predicted: int
    count: int
    share: float


@dataclass(frozen=True)
class Duplicate:
    """Two classes that look like one. `similarity` is the cosine between their means."""

    first: int
    second: int
    similarity: float


@dataclass(frozen=True)
class Misfit:
    """An example that does not look like its class.

    `suggested` is None where it looks like no other either. `confidence` is the probability of all other classes.
    """

    example: int
    suggested: int | None
    confidence: float


@dataclass(frozen=True)
class Quality:
    """`classes` goes by class index; the other lists have their worst entry first."""

    accuracy: float | None
    judged: int
    classes: tuple[ClassVerdict, ...]
    confusions: tuple[Mixup, ...]
    duplicates: tuple[Duplicate, ...]
    suspects: tuple[Misfit, ...]


@dataclass(frozen=True)
class _Trials:
    """(n,) arrays, from heads that were not taught the example. Distances are logarithms; NaN where none judged."""

    predicted: Indices
    own: Floats
    """The distance to its own class's prototype."""
    neighbour: Floats
    """To the prototype nearest to that one."""
    rival: Indices
    """The nearest class but its own."""
    rival_distance: Floats
    doubt: Floats
    """The probability of all classes but its own."""

    @classmethod
    def run(cls, folds: Folds, neighbours: Indices) -> "_Trials":
        predicted, rival = np.full((2, len(folds.classes)), -1)
        own, neighbour, rival_distance, doubt = np.full((4, len(folds.classes)), np.nan, np.float32)
        for head, rows in folds.trials():
            at, classes = np.arange(len(rows)), folds.classes[rows]
            distances = head.prototypes.distances(folds.embeddings[rows])
            predicted[rows] = recalled(head.prototypes, folds.embeddings[rows], distances).argmin(1)
            doubt[rows] = 1 - probabilities(distances, head.sharpness)[at, classes]
            own[rows], neighbour[rows] = np.log(distances[at, [classes, neighbours[classes]]])
            distances[at, classes] = np.inf
            rival[rows], rival_distance[rows] = distances.argmin(1), np.log(distances.min(1))
        return cls(predicted, own, neighbour, rival, rival_distance, doubt)


def assess(folds: Folds) -> Quality:
    classes = folds.classes
    evidence = Evidence.of(folds.embeddings, classes, folds.references, folds.trained)
    prototypes = Prototypes.fit(evidence, Scatter.of(evidence), DEFAULTS)
    neighbours = _neighbours(prototypes)
    trials = _Trials.run(folds, neighbours)

    judged, right = trials.predicted >= 0, trials.predicted == classes
    leaders = folds.bursts == np.arange(len(classes))
    totals, distinct, asked, hits = (
        np.bincount(classes, flags).astype(int).tolist() for flags in (None, leaders, judged, right)
    )
    mistakes = Counter(zip(classes[judged & ~right].tolist(), trials.predicted[judged & ~right].tolist(), strict=True))
    confusions = [Mixup(*pair, count, count / asked[pair[0]]) for pair, count in mistakes.items()]
    duplicates = _duplicates(evidence, neighbours, classes, trials)
    # A figure from a corner of the collection would pass for that of the whole.
    is_telling = 2 * np.count_nonzero(asked) > len(asked) or 2 * sum(asked) > len(classes)
    return Quality(
        accuracy=sum(hits) / sum(asked) if is_telling else None,
        judged=sum(asked) if is_telling else 0,
        classes=tuple(map(_class_quality, totals, distinct, asked, hits)),
        confusions=tuple(sorted(confusions, key=lambda pair: (-pair.count, -pair.share))),
        duplicates=duplicates,
        suspects=_suspects(folds, trials, duplicates) if judged.any() else (),
    )


def _class_quality(examples: int, distinct: int, judged: int, hits: int) -> ClassVerdict:
    needs: Need | None = None
    if distinct < min(_VARIED, examples):
        needs = "variety"
    elif examples < _ENOUGH or (examples < _PLENTY and hits < _WEAK * judged):
        needs = "more"
    return ClassVerdict(examples, distinct, judged, hits / judged if judged else None, needs)


def _neighbours(prototypes: Prototypes) -> Indices:
    """(c,): each class's nearest other class; itself if there is none."""
    means, nearest = prototypes.evidence.means, []
    for start in range(0, len(means), _CHUNK):
        distances = prototypes.whitening.distances(means[start : start + _CHUNK], means, prototypes.squares)
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest.append(distances.argmin(1))
    return np.concatenate(nearest)


def _duplicates(evidence: Evidence, neighbours: Indices, classes: Indices, trials: _Trials) -> tuple[Duplicate, ...]:
    """Neighbours whose examples lie about as near to either. It goes by medians, which one wrong photo cannot move."""
    judged = np.flatnonzero(trials.predicted >= 0)
    leads = trials.neighbour[judged] - trials.own[judged]
    by_class = {int(classes[judged[rows[0]]]): leads[rows] for rows in members(classes[judged])}
    gaps = {index: float(np.median(own)) for index, own in by_class.items()}
    within = max(_SAME_WITHIN, _SAME_WITHIN_USUAL * float(np.median([0, *gaps.values()])))
    means, radius, found = unit(evidence.means), twins.radius(evidence, DEFAULTS), []
    for first, second in {(min(pair), max(pair)) for pair in enumerate(neighbours.tolist()) if pair[0] != pair[1]}:
        pair = Duplicate(first, second, min(1, float(means[first] @ means[second])))
        if first not in gaps or second not in gaps:
            if 1 - pair.similarity < radius:
                found.append((0.0, first, pair))
        elif neighbours[first] == second and neighbours[second] == first:
            gap, swapped = (gaps[first] + gaps[second]) / 2, np.append(by_class[first], by_class[second]) < 0
            if gap < within or swapped.mean() > _SAME_SWAPPED:
                found.append((gap, first, pair))
    return tuple(duplicate for *_, duplicate in sorted(found, key=lambda entry: entry[:2]))


def _suspects(folds: Folds, trials: _Trials, duplicates: tuple[Duplicate, ...]) -> tuple[Misfit, ...]:
    """Examples that lie much nearer to another class than to their own, or much further from it than is usual."""
    middle, high = np.nanquantile(trials.own, [0.5, 0.84]).tolist()
    spread = max(high - middle, 0.2)
    misplacement = trials.own - trials.rival_distance
    overlap = float(np.nanquantile(misplacement, 0.75))
    # A photo that is remote, yet far nearer to its own class than to any other, is merely unusual.
    alienness = np.where(misplacement > -_MISPLACED, (trials.own - middle) / (_ALIEN * spread), 0)
    strength = np.maximum(misplacement / (_MISPLACED + 2 * max(0, overlap)), alienness)
    fits_rival = (misplacement > _MISPLACED / 2) & (trials.rival_distance < middle + 2 * spread)
    # Held out, the bulk of a class looks wrong beside one wrong example.
    minority = 2 * np.bincount(folds.bursts)[folds.bursts] <= np.bincount(folds.classes)[folds.classes]
    same = {frozenset((pair.first, pair.second)) for pair in duplicates}
    rows = np.flatnonzero(minority & (strength > 1))
    return tuple(
        Misfit(row, int(trials.rival[row]) if fits_rival[row] else None, float(trials.doubt[row]))
        for row in rows[np.argsort(-strength[rows], kind="stable")].tolist()
        if frozenset((folds.classes[row], trials.rival[row])) not in same
    )

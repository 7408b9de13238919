"""The one evaluator: the head that serves, tried on new photos or by cross-validation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from newkind.model.arrays import Flags, Floats, Indices, unit
from newkind.model.head import twins
from newkind.model.head.evidence import Evidence, places
from newkind.model.head.head import Head
from newkind.model.head.parameters import DEFAULTS

_FOLDS = 5
_CHUNK = 512


def scores(evidence: Evidence, queries: Floats, *, plain: bool = False) -> Floats:
    """(n, c) for (n, d) queries; the best class has the highest. `plain` is the paper's cosine to the class mean."""
    return queries @ unit(evidence.means).T if plain else 1 - Head.fit(evidence).distances(queries)


def cross_validate(folds: "Folds") -> Indices:
    """The class predicted for each example by a head that was taught neither it nor its burst; -1 where none can be."""
    predicted = np.full(len(folds.classes), -1, np.intp)
    for head, rows in folds.trials():
        predicted[rows] = head.distances(folds.embeddings[rows]).argmin(1)
    return predicted


@dataclass(frozen=True)
class Folds:
    """n examples, dealt out so that a burst stays together and every head knows every class.

    Some are always taught and never judged: a photo that training saw, one that is under several labels, one whose
    class holds nothing but its burst, and all of a lone class, which no head could get wrong.
    """

    embeddings: Floats
    classes: Indices
    references: Floats
    trained: Flags
    bursts: Indices
    """(n,): the first example of each one's burst."""
    folds: Indices
    """(n,): -1 for an example that is never judged."""

    @classmethod
    def of(
        cls,
        embeddings: Floats,
        classes: Indices,
        references: Floats,
        trained: Flags | None = None,
        scenes: Indices | None = None,
    ) -> "Folds":
        """For (n, d) examples, at least one. Every index up to the largest in `classes` must occur.

        `scenes` gives for each example the first of its class that shows the same scene.
        """
        trained = np.zeros(len(classes), bool) if trained is None else trained
        radius = twins.radius(Evidence.of(embeddings, classes, references), DEFAULTS)
        fresh = np.flatnonzero(~trained)
        bursts = np.arange(len(classes))
        bursts[fresh] = fresh[twins.bursts(embeddings[fresh], classes[fresh], radius)]
        if scenes is not None:
            bursts = _joined(bursts, scenes)

        leaders = np.unique(bursts)
        owners = classes[leaders]
        # Each class starts at another fold, or classes of two examples would all be thinned in the same two.
        starts = np.unique(classes, return_index=True)[1]
        folds = np.full(len(classes), -1)
        folds[leaders] = np.where(np.bincount(owners)[owners] > 1, (starts[owners] + places(owners)) % _FOLDS, -1)
        unjudged = trained | _under_several_labels(embeddings, classes) | (not classes.any())
        return cls(embeddings, classes, references, trained, bursts, np.where(unjudged, -1, folds[bursts]))

    def trials(self) -> Iterator[tuple[Head, Indices]]:
        """Each example that can be judged, once, in chunks, with a head that was not taught it."""
        for fold in range(_FOLDS):
            asked, taught = np.flatnonzero(self.folds == fold), self.folds != fold
            if len(asked):
                head = Head.fit(
                    Evidence.of(self.embeddings[taught], self.classes[taught], self.references, self.trained[taught])
                )
                for start in range(0, len(asked), _CHUNK):
                    yield head, asked[start : start + _CHUNK]


def _joined(first: Indices, second: Indices) -> Indices:
    """(n,): the lowest position that each is linked to through either grouping."""
    lowest = np.arange(len(first))
    while True:
        before = lowest
        for groups in (first, second):
            least = np.full(len(groups), len(groups))
            np.minimum.at(least, groups, lowest)
            lowest = least[groups]
        if np.array_equal(lowest, before):
            return lowest


def _under_several_labels(embeddings: Floats, classes: Indices) -> Flags:
    labels = defaultdict(set)
    for row, index in zip(embeddings, classes.tolist(), strict=True):
        labels[hash(row.tobytes())].add(index)
    return np.array([len(labels[hash(row.tobytes())]) > 1 for row in embeddings])

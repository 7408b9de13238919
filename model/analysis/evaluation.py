"""The one evaluator: the head that serves, tried on new photos or by cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from newkind.model.arrays import Flags, Floats, Indices, unit
from newkind.model.head import twins
from newkind.model.head.evidence import Evidence, places
from newkind.model.head.head import Head

_FOLDS = 5
_CHUNK = 512


def scores(evidence: Evidence, queries: Floats, *, plain: bool = False) -> Floats:
    """(n, c) for (n, d) queries; the best class has the highest. `plain` is the paper's cosine to the class mean."""
    return queries @ unit(evidence.means).T if plain else 1 - Head.fit(evidence).distances(queries)


def cross_validate(embeddings: Floats, classes: Indices, references: Floats, trained: Flags | None = None) -> Indices:
    """The class predicted for each of (n, d) examples by a head that was taught neither it nor its burst.

    It is -1 for a photo that training saw, and for one whose class holds nothing but its burst.
    """
    predicted = np.full(len(classes), -1, np.intp)
    if len(classes):
        for head, rows in Folds.of(embeddings, classes, references, trained).trials():
            predicted[rows] = head.distances(embeddings[rows]).argmin(1)
    return predicted


@dataclass(frozen=True)
class Folds:
    """n examples, dealt out so that a burst of twins stays together and every head knows every class."""

    embeddings: Floats
    classes: Indices
    references: Floats
    trained: Flags
    bursts: Indices
    """(n,): the first example of each one's burst."""
    folds: Indices
    """(n,): -1 for an example that is always taught."""

    @classmethod
    def of(cls, embeddings: Floats, classes: Indices, references: Floats, trained: Flags | None = None) -> "Folds":
        """Every index up to the largest in `classes` must occur."""
        trained = np.zeros(len(classes), bool) if trained is None else trained
        radius = twins.radius(twins.span(Evidence.of(embeddings, classes, references).means, references))
        fresh = np.flatnonzero(~trained)
        bursts = np.arange(len(classes))
        bursts[fresh] = fresh[twins.bursts(embeddings[fresh], classes[fresh], radius)]

        leaders = np.unique(bursts)
        owners = classes[leaders]
        # Each class starts at another fold, or classes of two examples would all be thinned in the same two.
        starts = np.unique(classes, return_index=True)[1]
        folds = np.full(len(classes), -1)
        folds[leaders] = np.where(np.bincount(owners)[owners] > 1, (starts[owners] + places(owners)) % _FOLDS, -1)
        return cls(embeddings, classes, references, trained, bursts, np.where(trained, -1, folds[bursts]))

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

"""Accuracy of the head that serves, on new photos or by cross-validation."""

import numpy as np

from newkind.model.framing import Floats
from newkind.model.head import Evidence, Flags, Head, Indices, unit

_FOLDS = 5


def scores(evidence: Evidence, queries: Floats, *, plain: bool = False) -> Floats:
    """(n, c) for (n, d) queries; the best class has the highest. `plain` is the paper's cosine to the class mean."""
    return queries @ unit(evidence.means).T if plain else -Head.fit(evidence).distances(queries)


def cross_validate(embeddings: Floats, classes: Indices, references: Floats, trained: Flags | None = None) -> Indices:
    """The class predicted for each of (n, d) examples by a head that was not taught it; -1 where none can be."""
    predicted = np.full(len(classes), -1)
    folds = np.arange(len(classes)) % _FOLDS
    for fold in range(_FOLDS):
        taught = folds != fold
        present, renumbered = np.unique(classes[taught], return_inverse=True)
        asked = ~taught & np.isin(classes, present) & (True if trained is None else ~trained)
        if asked.any():
            evidence = Evidence.of(embeddings[taught], renumbered, references)
            predicted[asked] = present[scores(evidence, embeddings[asked]).argmax(1)]
    return predicted

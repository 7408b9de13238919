"""Twins: shots so alike that one says nothing about how the next photo of their class will differ."""

import numpy as np

from newkind.model.arrays import Floats, Indices, dots
from newkind.model.head.evidence import TINY, Evidence, members

_RADIUS = 0.045
_RADIUS_IN_SPANS = 0.1
_CHAIN = 2.5
_CHUNK = 256


def span(means: Floats, references: Floats) -> float:
    """The usual cosine distance from a class to a picture of nothing: a yardstick that any extractor gives."""
    cosines = means @ references.T / np.maximum(np.sqrt(dots(means, means)), TINY)[:, None]
    return max(1 - float(np.median(cosines)), 100 * TINY)


def radius(span: float) -> float:
    """The cosine distance within which two photos are twins."""
    return min(_RADIUS, _RADIUS_IN_SPANS * span)


def distinct_counts(evidence: Evidence, radius: float) -> Floats:
    """(c,): each class's examples, a burst of twins counting as one.

    Training pulls its own photos together, so their likeness is no sign of a burst.
    """
    counts = evidence.counts.astype(np.float32)
    for rows in members(evidence.sample_classes):
        if len(rows) > 1:
            examples = evidence.sample[rows]
            twins = np.maximum(np.sum(examples @ examples.T > 1 - radius, 1), 1)
            counts[evidence.sample_classes[rows[0]]] *= np.where(evidence.sample_trained[rows], 1, 1 / twins).mean()
    return counts


def bursts(embeddings: Floats, classes: Indices, radius: float) -> Indices:
    """(n,): for each of (n, d) examples, the first example of its class that a chain of twins links it to.

    A chain ends a few radii from its start, or it would run through the whole of a densely sampled class.
    """
    first = np.arange(len(classes))
    for rows in members(classes):
        examples = embeddings[rows]
        free = np.ones(len(rows), bool)
        for start in range(len(rows)):
            if start % _CHUNK == 0:
                within = examples[start : start + _CHUNK] @ examples.T > 1 - _CHAIN * radius
            if not free[start]:
                continue
            free[start] = False
            links, around = np.array([start]), np.flatnonzero(free & within[start % _CHUNK])
            while len(links) and len(around):
                joined = np.any(examples[links] @ examples[around].T > 1 - radius, 0)
                links, around = around[joined], around[~joined]
                free[links], first[rows[links]] = False, rows[start]
    return first

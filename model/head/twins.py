"""Twins: shots so alike that one says nothing about how the next photo of their class will differ."""

import numpy as np

from newkind.model.arrays import Floats, Indices
from newkind.model.head.evidence import Evidence, members
from newkind.model.head.parameters import Parameters

_CHAIN = 2.5
_CHUNK = 256


def radius(evidence: Evidence, parameters: Parameters) -> float:
    """The plain cosine distance within which two photos are twins."""
    return parameters.twin_radius * evidence.separation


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

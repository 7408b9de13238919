"""Sorting unknown photos into groups that each show one thing.

Photos of one product lie several times closer together than photos of one kind of animal, so no single distance cuts
both. The photos are joined into a tree by average linkage, and the groups are the branches that last longest.
SciPy has that linkage, but would add 140 MB to an install of 307.
"""

import math

import numpy as np

from newkind.model.arrays import Floats, Indices
from newkind.model.head.head import Head
from newkind.model.references import span

_WIDEST = 0.65
"""Groups further apart than this never join. The unit is the usual distance from the photos to an empty frame."""
_TIGHTEST = 0.23
"""A branch earns nothing by being tighter than this, or each burst of twins would be a group."""
_RELUCTANCE = 3
"""How many times longer than its parts a branch must last. Two groups of one thing do less harm than a mixed one."""
_WHITENED_SHARE = 0.5


def group(embeddings: Floats, references: Floats, head: Head | None = None) -> Indices:
    """(n,) group indices for (n, d) embeddings, numbered in order of appearance.

    A head adds what its collection knows about the ways in which photos of one class differ.
    """
    if not len(embeddings):
        return np.zeros(0, np.intp)
    distances = 1 - embeddings @ embeddings.T
    distances /= span(references, embeddings.mean(0))
    if head:
        whitening = head.prototypes.whitening
        whitened = whitening.distances(embeddings, embeddings, whitening.squares(embeddings))
        distances += _WHITENED_SHARE * (whitened * (distances.mean() / whitened.mean()) - distances)
    joins = _link(distances)

    # Each branch goes by its first photo. `worth` is that of the best grouping found inside it.
    branches = {photo: [photo] for photo in range(len(embeddings))}
    born, worth = np.full(len(embeddings), _WIDEST), np.zeros(len(embeddings))
    groups = np.arange(len(embeddings))

    def close(branch: int, height: float) -> None:
        lifetime = len(branches[branch]) * math.log(max(height, _TIGHTEST) / born[branch])
        if lifetime >= _RELUCTANCE * worth[branch]:
            worth[branch], groups[branches[branch]] = lifetime, branch

    for first, second, height in joins:
        close(first, height)
        close(second, height)
        branches[first] += branches.pop(second)
        born[first], worth[first] = max(height, _TIGHTEST), worth[first] + worth[second]
    for branch in branches:
        close(branch, _WIDEST)
    return np.unique(groups, return_inverse=True)[1]


def _link(distances: Floats) -> list[tuple[int, int, float]]:
    """Average linkage by nearest-neighbour chains: the branch kept, the one joined to it, and their distance."""
    between = np.maximum(distances, distances.T)
    np.fill_diagonal(between, np.inf)
    sizes = np.ones(len(between), np.float32)
    joins: list[tuple[int, int, float]] = []
    open_branches, chain = set(range(len(between))), list[int]()
    while open_branches:
        chain = chain or [min(open_branches)]
        tip = chain[-1]
        nearest = int(between[tip].argmin())
        if between[tip, nearest] >= _WIDEST:
            open_branches.remove(chain.pop())
        elif len(chain) > 1 and between[tip, chain[-2]] <= between[tip, nearest]:
            first, second = sorted((chain.pop(), chain.pop()))
            joins.append((first, second, float(between[first, second])))
            joined = np.average(between[[first, second]], 0, sizes[[first, second]])
            between[first] = between[:, first] = joined
            between[second] = between[:, second] = np.inf
            sizes[first] += sizes[second]
            open_branches.remove(second)
        else:
            chain.append(nearest)
    return joins

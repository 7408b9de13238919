"""Sorting unknown photos into groups that each show one thing."""

import numpy as np

from newkind.model.framing import Floats
from newkind.model.head import Head, Indices


def group(embeddings: Floats, head: Head | None = None) -> Indices:
    """(n,) group indices for (n, d) embeddings, counted from 0."""
    groups = np.full(len(embeddings), -1)
    for index, embedding in enumerate(embeddings):
        if groups[index] < 0:
            groups[(groups < 0) & (embeddings @ embedding > 0.7)] = groups.max() + 1
    return groups

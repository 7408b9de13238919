"""Embeddings in 32 bytes, for finding a photo's near twins among any number of examples.

Each bit says on which side of a fixed random plane the embedding lies, so the share of bits in which two sketches
differ estimates the angle between the embeddings (Charikar, 2002).
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from newkind.model.arrays import Floats, Indices

Sketches = NDArray[np.uint64]

WORDS = 4


def of(embeddings: Floats) -> Sketches:
    """(WORDS, n) for (n, d) embeddings. A row for each word makes the search four passes over contiguous memory."""
    return np.packbits(embeddings @ _planes(embeddings.shape[1]) > 0, axis=1).view(np.uint64).T


def nearest(sketches: Sketches, embedding: Floats, count: int) -> tuple[Indices, NDArray[np.uint16]]:
    """The places of the `count` nearest and of all that tie with the last of them, and how many bits each differs."""
    differing = np.zeros(sketches.shape[1], np.uint16)
    for row, word in zip(sketches, of(embedding[None])[:, 0], strict=True):
        differing += np.bitwise_count(row ^ word)
    last = min(count, len(differing)) - 1
    places = np.flatnonzero(differing <= np.partition(differing, last)[last])
    return places, differing[places]


@cache
def _planes(dimension: int) -> Floats:
    # NumPy promises a stable stream only for its legacy generator.
    return np.random.RandomState(0).standard_normal((dimension, 64 * WORDS)).astype(np.float32)

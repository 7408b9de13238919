"""Embeddings in fixed point, so that a class's sum is the same in any order and a removal undoes an addition."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_ONE = 32767
_EMBEDDING = np.dtype("<i2")
_SUM = np.dtype("<i8")


def pack(embedding: NDArray[np.float32]) -> bytes:
    return np.rint(np.clip(embedding, -1, 1) * _ONE).astype(_EMBEDDING).tobytes()


def unpack(packed: Sequence[bytes], dimension: int) -> NDArray[np.float32]:
    """(len(packed), dimension)"""
    rows: NDArray[np.float32] = np.frombuffer(b"".join(packed), _EMBEDDING).astype(np.float32) / np.float32(_ONE)
    return rows.reshape(-1, dimension)


def packed_size(dimension: int) -> int:
    return dimension * _EMBEDDING.itemsize


def added(packed: Sequence[bytes], dimension: int) -> NDArray[np.int64]:
    """The sum of any number of packed embeddings."""
    summed: NDArray[np.int64] = np.frombuffer(b"".join(packed), _EMBEDDING).reshape(-1, dimension).sum(0, _SUM)
    return summed


def total(stored: bytes) -> NDArray[np.int64]:
    return np.frombuffer(stored, _SUM)


def mean(stored: bytes, count: int) -> NDArray[np.float32]:
    return (total(stored) / (count * _ONE)).astype(np.float32)

"""The space in which the head compares: what varies within classes counts less than what varies between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from newkind.model.arrays import Floats, dots
from newkind.model.head.evidence import TINY, Evidence

_CENTRING = 0.6
"""The share of the prototypes' mean that is taken off. With all of it, an unrelated photo would point at some class."""
_LEAST_SHRINKAGE = 0.1
_HALF_TRUST = 200
"""The degrees of freedom at which the measured scatter counts about as much as the identity."""
_CHUNK = 1024

Spread = Callable[[Callable[[Floats], Floats], Iterable[Floats]], Iterable[Floats]]
"""`map`, or a thread pool's. The chunks are the same either way, and so is every bit of the result."""


@dataclass(frozen=True)
class Whitening:
    """The inner product of `a` and `b` is `(a − centre) · precision · (b − centre)`."""

    centre: Floats
    """(d,)"""
    precision: Floats
    """(d, d): the inverse of `1 + scatter / ridge`."""
    ridge: float
    spread: Spread = map

    @classmethod
    def fit(cls, evidence: Evidence, spread: Spread = map) -> "Whitening":
        """From the scatter of the sample around its class means, shrunk toward a multiple of the identity."""
        residuals = evidence.sample - evidence.means[evidence.sample_classes]
        dimension = evidence.means.shape[1]
        freedom = float(np.sum(1 - 1 / evidence.counts[evidence.sample_classes]))
        shrinkage = _LEAST_SHRINKAGE + (1 - _LEAST_SHRINKAGE) * _HALF_TRUST / (_HALF_TRUST + max(freedom, 1))
        scatter = residuals.T @ residuals
        ridge = shrinkage / (1 - shrinkage) * float(np.trace(scatter)) / dimension + TINY
        centre = _CENTRING * evidence.means.mean(0, dtype=np.float64)
        precision = _inverse(scatter / ridge + np.eye(dimension, dtype=np.float32))
        return cls(centre.astype(np.float32), precision, ridge, spread)

    def duals(self, vectors: Floats) -> Floats:
        """(n, d) rows whose plain product with `b − centre` is the inner product of each vector with `b`."""
        return (vectors - self.centre) @ self.precision

    def products(self, duals: Floats, points: Floats) -> Floats:
        """(n, m) inner products. Whitening one side only spares a second copy of every prototype."""
        plain = self._in_chunks(lambda chunk: duals @ chunk.T, points) if len(duals) > 1 else duals @ points.T
        return plain - (duals @ self.centre)[:, None]

    def squares(self, points: Floats) -> Floats:
        """(m,) squared lengths."""
        return self._in_chunks(lambda chunk: _quadratic(chunk - self.centre, self.precision), points)

    def distances(self, queries: Floats, points: Floats, squares: Floats) -> Floats:
        """(n, m) cosine distances from (n, d) queries to (m, d) points, given the points' `squares`."""
        duals = self.duals(queries)
        return cosine_distances(self.products(duals, points), dots(duals, queries - self.centre)[:, None], squares)

    def _in_chunks(self, work: Callable[[Floats], Floats], points: Floats) -> Floats:
        if len(points) < _CHUNK:
            return work(points)
        return np.concatenate(list(self.spread(work, np.array_split(points, len(points) // _CHUNK + 1))), -1)


def cosine_distances(products: Floats, first_squares: Floats, second_squares: Floats) -> Floats:
    """One minus the cosine, kept above zero so that it has a logarithm."""
    distances: Floats = np.maximum(1 - products / np.sqrt(np.maximum(first_squares * second_squares, 1e-20)), TINY)
    return distances


def discounts(counts: Floats) -> Floats:
    """What to multiply the distance to a mean of so many examples by.

    Such a mean is off by its own noise, which moves it away from every photo. Left alone, that hands the photos of
    five-shot classes to well-sampled ones: much of the base-novel confusion.
    """
    return (1 / (1 + 1.25 / (counts + 2))).astype(np.float32)


def _quadratic(rows: Floats, matrix: Floats) -> Floats:
    """`row · matrix · row` for each row, from one triangle of the symmetric matrix: most of a large fit is this."""
    half = len(matrix) // 2
    if half < 128:
        return dots(rows @ matrix, rows)
    first, second = rows[:, :half], rows[:, half:]
    across = dots(first @ matrix[:half, half:], second)
    return _quadratic(first, matrix[:half, :half]) + 2 * across + _quadratic(second, matrix[half:, half:])


def _inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, by Schur complements: several times faster than NumPy's double-precision LU."""
    half = len(matrix) // 2
    if half < 32:
        return np.linalg.inv(matrix).astype(np.float32)
    upper, side = _inverse(matrix[:half, :half]), matrix[:half, half:]
    solved = upper @ side
    lower = _inverse(matrix[half:, half:] - side.T @ solved)
    corner = -solved @ lower
    inverse = np.block([[upper - corner @ solved.T, corner], [corner.T, lower]])
    symmetric: Floats = (inverse + inverse.T) / 2
    return symmetric

"""The space in which the head compares: what varies within classes counts less than what varies between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from newkind.model.arrays import Floats, dots
from newkind.model.head.evidence import TINY, Evidence
from newkind.model.head.parameters import Parameters

_CHUNK = 1024
_SUSPECTED = 128

Spread = Callable[[Callable[[Floats], Floats], Iterable[Floats]], Iterable[Floats]]
"""`map`, or a thread pool's. The chunks are the same either way, and so is every bit of the result."""


@dataclass(frozen=True)
class Scatter:
    """How the s sampled examples vary within their classes.

    One that is among the furthest quarter from its class, and nearer to another, counts less. A photo under the
    wrong label would otherwise pass the very difference between two classes off as noise.
    """

    residuals: Floats
    """(s, d): from the weighted mean of each one's class."""
    weights: Floats
    """(s,)"""
    totals: Floats
    """(s,): the weight of each one's whole class, in which an example outside the sample counts 1."""

    @classmethod
    def of(cls, evidence: Evidence) -> "Scatter":
        counts = evidence.counts[evidence.sample_classes].astype(np.float32)
        residuals = evidence.sample - evidence.means[evidence.sample_classes]
        squares = np.maximum(dots(residuals, residuals), TINY)
        usual = float(np.quantile(varied, 0.75)) if len(varied := squares[squares > TINY]) else TINY
        far = np.argsort(-squares, kind="stable")[:_SUSPECTED]
        cosines = evidence.sample[far] @ evidence.means.T / np.sqrt(dots(evidence.means, evidence.means) + TINY)
        far = far[cosines.max(1) > cosines[np.arange(len(far)), evidence.sample_classes[far]]]
        weights = np.ones_like(squares)
        weights[far] = np.clip(usual / squares[far], 0.1, 1) ** 4

        classes, owners = np.unique(evidence.sample_classes, return_inverse=True)
        totals = np.maximum(counts - np.bincount(owners, 1 - weights)[owners], weights).astype(np.float32)
        shifts = np.zeros((len(classes), residuals.shape[1]), np.float32)
        for row in far:
            shifts[owners[row]] += (1 - weights[row]) * residuals[row]
        return cls(residuals + shifts[owners] / totals[:, None], weights, totals)


@dataclass(frozen=True)
class Whitening:
    """The inner product of `a` and `b` is `(a − centre) · precision · (b − centre)`.

    The precision is the inverse of `1 + scatter / ridge`.
    """

    centre: Floats
    """(d,)"""
    matrix: Floats
    """The (d, d) precision. With far fewer examples than d, an (s, d) factor: precision = 1 − matrixᵀ·matrix."""
    ridge: float
    spread: Spread = map

    @classmethod
    def fit(cls, evidence: Evidence, scatter: Scatter, parameters: Parameters, spread: Spread = map) -> "Whitening":
        """The fewer the examples, the nearer the precision stays to the identity."""
        rows = scatter.residuals * np.sqrt(scatter.weights)[:, None]
        count, dimension = rows.shape
        freedom = max(float(np.sum(1 - 1 / evidence.counts[evidence.sample_classes])), 1)
        ridge = parameters.shrinkage * float(dots(rows, rows).sum()) * (1 / freedom + 1 / dimension) + TINY
        if count < dimension / 2:
            root = np.linalg.cholesky(rows @ rows.T + ridge * np.eye(count))
            matrix = np.linalg.inv(root).astype(np.float32) @ rows
        else:
            matrix = _inverse(rows.T @ rows / ridge + np.eye(dimension, dtype=np.float32))
        return cls(parameters.centring * evidence.centre, matrix, ridge, spread)

    @property
    def _is_factor(self) -> bool:
        return len(self.matrix) < len(self.centre)

    def damped(self, vectors: Floats) -> Floats:
        """(..., d) vectors times the precision."""
        return vectors - vectors @ self.matrix.T @ self.matrix if self._is_factor else vectors @ self.matrix

    def duals(self, vectors: Floats) -> Floats:
        """(n, d) rows whose plain product with `b − centre` is the inner product of each vector with `b`."""
        return self.damped(vectors - self.centre)

    def products(self, duals: Floats, points: Floats) -> Floats:
        """(n, m) inner products. Whitening one side only spares a second copy of every prototype."""
        plain = self._in_chunks(lambda chunk: duals @ chunk.T, points) if len(duals) > 1 else duals @ points.T
        return plain - (duals @ self.centre)[:, None]

    def squares(self, points: Floats) -> Floats:
        """(m,) squared lengths."""
        return self._in_chunks(self._squares, points)

    def distances(self, queries: Floats, points: Floats, squares: Floats) -> Floats:
        """(n, m) cosine distances from (n, d) queries to (m, d) points, given the points' `squares`."""
        duals = self.duals(queries)
        return cosine_distances(self.products(duals, points), dots(duals, queries - self.centre)[:, None], squares)

    def _squares(self, points: Floats) -> Floats:
        rows = points - self.centre
        if not self._is_factor:
            return _quadratic(rows, self.matrix)
        along = rows @ self.matrix.T
        return dots(rows, rows) - dots(along, along)

    def _in_chunks(self, work: Callable[[Floats], Floats], points: Floats) -> Floats:
        if len(points) < _CHUNK:
            return work(points)
        return np.concatenate(list(self.spread(work, np.array_split(points, len(points) // _CHUNK + 1))), -1)


def cosine_distances(products: Floats, first_squares: Floats, second_squares: Floats) -> Floats:
    """One minus the cosine, kept above zero so that it has a logarithm."""
    distances: Floats = np.maximum(1 - products / np.sqrt(np.maximum(first_squares * second_squares, 1e-20)), TINY)
    return distances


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

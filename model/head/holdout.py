"""How examples would score had they not been taught: the head's stand-in for the photos to come."""

from dataclasses import dataclass

import numpy as np

from newkind.model.arrays import Floats, Indices, dots, unit
from newkind.model.head.evidence import Evidence, members, places
from newkind.model.head.whitening import Whitening, cosine_distances, discounts

_MOST = 512
_LEAST = 128
_PAIRS = 1_000_000
"""Fewer examples are held out as classes grow, to keep examples × classes near this."""
_WORTH_RADII = (1.0, 1.7)


@dataclass(frozen=True)
class Holdout:
    classes: Indices
    """(n,): each held-out example's own class."""
    distances: Floats
    """(n, c): the head's distances, with the example and its twins out of its prototype and out of the whitening."""
    worth: float
    """From 0, where the examples are barely more than twins and so say nothing of later photos, to 1."""


def hold_out(evidence: Evidence, whitening: Whitening, squares: Floats, distinct: Floats, radius: float) -> Holdout:
    """Leaves examples out one at a time, evenly over the classes, without fitting anything again.

    Passes over photos that training saw, and over those whose class has nothing but their twins.
    `squares` and `distinct` are (c,): the prototypes' whitened squared lengths and their distinct examples.
    """
    usable = np.flatnonzero(~evidence.sample_trained & (distinct[evidence.sample_classes] > 1.01))
    limit = min(_MOST, max(_LEAST, _PAIRS // len(squares)))
    rows = usable[np.argsort(places(evidence.sample_classes[usable]), kind="stable")[:limit]]
    examples, classes = evidence.sample[rows], evidence.sample_classes[rows]

    gone, offsets = _twins(evidence, rows, radius)
    counts = evidence.counts[classes].astype(np.float32)
    left = np.maximum(counts - gone, 1)
    rest = evidence.means[classes] - offsets * (gone / left)[:, None]

    # Taking them out changes the scatter by a matrix of rank one, so its inverse follows by Sherman and Morrison.
    whole = np.bincount(evidence.sample_classes, minlength=len(squares))[classes] == counts
    weights = np.where(whole, gone * counts / left, gone) / whitening.ridge
    pulls = offsets @ whitening.precision
    pulls *= np.sqrt(weights / np.maximum(1 - weights * dots(pulls, offsets), 1e-3))[:, None]

    def inner(first: Floats, second: Floats, duals: Floats) -> Floats:
        first, second = first - whitening.centre, second - whitening.centre
        return dots(duals, second) + dots(pulls, first) * dots(pulls, second)

    duals = whitening.duals(examples)
    lengths = inner(examples, examples, duals)
    products, along = np.split(whitening.products(np.concatenate([duals, pulls]), evidence.means), 2)
    products += dots(pulls, examples - whitening.centre)[:, None] * along
    distances = cosine_distances(products, lengths[:, None], squares + along**2) * discounts(distinct)
    own = cosine_distances(inner(examples, rest, duals), lengths, inner(rest, rest, whitening.duals(rest)))
    distances[np.arange(len(rows)), classes] = own * discounts(np.maximum(distinct[classes] - 1, 1))

    # Twins that the sample missed give themselves away by a prototype that is itself a twin.
    radii = (1 - dots(examples, unit(rest))) / radius
    kept = (gone < counts) & (radii > 0.5)
    worth = float(np.interp(np.median(radii[kept]), _WORTH_RADII, (0, 1))) if kept.any() else 0
    return Holdout(classes[kept], distances[kept], worth)


def _twins(evidence: Evidence, rows: Indices, radius: float) -> tuple[Floats, Floats]:
    """For n rows of the sample: (n,) how many twins each has, itself included, and (n, d) their mean's residual."""
    counts, offsets = np.zeros(len(rows), np.float32), np.zeros_like(evidence.sample[rows])
    for at in members(evidence.sample_classes[rows]):
        index = evidence.sample_classes[rows[at[0]]]
        mates = np.flatnonzero(evidence.sample_classes == index)
        examples = evidence.sample[mates]
        twins = (evidence.sample[rows[at]] @ examples.T > 1 - radius) | (rows[at, None] == mates)
        counts[at] = twins.sum(1)
        offsets[at] = twins.astype(np.float32) @ examples / counts[at, None] - evidence.means[index]
    return counts, offsets

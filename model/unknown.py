"""Whether a photo shows its nearest class at all."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from newkind.model.evidence import TINY, unit
from newkind.model.framing import Floats
from newkind.model.holdout import Holdout
from newkind.model.whitening import Whitening, discounts

_RIVALS = 4
_CONTRAST = 0.5
_HALF_TRUST = 8
"""With this many held-out examples, they count as much as the prior."""
_MOST_TRUST = 0.9
_PRIOR_REACH = 0.53
_PRIOR_SPREAD = 0.3
_UPPER = 0.9
_BLANK_RATIO = 0.7
_PLAIN_RADII = 2.5
_NEIGHBOURS = 5
_NEGATIVE_MARGIN = 1.05


def strangeness(nearest: Floats) -> Floats:
    """(...,) from (..., c) distances: the log of the least, set against the next few.

    An untaught lookalike is about as near to several classes, while a true match stands out.
    """
    count = min(_RIVALS + 1, nearest.shape[-1])
    least = np.sort(np.partition(nearest, count - 1)[..., :count])
    strange: Floats = np.log(least[..., 0]) - (_CONTRAST * np.log(least[..., 1:].mean(-1)) if count > 1 else 0)
    return strange


@dataclass(frozen=True)
class Gate:
    """How strange the photos of taught classes are: by held-out examples, and by a prior where those are few."""

    middle: float
    spread: float
    trust: float
    """The weight of `middle` and `spread` against the prior."""
    reach: float
    """The prior: the plain cosine distance from a lone example within which 95% of its class's photos lie."""

    @classmethod
    def fit(cls, holdout: Holdout, span: float) -> "Gate":
        reach = min(_PRIOR_REACH * math.sqrt(span), 0.8 * span)
        if not (count := len(holdout.classes)):
            return cls(0, 0, 0, reach)
        middle, upper = np.quantile(strangeness(holdout.distances), [0.5, _UPPER]).tolist()
        spread = (upper - middle) / NormalDist().inv_cdf(_UPPER)
        return cls(middle, spread, _MOST_TRUST * count / (count + _HALF_TRUST), reach)

    def excess(self, strange: float, plain: float, count: float) -> float:
        """How many standard deviations stranger a photo is than the usual photo of a taught class.

        `plain` is its plain cosine distance to the class's mean, of `count` distinct examples.
        """
        prior = math.log(max(plain, TINY) / (self.reach * (1 + 1 / count) / 2))
        prior += NormalDist().inv_cdf(0.95) * _PRIOR_SPREAD
        return (self.trust * (strange - self.middle) + (1 - self.trust) * prior) / (
            self.trust * self.spread + (1 - self.trust) * _PRIOR_SPREAD
        )


def is_blank(embedding: Floats, mean: Floats, references: Floats, radius: float) -> bool:
    """Whether a photo is much more like an empty frame than like a class that does not itself look empty."""
    prototype = unit(mean)
    plain_class = 1 - np.max(references @ prototype) < _PLAIN_RADII * radius
    return not plain_class and bool(1 - np.max(references @ embedding) < _BLANK_RATIO * (1 - embedding @ prototype))


@dataclass(frozen=True)
class Negatives:
    """The "none of these" photos as classes that are never named: each alone, and each averaged with its nearest."""

    means: Floats
    squares: Floats
    discounts: Floats

    @classmethod
    def fit(cls, negatives: Floats, whitening: Whitening) -> "Negatives":
        order = np.argsort(whitening.distances(negatives, negatives, whitening.squares(negatives)), kind="stable")
        sizes = sorted({1, max(1, min(_NEIGHBOURS, len(negatives)))})
        means = np.concatenate([negatives[order[:, :size]].sum(1) / size for size in sizes])
        counts = np.repeat(np.array(sizes, np.float32), len(negatives))
        return cls(means, whitening.squares(means), _NEGATIVE_MARGIN * discounts(counts))

    def distance(self, embedding: Floats, whitening: Whitening) -> float:
        """To the nearest, on the scale of the distances to classes."""
        if not len(self.means):
            return math.inf
        return float(np.min(whitening.distances(embedding[None], self.means, self.squares) * self.discounts))

"""Whether a photo shows its nearest class at all."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from newkind.model.arrays import Flags, Floats, unit
from newkind.model.head.evidence import TINY
from newkind.model.head.holdout import Holdout

_NORMAL = NormalDist()
_RIVALS = 4
_CONTRAST = 0.7
_HALF_TRUST = 4
"""With this many held-out examples, they count about as much as the prior."""
_TRUST_IN_AMBIGUITY = 0.9
_TRUST_IN_REMOTENESS = 0.75
"""The prior always keeps a share, since examples are often more like each other than later photos are like them."""
_PRIOR_REACH = 0.53
_PRIOR_SPREAD = 0.3
_PRIOR_SLACK = 0.5
_TRAINED_SLACK = 0.5
"""In standard deviations. A trained extractor fits the setting of its photos, even those held out of training."""
_ADRIFT_RADII = 4.5
_ADRIFT_RATIO = 0.8
_BLANK_RATIO = 0.7
_PLAIN_RADII = 2.5


@dataclass(frozen=True)
class _Usual:
    """What held-out examples say of some measure, and how far that outweighs the prior."""

    middle: float
    spread: float
    trust: float

    @classmethod
    def of(cls, values: Floats, most_trust: float) -> "_Usual":
        """Goes by quantiles, which a few mislabelled examples do not move. Few values get a wider spread."""
        if not (count := len(values)):
            return cls(0, 0, 0)
        middle, upper = np.quantile(values, [0.5, 0.9]).tolist()
        spread = (upper - middle) / _NORMAL.inv_cdf(0.9) * (1 + 3 / count)
        return cls(middle, spread, most_trust * count / (count + _HALF_TRUST))

    def excess(self, value: float, prior: float) -> float:
        prior_weight = (1 - self.trust) * _PRIOR_SPREAD
        return (self.trust * (value - self.middle) + prior_weight * prior) / (self.trust * self.spread + prior_weight)


@dataclass(frozen=True)
class Gate:
    """Two ways to be unknown: remote from every class, or about as near to several, as an untaught lookalike is."""

    remoteness: _Usual
    ambiguity: _Usual
    reach: float
    """The prior: the plain cosine distance from a lone example within which 95% of its class's photos lie."""
    slack: float
    worth: float

    @classmethod
    def fit(cls, holdout: Holdout, span: float, trained: Flags) -> "Gate":
        """`trained` says which of the sampled examples the extractor's training saw."""
        remoteness = np.log(holdout.distances.min(1))
        return cls(
            _Usual.of(remoteness, holdout.worth * _TRUST_IN_REMOTENESS),
            _Usual.of(remoteness - _contrast(holdout.distances), holdout.worth * _TRUST_IN_AMBIGUITY),
            min(_PRIOR_REACH * math.sqrt(span), 0.8 * span),
            _TRAINED_SLACK * float(trained.sum()) / max(len(trained), 1),
            holdout.worth,
        )

    def excess(self, distances: Floats, index: int, similarity: float, count: float) -> float:
        """By how many standard deviations a photo fits the class `index` worse than photos usually fit their own.

        `distances` is (c,). `similarity` is the plain cosine to the class's mean, of `count` distinct examples.
        """
        # Photos that lie at some cosine to each other lie at a higher one to the mean of several.
        pairwise = 1 - self.reach
        limit = 1 - pairwise / math.sqrt(pairwise + self.reach / (1 + self.worth * (count - 1)))
        prior = math.log(max(1 - similarity, TINY) / max(limit, TINY)) / _PRIOR_SPREAD + _NORMAL.inv_cdf(0.95)
        remoteness = math.log(distances[index])
        # What the prior finds near is not remote, however tight the examples are.
        remote = min(self.remoteness.excess(remoteness, prior), prior + _PRIOR_SLACK)
        return max(remote, self.ambiguity.excess(remoteness - float(_contrast(distances)), prior)) - self.slack


def _contrast(distances: Floats) -> Floats:
    """(...,) from (..., c): a share of the log distance to the runners-up."""
    count = min(_RIVALS, distances.shape[-1] - 1)
    if not count:
        return np.zeros(distances.shape[:-1], np.float32)
    contrast: Floats = _CONTRAST * np.log(np.partition(distances, [0, count])[..., 1 : count + 1].mean(-1))
    return contrast


def is_adrift(distances: Floats, index: int, similarity: float, radius: float) -> bool:
    """Whether a photo is far from its class and hardly nearer to it than to most others. `distances` is (c,).

    Asked of a class whose examples are all alike, as on a fixed rig. The lenient prior would take any other thing on
    the same rig for it.
    """
    others = np.delete(distances, index)
    far = len(others) > 1 and 1 - similarity > _ADRIFT_RADII * radius
    return far and bool(distances[index] > _ADRIFT_RATIO * np.median(others))


def is_blank(embedding: Floats, mean: Floats, references: Floats, radius: float) -> bool:
    """Whether a photo is much more like an empty frame than like a class that does not itself look empty."""
    prototype = unit(mean)
    plain_class = 1 - np.max(references @ prototype) < _PLAIN_RADII * radius
    return not plain_class and bool(1 - np.max(references @ embedding) < _BLANK_RATIO * (1 - embedding @ prototype))

"""From distances to probabilities: a softmax whose sharpness is fitted on held-out examples."""

import numpy as np

from newkind.model.arrays import Floats
from newkind.model.head.holdout import Holdout

_UNTESTED = 11.0
"""The sharpness when no example can be held out. There is then nothing to whiten with either, and more to doubt."""
_USUAL = 18.0
_DOUBT = 0.4
"""The prior on the sharpness is log-normal, with this spread around the usual value."""
_CANDIDATES = _USUAL * np.exp(np.linspace(-2, 1.5, 29))
_TRUST = 0.8
"""However many examples there are, later photos differ from them, so the prior keeps a share."""
_MISLABELLED = 0.01
_RIVALS = 100


def fit_sharpness(holdout: Holdout) -> float:
    """The posterior mean, on a log scale, given how the held-out examples rank."""
    gaps = _gaps(holdout.distances)
    own = gaps[np.arange(len(gaps)), holdout.classes]
    nearest = np.partition(gaps, _RIVALS, 1)[:, :_RIVALS] if gaps.shape[1] > _RIVALS else gaps
    expected = _UNTESTED + (_USUAL - _UNTESTED) * holdout.worth * len(own) / (len(own) + 5)
    belief = -0.5 * (np.log(_CANDIDATES / expected) / _DOUBT) ** 2
    for index, sharpness in enumerate(_CANDIDATES.tolist()):
        right = np.exp(-sharpness * own) / np.exp(-sharpness * nearest).sum(1)
        belief[index] += holdout.worth * np.log(right + _MISLABELLED / gaps.shape[1]).sum(dtype=np.float64)
    fitted = np.exp(np.average(np.log(_CANDIDATES), weights=np.exp(belief - belief.max())))
    return float(fitted**_TRUST * expected ** (1 - _TRUST))


def probabilities(distances: Floats, sharpness: float) -> Floats:
    """(..., c), summing to 1 over the classes."""
    odds = np.exp(-sharpness * _gaps(distances))
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares


def _gaps(distances: Floats) -> Floats:
    """How far each class trails the nearest. The same lead counts for less when the photo is far from them all."""
    least = distances.min(-1, keepdims=True)
    gaps: Floats = (distances - least) / np.sqrt(least)
    return gaps

"""From distances to probabilities: a class's odds are its distance to the power of minus a fitted sharpness.

Only ratios of distances count, so a photo that lies further from everything than the examples do gets less confidence.
"""

import numpy as np

from newkind.model.framing import Floats
from newkind.model.holdout import Holdout

_UNTESTED = 6.5
"""The sharpness when no example can be held out. There is then nothing to whiten with either, and more to doubt."""
_USUAL = 11.0
_DOUBT = 0.4
"""The prior on the sharpness is log-normal, with this spread around the usual value."""
_CANDIDATES = _USUAL * np.exp(np.linspace(-2, 1.5, 29))
_MISLABELLED = 0.01
_RIVALS = 100


def fit_sharpness(holdout: Holdout) -> float:
    """The posterior mean, on a log scale, given how the held-out examples rank."""
    logs = np.log(holdout.distances)
    logs -= logs.min(1, keepdims=True)
    own = logs[np.arange(len(logs)), holdout.classes]
    nearest = np.partition(logs, _RIVALS, 1)[:, :_RIVALS] if logs.shape[1] > _RIVALS else logs
    expected = _UNTESTED + (_USUAL - _UNTESTED) * len(own) / (len(own) + 5)
    belief = -0.5 * (np.log(_CANDIDATES / expected) / _DOUBT) ** 2
    for index, sharpness in enumerate(_CANDIDATES.tolist()):
        right = np.exp(-sharpness * own) / np.exp(-sharpness * nearest).sum(1)
        belief[index] += np.log(right + _MISLABELLED / logs.shape[1]).sum(dtype=np.float64)
    return float(np.exp(np.average(np.log(_CANDIDATES), weights=np.exp(belief - belief.max()))))


def probabilities(distances: Floats, sharpness: float) -> Floats:
    """(..., c), summing to 1 over the classes."""
    odds = (distances.min(-1, keepdims=True) / distances) ** sharpness
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares

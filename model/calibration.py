"""From distances to probabilities: a class's odds are its distance to the power of minus a fitted sharpness.

Only ratios of distances count, so a photo that lies further from everything than the examples do gets less confidence.
"""

import numpy as np

from newkind.model.framing import Floats
from newkind.model.holdout import Holdout

_USUAL = 11.0
_DOUBT = 0.35
"""The prior on the sharpness is log-normal, with this spread around the usual value."""
_CANDIDATES = _USUAL * np.exp(np.linspace(-1.5, 1.5, 25))
_MISLABELLED = 0.01
_RIVALS = 100
_CAUTION = 1.0
"""Examples are more like each other than later photos are like them."""


def fit_sharpness(holdout: Holdout) -> float:
    """The posterior mean, on a log scale, given how the held-out examples rank."""
    logs = np.log(holdout.distances)
    logs -= logs.min(1, keepdims=True)
    own = logs[np.arange(len(logs)), holdout.classes]
    nearest = np.partition(logs, _RIVALS, 1)[:, :_RIVALS] if logs.shape[1] > _RIVALS else logs
    belief = -0.5 * (np.log(_CANDIDATES / _USUAL) / _DOUBT) ** 2
    for index, sharpness in enumerate(_CANDIDATES.tolist()):
        right = np.exp(-sharpness * own) / np.exp(-sharpness * nearest).sum(1)
        belief[index] += np.log(right + _MISLABELLED / logs.shape[1]).sum(dtype=np.float64)
    return _CAUTION * float(np.exp(np.average(np.log(_CANDIDATES), weights=np.exp(belief - belief.max()))))


def probabilities(distances: Floats, sharpness: float) -> Floats:
    """(..., c), summing to 1 over the classes."""
    odds = (distances.min(-1, keepdims=True) / distances) ** sharpness
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares

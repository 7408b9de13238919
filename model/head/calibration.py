"""From distances to probabilities: a class's odds fall as a power of its distance, fitted on held-out examples."""

import numpy as np

from newkind.model.arrays import Floats
from newkind.model.head.holdout import Holdout
from newkind.model.head.parameters import Parameters

_STEPS = np.linspace(-2, 2, 25)
"""The sharpnesses that are weighed, on a log scale around the prior's."""
_MISLABELLED = 0.01
_NEAREST = 100


def fit_sharpness(holdout: Holdout, worth: float, parameters: Parameters) -> float:
    """The posterior mean, on a log scale, given how the held-out examples rank."""
    gaps = _gaps(holdout.distances)
    own = gaps[np.arange(len(gaps)), holdout.classes]
    nearest = np.partition(gaps, _NEAREST, 1)[:, :_NEAREST] if gaps.shape[1] > _NEAREST else gaps
    belief = -0.5 * (_STEPS / parameters.sharpness_spread) ** 2
    for index, sharpness in enumerate((parameters.sharpness * np.exp(_STEPS)).tolist()):
        right = np.exp(-sharpness * own) / np.exp(-sharpness * nearest).sum(1)
        belief[index] += worth * float(np.log(right + _MISLABELLED / gaps.shape[1]) @ holdout.weights)
    return parameters.sharpness * float(np.exp(np.average(_STEPS, weights=np.exp(belief - belief.max()))))


def probabilities(distances: Floats, sharpness: float) -> Floats:
    """(..., c), summing to 1 over the classes."""
    odds = np.exp(-sharpness * _gaps(distances))
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares


def _gaps(distances: Floats) -> Floats:
    gaps: Floats = np.log(distances / distances.min(-1, keepdims=True))
    return gaps

"""Whether a photo shows its nearest class at all.

Its strangeness adds the logs of two ratios: of its distance to the class over that to the rivals, and over the
collection's own yardstick. It is unknown if that exceeds what is usual for photos of taught classes.
"""

import math
from dataclasses import dataclass

import numpy as np

from newkind.model.arrays import Floats, unit
from newkind.model.head.evidence import TINY, Evidence
from newkind.model.head.holdout import Holdout
from newkind.model.head.parameters import Parameters
from newkind.model.references import blanks


@dataclass(frozen=True)
class Gate:
    """The strangeness of photos of taught classes, as a normal distribution."""

    middle: float
    spread: float

    @classmethod
    def measure(cls, evidence: Evidence, holdout: Holdout, parameters: Parameters) -> "Gate":
        """What the held-out examples show."""
        if not len(holdout.weights):
            return cls(0, 0)
        values = strangeness(
            evidence, holdout.distances, holdout.distances.min(1), 1 - holdout.similarities, parameters
        )
        middle = float(np.average(values, weights=holdout.weights))
        return cls(middle, math.sqrt(np.average((values - middle) ** 2, weights=holdout.weights)))

    def with_prior(self, worth: float, scarcity: float, trained: float, parameters: Parameters) -> "Gate":
        """`scarcity` and `trained` are as in `Evidence`."""
        trust, usual = parameters.trust * worth, parameters.usual_strangeness + parameters.one_shot_slack * scarcity
        usual = usual - parameters.rig_tightening * (1 - scarcity) * (1 - worth) * (1 - trained)
        middle = trust * self.middle + (1 - trust) * usual
        # The prior allows for drift. It is no reason to be stricter than a hard collection's own examples are.
        middle = middle + worth * np.maximum(self.middle - middle, 0)
        spread = trust * self.spread + (1 - trust) * parameters.usual_spread
        return Gate(middle + parameters.trained_slack * trained * spread, spread)

    def excess(self, values: Floats) -> Floats:
        """In standard deviations."""
        return (values - self.middle) / self.spread


def strangeness(evidence: Evidence, distances: Floats, own: Floats, plain: Floats, parameters: Parameters) -> Floats:
    """(n,) for n photos with (n, c) `distances`.

    `own` is each one's distance to the class in question, and `plain` its mean cosine distance to that one's examples.
    """
    count = min(parameters.rivals, distances.shape[1] - 1)
    runners_up = np.partition(distances, [0, count])[:, 1 : count + 1].sum(1)
    # A missing rival counts as an unrelated class, at a right angle to the photo.
    rivals = (runners_up + parameters.rivals - count) / parameters.rivals
    yardstick = evidence.separation * (evidence.span / evidence.separation) ** parameters.span_share
    values: Floats = np.log(own / rivals) + np.log(np.maximum(plain, TINY) / yardstick)
    return values


def belonging(excess: Floats, parameters: Parameters) -> Floats:
    """The probability that a photo is of some taught class."""
    shares: Floats = (1 - np.tanh(parameters.doubt_slope * (excess - parameters.half_confidence) / 2)) / 2
    return shares


def is_blank(evidence: Evidence, embedding: Floats, index: int, parameters: Parameters) -> bool:
    """Whether a photo is all but an empty frame, while the class `index` is not."""
    frames, prototype = blanks(evidence.references), unit(evidence.means[index])
    radius = parameters.blank_radius * evidence.span
    return bool(
        1 - np.max(frames @ embedding) < min(radius, 1 - embedding @ prototype)
        and 1 - np.max(frames @ prototype) > radius
    )

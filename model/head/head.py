"""From an embedding to an answer: the nearest prototype in a whitened space, how sure that is, or unknown."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from newkind.model.arrays import Floats, Indices, dots, unit
from newkind.model.head import twins
from newkind.model.head.calibration import fit_sharpness, probabilities
from newkind.model.head.evidence import NEGATIVES, SAMPLE, TINY, Evidence, Nearby
from newkind.model.head.holdout import hold_out
from newkind.model.head.negatives import Negatives
from newkind.model.head.unknown import Gate, is_adrift, is_blank
from newkind.model.head.whitening import Spread, Whitening, discounts
from newkind.schemas import Reason

__all__ = ["NEGATIVES", "SAMPLE", "Answer", "Evidence", "Head", "Nearby"]

_RECALL = 0.25
"""An example decides by itself when a photo is nearer to it than this share of the way to the best prototype."""
_SAME_PHOTO = 0.25
"""Within this share of the twin radius of an example, a photo is that example, perhaps saved again."""
_EXCLUDED_ODDS = 0.1
"""How much a request that leaves a class out lowers that class's odds."""
_NEGATIVE_SHARPNESS = 10
_ADRIFT_EXCESS = 2.0
"""Unknown up to an answer rate of 0.97."""
_HALF_CONFIDENCE = 3.5
"""The excess, in standard deviations, at which a photo's confidences are halved."""


@dataclass(frozen=True)
class Answer:
    """The k best classes, best first, and whether the photo shows the first."""

    classes: Indices
    confidences: Floats
    similarities: Floats
    """The plain cosine to each class's mean."""
    reason: Reason | None
    """Why the photo is unknown."""
    min_answer_rate: float
    """The photo is known at this answer rate and any higher."""

    @property
    def known(self) -> bool:
        return self.reason is None


@dataclass(frozen=True)
class Head:
    """A function of the evidence alone: no training, no state, no settings."""

    evidence: Evidence
    whitening: Whitening
    squares: Floats
    """(c,): the prototypes' whitened squared lengths."""
    distinct: Floats
    """(c,): the examples of each class, a burst of twins counting as one."""
    radius: float
    """The plain cosine distance within which photos are twins."""
    sharpness: float
    gate: Gate
    negatives: Negatives

    @classmethod
    def fit(cls, evidence: Evidence, spread: Spread = map) -> "Head":
        """Needs at least one class."""
        span = twins.span(evidence.means, evidence.references)
        radius = twins.radius(span)
        distinct = twins.distinct_counts(evidence, radius)
        whitening = Whitening.fit(evidence, spread)
        squares = whitening.squares(evidence.means)
        holdout = hold_out(evidence, whitening, squares, distinct, radius)
        gate = Gate.fit(holdout, span, evidence.sample_trained)
        negatives = Negatives.fit(evidence.negatives, whitening)
        return cls(evidence, whitening, squares, distinct, radius, fit_sharpness(holdout), gate, negatives)

    def distances(self, embeddings: Floats) -> Floats:
        """(n, c), above zero, for (n, d) embeddings. The nearest class is the answer."""
        return self.recall(embeddings, self.prototype_distances(embeddings))

    def prototype_distances(self, embeddings: Floats) -> Floats:
        """`distances` before any single example has had its say."""
        return self.whitening.distances(embeddings, self.evidence.means, self.squares) * discounts(self.distinct)

    def recall(self, embeddings: Floats, distances: Floats) -> Floats:
        """The prototype `distances`, with each photo that all but repeats an example drawn to that example's class.

        One more example hardly moves a mean of hundreds, so this is what makes correcting an answer work at once.
        """
        evidence = self.evidence
        to_best = np.maximum(1 - dots(embeddings, unit(evidence.means[distances.argmin(1)])), TINY)
        ratios = np.maximum(1 - embeddings @ evidence.sample.T, TINY) / (_RECALL * to_best[:, None])
        photos, examples = np.nonzero(ratios < 1)
        recalled = distances.copy()
        drawn = distances.min(1)[photos] * ratios[photos, examples]
        np.minimum.at(recalled, (photos, evidence.sample_classes[examples]), np.maximum(drawn, TINY))
        return recalled

    def answer(
        self,
        embedding: Floats,
        *,
        top_k: int,
        allowed: Indices | None = None,
        answer_rate: float = 0.95,
        nearby: Nearby | None = None,
    ) -> Answer:
        """For one (d,) embedding, among the `allowed` classes (at least one) if those are given.

        `answer_rate`, from 0.5 to 1, is the share of photos of taught classes that should be known.
        """
        evidence, distances = self.evidence, self.distances(embedding[None])[0]
        repeated = None
        if nearby and len(nearby.classes) and (nearby.embeddings @ embedding).max() > 1 - _SAME_PHOTO * self.radius:
            repeated = int(nearby.classes[(nearby.embeddings @ embedding).argmax()])
            if repeated >= 0:
                distances[repeated] = TINY
        among = np.arange(len(distances)) if allowed is None else np.unique(allowed)
        best = _nearest(distances, among, top_k)
        first = int(best[0])
        similarities = np.clip(unit(evidence.means[best]) @ embedding, -1, 1)

        shares = probabilities(distances, self.sharpness)
        inside = float(shares[among].sum())
        outside = _EXCLUDED_ODDS * max(0, 1 - inside)

        mean, count = evidence.means[first], float(self.distinct[first])
        examples = evidence.sample[evidence.sample_classes == first]
        if repeated == first or np.any(examples @ embedding > 1 - _SAME_PHOTO * self.radius):
            excess = -math.inf
        elif is_blank(embedding, mean, evidence.references, self.radius):
            excess = math.inf
        else:
            excess = self.gate.excess(distances, first, float(similarities[0]), count)
            alike = self.gate.worth < 0.5 and evidence.counts[first] > 1
            if alike and is_adrift(distances, first, float(similarities[0]), self.radius):
                excess = max(excess, _ADRIFT_EXCESS)
        pull = self.negatives.pull(embedding, mean, count, examples)

        if repeated is not None:
            pull = 0 if repeated >= 0 else 10

        reason: Reason | None = None
        if answer_rate >= 1:
            pass
        elif pull > 1:
            reason = "none_of_these"
        elif inside < outside:
            reason = "excluded"
        elif excess > NormalDist().inv_cdf(answer_rate):
            reason = "blank" if excess == math.inf else "far"
        belongs = NormalDist().cdf(_HALF_CONFIDENCE - excess) / (1 + pull**_NEGATIVE_SHARPNESS)
        least = 1.0 if pull > 1 or inside < outside else NormalDist().cdf(excess)
        return Answer(best, np.minimum(shares[best] * (belongs / (inside + outside)), 1), similarities, reason, least)


def _nearest(distances: Floats, among: Indices, count: int) -> Indices:
    """The `count` nearest classes in order, without sorting them all."""
    if count < len(among):
        among = among[distances[among] <= np.partition(distances[among], count - 1)[count - 1]]
    return among[np.argsort(distances[among], kind="stable")[:count]]

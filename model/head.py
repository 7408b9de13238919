"""From an embedding to an answer: the nearest prototype in a whitened space, how sure that is, or unknown."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from newkind.model import twins
from newkind.model.calibration import fit_sharpness, probabilities
from newkind.model.evidence import NEGATIVES, SAMPLE, TINY, Evidence, Flags, Indices, dots, unit
from newkind.model.framing import Floats
from newkind.model.holdout import hold_out
from newkind.model.unknown import Gate, Negatives, is_blank, strangeness
from newkind.model.whitening import Whitening, discounts

__all__ = ["NEGATIVES", "SAMPLE", "Answer", "Evidence", "Flags", "Head", "Indices", "unit"]

_RECALL = 0.25
"""An example decides by itself when a photo is nearer to it than this share of the way to the best prototype."""
_EXCLUDED_ODDS = 0.1
"""How much a request that leaves a class out lowers that class's odds."""
_HALF_CONFIDENCE = 3.5
"""The excess, in standard deviations, at which a photo's confidences are halved."""


@dataclass(frozen=True)
class Answer:
    """The k best classes, best first, and whether the photo shows the first."""

    classes: Indices
    confidences: Floats
    similarities: Floats
    """The plain cosine to each class's mean."""
    known: bool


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
    def fit(cls, evidence: Evidence) -> "Head":
        """Needs at least one class."""
        span = twins.span(evidence.means, evidence.references)
        radius = twins.radius(span)
        distinct = twins.distinct_counts(evidence, radius)
        whitening = Whitening.fit(evidence)
        squares = whitening.squares(evidence.means)
        holdout = hold_out(evidence, whitening, squares, distinct, radius)
        gate, negatives = Gate.fit(holdout, span), Negatives.fit(evidence.negatives, whitening)
        return cls(evidence, whitening, squares, distinct, radius, fit_sharpness(holdout), gate, negatives)

    def distances(self, embeddings: Floats) -> Floats:
        """(n, c), above zero, for (n, d) embeddings. The nearest class is the answer."""
        return self._measure(embeddings)[0]

    def answer(
        self, embedding: Floats, *, top_k: int, allowed: Indices | None = None, answer_rate: float = 0.95
    ) -> Answer:
        """For one (d,) embedding, among the `allowed` classes (at least one) if those are given.

        `answer_rate`, from 0.5 to 1, is the share of photos of taught classes that should be known.
        """
        (distances,), (nearest_example,) = self._measure(embedding[None])
        among = np.arange(len(distances)) if allowed is None else np.unique(allowed)
        count = min(top_k, len(among))
        best = among[np.argpartition(distances[among], count - 1)[:count]]
        best = best[np.lexsort((best, distances[best]))]
        first = best[0]
        similarities = np.clip(unit(self.evidence.means[best]) @ embedding, -1, 1)

        shares = probabilities(distances, self.sharpness)
        inside = float(shares[among].sum())
        outside = _EXCLUDED_ODDS * max(0, 1 - inside)

        strange = float(strangeness(distances) + np.log(distances[first] / distances.min()))
        excess = self.gate.excess(strange, 1 - float(similarities[0]), float(self.distinct[first]))
        taught = bool(np.any(nearest_example[self.evidence.sample_classes == first] < self.radius / 4))
        known = answer_rate >= 1 or (
            inside >= outside
            and distances[first] < self.negatives.distance(embedding, self.whitening)
            and (
                taught
                or (
                    excess <= NormalDist().inv_cdf(answer_rate)
                    and not is_blank(embedding, self.evidence.means[first], self.evidence.references, self.radius)
                )
            )
        )
        belongs = 1 if taught else NormalDist().cdf(_HALF_CONFIDENCE - excess)
        return Answer(best, np.minimum(shares[best] * (belongs / (inside + outside)), 1), similarities, bool(known))

    def _measure(self, embeddings: Floats) -> tuple[Floats, Floats]:
        """(n, c) distances to the classes, and (n, s) plain cosine distances to the sampled examples.

        One more example hardly moves a mean of hundreds, so a photo that all but repeats an example is drawn to that
        example's class. That is what makes correcting a wrong answer work at once.
        """
        evidence = self.evidence
        distances = self.whitening.distances(embeddings, evidence.means, self.squares) * discounts(self.distinct)
        to_examples = np.maximum(1 - embeddings @ evidence.sample.T, TINY)
        to_best = np.maximum(1 - dots(embeddings, unit(evidence.means[distances.argmin(1)])), TINY)
        ratios = to_examples / (_RECALL * to_best[:, None])
        photos, examples = np.nonzero(ratios < 1)
        recalled = np.maximum(distances.min(1)[photos] * ratios[photos, examples], TINY)
        np.minimum.at(distances, (photos, evidence.sample_classes[examples]), recalled)
        return distances, to_examples

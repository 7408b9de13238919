"""From an embedding to an answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from newkind.model.framing import Floats

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

SAMPLE = 2048
"""The most examples that the head looks at one by one."""
NEGATIVES = 512
"""The most "none of these" photos that the head looks at."""


@dataclass(frozen=True)
class Evidence:
    """All that the head knows of a collection of c classes."""

    means: Floats
    """(c, d): the plain mean of each class's unit embeddings."""
    counts: Indices
    """(c,)"""
    sample: Floats
    """(s, d): the at most `SAMPLE` examples with the lowest photo hash, in that order."""
    sample_classes: Indices
    """(s,)"""
    sample_trained: Flags
    """(s,): whether the extractor's training saw the photo."""
    negatives: Floats
    """(m, d): at most `NEGATIVES` photos taught as "none of these"."""
    references: Floats
    """(r, d): the embeddings of `references.pictures`."""

    @classmethod
    def of(
        cls,
        embeddings: Floats,
        classes: Indices,
        references: Floats,
        trained: Flags | None = None,
        negatives: Floats | None = None,
    ) -> "Evidence":
        """From (n, d) examples in hash or seeded order. Every index up to the largest in `classes` must occur."""
        counts = np.bincount(classes)
        sums = np.zeros((len(counts), embeddings.shape[1]))
        np.add.at(sums, classes, embeddings)
        return cls(
            means=(sums / counts[:, None]).astype(np.float32),
            counts=counts,
            sample=embeddings[:SAMPLE],
            sample_classes=classes[:SAMPLE],
            sample_trained=(np.zeros(len(classes), bool) if trained is None else trained)[:SAMPLE],
            negatives=embeddings[:0] if negatives is None else negatives[:NEGATIVES],
            references=references,
        )


@dataclass(frozen=True)
class Answer:
    """The k best classes, best first, and whether the photo shows the first."""

    classes: Indices
    confidences: Floats
    similarities: Floats
    known: bool


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


@dataclass(frozen=True)
class Head:
    evidence: Evidence
    centre: Floats
    whitening: Floats
    prototypes: Floats
    held_out: Floats

    @classmethod
    def fit(cls, evidence: Evidence) -> "Head":
        """Needs at least one class."""
        means, classes = evidence.means, evidence.sample_classes
        residuals = evidence.sample - means[classes]
        dimension = means.shape[1]
        counts = evidence.counts[classes]
        shrinkage = 0.1 + 0.9 * dimension / (dimension + np.sum(1 - 1 / counts))
        scatter = residuals.T @ residuals
        scatter *= (1 - shrinkage) * dimension / (np.trace(scatter) + 1e-6)
        whitening = np.linalg.inv(np.linalg.cholesky(scatter + shrinkage * np.eye(dimension))).T.astype(np.float32)
        centre = (means.sum(0) + evidence.references.mean(0)) / (len(means) + 1)
        others = means[classes] - residuals / np.maximum(counts - 1, 1)[:, None]
        held_out = np.sum(unit(others.astype(np.float32)) * evidence.sample, 1)[counts > 1]
        return cls(
            evidence, centre, whitening, unit((means - centre) @ whitening), np.append(held_out, np.float32(0.6))
        )

    def scores(self, embeddings: Floats) -> Floats:
        """(n, c) for (n, d) embeddings; the best class has the highest."""
        return unit((embeddings - self.centre) @ self.whitening) @ self.prototypes.T

    def answer(
        self, embedding: Floats, *, top_k: int, allowed: Indices | None = None, answer_rate: float = 0.95
    ) -> Answer:
        """`answer_rate` is the share of photos of taught classes that should be known."""
        scores = self.scores(embedding[None])[0]
        among = np.arange(len(scores)) if allowed is None else allowed
        best = among[np.argsort(-scores[among], kind="stable")[:top_k]]
        odds = np.exp(20 * (scores - scores.max()))
        similarities = unit(self.evidence.means[best]) @ embedding
        rival = np.max(np.concatenate([self.evidence.references, self.evidence.negatives]) @ embedding)
        bar = max(np.quantile(self.held_out, 1 - answer_rate), rival - 0.01)
        known = answer_rate >= 1 or (best[0] == scores.argmax() and similarities[0] >= bar)
        return Answer(best, odds[best] / odds.sum(), similarities, bool(known))

"""Photos taught as "none of these", as classes that are never named."""

from dataclasses import dataclass, replace

import numpy as np

from newkind.model.arrays import Floats
from newkind.model.head.whitening import Whitening, discounts

_NEIGHBOURS = 5
_MARGIN = 1.2
"""Negatives must be this much nearer than the class: they are many, and one of them is often near by chance."""


@dataclass(frozen=True)
class Negatives:
    """Each negative alone, and each averaged with its nearest, since they need not all show one thing."""

    whitening: Whitening
    """Not centred: the classes' centre would spread the classes out and bunch the negatives."""
    means: Floats
    squares: Floats
    discounts: Floats

    @classmethod
    def fit(cls, negatives: Floats, whitening: Whitening) -> "Negatives":
        """From (m, d) embeddings, possibly none."""
        whitening = replace(whitening, centre=np.zeros_like(whitening.centre))
        order = np.argsort(whitening.distances(negatives, negatives, whitening.squares(negatives)), kind="stable")
        sizes = sorted({1, max(1, min(_NEIGHBOURS, len(negatives)))})
        means = np.concatenate([negatives[order[:, :size]].sum(1) / size for size in sizes])
        counts = np.repeat(np.array(sizes, np.float32), len(negatives))
        return cls(whitening, means, whitening.squares(means), _MARGIN * discounts(counts))

    def pull(self, embedding: Floats, mean: Floats, count: float, examples: Floats) -> float:
        """A photo's distance to a class over its distance to the negatives: above 1, it is more like those.

        The class has the (d,) `mean` of `count` distinct examples, of which (k, d) `examples` are at hand.
        """
        if not len(self.means):
            return 0
        own = np.concatenate([mean[None], examples[np.argsort(examples @ embedding)[-1:]]])
        counts = np.array([count, 1], np.float32)[: len(own)]
        to_class = self.whitening.distances(embedding[None], own, self.whitening.squares(own)) * discounts(counts)
        to_negatives = self.whitening.distances(embedding[None], self.means, self.squares) * self.discounts
        return float(to_class.min() / to_negatives.min())

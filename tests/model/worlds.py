"""Synthetic embeddings with the structure of real ones: classes, a few strong nuisances that all share, and noise."""

import numpy as np

from newkind.model.arrays import unit
from newkind.model.head.head import Evidence, Head
from newkind.model.references import PAIRS


class World:
    def __init__(self, seed=0, dimension=64, noise=0.45, nuisance=0.4):
        self.random = np.random.default_rng(seed)
        self.dimension, self.noise, self.nuisance = dimension, noise, nuisance
        self.centres = self.directions(200)
        self.nuisances = self.directions(3)
        self.blanks = unit(self.directions(1) + 0.3 * self.directions(12))
        # A stream of their own, so that they shift no other draw.
        *self.colourful, self.greying = unit(np.random.default_rng([seed, 1]).normal(size=(PAIRS + 1, dimension)))

    @property
    def references(self):
        return np.concatenate([self.blanks, self.colourful, self.grey(np.array(self.colourful))], dtype=np.float32)

    def grey(self, photos):
        return unit(photos + 1.0 * self.greying).astype(np.float32)

    def directions(self, count):
        return unit(self.random.standard_normal((count, self.dimension), np.float32))

    def resemble(self, kind, other, difference):
        self.centres[kind] = unit(self.centres[other] + difference * self.directions(1)[0])

    def one_domain(self):
        """Makes the first hundred kinds resemble each other, as a real collection's do. The others stay unrelated."""
        for kind in range(100):
            self.resemble(kind, 199, 1.3)
        self.centres[199] = self.directions(1)[0]
        return self

    def photos(self, kinds):
        light = self.random.standard_normal((len(kinds), 3), np.float32) @ self.nuisances / 3**0.5
        return unit(self.centres[kinds] + self.nuisance * light + self.noise * self.directions(len(kinds)))

    def twins(self, photos, shake=0.05):
        return unit(photos + shake * self.directions(len(photos)))

    def examples(self, counts):
        """Embeddings and their classes, shuffled."""
        classes = self.random.permutation(np.repeat(np.arange(len(counts)), counts))
        return self.photos(classes), classes

    def evidence(self, counts, **options):
        return Evidence.of(*self.examples(counts), self.references, **options)

    def head(self, counts, **options):
        return Head.fit(self.evidence(counts, **options))

    def questions(self, classes, each=20):
        truth = np.repeat(np.arange(classes), each)
        return self.photos(truth), truth


def answered(head, photos, **options):
    return np.mean([head.answer(photo, top_k=1, **options).known for photo in photos])


def reasons(head, photos, **options):
    return {head.answer(photo, top_k=1, **options).reason for photo in photos}


def verdicts(head, photos, **options):
    """The first class and its confidence, for each photo."""
    answers = [head.answer(photo, top_k=1, **options) for photo in photos]
    return np.array([a.classes[0] for a in answers]), np.array([a.confidences[0] for a in answers])

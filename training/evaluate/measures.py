"""The measures of few-shot class-incremental learning, taken with the evaluator of the head that serves."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, computed_field

from newkind.model.analysis import evaluation
from newkind.model.arrays import Flags, Floats, Indices
from newkind.model.head.head import Evidence
from newkind.training.data.photos import TrainingPhoto


class Measures(BaseModel, frozen=True):
    """In percent, and None where there is no such photo."""

    BA: float | None
    """Accuracy on photos of base classes, choosing among all classes."""
    NA: float | None
    """Accuracy on photos of novel classes, choosing among all classes."""
    AA: float | None
    """Accuracy on all photos."""
    NN: float | None
    """Accuracy on photos of novel classes, choosing among the novel classes only."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def confusion(self) -> float | None:
        """The points that novel classes lose to base classes."""
        return None if self.NN is None or self.NA is None else self.NN - self.NA

    @classmethod
    def mean(cls, sessions: Sequence["Measures"]) -> "Measures":
        """Each measure over the sessions that have it."""
        columns = {name: [getattr(session, name) for session in sessions] for name in cls.model_fields}
        known = {name: [value for value in column if value is not None] for name, column in columns.items()}
        return cls(**{name: float(np.mean(values)) if values else None for name, values in known.items()})


@dataclass(frozen=True)
class Predictions:
    """For n photos. Classes count in the order in which the examples first name them."""

    labels: list[str]
    truth: Indices
    predicted: Indices
    predicted_among_novel: Indices
    novel: Flags

    @property
    def hits(self) -> Flags:
        return np.asarray(self.predicted == self.truth)

    @property
    def measures(self) -> Measures:
        return Measures(
            BA=_percent(self.hits[~self.novel]),
            NA=_percent(self.hits[self.novel]),
            AA=_percent(self.hits),
            NN=_percent((self.predicted_among_novel == self.truth)[self.novel]),
        )


@dataclass(frozen=True)
class EmbeddedPhotos:
    """Photos as one extractor sees them."""

    embeddings: Mapping[str, Floats]
    """By digest."""
    references: Floats
    trained_on: Collection[str] = ()

    def of(self, photos: Sequence[TrainingPhoto]) -> Floats:
        rows = [self.embeddings[photo.digest] for photo in photos]
        return np.array(rows, np.float32).reshape(len(photos), self.references.shape[1])

    def evidence(self, examples: Sequence[TrainingPhoto]) -> tuple[list[str], Evidence]:
        """The labels, and what the head of a collection that holds these examples would know."""
        labels = list(dict.fromkeys(photo.label for photo in examples))
        ordered = sorted(examples, key=lambda photo: photo.digest)
        trained = np.array([photo.digest in self.trained_on for photo in ordered])
        return labels, Evidence.of(self.of(ordered), classes_of(ordered, labels), self.references, trained)

    def classify(
        self,
        examples: Sequence[TrainingPhoto],
        queries: Sequence[TrainingPhoto],
        base: Collection[str],
        *,
        plain: bool = False,
    ) -> Predictions:
        labels, evidence = self.evidence(examples)
        scores = evaluation.scores(evidence, self.of(queries), plain=plain)
        novel = np.array([label not in base for label in labels])
        truth = classes_of(queries, labels)
        return Predictions(labels, truth, scores.argmax(1), np.where(novel, scores, -np.inf).argmax(1), novel[truth])


def classes_of(photos: Sequence[TrainingPhoto], labels: Sequence[str]) -> Indices:
    index = {label: number for number, label in enumerate(labels)}
    return np.array([index[photo.label] for photo in photos], np.intp)


def shown(percent: float | None) -> str:
    return "–" if percent is None else f"{percent:.1f}"


def _percent(hits: Flags) -> float | None:
    return 100 * float(hits.mean()) if len(hits) else None

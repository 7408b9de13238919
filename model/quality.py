"""What is wrong with a collection, found from its own examples."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from newkind.model.evaluation import cross_validate
from newkind.model.framing import Floats
from newkind.model.head import Flags, Indices, unit

Need = Literal["more", "variety"]


@dataclass(frozen=True)
class ClassQuality:
    examples: int
    distinct: int
    """The examples, counting near-identical shots once."""
    judged: int
    """The examples that `accuracy` rests on."""
    accuracy: float | None
    needs: Need | None


@dataclass(frozen=True)
class Confusion:
    """`count` examples of class `actual`, a `share` of those judged, were taken for class `predicted`."""

    actual: int
    predicted: int
    count: int
    share: float


@dataclass(frozen=True)
class Duplicate:
    """Two classes that look like one. `similarity` is the cosine between their means."""

    first: int
    second: int
    similarity: float


@dataclass(frozen=True)
class Suspect:
    """An example that does not look like its class. `suggested` is None where it looks like no other either."""

    example: int
    suggested: int | None
    confidence: float


@dataclass(frozen=True)
class Quality:
    """`classes` goes by class index; the other lists have their worst entry first."""

    accuracy: float | None
    judged: int
    classes: tuple[ClassQuality, ...]
    confusions: tuple[Confusion, ...]
    duplicates: tuple[Duplicate, ...]
    suspects: tuple[Suspect, ...]


def assess(embeddings: Floats, classes: Indices, references: Floats, trained: Flags | None = None) -> Quality:
    """For (n, d) examples. Every index up to the largest in `classes` must occur."""
    predicted = cross_validate(embeddings, classes, references, trained)
    judged, right = predicted >= 0, predicted == classes
    totals, asked, hits = (np.bincount(classes, weights).astype(int).tolist() for weights in (None, judged, right))
    mistakes = np.flatnonzero(judged & ~right).tolist()
    pairs = Counter((int(classes[i]), int(predicted[i])) for i in mistakes)
    means = unit(np.stack([embeddings[classes == index].mean(0) for index in range(len(totals))]))
    return Quality(
        float(right[judged].mean()) if judged.any() else None,
        int(judged.sum()),
        tuple(
            ClassQuality(total, total, count, hit / count if count else None, "more" if total < 5 else None)
            for total, count, hit in zip(totals, asked, hits, strict=True)
        ),
        tuple(Confusion(a, b, count, count / asked[a]) for (a, b), count in pairs.most_common()),
        tuple(Duplicate(a, b, float(means[a] @ means[b])) for a, b in pairs if a < b and (b, a) in pairs),
        tuple(
            Suspect(i, int(predicted[i]), float(embeddings[i] @ means[predicted[i]]))
            for i in mistakes
            if (predicted[i], classes[i]) not in pairs
        ),
    )

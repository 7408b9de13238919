"""How a collection's answers compare with a set's labels."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PrivateAttr

from newkind.boxes import Edges
from newkind.client.results import ResultList
from newkind.client.thresholds import Threshold, by_answer_rate, by_confidence
from newkind.labels import label_key
from newkind.schemas import Collection, Result

Outcome = Literal["right", "wrong", "unknown"]

_WORST = 24
_NAMED = 10


class Outcomes(BaseModel):
    photos: int
    right: int
    wrong: int
    unknown: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Outcomes":
        return cls(photos=len(outcomes), **{name: outcomes.count(name) for name in ("right", "wrong", "unknown")})


class ClassScore(Outcomes):
    label: str
    accuracy: float | None = Field(description="None for a label that the collection was not taught.")


class MixUp(BaseModel):
    truth: str
    answer: str
    photos: int


class Judged(BaseModel):
    file: str
    box: Edges | None
    truth: str
    outcome: Outcome
    result: Result


class Evaluation(BaseModel):
    """Shares are from 0 to 1. Each box counts as a photo."""

    dataset: str
    collection: str
    answer_rate: float = Field(description="The one that the photos were classified with.")
    accuracy: float | None = Field(description="How often the first candidate is right, for photos of taught classes.")
    precision: float | None = Field(description='How often an answer other than "unknown" is right.')
    taught: Outcomes
    untaught: Outcomes = Field(description='Photos whose label is no class, for which "unknown" is the best answer.')
    target_precision: float
    answer_rate_for_target: Threshold | None = Field(description="The highest that reaches it, if any does.")
    confidence_for_target: Threshold | None = Field(description="The lowest that reaches it, at `answer_rate`.")
    answer_rates: list[Threshold]
    classes: list[ClassScore] = Field(description="The least accurate first.")
    confusions: list[MixUp] = Field(description="The commonest first.")
    worst: list[Judged] = Field(description="The surest wrong answers, then the farthest unknowns of taught classes.")
    unreadable: list[str]
    notes: list[str]
    _rows: list[dict[str, Any]] = PrivateAttr(default_factory=list)

    @classmethod
    def of(
        cls,
        results: ResultList,
        truths: Sequence[str],
        labels: Sequence[str],
        *,
        dataset: str,
        collection: Collection,
        answer_rate: float,
        target_precision: float,
        notes: Sequence[str],
    ) -> "Evaluation":
        """`truths` has one for each of the results, and `labels` are the collection's."""
        spellings = {label_key(label): label for label in labels}
        truths = [spellings.get(label_key(truth), truth) for truth in truths]
        entries = list(zip(results.subjects, truths, results, strict=True))
        judged = [
            Judged(file=subject.file, box=subject.box, truth=truth, outcome=_outcome(truth, result), result=result)
            for subject, truth, result in entries
            if isinstance(result, Result)
        ]
        known = set(labels)
        taught = [each for each in judged if each.truth in known]
        pairs = [(each.truth, each.result) for each in judged]
        rates = by_answer_rate(pairs)
        mix_ups = Counter((each.truth, each.result.label) for each in judged if each.outcome == "wrong")
        evaluation = cls(
            dataset=dataset,
            collection=collection.name,
            answer_rate=answer_rate,
            accuracy=_accuracy(taught),
            precision=_share([each.outcome == "right" for each in judged if each.outcome != "unknown"]),
            taught=Outcomes.of([each.outcome for each in taught]),
            untaught=Outcomes.of([each.outcome for each in judged if each.truth not in known]),
            target_precision=target_precision,
            answer_rate_for_target=_most_answered(rates, target_precision),
            confidence_for_target=_most_answered(by_confidence(pairs), target_precision),
            answer_rates=rates,
            classes=_classes(judged, known),
            confusions=[MixUp(truth=truth, answer=answer, photos=n) for (truth, answer), n in mix_ups.most_common()],
            worst=_worst(judged, known),
            unreadable=list(
                dict.fromkeys(f"{s.file}: {error}" for s, _, error in entries if not isinstance(error, Result))
            ),
            notes=[*notes, *_untaught_note(sorted(set(truths) - known))],
        )
        evaluation._rows = [
            {
                "file": row["file"],
                "truth": truth,
                "outcome": _outcome(truth, result) if isinstance(result, Result) else None,
            }
            | row
            for row, (_, truth, result) in zip(results.rows(), entries, strict=True)
        ]
        return evaluation

    def rows(self) -> list[dict[str, Any]]:
        """A flat table for `pandas.DataFrame`: the rows of `classify_many`'s results, with `truth` and `outcome`."""
        return [dict(row) for row in self._rows]

    def summary(self) -> str:
        """The main figures in sentences, a line each."""
        taught, untaught, target = self.taught, self.untaught, f"{100 * self.target_precision:g}%"
        lines = []
        if self.accuracy is not None:
            lines += [
                f"Accuracy: {self.accuracy:.1%} of {taught.photos:,} have the right class as their first candidate.",
                f"At the answer rate {self.answer_rate:g}: {taught.right:,} right, {taught.wrong:,} wrong and "
                f"{taught.unknown:,} unknown.",
            ]
        if untaught.photos:
            lines.append(f"Of {untaught.photos:,} whose label was never taught, {untaught.unknown:,} are unknown.")
        if self.precision is not None:
            lines.append(f"Precision: {self.precision:.1%} of the answers are right.")
        if rate := self.answer_rate_for_target:
            lines.append(f"The highest answer rate with a precision of {target} is {rate.value:g}: {rate.effect()}.")
            if rate.value > self.answer_rate and not untaught.photos:
                lines.append("Before raising it, add photos of things that were never taught: this set has none.")
        else:
            lines.append(f"No answer rate reaches a precision of {target}.")
            if sure := self.confidence_for_target:
                lines.append(f"Trusting only a confidence of {sure.value:g} or more does: {sure.effect()}.")
        return "\n".join(lines)

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Writes the report, with the worst photos inside it, as one file that needs no network."""
        from newkind.client.report import render

        Path(path).write_text(render(self), encoding="utf-8", errors="replace")

    def __str__(self) -> str:
        return "\n".join([self.summary(), *self.notes])

    __repr__ = __str__


def _outcome(truth: str, result: Result) -> Outcome:
    return "unknown" if result.label is None else "right" if result.label == truth else "wrong"


def _share(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def _accuracy(judged: Sequence[Judged]) -> float | None:
    return _share([each.result.candidates[0].label == each.truth for each in judged])


def _most_answered(thresholds: Sequence[Threshold], target: float) -> Threshold | None:
    """The thresholds come from the strictest to the most lenient."""
    return next((each for each in reversed(thresholds) if each.precision >= target), None)


def _classes(judged: Sequence[Judged], known: set[str]) -> list[ClassScore]:
    members = defaultdict(list)
    for each in judged:
        members[each.truth].append(each)
    scores = [
        ClassScore(
            label=label,
            accuracy=_accuracy(own) if label in known else None,
            **dict(Outcomes.of([each.outcome for each in own])),
        )
        for label, own in members.items()
    ]
    return sorted(scores, key=lambda score: (score.accuracy is None, score.accuracy or 0, score.label))


def _worst(judged: Sequence[Judged], known: set[str]) -> list[Judged]:
    wrong = sorted((each for each in judged if each.outcome == "wrong"), key=lambda each: -each.result.confidence)
    missed = [each for each in judged if each.outcome == "unknown" and each.truth in known]
    return [*wrong, *sorted(missed, key=lambda each: each.result.candidates[0].similarity)][:_WORST]


def _untaught_note(labels: Sequence[str]) -> list[str]:
    named = ", ".join(labels[:_NAMED]) + (", …" if len(labels) > _NAMED else "")
    return [f"Labels that are no class of the collection ({len(labels):,}): {named}"] if labels else []

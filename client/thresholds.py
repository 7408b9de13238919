"""What precision a stricter or more lenient "unknown" would give, and how many photos it would leave answered."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from newkind.schemas import Result

_ANSWER_RATES = [hundredths / 100 for hundredths in range(50, 101)]
_CONFIDENCES = [0.9999, 0.999, *(hundredths / 100 for hundredths in range(99, -1, -1))]


class Threshold(BaseModel):
    value: float
    answered: float = Field(description="The share of all photos that get a label.")
    precision: float = Field(description="The share of those labels that are right.")

    def effect(self) -> str:
        return f"{self.answered:.1%} of these photos get an answer, and {self.precision:.1%} of those are right"


def by_answer_rate(results: Sequence[tuple[str, Result]]) -> list[Threshold]:
    """From each photo's true label and result. The strictest comes first; one that answers nothing is left out."""
    photos = [(result.min_answer_rate, result.candidates[0].label == truth) for truth, result in results]
    return _measured(((rate, [hit for least, hit in photos if least <= rate]) for rate in _ANSWER_RATES), len(results))


def by_confidence(results: Sequence[tuple[str, Result]]) -> list[Threshold]:
    """The same for a program that drops the answers below a confidence."""
    photos = [(result.confidence, result.label == truth) for truth, result in results if result.label is not None]
    return _measured(((cut, [hit for sure, hit in photos if sure >= cut]) for cut in _CONFIDENCES), len(results))


def _measured(answers: Iterable[tuple[float, list[bool]]], photos: int) -> list[Threshold]:
    return [
        Threshold(value=value, answered=len(hits) / photos, precision=sum(hits) / len(hits))
        for value, hits in answers
        if hits
    ]

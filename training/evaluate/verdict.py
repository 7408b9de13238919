"""How much of training to keep, and whether it helped: one head on the same held-out photos, before and after."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Literal, TypeVar

from pydantic import BaseModel, computed_field

from newkind.training.data.photos import TrainingPhoto, by_class
from newkind.training.data.split import HoldOutSplit, NearDuplicates
from newkind.training.evaluate.measures import EmbeddedPhotos, Measures, Predictions

Draw = tuple[list[TrainingPhoto], list[TrainingPhoto]]
"""Examples, and the photos to ask about."""

_Candidate = TypeVar("_Candidate")

_SHOTS = 5
_DRAWS = 10
_SIGNIFICANCE = 0.05
_SINGLE_SHOT_WEIGHT = 0.1
"""Small, since training saw most of those shots. It decides where the held-out photos are too easy to."""


class BeforeAndAfter(BaseModel, frozen=True):
    before: Measures
    after: Measures
    better: int
    """Photos that are classified rightly in more of the draws than before."""
    worse: int

    @classmethod
    def of(cls, draws: list[Draw], old: list[Predictions], new: list[Predictions]) -> "BeforeAndAfter":
        gains: dict[TrainingPhoto, int] = defaultdict(int)
        for (_, queries), earlier, later in zip(draws, old, new, strict=True):
            for photo, gain in zip(queries, later.hits.astype(int) - earlier.hits, strict=True):
                gains[photo] += int(gain)
        return cls(
            before=Measures.mean([outcome.measures for outcome in old]),
            after=Measures.mean([outcome.measures for outcome in new]),
            better=sum(gain > 0 for gain in gains.values()),
            worse=sum(gain < 0 for gain in gains.values()),
        )

    @property
    def gain(self) -> float:
        """In points. Trained and held-out classes weigh the same, however few photos the latter have."""
        pairs = (self.before.BA, self.after.BA), (self.before.NA, self.after.NA)
        return fmean(after - before for before, after in pairs if before is not None and after is not None)


class TrainingVerdict(BaseModel, frozen=True):
    base_photos: int
    novel_photos: int
    in_use: BeforeAndAfter
    """Trained classes are taught from all their training photos, and held-out classes from a few shots."""
    single_shot: BeforeAndAfter
    """Every class is taught from one photo. Photos from one shoot often leave `in_use` no room to differ."""
    choices: int = 1
    """How many trained extractors these photos chose among. Each is another chance of a lucky lead."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conclusion(self) -> Literal["helped", "hurt", "unclear"]:
        """The second trial counts only where the first is not clear and does not lean the other way.

        Weights that a run would throw away never count as having helped.
        """
        lean = self.in_use.better - self.in_use.worse
        for trial in (self.in_use, self.single_shot):
            is_clear = self.choices * sign_test(trial.better, trial.worse) <= _SIGNIFICANCE
            if is_clear and (trial.better - trial.worse) * lean >= 0:
                return "hurt" if trial.better < trial.worse else "helped" if self.merit >= 0 else "unclear"
        return "unclear"

    @property
    def merit(self) -> float:
        """Above zero if the trained extractor is the better one. Never so if it does worse in use, by either count."""
        if self.in_use.gain < 0 or (self.in_use.after.AA or 0) < (self.in_use.before.AA or 0):
            return -math.inf
        return self.in_use.gain + _SINGLE_SHOT_WEIGHT * self.single_shot.gain

    @property
    def sentence(self) -> str:
        opening = {"unclear": "Training made no clear difference"}.get(self.conclusion, f"Training {self.conclusion}")
        return (
            f"{opening}. Of {self.base_photos + self.novel_photos:,} held-out photos, {self.in_use.better:,} do better "
            f"and {self.in_use.worse:,} worse than with the untrained backbone; with one example a class, "
            f"{self.single_shot.better:,} and {self.single_shot.worse:,}."
        )


def mistakes(split: HoldOutSplit, embedded: EmbeddedPhotos, seed: int) -> float:
    """The share of the trained classes' held-out photos that are classified wrongly in use, as the verdict counts."""
    if not split.unseen:
        return 0
    in_use, trained = _draws(split, seed)[0], by_class(split.seen)
    return 1 - fmean(embedded.classify(examples, split.unseen, trained).hits.mean() for examples, _ in in_use)


def judge(
    split: HoldOutSplit, before: EmbeddedPhotos, candidates: Mapping[_Candidate, EmbeddedPhotos], seed: int
) -> dict[_Candidate, TrainingVerdict]:
    """A verdict on each candidate, or none when nothing is held out that could be asked about."""
    trials, trained = _draws(split, seed), by_class(split.seen)
    if not (asked := {photo for _, queries in trials[0] for photo in queries}):
        return {}

    def answers(embedded: EmbeddedPhotos) -> list[list[Predictions]]:
        return [[embedded.classify(*draw, trained) for draw in draws] for draws in trials]

    old, verdicts = answers(before), {}
    for candidate, after in candidates.items():
        in_use, single_shot = map(BeforeAndAfter.of, trials, old, answers(after))
        verdicts[candidate] = TrainingVerdict(
            base_photos=len(split.unseen),
            novel_photos=len(asked) - len(split.unseen),
            in_use=in_use,
            single_shot=single_shot,
            choices=len(candidates),
        )
    return verdicts


def choose(verdicts: Mapping[_Candidate, TrainingVerdict]) -> tuple[_Candidate | None, TrainingVerdict]:
    """The best candidate, or None if even that has no merit, and its verdict."""
    best = max(verdicts, key=lambda candidate: (verdicts[candidate].merit, verdicts[candidate].in_use.gain))
    return best if verdicts[best].merit > 0 else None, verdicts[best]


def _draws(split: HoldOutSplit, seed: int) -> tuple[list[Draw], list[Draw]]:
    """Those of the bundle in use, and those with a single shot."""
    twins = NearDuplicates(split.seen + split.unseen + split.novel)
    groups = [twins.groups(members) for members in by_class(split.novel).values()]
    rng = random.Random(seed)
    in_use: list[Draw] = []
    single_shot: list[Draw] = []
    for _ in range(_DRAWS):
        novel = [_shots_and_others(members, rng) for members in groups]
        queries = split.unseen + [photo for _, others in novel for photo in others]
        shots = [some for some, _ in novel]
        in_use.append((split.seen + [photo for some in shots for photo in some], queries))
        single_shot.append(([rng.choice(some) for some in (*by_class(split.seen).values(), *shots)], queries))
    return in_use if groups else in_use[:1], single_shot


def sign_test(better: int, worse: int) -> float:
    """The chance that a fair coin splits as unevenly."""
    tosses = better + worse
    return min(1, 2 * sum(math.comb(tosses, heads) for heads in range(min(better, worse) + 1)) / (1 << tosses))


def _shots_and_others(
    groups: list[list[TrainingPhoto]], rng: random.Random
) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
    """Shots, each from another group of near-identical ones, and the photos of the groups that are left."""
    shuffled = rng.sample(groups, len(groups))
    taught = max(1, min(_SHOTS, len(groups) - 1))
    return [rng.choice(group) for group in shuffled[:taught]], [photo for group in shuffled[taught:] for photo in group]

"""Whether training helped: the same head and the same held-out photos, before and after."""

import math
import random
from collections import defaultdict
from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, computed_field

from newkind.training.data.photos import TrainingPhoto, by_class
from newkind.training.data.split import HoldOutSplit, NearDuplicates
from newkind.training.evaluate.measures import EmbeddedPhotos, Measures

Draw = tuple[list[TrainingPhoto], list[TrainingPhoto]]
"""Examples, and the photos to ask about."""

_SHOTS = 5
_DRAWS = 20
_SIGNIFICANCE = 0.05


class BeforeAndAfter(BaseModel, frozen=True):
    before: Measures
    after: Measures
    better: int
    """Photos that are classified rightly in more of the draws than before."""
    worse: int

    @classmethod
    def run(
        cls, draws: list[Draw], base: Collection[str], before: EmbeddedPhotos, after: EmbeddedPhotos
    ) -> "BeforeAndAfter":
        old, new = ([side.classify(*draw, base) for draw in draws] for side in (before, after))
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
    def is_clear(self) -> bool:
        return sign_test(self.better, self.worse) <= _SIGNIFICANCE


class TrainingVerdict(BaseModel, frozen=True):
    base_photos: int
    novel_photos: int
    in_use: BeforeAndAfter
    """Trained classes are taught from all their training photos, and held-out classes from a few shots."""
    single_shot: BeforeAndAfter
    """Every class is taught from one photo. Photos from one shoot often leave `in_use` no room to differ."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conclusion(self) -> Literal["helped", "hurt", "unclear"]:
        """The second trial counts only where the first is not clear and does not lean the other way."""
        lean = self.in_use.better - self.in_use.worse
        for trial in (self.in_use, self.single_shot):
            if trial.is_clear and (trial.better - trial.worse) * lean >= 0:
                return "helped" if trial.better > trial.worse else "hurt"
        return "unclear"

    @property
    def sentence(self) -> str:
        opening = {"unclear": "Training made no clear difference"}.get(self.conclusion, f"Training {self.conclusion}")
        advice = (
            " Keep your extractor, or try --preset broad or more varied photos." if self.conclusion == "hurt" else ""
        )
        return (
            f"{opening}. Of {self.base_photos + self.novel_photos:,} held-out photos, {self.in_use.better:,} do better "
            f"and {self.in_use.worse:,} worse than with the untrained backbone; with one example a class, "
            f"{self.single_shot.better:,} and {self.single_shot.worse:,}.{advice}"
        )


def judge(split: HoldOutSplit, before: EmbeddedPhotos, after: EmbeddedPhotos, seed: int) -> TrainingVerdict | None:
    """None when nothing is held out that could be asked about."""
    trained = by_class(split.seen)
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
        single_shot.append(([rng.choice(some) for some in (*trained.values(), *shots)], queries))
    if not (asked := {photo for _, queries in in_use for photo in queries}):
        return None
    return TrainingVerdict(
        base_photos=len(split.unseen),
        novel_photos=len(asked) - len(split.unseen),
        in_use=BeforeAndAfter.run(in_use, trained, before, after),
        single_shot=BeforeAndAfter.run(single_shot, trained, before, after),
    )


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

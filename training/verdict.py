"""Whether training helped: the same head and the same held-out photos, before and after."""

import math
import random
from collections import defaultdict
from typing import Literal

import numpy as np
from pydantic import BaseModel

from newkind.training.holdout import Split, Twins
from newkind.training.measures import Embedded, Measures
from newkind.training.photos import Photo, by_class

SHOTS = 5

_DRAWS = 5
_SIGNIFICANCE = 0.05


class Verdict(BaseModel, frozen=True):
    conclusion: Literal["helped", "hurt", "unclear"]
    better: int
    """Photos that are classified rightly more often than before."""
    worse: int
    base_photos: int
    novel_photos: int
    before: Measures
    after: Measures

    @property
    def sentence(self) -> str:
        counts = f"of {self.base_photos + self.novel_photos:,} held-out photos, {self.better:,} do better"
        counts += f" and {self.worse:,} worse than with the untrained backbone"
        return {
            "helped": f"Training helped: {counts}.",
            "hurt": f"Training hurt: {counts}. Keep your extractor, or train on more varied photos.",
            "unclear": f"Training made no clear difference: {counts}, which chance could explain.",
        }[self.conclusion]


def judge(split: Split, before: Embedded, after: Embedded, seed: int) -> Verdict | None:
    """Trained classes are taught from their training photos, held-out ones from a few shots, drawn several times.

    None when nothing is held out that could be asked about.
    """
    base = {photo.label for photo in split.seen}
    twins = Twins(split.seen + split.unseen + split.novel)
    groups = [twins.groups(members) for members in by_class(split.novel).values()]
    rng = random.Random(seed)
    gains: dict[Photo, int] = defaultdict(int)
    measures: list[tuple[Measures, Measures]] = []
    for _ in range(_DRAWS if groups else 1):
        draws = [_draw(members, rng) for members in groups]
        examples = split.seen + [photo for shots, _ in draws for photo in shots]
        queries = split.unseen + [photo for _, others in draws for photo in others]
        if not queries:
            return None
        old, new = (side.classify(examples, queries, base) for side in (before, after))
        measures.append((old.measures, new.measures))
        for photo, gain in zip(queries, new.hits.astype(int) - old.hits, strict=True):
            gains[photo] += gain
    changes = np.array(list(gains.values()))
    better, worse = int((changes > 0).sum()), int((changes < 0).sum())
    return Verdict(
        conclusion="unclear" if sign_test(better, worse) > _SIGNIFICANCE else "helped" if better > worse else "hurt",
        better=better,
        worse=worse,
        base_photos=len(split.unseen),
        novel_photos=len(gains) - len(split.unseen),
        before=Measures.mean([old for old, _ in measures]),
        after=Measures.mean([new for _, new in measures]),
    )


def sign_test(better: int, worse: int) -> float:
    """The chance that a fair coin splits as unevenly."""
    tosses = better + worse
    return min(1, 2 * sum(math.comb(tosses, heads) for heads in range(min(better, worse) + 1)) / (1 << tosses))


def _draw(groups: list[list[Photo]], rng: random.Random) -> tuple[list[Photo], list[Photo]]:
    """Shots, each from another group of near-identical ones, and the photos of the groups that are left."""
    shuffled = rng.sample(groups, len(groups))
    taught = max(1, min(SHOTS, len(groups) - 1))
    return [rng.choice(group) for group in shuffled[:taught]], [photo for group in shuffled[taught:] for photo in group]

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind.model.arrays import unit
from newkind.training.data.photos import by_class, check
from newkind.training.evaluate.measures import EmbeddedPhotos
from newkind.training.fit import balance
from tests.training import made_up

PARTS = {"first": 24, "second": 24, "third": 48}
PHOTOS = made_up.photos([24] * 12)
BASE, LATER = PHOTOS[: 6 * 24], PHOTOS[6 * 24 :]


def embedded(photos, signals, seed=0):
    """Each part is of unit length: its class's direction times that part's signal, under noise."""
    rng = np.random.default_rng(seed)
    centres = {label: [rng.normal(size=width) for width in PARTS.values()] for label in by_class(photos)}

    def embedding(label):
        parts = [
            signal * centre + rng.normal(size=len(centre))
            for signal, centre in zip(signals, centres[label], strict=True)
        ]
        return unit(np.concatenate([unit(part) for part in parts])).astype(np.float32)

    references = unit(rng.normal(size=(41, sum(PARTS.values())))).astype(np.float32)
    return EmbeddedPhotos({photo.digest: embedding(photo.label) for photo in photos}, references)


def never(_):
    raise AssertionError("Nothing needs embedding.")


@settings(max_examples=6, deadline=None, derandomize=True)
@given(telling=st.integers(0, 2), seed=st.integers(0, 99))
def test_the_part_that_tells_classes_apart_counts_most_and_later_classes_gain(telling, seed):
    before = embedded(PHOTOS, [0.8 * (part == telling) for part in range(3)], seed)
    factors = balance.find(PARTS, BASE, lambda _: before, seed)
    assert factors.get(list(PARTS)[telling]) == 1
    assert 0.25 <= min(factors.values()) <= sorted(factors.values())[1] < 1
    shots = [photo for some in by_class(LATER).values() for photo in some[:3]]
    queries = [photo for photo in LATER if photo not in shots]
    old, new = (
        each.classify(BASE + shots, queries, by_class(BASE)).measures.NA
        for each in (before, before.scaled(balance.scale(PARTS, factors)))
    )
    assert new > old + 5


def test_photos_that_are_too_easy_to_tell_leave_the_stock_balance():
    assert balance.find(PARTS, BASE, lambda photos: embedded(photos, [9, 9, 0]), 0) is None


@pytest.mark.parametrize(("parts", "counts"), [({"only": 96}, [9, 9]), (PARTS, [3, 3, 3]), (PARTS, [20, 3])])
def test_one_part_or_too_few_photos_leave_nothing_to_balance(parts, counts):
    assert balance.find(parts, made_up.photos(counts), never, 0) is None


def test_a_burst_of_one_shot_counts_once():
    def again(photo, number):
        image, file = photo.load(), io.BytesIO()
        image.putpixel((number, 0), (0, 0, 0))
        image.save(file, "PNG")
        return replace(photo, source=file.getvalue(), digest="")

    bursts = check([again(photo, number) for photo in made_up.photos([2, 2]) for number in range(8)], made_up.QUIET)
    assert len(bursts) == 32
    assert balance.find(PARTS, bursts, never, 0) is None


def test_the_fewest_photos_that_can_be_balanced_are():
    photos = made_up.photos([4] * 8)
    assert balance.find(PARTS, photos, lambda some: embedded(some, [0, 1.5, 0]), 0)["second"] == 1

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from newkind.errors import InvalidInput
from newkind.training.data.photos import TrainingPhoto, by_class, check
from newkind.training.data.split import NearDuplicates, hold_out
from tests.training import made_up

PHOTOS = by_class(made_up.photos([12] * 10))


@settings(max_examples=40)
@given(
    counts=st.lists(st.integers(1, 12), min_size=2, max_size=10),
    photo_share=st.floats(0, 0.5),
    class_share=st.floats(0, 0.5),
    seed=st.integers(0, 99),
)
def test_every_photo_lands_on_one_side_whatever_the_order_and_two_classes_are_left_to_train(
    counts: list[int], photo_share: float, class_share: float, seed: int
) -> None:
    photos = [photo for members, count in zip(PHOTOS.values(), counts, strict=False) for photo in members[:count]]
    split = hold_out(photos, photo_share, class_share, seed)
    assert sorted(photo.name for photo in split.seen + split.unseen + split.novel) == sorted(p.name for p in photos)
    trained = set(by_class(split.seen))
    assert len(trained) >= 2
    assert set(by_class(split.unseen)) <= trained
    assert not set(by_class(split.novel)) & trained
    assert hold_out(photos[::-1], photo_share, class_share, seed) == split


def test_five_photos_a_class_still_leave_one_each_and_a_class_to_judge_by() -> None:
    split = hold_out(made_up.photos([5] * 4), 0.15, 0.1, 0)
    assert (len(split.seen), len(split.unseen), len(split.novel)) == (12, 3, 5)


@pytest.mark.parametrize("seed", range(4))
def test_near_identical_shots_stay_on_one_side(seed: int) -> None:
    photos = []
    for kind, shot in np.ndindex(2, 5):
        image = made_up.picture(kind, shot)
        shifted = image.resize(image.size, box=(0.7, 0.7, 32, 32))
        for twin in (image, shifted, ImageEnhance.Brightness(image).enhance(1.03)):
            photos.append(TrainingPhoto(f"{kind}-{shot}", str(kind), made_up.encoded(twin, "JPEG")))
    split = hold_out(check(photos, made_up.QUIET), 0.2, 0, seed)
    assert len(split.unseen) == 6
    assert not {photo.name for photo in split.seen} & {photo.name for photo in split.unseen}


@pytest.mark.parametrize("seed", range(4))
def test_a_file_that_training_saw_under_one_label_is_not_held_out_under_another(seed: int) -> None:
    photos = made_up.photos([6] * 3)
    split = hold_out(photos + [replace(photo, label="copies") for photo in photos[:6]], 0.3, 0.25, seed)
    assert not {photo.digest for photo in split.seen} & {photo.digest for photo in split.unseen + split.novel}


def test_a_fixed_camera_does_not_make_every_shot_a_twin() -> None:
    photos = []
    for shot in range(8):
        scene = Image.linear_gradient("L").resize((96, 96)).convert("RGB")
        scene.paste(made_up.picture(0, shot), (32, 32))
        photos.append(TrainingPhoto(str(shot), "part", made_up.encoded(scene)))
    checked = check(photos, made_up.QUIET)
    assert len(NearDuplicates(checked).groups(checked)) > 5


def test_a_single_class_is_refused_by_name() -> None:
    with pytest.raises(InvalidInput, match="at least 2 classes, and found only 'class 000'"):
        hold_out(made_up.photos([3]), 0.15, 0.1, 0)

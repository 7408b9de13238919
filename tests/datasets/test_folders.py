"""Class folders."""

import pytest

from newkind import InvalidInput
from newkind.datasets import read
from tests.datasets.sets import labels_in, write

PLAIN = [("1.jpg", "cat", None), ("2.jpg", "dog", None)]
SPLIT = [("1.jpg", "cat", "train"), ("2.jpg", "dog", "train"), ("3.jpg", "cat", "valid")]


@pytest.mark.parametrize(
    ("photos", "expected"),
    [
        ("cat/1.jpg dog/2.jpg", PLAIN),
        ("cat/2023/1.jpg dog/Imgs/2.jpg loose.jpg", PLAIN),
        ("pets/Images/cat/1.jpg pets/Images/dog/2.jpg", PLAIN),
        ("cat/Imgs/1.jpg", PLAIN[:1]),
        ("cat/1.jpg cat/1.png dog/2.jpg dog/2_mask.png", PLAIN),
        ("cat/images/1.jpg cat/masks/1.png dog/2.jpg", PLAIN),
        ("cat/1.jpg face/blue_mask.jpg", [PLAIN[0], ("blue_mask.jpg", "face", None)]),
        (
            "train/1.jpg test/2.jpg bus/3.jpg",
            [("1.jpg", "train", None), ("2.jpg", "test", None), ("3.jpg", "bus", None)],
        ),
        ("train/cat/1.jpg train/dog/2.jpg valid/cat/3.jpg", SPLIT),
        ("pets/Train/cat/1.jpg pets/Train/dog/2.jpg pets/val/cat/3.jpg", SPLIT),
        ("seg_train/seg_train/cat/1.jpg seg_train/seg_train/dog/2.jpg seg_val/cat/3.jpg", SPLIT),
        ("cat/train/1.jpg dog/train/2.jpg cat/val/3.jpg", SPLIT),
        ("train/cat/1.jpg train/dog/2.jpg val/cat/3.jpg ground_truth/cat/3.png", SPLIT),
        ("train/cat/1.jpg train/dog/2.jpg test/unlabelled.jpg", SPLIT[:2]),
    ],
)
def test_the_layouts_that_people_have_are_recognised(photos, expected, tmp_path):
    assert labels_in(write(tmp_path, *photos.split())) == expected


@pytest.mark.parametrize(
    ("photos", "advice"),
    [
        ("1.jpg 2.jpg", "no subfolder with photos"),
        ("images/1.jpg masks/1.png", "no class's name"),
        ("cat/1.jpg dog/2.jpg masks/1.png masks/2_mask.png", "masks of the other photos"),
        ("train/1.jpg test/2.jpg", "no class's name"),
        ("pets/cat/1.jpg pets/dog/2.jpg", "could be pets or its subfolders"),
        ("good/1.jpg test/good/2.jpg test/bad/3.jpg", "both a split"),
    ],
)
def test_what_is_unclear_is_refused(photos, advice, tmp_path):
    with pytest.raises(InvalidInput, match=advice):
        read(write(tmp_path, *photos.split()))


def test_the_layout_settles_what_is_unclear(tmp_path):
    write(tmp_path, "pets/cat/1.jpg", "pets/dog/2.jpg")
    assert labels_in(tmp_path, layout="innermost") == PLAIN
    assert list(read(tmp_path, layout="folders").by_label()) == ["pets"]


def test_a_repository_whose_labels_cannot_be_read_is_not_taken_for_class_folders(tmp_path):
    write(tmp_path, "doc/images/0.jpg", "src/images/1.jpg", **{"src/labels.csv": "images/1.jpg  0.5  mono"})
    with pytest.raises(InvalidInput, match="--label-column"):
        read(tmp_path)
    assert labels_in(tmp_path / "src", label_column="3") == [("1.jpg", "mono", None)]


def test_teaching_takes_the_training_split_and_testing_another(tmp_path):
    found = read(write(tmp_path, "train/cat/1.jpg", "val/cat/2.jpg", "test/cat/3.jpg"))
    parts = [found.to_teach(), found.to_test(), found.to_test("validation"), found.to_teach("all").part("valid")]
    assert [[each.photo.name for each in part.annotations] for part in parts] == [[f"{n}.jpg"] for n in (1, 3, 2, 2)]
    assert "only the split train: 1 photo, 1 class" in found.to_teach().summary()
    with pytest.raises(InvalidInput, match="train, valid, test, all"):
        found.part("tset")

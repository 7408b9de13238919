"""Photos, labels, boxes and metadata as programs hold them."""

import base64
import datetime
import io

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from newkind import BadImage, InvalidInput, limits
from newkind.client import values
from newkind.client.photos import PhotoFile, batches, read, several
from newkind.folders import folder_names
from tests.tiny import photo, picture

RGB = np.asarray(picture(1))[:40]
GREY = RGB[..., 0]
A, B = (0.0, 0.0, 0.5, 1.0), (0.25, 0.5, 1.0, 1.0)


def sent(array, **options):
    return np.asarray(Image.open(io.BytesIO(read(array, **options).data)))


COLOUR = {
    "float64 to 1": RGB / 255,
    "float16 to 1": (RGB / 255).astype(np.float16),
    "float32 to 255": RGB.astype(np.float32),
    "resampled to 1": (RGB + 0.3) / 255,
    "resampled to 255": RGB - 0.3,
    "int64": RGB.astype(np.int64),
    "uint16": RGB.astype(np.uint16) * 257,
    "big-endian": (RGB.astype(np.uint16) * 257).astype(">u2"),
    "channels first": RGB.transpose(2, 0, 1),
    "a batch of one": RGB[None],
    "tensor": torch.tensor(RGB).permute(2, 0, 1),
    "tensor with a gradient": (torch.tensor(RGB).permute(2, 0, 1)[None] / 255).requires_grad_(),
    "bfloat16": torch.tensor(RGB).bfloat16(),
    "encoded": np.frombuffer(read(RGB).data, np.uint8),
    "data URI": "data:image/png;base64," + base64.encodebytes(read(RGB).data).decode(),
}


@pytest.mark.parametrize("kind", COLOUR)
def test_colour_in_any_form_is_the_same_picture(kind):
    np.testing.assert_array_equal(sent(COLOUR[kind]), RGB)


@pytest.mark.parametrize(
    "grey", [GREY[..., None], GREY[None], GREY.astype(np.int64), (GREY / 255).astype(np.float16), torch.tensor(GREY)]
)
def test_grey_in_any_form_is_the_same_picture(grey):
    np.testing.assert_array_equal(sent(grey), GREY)


@pytest.mark.parametrize("deep", [GREY.astype(np.uint16) * 4, GREY.astype(np.int64) - 1000, 20 + GREY / np.float32(17)])
def test_deep_grey_keeps_its_values(deep):
    np.testing.assert_array_equal(sent(deep), deep)


def test_opencvs_order_is_turned_round_for_arrays_alone():
    rgba = np.dstack([RGB, GREY])
    np.testing.assert_array_equal(sent(RGB[..., ::-1], bgr=True), RGB)
    np.testing.assert_array_equal(sent(rgba[..., [2, 1, 0, 3]], bgr=True), rgba)
    np.testing.assert_array_equal(sent(Image.fromarray(RGB), bgr=True), RGB)


@pytest.mark.parametrize(
    ("bad", "advice"),
    [
        ((RGB / 255 - 0.45) / 0.22, "normalising"),
        (RGB / 127.5 - 1, "normalising"),
        (RGB * np.nan, "nan"),
        (np.zeros((5, 28, 28)), r"list\(stack\)"),
        (RGB[:0], "shape"),
        (None, "imread"),
        ("data:image/png;base64,abc", "cut off"),
        ("https://example.invalid/a.jpg", "URL"),
        (base64.b64encode(photo(1)).decode(), "base64"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_refused_briefly_with_its_cause(bad, advice):
    with pytest.raises(InvalidInput, match=advice) as refusal:
        [read(each) for each in several(bad)]
    assert len(refusal.value.message) < 250


def test_a_folder_a_series_and_an_array_of_paths_are_lists_of_photos(tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for path in [*paths, tmp_path / ".hidden.png"]:
        path.write_bytes(photo(1))
    texts = list(map(str, paths))
    for photos in (tmp_path, str(tmp_path), [tmp_path], pd.Series(texts, index=[7, 3]), np.array(texts)):
        assert [read(each).name for each in several(photos)] == ["a.png", "b.png"]
    with pytest.raises(BadImage, match=r"absent\.png"):
        read(tmp_path / "absent.png")


def test_a_number_is_a_label_and_a_gap_is_not():
    numbers = [3, 3.0, np.int64(3), np.float32(3), torch.tensor(3), np.str_("3")]
    assert [values.label(each) for each in [*numbers, 0, 2.5, "3.0"]] == ["3"] * 6 + ["0", "2.5", "3.0"]
    assert values.labels(np.array([1, 2])) == values.labels(pd.Series(["1", "2"])) == ["1", "2"]
    for gap in (None, float("nan"), pd.NA, ["a.jpg"]):
        with pytest.raises(InvalidInput, match="The label is"):
            values.label(gap)


def test_metadata_takes_numpys_and_pandass_values():
    given = {"n": np.int64(2), "ok": np.True_, "size": np.float32([0.5, 1]), "gap": np.nan, np.int64(7): "x"}
    assert values.metadata(given) == {"n": 2, "ok": True, "size": [0.5, 1], "gap": None, "7": "x"}
    assert values.metadata(pd.Series({"day": datetime.date(2024, 1, 2)})) == {"day": "2024-01-02"}
    gaps = {"a": pd.NA, "b": pd.NaT, "c": [pd.NA]}
    assert values.metadata(gaps) == values.metadata(pd.Series(gaps)) == {"a": None, "b": None, "c": [None]}
    for bad, advice in (({"a": object()}, "holds a object"), ([1], "dict")):
        with pytest.raises(InvalidInput, match=advice):
            values.metadata(bad)


@pytest.mark.parametrize(
    ("boxes", "photos", "expected"),
    [
        (None, 2, [[None], [None]]),
        (np.array(A), 2, [[A], [A]]),
        (A, 4, [[A]] * 4),
        (np.array([A, B]), 2, [[A], [B]]),
        (torch.tensor([A, B]), 1, [[A, B]]),
        (pd.DataFrame([A, B]), 2, [[A], [B]]),
        ([None, [A, np.array(B)], "0,0,0.5,1", []], 4, [[None], [A, B], [A], []]),
        ([[A, B]], 1, [[A, B]]),
        (np.zeros((0, 4)), 1, [[]]),
        (pd.Series([np.nan, A]), 2, [[None], [A]]),
        (pd.DataFrame([[np.nan] * 4, A]), 2, [[None], [A]]),
    ],
)
def test_boxes_are_paired_with_photos(boxes, photos, expected):
    assert values.boxes(boxes, photos) == expected


def test_a_box_a_hair_outside_is_clipped():
    assert repr(values.box(np.array([-0.002, -0.0, 0.5, 1.003]))) == repr(values.box(np.array([A]))) == repr(A)


@pytest.mark.parametrize(
    ("box", "advice"),
    [
        ((10, 20, 300, 400), "10,20,300,400 looks like pixels"),
        ((-0.3, 0, 1, 1), "-0.3,0,1,1 reaches outside"),
        ((0.5, 0.5, 0.2, 0.2), "width and a height"),
        ((0, 0, 1), r"\(0, 0, 1\) is not a box"),
        ("0,0,nan,1", "not a box"),
        ([A, B], "`boxes`"),
    ],
)
def test_a_refused_box_is_shown_with_its_fault(box, advice):
    with pytest.raises(InvalidInput, match=advice):
        values.box(box)


@given(st.lists(st.integers(0, 600), max_size=8), st.integers(1, 5))
def test_batches_keep_every_box_in_order_and_within_the_limit(counts, most):
    files = [PhotoFile(str(n), b"x", tuple((0, 0, 1, k) for k in range(count))) for n, count in enumerate(counts)]
    made = [[(file.name, box) for file in batch for box in file.boxes] for batch in batches(files, most)]
    assert [each for batch in made for each in batch] == [(file.name, box) for file in files for box in file.boxes]
    assert all(0 < len(batch) <= limits.PHOTOS_PER_REQUEST for batch in made)


@given(st.sets(st.text("aA/_. 2", min_size=1, max_size=4) | st.sampled_from(["con", "NUL.x", "é" * 150])))
def test_each_label_gets_a_folder_of_its_own_inside_the_root(labels):
    names = folder_names(labels).values()
    assert len({name.casefold() for name in names}) == len(labels)
    assert not [n for n in names if "/" in n or n[0] == "." or n in ("con", "NUL.x") or len(n.encode()) > 255]

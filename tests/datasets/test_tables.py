"""A CSV of file and label."""

import io
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind import InvalidInput
from newkind.datasets import read
from newkind.datasets.spreadsheets import write_csv
from newkind.labels import clean_label
from tests.datasets.sets import EXPECTED, boxes_in, coco, labels_in, write

SAVED = {
    "plain": 'file,label\nimg/a.jpg,"milk, 3%"\nimg/é b.jpg,007\n',
    "by Excel": "\ufeffsep=;\r\nFile Name;Class;;\r\nimg\\a.jpg;milk, 3%;;\r\n;;;\r\nimg\\é b.jpg;007;;\r\n",
    "under a title": 'Shop photos\n\nimage\tlabel\na.jpg\t milk,\xa03% \ne\u0301 b.jpg\t="007"',
    "by pandas": ',label_id,label,path\n0,1,"milk, 3%",/home/ann/img/a.jpg\n1,2,007,C:\\img\\é b.JPG\n',
    "with ids": 'id,breed\na,"milk, 3%"\né b,007\n',
    "one-hot": 'filename, "milk, 3%", 007\na.jpg, 1, 0\né b.jpg, 0, 1\n',
    "as x and y": 'x,y\na.jpg,"milk, 3%"\né b.jpg,007\n',
    "with no header": 'a.jpg,"milk, 3%"\ré b.jpg,007\r',
    "with gaps": 'file,label\na.jpg,"milk, 3%"\nfile,label\na.jpg,"Milk, 3%"\né b.jpg,007\nc.jpg,\nd.jpg,NA',
}


@pytest.fixture
def saved(tmp_path):
    return lambda text: write(tmp_path, "img/a.jpg", "img/é b.jpg", **{"labels.csv": text}) / "labels.csv"


@pytest.mark.parametrize("form", SAVED)
def test_a_table_gives_the_same_labels_however_it_was_saved(form, saved):
    file = saved(SAVED[form])
    assert labels_in(file) == labels_in(file.parent) == [("a.jpg", "milk, 3%", None), ("é b.jpg", "007", None)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("file,colour,size\na.jpg,red,S", "--label-column"),
        ("file,label\na.jpg,milk, 3%", "line 2: It has more cells"),
        ('file,label\na.jpg,"milk\né b.jpg,leek', "quote that is not closed"),
        ("file,label\na.jpg,milk\na.jpg,leek", "takes one label"),
        ("file,label\nother/a.jpg,milk", r"no photo other/a\.jpg.*--photos"),
        ("file,label,x,y,w,h\na.jpg,milk,1,1,9,9", "xmin, ymin"),
        ("file;label;width;height;xmin;ymin;xmax;ymax\na.jpg;milk;1.200;900;0;0;1.100;90", r"'1\.200' is not"),
        ("file,label\n", "no row"),
    ],
    ids=range(8),
)
def test_an_unclear_table_is_refused_with_the_cause(text, fault, saved):
    with pytest.raises(InvalidInput, match=fault):
        read(saved(text))


def test_another_encoding_or_a_workbook_is_refused_with_how_to_save_it(saved):
    (file := saved("")).write_bytes(SAVED["plain"].encode("cp1252"))
    for path in (file, file.rename(file.with_suffix(".xlsx"))):
        path.write_bytes(SAVED["plain"].encode("cp1252"))
        with pytest.raises(InvalidInput, match="CSV UTF-8"):
            read(path)


def test_splits_come_from_a_column_or_a_folder_that_is_not_the_class(tmp_path):
    table = "file,label,split\n1.jpg,cat,val\ntest/2.jpg,cat,\ntest/3.jpg,test,\ndev/4.jpg,dev,"
    write(tmp_path, "1.jpg", "test/2.jpg", "test/3.jpg", "dev/4.jpg", **{"labels.csv": table})
    assert [split for *_, split in labels_in(tmp_path)] == ["valid", "test", "test", None]


def test_a_name_that_fits_two_photos_is_refused_unless_the_tables_own_name_decides(tmp_path):
    write(tmp_path, "train/1.jpg", "test/1.jpg", **dict.fromkeys(["labels.csv", "test.csv"], "file,label\n1.jpg,cat"))
    with pytest.raises(InvalidInput, match="Give its folder too"):
        read(tmp_path / "labels.csv")
    assert list(read(tmp_path / "test.csv").by_photo()) == [tmp_path / "test/1.jpg"]


def test_photos_may_lie_elsewhere(tmp_path, monkeypatch):
    write(tmp_path, "pile/1.jpg", **{"out/a.csv": "file,label\n1.jpg,cat", "out/b.csv": "file,label\npile/1.jpg,cat"})
    monkeypatch.chdir(tmp_path)
    assert labels_in("out/a.csv", photos="pile") == labels_in("out/b.csv") == [("1.jpg", "cat", None)]


@given(st.text("'\"=+-,;|/ 01eaé牛", min_size=1, max_size=6).filter(str.strip).map(clean_label))
def test_a_label_that_newkind_writes_is_read_back_unchanged(tmp_path, label):
    write_csv(text := io.StringIO(), ["file", "label"], [["a.jpg", label]])
    assert labels_in(write(tmp_path, "a.jpg", **{"labels.csv": text.getvalue()})) == [("a.jpg", label, None)]


def test_a_data_frame_is_read_as_a_table_and_a_set_survives_being_one(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, "a.jpg", "b.jpg", **{"labels.json": coco()}))
    frame = pd.DataFrame({"path": [Path("a.jpg"), "b.jpg"], "y": [3, None]}, index=[7, 2])
    assert labels_in(frame) == labels_in(frame.set_index("path")) == [("a.jpg", "3", None)]
    assert boxes_in(pd.DataFrame(read("labels.json").rows())) == EXPECTED


def test_a_competitions_made_up_labels_are_not_read(tmp_path):
    tables = {"train.csv": "id,label\n1,cat", "test.csv": "id\n1", "sample_submission.csv": "id,label\n1,0"}
    write(tmp_path, "train_images/1.jpg", "test_images/1.jpg", **tables)
    assert read(tmp_path).by_label() == {"cat": {tmp_path / "train_images/1.jpg": []}}


@pytest.mark.parametrize(
    ("heading", "labels", "clear"),
    [("label", "cat dog cat", True), ("bytes", "7 8 9", False), ("label", "0 0 1", False), ("label", "x y y", False)],
)
def test_a_table_outweighs_subfolders_only_if_they_are_clearly_not_classes(heading, labels, clear, tmp_path):
    photos = ["x/1.jpg", "x/2.jpg", "y/3.jpg"]
    rows = map(",".join, [("file", heading), *zip(photos, labels.split(), strict=True)])
    write(tmp_path, *photos, **{"table.csv": "\n".join(rows)})
    with nullcontext() if clear else pytest.raises(InvalidInput, match="--layout"):
        assert list(read(tmp_path).by_label()) == ["cat", "dog"]


def test_test_photos_do_not_stand_in_for_a_training_table_that_cannot_be_read(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", **{"test.csv": "file,label\n2.jpg,tea"})
    (tmp_path / "train.csv").write_bytes("file,label\n1.jpg,café".encode("cp1252"))
    with pytest.raises(InvalidInput, match=r"train\.csv is not UTF-8"):
        read(tmp_path)

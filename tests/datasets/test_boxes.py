"""The formats that hold boxes."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from newkind import InvalidInput
from newkind.datasets import read
from tests.datasets.sets import BOXES, EXPECTED, boxes_in, coco, label_studio, labels_in, table, voc, write, yolo

FORMATS = {
    "COCO": {"annotations/instances.json": coco()},
    "COCO polygons with no sizes": {"images/_annotations.coco.json": coco(polygons=True)},
    "YOLO": {"data.yaml": "names: [leek, crème]", "labels/a.txt": yolo("a.jpg"), "labels/b.txt": yolo("b.jpg")},
    "YOLO polygons beside the photos": {
        "images/classes.txt": "\ufeffleek\r\ncrème\r\n",
        **{f"images/{name[0]}.txt": yolo(name, polygons=True) for name in BOXES},
    },
    "Pascal VOC": {f"Annotations/{name[0]}.xml": voc(things) for name, things in BOXES.items()},
    "Label Studio": {"project-3.json": label_studio()},
    "Label Studio JSON-MIN": {"project-3.json": label_studio(short=True)},
    "CSV": {"boxes.csv": table()},
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_boxes_and_is_named(name, tmp_path):
    write(tmp_path, "images/a.jpg", "images/b.jpg", **FORMATS[name])
    assert boxes_in(tmp_path) == EXPECTED
    assert read(tmp_path).summary().startswith(f"Read {name.split()[0]}")
    assert "2 photos, 3 boxes, 2 classes" in read(tmp_path).summary()


@pytest.mark.parametrize("name", ["COCO", "YOLO", "Label Studio", "CSV"])
def test_the_labels_file_can_be_given_for_its_folder(name, tmp_path):
    write(tmp_path, "images/a.jpg", "images/b.jpg", **FORMATS[name])
    assert boxes_in(tmp_path / next(iter(FORMATS[name]))) == EXPECTED


def test_formats_that_agree_count_once_and_those_that_differ_are_refused(tmp_path):
    write(tmp_path, "images/a.jpg", "images/b.jpg", **FORMATS["COCO"], **FORMATS["YOLO"])
    assert boxes_in(tmp_path) == EXPECTED
    write(tmp_path, **{"data.yaml": "names:\n  0: no\n  1: 007"})
    with pytest.raises(InvalidInput, match=r"YOLO.*COCO.*--layout"):
        read(tmp_path)
    assert [label for _, label, _ in boxes_in(tmp_path, layout="yolo")] == ["007", "no", "no"]


@pytest.mark.parametrize(
    ("photos", "texts"),
    [
        (["train/images/a.jpg", "valid/images/b.jpg"], ["train/labels/a.txt", "valid/labels/b.txt"]),
        (["images/train2017/a.jpg", "images/val2017/b.jpg"], ["labels/train2017/a.txt", "labels/val2017/b.txt"]),
    ],
)
def test_yolo_keeps_its_splits(photos, texts, tmp_path):
    write(tmp_path, *photos, **dict.fromkeys(texts, yolo("b.jpg")), **{"data.yaml": "names: [leek]"})
    assert labels_in(tmp_path) == [("a.jpg", "leek", "train"), ("b.jpg", "leek", "valid")]
    assert labels_in((tmp_path / photos[0]).parent) == [("a.jpg", "leek", None)]


def test_voc_takes_its_splits_from_the_image_sets(tmp_path):
    lists = {"ImageSets/Main/trainval.txt": "a\nb\n", "ImageSets/Main/val.txt": "b\n"}
    write(tmp_path, "JPEGImages/a.jpg", "JPEGImages/b.jpg", **FORMATS["Pascal VOC"], **lists)
    assert {(name, split) for name, _, split in labels_in(tmp_path)} == {("a.jpg", "train"), ("b.jpg", "valid")}


def test_label_studios_choices_come_from_its_last_annotation_and_never_from_predictions(tmp_path):
    def chose(label, **more):
        return {"result": [{"value": {"choices": [label]}}], **more}

    passes = [chose("old"), chose("leek"), chose("skipped", was_cancelled=True)]
    tasks = [
        {"data": {"image": "/data/local-files/?d=shop%20photos/a.jpg"}, "annotations": passes},
        {"data": {"image": "b.jpg"}, "annotations": [], "predictions": [chose("guess")]},
    ]
    write(tmp_path, "shop photos/a.jpg", "shop photos/b.jpg", **{"export.json": tasks})
    assert boxes_in(tmp_path) == [("a.jpg", "leek", None)]
    assert "no label (1): b.jpg" in read(tmp_path).summary()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn_upright", [True, False])
def test_a_box_follows_its_thing_when_the_photo_is_turned_upright(orientation, drawn_upright, tmp_path):
    stored, exif = Image.new("L", (200, 100)), Image.Exif()
    stored.paste(255, (16, 8, 64, 40))
    exif[0x0112] = orientation
    stored.save(tmp_path / "a.jpg", exif=exif, quality=100)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")).point(lambda level: 255 * (level > 128))
    seen = upright if drawn_upright else stored
    write(tmp_path, **{"a.xml": voc([("leek", seen.getbbox())], seen.size)})
    assert boxes_in(tmp_path)[0][2] == pytest.approx(np.divide(upright.getbbox(), upright.size * 2))


def test_a_stray_click_is_skipped_and_a_box_over_the_edge_is_clipped(tmp_path):
    write(tmp_path, "a.jpg", **{"a.xml": voc([("leek", (5, 5, 5, 5)), ("leek", (-20, 50, 100, 110))])})
    assert boxes_in(tmp_path) == [("a.jpg", "leek", (0, 0.5, 0.5, 1))]
    assert "no area (1)" in read(tmp_path).summary()


@pytest.mark.parametrize(
    ("format_", "file", "text", "fault"),
    [
        ("YOLO", "labels/a.txt", "5 .5 .5 .2 .2", r"a\.txt, line 1: .*names no class 5"),
        ("YOLO", "labels/a.txt", "0 50 50 20 20", "looks like pixels"),
        ("Pascal VOC", "Annotations/a.xml", "<annotation><obj", r"a\.xml: It is not valid XML"),
        ("Pascal VOC", "Annotations/a.xml", voc([("leek", (0, 0, 900, 90))]), "0,0,900,90 reaches far outside"),
        ("CSV", "boxes.csv", table().replace("a.jpg", "c.jpg"), r"line 2: There is no photo c\.jpg"),
    ],
    ids=range(5),
)
def test_a_bad_label_stops_the_work_unless_it_is_to_be_skipped(format_, file, text, fault, tmp_path):
    write(tmp_path, "images/a.jpg", "images/b.jpg", **FORMATS[format_] | {file: text})
    with pytest.raises(InvalidInput, match=fault):
        read(tmp_path)
    assert boxes_in(tmp_path, skip_bad=True) == EXPECTED[2:]


@pytest.mark.parametrize(
    ("text", "fault"),
    [('{"images": [', "not valid JSON"), ("[1, 2]", "holds no labels"), (coco() | {"categories": 3}, "categories")],
    ids=range(3),
)
def test_other_json_is_refused_with_the_cause(text, fault, tmp_path):
    with pytest.raises(InvalidInput, match=fault):
        read(write(tmp_path, "a.jpg", **{"labels.json": text}) / "labels.json")


def test_yolos_yaml_says_where_the_set_and_its_splits_are(tmp_path):
    settings = "path: ../set\ntrain: [images/may]\nval: images/june\nnames: [leek, crème]"
    texts = {"set/labels/may/a.txt": yolo("a.jpg"), "set/labels/june/b.txt": yolo("b.jpg"), "cfg/my.yaml": settings}
    write(tmp_path, "set/images/may/a.jpg", "set/images/june/b.jpg", **texts)
    assert [split for *_, split in labels_in(tmp_path / "cfg/my.yaml")] == ["train", "train", "valid"]

import itertools
import json
from pathlib import Path

import pytest

from newkind.errors import InvalidInput
from newkind.model.imaging import decoding
from newkind.training.data.layouts import ReadOptions, base_photos
from newkind.training.data.photos import by_class, check, subsample
from newkind.training.data.split import hold_out
from newkind.training.progress import Progress
from tests.training import made_up
from tests.training.made_up import QUIET


def found_in(path, **options):
    return base_photos(path, "folder", QUIET, ReadOptions(**options))


def test_the_boxes_of_a_labelled_set_are_its_photos_and_those_of_one_file_stay_on_one_side(tmp_path):
    scenes, boxes = [], []
    for scene in range(6):
        made_up.picture(0, scene).resize((128, 128)).save(tmp_path / f"{scene}.png")
        scenes.append({"id": scene, "file_name": f"{scene}.png", "width": 128, "height": 128})
        for left, top in itertools.product((0, 64), repeat=2):
            boxes.append({"image_id": scene, "category_id": top, "bbox": [left, top, 64, 64]})
    classes = [{"id": 0, "name": "high"}, {"id": 64, "name": "low"}]
    (tmp_path / "coco.json").write_text(json.dumps({"images": scenes, "annotations": boxes, "categories": classes}))
    photos = check(found_in(tmp_path / "coco.json"), QUIET)
    assert len({photo.digest for photo in photos}) == 24
    assert {photo.box for photo in by_class(photos)["low"]} == {(0, 0.5, 0.5, 1), (0.5, 0.5, 1, 1)}
    split = hold_out(photos, 0.4, 0, 0)
    seen, unseen = ({(photo.name, photo.label) for photo in side} for side in (split.seen, split.unseen))
    assert unseen and not seen & unseen


def test_folders_that_spell_one_label_make_one_class(tmp_path: Path) -> None:
    for shot, name in enumerate(["Caf\u00e9", " cafe\u0301 ", "tea"]):
        (tmp_path / name).mkdir(exist_ok=True)
        made_up.picture(0, shot).save(tmp_path / name / f"{shot}.png")
    assert [len(members) for members in by_class(found_in(tmp_path)).values()] == [2, 1]


def test_an_empty_class_is_named(tmp_path: Path) -> None:
    (made_up.write_classes(tmp_path, 2, range(1)) / "nothing yet").mkdir()
    with pytest.raises(InvalidInput, match="nothing yet holds no photo"):
        found_in(tmp_path)
    assert len(found_in(tmp_path, skip_bad=True)) == 2


def test_every_unreadable_photo_is_named_at_once(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    folder = made_up.write_classes(tmp_path, 2, range(2)) / "class 001"
    (folder / "text.jpg").write_text("no photo")
    (folder / "gone.jpg").symlink_to(tmp_path / "nowhere")
    with pytest.raises(InvalidInput, match=r"(?s)gone\.jpg cannot be read.*text\.jpg is not a picture.*--skip-bad"):
        check(found_in(tmp_path), QUIET)
    assert len(check(found_in(tmp_path), Progress(), skip_bad=True)) == 4
    assert "text.jpg" in capsys.readouterr().err


def test_a_copy_counts_once_in_its_class_and_is_reported_in_another(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    data = (made_up.write_classes(tmp_path, 2, range(1)) / "class 000/0-0.png").read_bytes()
    (tmp_path / "class 000/again.png").write_bytes(data)
    (tmp_path / "class 001/misfiled.png").write_bytes(data)
    photos = check(found_in(tmp_path), Progress())
    assert [photo.label for photo in photos if photo.digest == decoding.digest(data)] == ["class 000", "class 001"]
    assert "misfiled.png and" in capsys.readouterr().err


def test_a_folder_with_train_and_test_parts_trains_on_the_first(tmp_path: Path) -> None:
    made_up.write_classes(tmp_path / "train", 3, range(2))
    made_up.write_classes(tmp_path / "test", 3, range(2, 3))
    assert [len(members) for members in by_class(found_in(tmp_path)).values()] == [2, 2, 2]


def test_a_class_may_be_called_train(tmp_path: Path) -> None:
    (made_up.write_classes(tmp_path, 2, range(2)) / "class 000").rename(tmp_path / "train")
    assert list(by_class(found_in(tmp_path))) == ["class 001", "train"]


def test_a_smaller_sample_is_part_of_a_larger_one() -> None:
    photos = made_up.photos([9, 2])
    assert len(subsample(photos, 3, 0)) == 5
    assert set(subsample(photos, 3, 0)) < set(subsample(photos, 6, 0))
    assert subsample(photos, 3, 0) != subsample(photos, 3, 1)

"""Teaching whole sets, through the command line and the SDK."""

import json
from pathlib import Path

import pytest

from newkind import BadImage, InvalidInput, read_dataset
from tests.datasets.sets import EXPECTED, coco, write


def counts(client):
    return {each.label: each.examples for each in client.classes()}


@pytest.fixture
def pets(saved):
    for kind, label in enumerate(["cat", "dog"], 1):
        for shot, split in enumerate(["train", "train", "valid", "test"]):
            saved(f"pets/{split}/{label}/{shot}.png", kind, shot)


def test_a_set_with_splits_teaches_its_training_split_and_says_so(run, client, pets):
    assert "Using only the split train" in run("teach", "pets").stderr
    assert counts(client) == {"cat": 2, "dog": 2}
    run("teach", "pets", "--split", "valid")
    assert [each.added for each in client.teach_dataset("pets", split="all")] == [1, 1]


@pytest.mark.parametrize("way", ["command line", "SDK"])
def test_each_box_of_a_set_becomes_an_example(way, run, client, tmp_path):
    write(tmp_path, "a.jpg", "b.jpg", **{"labels.json": coco()})
    run("teach", tmp_path) if way == "command line" else client.teach_dataset(tmp_path / "labels.json")
    labels = {each.id: each.label for each in client.classes()}
    assert sorted((each.name, labels[each.class_id], each.box) for each in client.examples()) == EXPECTED


@pytest.mark.parametrize(
    "arguments",
    [
        "pets/train/cat/0.png pets/train/cat/1.png",
        "pets/train/cat/0.png",
        "pets/train/cat pets/train/dog",
        "pets labels.csv",
        "labels.csv pets",
    ],
)
def test_a_path_is_never_taken_for_a_label(arguments, run, pets):
    Path("labels.csv").touch()
    with pytest.raises(InvalidInput, match="label"):
        run("teach", *arguments.split())


def test_a_label_may_be_a_folders_name_or_be_forced(run, client, pets):
    run("teach", "pets", "pets/train/cat")
    run("teach", "--label", "logo.png", "pets/train/dog")
    assert counts(client) == {"logo.png": 2, "pets": 2}


def test_bad_photos_are_skipped_only_when_asked(run, client, pets):
    Path("pets/train/bird").mkdir()
    for name in ("bird/0.png", "dog/cut.png"):
        Path("pets/train", name).write_bytes(b"junk")
    with pytest.raises(BadImage, match=r"'bird': 0\.png"):
        client.teach_dataset("pets")
    errors = []
    assert [each.label for each in client.teach_dataset(read_dataset("pets"), on_bad=errors.append)] == ["cat", "dog"]
    assert [type(each) for each in errors] == [BadImage] * 2
    done = run("teach", "pets/train", "--skip-bad", "--json", status=1)
    assert [each["examples"] for each in json.loads(done.stdout)] == [2, 2]
    assert "Skipped in dog: cut.png" in done.stderr

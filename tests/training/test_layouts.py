import os
import pickle
import struct
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest

from newkind.errors import InvalidInput
from newkind.training.data import layouts
from newkind.training.data.layouts import ReadOptions
from newkind.training.data.photos import by_class
from newkind.training.evaluate.protocol import IncrementalProtocol, plan
from tests.training import made_up
from tests.training.made_up import QUIET

NAMES = [f"kind_{kind:03}" for kind in range(100)]
SHOTS = {"train": (0, 1), "test": (2,)}


class LikePython2(pickle._Pickler):
    """Writes bytes as the plain strings that the official files hold."""

    def save_bytes(self: Any, value: bytes) -> None:
        self.write(pickle.BINSTRING + struct.pack("<i", len(value)) + value)

    dispatch: ClassVar = pickle._Pickler.dispatch | {bytes: save_bytes}


def write_cifar(folder: Path, layout: str) -> Path:
    root = folder / f"cifar-100-{layout}"
    root.mkdir()
    for part, shots in SHOTS.items():
        labels = list(range(100)) * len(shots)
        pictures = [np.asarray(made_up.picture(kind, shot)) for shot in shots for kind in range(100)]
        planes = np.stack(pictures).transpose(0, 3, 1, 2).reshape(len(labels), -1)
        if layout == "binary":
            (root / "fine_label_names.txt").write_text("\n".join(NAMES))
            np.column_stack([np.zeros(len(labels)), labels, planes]).astype(np.uint8).tofile(root / f"{part}.bin")
        else:
            meta = {b"fine_label_names": [name.encode() for name in NAMES]}
            for name, content in (("meta", meta), (part, {b"data": planes, b"fine_labels": labels})):
                with (root / name).open("wb") as file:
                    LikePython2(file, 2).dump(content)
    return folder


def write_lists(folder: Path, sessions: list[list[str]]) -> Path:
    folder.mkdir(parents=True)
    for number, lines in enumerate(sessions, start=2):
        (folder / f"session_{number}.txt").write_text("\n".join(lines) + "\n")
    return folder


@pytest.mark.parametrize("layout", ["binary", "python"])
def test_cifar_gives_its_pixels_and_the_listed_shots_by_index(tmp_path: Path, layout: str) -> None:
    lists = [[str(100 + kind) for kind in range(first, first + 5)] for first in range(60, 100, 5)]
    splits = write_lists(tmp_path / "splits/cifar100", lists).parent
    sessions = plan(
        write_cifar(tmp_path, layout), IncrementalProtocol(dataset="cifar100", splits=splits), None, frozenset(), QUIET
    )
    assert [len(photos) for photos in sessions.taught] == [120] + [5] * 8
    shot = sessions.taught[1][2]
    assert shot.label == NAMES[62]
    assert np.array_equal(shot.load(), made_up.picture(62, 1))
    assert sessions.notes == ["The shots are those of the given session lists."]


def test_a_cifar_file_that_asks_to_run_code_is_refused(tmp_path: Path) -> None:
    class MakesAFolder:
        def __reduce__(self) -> tuple[object, ...]:
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "meta").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(InvalidInput, match=r"asks for \w+\.mkdir"):
        layouts.base_photos(tmp_path, "cifar100", QUIET, ReadOptions())
    assert not (tmp_path / "ran").exists()


def test_cub_follows_its_own_split_and_trains_on_the_first_hundred_classes(tmp_path: Path) -> None:
    root = tmp_path / "CUB_200_2011"
    paths = sorted(made_up.write_classes(root / "images", 200, range(2)).glob("*/*"))
    rows = list(enumerate((path.relative_to(root / "images").as_posix() for path in paths), start=1))
    (root / "images.txt").write_text("".join(f"{key} {name}\n" for key, name in rows))
    (root / "train_test_split.txt").write_text("".join(f"{key} {key % 2}\n" for key, _ in rows))
    base = layouts.base_photos(tmp_path, "cub200", QUIET, ReadOptions())
    assert [Path(photo.name).name for photo in base] == [f"{kind}-0.png" for kind in range(100)]
    sessions = plan(tmp_path, IncrementalProtocol(dataset="cub200"), None, frozenset(), QUIET)
    assert [len(by_class(photos)) for photos in sessions.taught] == [100] + [10] * 10
    assert all(photo.name.endswith("-1.png") for photo in sessions.test)
    assert "drawn with seed 0" in sessions.notes[0]


def test_mini_imagenet_follows_its_tables_and_the_listed_shots_by_name(tmp_path: Path) -> None:
    for name in ("images", "split"):
        (tmp_path / name).mkdir()
    for part, shots in SHOTS.items():
        rows = ["filename,label"]
        for kind, shot in [(kind, shot) for kind in range(100) for shot in shots]:
            made_up.picture(kind, shot).save(tmp_path / "images" / f"n{kind:02}{shot}.jpg")
            rows.append(f"n{kind:02}{shot}.jpg,n{kind:02}")
        (tmp_path / "split" / f"{part}.csv").write_text("\n".join(rows))
    lists = [[f"MINI-ImageNet/train/n{kind}/n{kind}1.jpg" for kind in range(60, 100)]]
    protocol = IncrementalProtocol(dataset="mini-imagenet", splits=write_lists(tmp_path / "lists", lists))
    base, novel = plan(tmp_path, protocol, None, frozenset(), QUIET).taught
    assert len(base) == 120
    assert [Path(photo.name).name for photo in novel] == [f"n{kind}1.jpg" for kind in range(60, 100)]


def test_cifar_as_folders_has_no_order_for_the_lists_to_name(tmp_path: Path) -> None:
    for part, shot in (("train", 0), ("test", 1)):
        made_up.write_classes(tmp_path / part, 100, [shot])
    assert len(layouts.base_photos(tmp_path, "cifar100", QUIET, ReadOptions())) == 60
    protocol = IncrementalProtocol(dataset="cifar100", splits=write_lists(tmp_path / "lists", [["17"]]))
    with pytest.raises(InvalidInput, match=r"names 17.*official files"):
        plan(tmp_path, protocol, None, frozenset(), QUIET)


def test_a_named_set_with_classes_missing_is_refused(tmp_path: Path) -> None:
    with pytest.raises(InvalidInput, match="3 classes, and cub200 needs all 200"):
        layouts.base_photos(made_up.write_classes(tmp_path, 3, range(1)), "cub200", QUIET, ReadOptions())

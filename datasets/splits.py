"""Telling training photos from validation and test photos."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

SplitName = Literal["train", "valid", "test"]

_WORDS: dict[str, SplitName] = {
    **dict.fromkeys(["train", "training", "trainval", "trainset"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "valset", "dev", "eval"], "valid"),
    **dict.fromkeys(["test", "testing", "testset"], "test"),
}
_OTHER_TASKS = frozenset({"Action", "Layout", "Segmentation"})
"""Pascal VOC's other tasks split the same photos in other ways."""


def split_named(name: str) -> SplitName | None:
    """The split that the name is, as `Train`, `val2017` and `test_images` are."""
    return _WORDS.get(re.sub(r"[_ -]?(images|imgs|photos|data|set)?\d*$", "", name.strip().casefold()))


def split_mentioned(*names: str) -> SplitName | None:
    """The split that is a word of the last name that has one, as in `instances_val2017` or `seg_train`."""
    for name in reversed(names):
        if len(found := {_WORDS[word] for word in re.findall("[a-z]+", name.casefold()) if word in _WORDS}) == 1:
            return found.pop()
    return None


def listed_splits(files: Iterable[Path]) -> dict[str, SplitName]:
    """By photo's stem, from such lists as VOC's ImageSets/Main/val.txt and YOLO's train.txt."""
    splits: dict[str, SplitName] = {}
    for file in sorted(files, key=lambda file: file.stem != "trainval"):
        split = split_named(file.stem.removeprefix("autosplit_"))
        if split and file.suffix == ".txt" and file.parent.name not in _OTHER_TASKS:
            for line in file.read_text("utf-8-sig", "replace").splitlines():
                name = line.strip().replace("\\", "/").rpartition("/")[2]
                splits[name] = splits[Path(name).stem] = split
    return splits

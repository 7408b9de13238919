"""Where the training and test photos lie: in any labelled set, or in a named set's own layout."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from newkind import datasets
from newkind.errors import InvalidInput
from newkind.labels import label_key
from newkind.training.data import cifar
from newkind.training.data.photos import TrainingPhoto, refuse
from newkind.training.progress import Progress
from newkind.training.settings import Dataset

Part = Literal["train", "test"]


@dataclass(frozen=True)
class ReadOptions:
    """As `datasets.read` takes them."""

    layout: datasets.LayoutName | None = None
    photos: Path | None = None
    label_column: str | None = None
    skip_bad: bool = False


@dataclass(frozen=True)
class StandardSet:
    """The incremental protocol of Tao et al. (CVPR 2020). Classes come in the order of their sorted names."""

    classes: int
    base: int
    ways: int
    official: Callable[[Path, Part], list[TrainingPhoto] | None]


def read(
    path: Path, dataset: Dataset, progress: Progress, options: ReadOptions
) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
    """The training photos and the test photos, of which a set without splits has none. Each box is a photo."""
    if (standard := STANDARDS.get(dataset)) is None:
        return _labelled(path, progress, options)
    try:
        train, test = standard.official(path, "train"), standard.official(path, "test")
    except (OSError, ValueError, LookupError) as error:
        raise InvalidInput(f"{path} cannot be read as --dataset {dataset} ({error}).") from None
    train, test = (train, test or []) if train else _labelled(path, progress, options)
    for photos in filter(None, (train, test)):
        if (found := len({photo.label for photo in photos})) != standard.classes:
            raise InvalidInput(
                f"{path} has photos of {found} classes, and {dataset} needs all {standard.classes}. "
                "Give the set's own folder, or one with train/ and test/ that each hold a subfolder for every class."
            )
    return train, test


def base_photos(path: Path, dataset: Dataset, progress: Progress, options: ReadOptions) -> list[TrainingPhoto]:
    """What training may use."""
    photos, _ = read(path, dataset, progress, options)
    if dataset not in STANDARDS:
        return photos
    base = set(sorted({photo.label for photo in photos})[: STANDARDS[dataset].base])
    return [photo for photo in photos if photo.label in base]


def _labelled(path: Path, progress: Progress, options: ReadOptions) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
    found = datasets.read(path, **vars(options))
    progress.say(found.summary())
    train = found.to_teach().annotations
    known = set(train)
    test = [each for each in found.to_test().annotations if each not in known]
    # A split may well lack photos of a class that another has.
    filled = {label_key(each.label) for each in train}
    empty = [f"{folder} holds no photo." for folder in found.empty if label_key(folder.name) not in filled]
    refuse(empty, "Fill or remove each empty class", progress, options.skip_bad)
    return _photos(train), _photos(test)


def _photos(annotations: list[datasets.Annotation]) -> list[TrainingPhoto]:
    return [TrainingPhoto(str(each.photo), each.label, each.photo, each.box) for each in annotations]


def _cub(folder: Path, part: Part) -> list[TrainingPhoto] | None:
    root = next((place for place in (folder, folder / "CUB_200_2011") if (place / "images.txt").is_file()), None)
    if root is None:
        return None
    names, trained = (
        dict(line.split(maxsplit=1) for line in (root / file).read_text(encoding="utf-8").strip().splitlines())
        for file in ("images.txt", "train_test_split.txt")
    )
    paths = [root / "images" / name for key, name in names.items() if (trained[key] == "1") == (part == "train")]
    return [TrainingPhoto(str(path), path.parent.name, path) for path in paths]


def _mini_imagenet(folder: Path, part: Part) -> list[TrainingPhoto] | None:
    for root in (folder, folder / "miniimagenet"):
        for table in (root / "split" / f"{part}.csv", root / f"{part}.csv"):
            if table.is_file():
                rows = csv.DictReader(table.read_text(encoding="utf-8").splitlines())
                paths = [(root / "images" / row["filename"], row["label"]) for row in rows]
                return [TrainingPhoto(str(path), label, path) for path, label in paths]
    return None


STANDARDS: dict[Dataset, StandardSet] = {
    "cifar100": StandardSet(100, 60, 5, cifar.read),
    "cub200": StandardSet(200, 100, 10, _cub),
    "mini-imagenet": StandardSet(100, 60, 5, _mini_imagenet),
}

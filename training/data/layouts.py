"""Where the training and test photos lie: in a folder a class, or in a named set's own layout."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from newkind.errors import InvalidInput
from newkind.training.data import cifar
from newkind.training.data.photos import TrainingPhoto, in_folder
from newkind.training.progress import Progress
from newkind.training.settings import Dataset

Part = Literal["train", "test"]

_PART_FOLDERS = {"train": ("train", "train_cropped"), "test": ("test", "test_cropped", "val", "valid", "validation")}


@dataclass(frozen=True)
class StandardSet:
    """The incremental protocol of Tao et al. (CVPR 2020). Classes come in the order of their sorted names."""

    classes: int
    base: int
    ways: int
    official: Callable[[Path, Part], list[TrainingPhoto] | None]


def read(
    folder: Path, dataset: Dataset, part: Part, progress: Progress, *, skip_bad: bool = False
) -> list[TrainingPhoto]:
    """A folder that is not split into train/ and test/ has training photos only."""
    standard = STANDARDS.get(dataset)
    try:
        photos = standard.official(folder, part) if standard else None
        if photos is None:
            place = _part_folder(folder, part)
            photos = in_folder(place, progress, skip_bad=skip_bad) if place else []
    except (OSError, ValueError, LookupError) as error:
        raise InvalidInput(f"{folder} cannot be read as --dataset {dataset} ({error}).") from None
    if standard and (found := len({photo.label for photo in photos})) != standard.classes:
        raise InvalidInput(
            f"{folder} has {part} photos of {found} classes, and {dataset} needs all {standard.classes}. "
            "Give the set's own folder, or one with train/ and test/ that each hold a subfolder for every class."
        )
    return photos


def base_photos(folder: Path, dataset: Dataset, progress: Progress, *, skip_bad: bool = False) -> list[TrainingPhoto]:
    """What training may use."""
    photos = read(folder, dataset, "train", progress, skip_bad=skip_bad)
    if dataset not in STANDARDS:
        return photos
    base = set(sorted({photo.label for photo in photos})[: STANDARDS[dataset].base])
    return [photo for photo in photos if photo.label in base]


def _part_folder(folder: Path, part: Part) -> Path | None:
    def first(names: tuple[str, ...]) -> Path | None:
        return next((folder / name for name in names if (folder / name).is_dir()), None)

    train = first(_PART_FOLDERS["train"])
    # A class may well be called "train"; a part holds classes of its own.
    if train and sum(path.is_dir() and not path.name.startswith(".") for path in train.iterdir()) > 1:
        return first(_PART_FOLDERS[part])
    return folder if part == "train" else None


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

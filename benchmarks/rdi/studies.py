"""The two settings in which RDI meets cross-entropy: their photos, their recipes and the values to try."""

import argparse
import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from newkind.training.data import layouts
from newkind.training.data.photos import LabelledPhoto, by_class
from newkind.training.evaluate.protocol import IncrementalProtocol, class_order
from newkind.training.progress import Progress


@dataclass(frozen=True)
class Data:
    base: list[LabelledPhoto]
    novel: list[LabelledPhoto]
    """Training photos of the other classes, from which the shots are drawn."""
    validation: list[LabelledPhoto]
    """Of the base classes, where the set has such a split."""
    test: list[LabelledPhoto]


@dataclass(frozen=True)
class Study:
    name: str
    read: Callable[[Path], Data]
    recipe: dict[str, Any]
    search_recipe: dict[str, Any]
    """What the search changes in the recipe, to be cheaper."""
    rhos: tuple[float, ...]
    afterwards: dict[str, float]
    """Tried at the end: a close runner-up, or the next value past a winner at the edge."""
    head: str
    """The head whose figures decide."""
    trained: int
    taught: int
    validated: int
    tested: int
    """These four are the most photos of a class that are used so."""


class _Tiny(LabelledPhoto):
    """Small enough to stay decoded."""

    load = functools.cache(LabelledPhoto.load)


def _cifar(folder: Path) -> Data:
    train, test = (
        [_Tiny(photo.name, photo.label, photo.source) for photo in layouts.read(folder, "cifar100", part, Progress())]
        for part in ("train", "test")
    )
    return _divided(train, [], test, IncrementalProtocol(dataset="cifar100"))


def _grocery(folder: Path) -> Data:
    """The set's own layout, in which a product's folder lies under those of its kind."""
    train, validation, test = (
        [LabelledPhoto(str(path), path.parent.name, path) for path in sorted((folder / part).rglob("*.jpg"))]
        for part in ("train", "val", "test")
    )
    return _divided(train, validation, test, IncrementalProtocol())


def _divided(
    train: list[LabelledPhoto],
    validation: list[LabelledPhoto],
    test: list[LabelledPhoto],
    protocol: IncrementalProtocol,
) -> Data:
    base = set(class_order(list(by_class(train)), protocol, None)[0])
    return Data(
        [photo for photo in train if photo.label in base],
        [photo for photo in train if photo.label not in base],
        [photo for photo in validation if photo.label in base],
        test,
    )


_FROM_SCRATCH = {"optimizer": "sgd", "learning_rate": 0.1, "weight_decay": 5e-4, "batch_size": 64, "rdi_start": 0.6}
STUDIES = {
    "cifar100": Study(
        name="cifar100",
        read=_cifar,
        recipe={"backbone": "resnet12-narrow", "size": 24, "crop": 1, "epochs": 5} | _FROM_SCRATCH,
        search_recipe={"epochs": 4},
        rhos=(0, 0.15, 0.3),
        afterwards={"rho": 0.45, "tau": 16},
        head="prototypes",
        trained=500,
        taught=100,
        validated=50,
        tested=100,
    ),
    "grocery": Study(
        name="grocery",
        read=_grocery,
        recipe={"backbone": "dinov2-small", "size": 154, "epochs": 8, "batch_size": 16},
        search_recipe={},
        rhos=(0.1, 0.3, 0.5),
        afterwards={"tau": 64},
        head="served",
        trained=16,
        taught=16,
        validated=6,
        tested=10,
    ),
}


def from_command_line(description: str | None, studies: Collection[str] = STUDIES) -> tuple[Study, Data]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("study", choices=studies)
    parser.add_argument("data", type=Path, help="the set's folder")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    study = STUDIES[options.study]
    return study, study.read(options.data)

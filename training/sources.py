"""Where a run's photos come from."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from newkind.errors import InvalidInput
from newkind.schemas import NONE_OF_THESE, Metadata
from newkind.store import archive
from newkind.training import datasets
from newkind.training.photos import Photo
from newkind.training.progress import Progress
from newkind.training.settings import Dataset
from newkind.training.world import World

Source = Path | Callable[[Path], object]
"""A folder, or a function that writes a collection's export to the path that it is given."""


@dataclass(frozen=True)
class Found:
    photos: list[Photo]
    metadata: dict[str, Metadata] = field(default_factory=dict)
    """By label."""


def find(source: Source, dataset: Dataset, work: Path, world: World, progress: Progress, *, skip_bad: bool) -> Found:
    if isinstance(source, Path):
        return Found(datasets.base_photos(source, dataset, progress, skip_bad=skip_bad))
    if dataset != "folder":
        raise InvalidInput(f"A collection is not {dataset}. Add --dataset folder to train on it with these settings.")
    export = work / "collection.zip"
    if world.leads:
        source(export)
    world.spread(export)
    found = _unpack(export, work / "photos", progress, write=world.local_rank == 0)
    world.wait()
    return found


def _unpack(export: Path, folder: Path, progress: Progress, *, write: bool) -> Found:
    if write:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    photos, lacking = [], 0
    with export.open("rb") as file:
        opened = archive.Archive(file)
        for example in opened.examples():
            if example.class_id == NONE_OF_THESE:
                continue
            if example.photo is None:
                lacking += 1
                continue
            path = folder / f"{example.id}.jpg"
            if write:
                path.write_bytes(example.photo)
            label, digest = opened.classes[example.class_id].label, archive.digest_of(example.id)
            photos.append(Photo(example.name, label, path, example.box, digest, is_copy=True))
    if lacking and not photos:
        raise InvalidInput("The collection keeps no photos. Train on a folder of the originals instead.")
    if lacking:
        progress.say(f"Left out {lacking:,} examples whose photos the collection did not keep.")
    for label in sorted({entry.label for entry in opened.classes.values()} - {photo.label for photo in photos}):
        progress.say(f"Left out the class {label!r}, which has no photo.")
    return Found(photos, {entry.label: entry.metadata for entry in opened.classes.values()})

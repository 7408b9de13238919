"""A folder of photos for each class, perhaps inside folders of splits."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from newkind.datasets.collecting import Reading, Unrecognised
from newkind.datasets.masks import folder_of_masks, without_masks
from newkind.datasets.splits import SplitName, split_mentioned, split_named
from newkind.folders import Scan

_PART_OF_A_SET = re.compile(
    r"(jpeg)?images?|imgs?|photos|pictures|data(set)?|raw|processed"
    r"|labels|annotations|masks|segmentations?\w*|ground_truth",
    re.IGNORECASE,
)
_STRAYS = "files that are no class's photos"
_OUTSIDE = "folders outside the splits' classes"
_FORCE = "add --layout folders if these are the classes"


def read(root: Path, *, literally: bool = False) -> Reading:
    """With `literally`, what would be refused as unclear is read with each subfolder as a class."""
    reading = Reading("folders", root)
    try:
        _read(reading, root, None)
    except Unrecognised:
        if not literally:
            raise
        reading = Reading("folders", root)
        _add(reading, root, _classes(reading, root), None)
    return reading


def read_innermost(root: Path) -> Reading:
    """Each photo's class is the folder that it is in, as Fruit/Apple/1.jpg is an Apple."""
    reading, scan, folders = Reading("innermost", root), Scan(), defaultdict(list)
    for photo in scan.photos(root):
        folders[photo.parent].append(photo)
    reading.passed_over[_STRAYS] += map(str, [*scan.skipped, *folders.pop(root, [])])
    for folder, photos in folders.items():
        _add_class(reading, folder, photos, lambda _: None)
    if any(map(split_named, tops := {folder.parts[len(root.parts)] for folder in folders if folder.parent != root})):
        outside = sorted(root / name for name in tops if not split_named(name))
        reading.passed_over[_OUTSIDE] += map(str, outside)
        reading.annotations = [each for each in reading.annotations if not any(map(each.photo.is_relative_to, outside))]
    return reading


def is_part_of_a_set(name: str) -> bool:
    """Whether a folder's name says what kind of file it holds, and not which class."""
    return bool(_PART_OF_A_SET.fullmatch(name) or split_named(name))


def _read(reading: Reading, folder: Path, split: SplitName | None) -> None:
    classes = _classes(reading, folder)
    filled = {name: photos for name, photos in classes.items() if photos}
    if not filled:
        raise Unrecognised(f"{folder} has no subfolder with photos.")
    inner = {name: _subfolders(folder / name, photos) for name, photos in filled.items()}
    nested = [name for name in filled if inner[name] and "" not in inner[name]]
    splits = {name: found for name in nested if (found := split_mentioned(name))} if split is None else {}
    others = [name for name in filled if not split_mentioned(name)]
    lone = nested[0] if len(filled) == 1 and nested else None
    branches = lone is not None and len({photo.parent for photo in filled[lone]}) > 1
    if splits and (not others or (len(splits) > 1 and any(map(split_named, splits)))):
        for name in filled:
            if name in splits:
                _descend(reading, folder / name, splits[name])
            else:
                reading.passed_over[_OUTSIDE].append(str(folder / name))
    elif any(split_named(name) and len(inner[name]) > 1 for name in splits):
        raise Unrecognised(
            f"{folder} holds both a split ({', '.join(splits)}) and other folders ({', '.join(others[:3])}). "
            f"Give the folder that holds the classes, or {_FORCE}."
        )
    elif lone and (_is_wrapper(folder / lone) or (branches and _are_parts(inner[lone]))):
        _descend(reading, folder / lone, split)
    elif all(map(is_part_of_a_set, filled)):
        raise Unrecognised(f"{folder} has photos in {', '.join(filled)}, which is no class's name ({_FORCE}).")
    elif masks := folder_of_masks(filled):
        raise Unrecognised(f"{folder / masks} seems to hold masks of the other photos. Move it away, or {_FORCE}.")
    elif lone and branches and split is None:
        raise Unrecognised(
            f"The classes could be {lone} or its subfolders. For those, give {folder / lone}; "
            "for the one class, add --layout folders."
        )
    else:
        _add(reading, folder, classes, split)


def _descend(reading: Reading, folder: Path, split: SplitName | None) -> None:
    """Its files were counted from above, and are about to be again."""
    strays = reading.passed_over[_STRAYS]
    strays[:] = [path for path in strays if not Path(path).is_relative_to(folder)]
    _read(reading, folder, split)


def _classes(reading: Reading, folder: Path) -> dict[str, list[Path]]:
    scan = Scan()
    classes = scan.classes(folder)
    reading.passed_over[_STRAYS] += map(str, scan.skipped)
    return classes


def _subfolders(folder: Path, photos: list[Path]) -> set[str]:
    """The names of those that hold photos, and "" if the folder itself does."""
    depth = len(folder.parts)
    return {photo.parts[depth] if len(photo.parts) > depth + 1 else "" for photo in photos}


def _is_wrapper(folder: Path) -> bool:
    """Such as unpacking an archive leaves."""
    return folder.name == folder.absolute().parent.name or is_part_of_a_set(folder.name)


def _are_parts(names: set[str]) -> bool:
    return all(is_part_of_a_set(name) or split_mentioned(name) for name in names)


def _add(reading: Reading, folder: Path, classes: dict[str, list[Path]], split: SplitName | None) -> None:
    inner = {name: _subfolders(folder / name, photos) for name, photos in classes.items()}
    split_inside = all(split_named(each) for names in inner.values() for each in names)
    if not split_inside and not reading.notes and (deep := [name for name in inner if len(inner[name] - {""}) > 1]):
        reading.notes.append(
            f"The subfolders of {folder / deep[0]} count as one class. To make each its own, add --layout innermost."
        )

    def split_of(photo: Path) -> SplitName | None:
        return split or (split_named(photo.parts[len(folder.parts) + 1]) if split_inside else None)

    for name, photos in classes.items():
        _add_class(reading, folder / name, photos, split_of)


def _add_class(
    reading: Reading, folder: Path, photos: list[Path], split_of: Callable[[Path], SplitName | None]
) -> None:
    kept = without_masks(photos, folder)
    reading.passed_over["masks"] += map(str, sorted(set(photos) - set(kept)))
    if not photos:
        reading.empty.append(folder)
    with reading.at(f"The folder {str(folder)!r}"):
        for photo in kept:
            reading.add(photo, folder.name, None, split_of(photo))

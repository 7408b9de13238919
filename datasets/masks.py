"""Telling segmentation masks from the photos that they lie beside."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import imagesize

_WORD = r"(masks?|seg|segmentations?|gt|ground[_ -]?truth|labels?|annotations?)"
_MARK = re.compile(rf"^{_WORD}[_ .-]|[_ .-]{_WORD}[_ -]?\d*$", re.IGNORECASE)
_FOLDER = re.compile(_WORD, re.IGNORECASE)


def without_masks(photos: Sequence[Path], folder: Path) -> list[Path]:
    """`photos` are those of one class, in and below `folder`. A file is only taken for a mask if its photo is there."""
    marked = {
        photo
        for photo in photos
        if _MARK.search(photo.stem) or any(map(_FOLDER.fullmatch, photo.relative_to(folder).parts[:-1]))
    }
    plain = defaultdict(list)
    for photo in photos:
        if photo not in marked:
            plain[photo.stem].append(photo)

    def is_mask(photo: Path) -> bool:
        if photo in marked:
            return _MARK.sub("", photo.stem) in plain
        return photo.suffix.lower() == ".png" and any(_is_twin(photo, other) for other in plain[photo.stem])

    return [photo for photo in photos if not is_mask(photo)]


def folder_of_masks(classes: Mapping[str, Sequence[Path]]) -> str | None:
    """The folder, if any, that is called like masks and whose files are all called like the other folders' photos."""
    for name in filter(_FOLDER.fullmatch, classes):
        others = {photo.stem for other, photos in classes.items() if other != name for photo in photos}
        if classes[name] and all(_MARK.sub("", photo.stem) in others for photo in classes[name]):
            return name
    return None


def _is_twin(png: Path, other: Path) -> bool:
    """A PNG with another photo's folder, name and size is its mask, or else a copy that adds nothing."""
    beside = other.parent == png.parent and other.suffix.lower() != ".png"
    return beside and imagesize.get(png) == imagesize.get(other) != (-1, -1)

"""Finding the photo that a labels file means. Its name may come from another machine, or lack its folder or ending."""

import operator
import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from newkind.datasets.splits import SplitName, split_mentioned, split_named
from newkind.errors import InvalidInput
from newkind.folders import PHOTO_SUFFIXES, Scan

_ELSEWHERE = re.compile(r"/|\.\./|~|[a-z]+:/", re.IGNORECASE)
"""The start of a path whose first folders say nothing about this machine."""
_UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}-(?=[^/]+$)")
"""Label Studio puts this before the name of a file that was uploaded to it."""


class Tree:
    """The files in and below a folder, which is walked only when they are asked for."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _walked(self) -> tuple[list[Path], list[Path]]:
        scan = Scan()
        return scan.photos(self.root), [path for path in scan.skipped if not path.name.startswith(".")]

    @property
    def photos(self) -> list[Path]:
        return self._walked[0]

    def files(self, *suffixes: str) -> list[Path]:
        """Those with these endings, which are not photos'."""
        return [path for path in self._walked[1] if path.suffix.lower() in suffixes]

    def folders_of(self, path: Path) -> tuple[str, ...]:
        """The names of the folders between the root and the file."""
        return path.parts[len(self.root.parts) : -1] if path.is_relative_to(self.root) else ()

    def split_of(self, path: Path) -> SplitName | None:
        return next(filter(None, map(split_named, self.folders_of(path))), None)

    def locate(self, name: str, labels_file: Path) -> Path:
        """The photo at that path from the labels file or the root; or else the one that fits the name best.

        The working folder comes last, for the paths that a program wrote down as it had them.
        """
        name = name.strip().replace("\\", "/")
        for folder in (labels_file.parent, self.root):
            if _is_file(folder / name):
                return Path(os.path.normpath(folder / name))
        unquoted = unquote(name.rpartition("?d=")[2].partition("?")[0])
        anywhere = bool(_ELSEWHERE.match(name))
        for spelling in dict.fromkeys([name, unquoted, _UPLOAD_PREFIX.sub("", unquoted)]):
            if best := self._best(spelling, labels_file, anywhere):
                if len(best) > 1:
                    raise InvalidInput(f"{name} could be {best[0]} or {best[1]}. Give its folder too.")
                return best[0]
        if "/" in name and _is_file(Path(name)):
            return Path(name)
        raise InvalidInput(f"There is no photo {name[-200:]} in {self.root}. If it is elsewhere, add --photos FOLDER.")

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for photo in self.photos:
            found[_folded(photo.name)].append(photo)
            found[_folded(photo.stem)].append(photo)
        return found

    def _best(self, spelling: str, labels_file: Path, anywhere: bool) -> list[Path]:
        *folders, name = [part for part in _folded(spelling).split("/") if part != "."] or [""]
        own_split, beside = self.split_of(labels_file), set(self.folders_of(labels_file))
        ranked = defaultdict(list)
        for photo in self._by_name.get(name, ()):
            actual = list(map(_folded, self.folders_of(photo)))
            shared = len(list(takewhile(bool, map(operator.eq, folders[::-1], actual[::-1]))))
            split = self.split_of(photo)
            # Neither cats/1.jpg nor the 1.jpg of train/labels.csv is ever taken for dogs/1.jpg or test/1.jpg.
            if (anywhere or shared == min(len(folders), len(actual))) and (split or own_split) == (own_split or split):
                near = len(beside.intersection(self.folders_of(photo)))
                rank = (shared, photo.parent == labels_file.parent, near, split == split_mentioned(labels_file.stem))
                ranked[rank].append(photo)
        return ranked[max(ranked)] if ranked else []


def is_photo_name(text: str) -> bool:
    return f".{text.strip().rpartition('.')[2].lower()}" in PHOTO_SUFFIXES and "." in text


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises for a name that is too long.


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()

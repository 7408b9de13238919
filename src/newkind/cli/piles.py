"""The photos that a command was given, and working through them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from newkind.boxes import Edges
from newkind.cli import output
from newkind.client import values
from newkind.errors import InvalidInput
from newkind.folders import Scan

T = TypeVar("T")
Item = TypeVar("Item")
Pile = Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", show_default=False)]

_REQUESTS_AT_ONCE = 2


def photos_in(paths: Iterable[Path]) -> list[Path]:
    """Says what it skips in a folder. A file that is named is taken whatever its extension."""
    scan = Scan()
    photos = [photo for path in paths for photo in (scan.photos(path) if path.is_dir() else [path])]
    if not photos:
        raise InvalidInput("There is no photo in that folder.")
    output.report_skipped(scan.skipped)
    return photos


def boxes_of(options: list[str] | None) -> list[Edges]:
    return [values.box(text) for text in options or []]


def in_parallel(send: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        return list(pool.map(send, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

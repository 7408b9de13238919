"""Exporting and importing a collection."""

import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from newkind import schemas
from newkind.client import curation
from newkind.client.exchange import Session, Steps, segment
from newkind.errors import Conflict, NotFound

_UNSAFE = re.compile(r'[<>:"/\\|?*]|^\.|[. ]$')
_NAME_BYTES = 200


def export(session: Session, path: str | os.PathLike[str]) -> Steps[None]:
    """Writes the collection to an archive. What was at `path` is replaced only once the archive is whole."""
    with tempfile.TemporaryDirectory(prefix=".newkind-", dir=Path(path).absolute().parent) as scratch:
        yield from session.send("GET", "/v1/export", download=Path(scratch, "export"))
        Path(scratch, "export").replace(path)


def import_(session: Session, path: str | os.PathLike[str], *, replace: bool = False) -> Steps[schemas.Imported]:
    """Fills this client's collection from an archive. One that holds examples raises Conflict, unless `replace`."""
    options = {"params": {"replace": replace}, "upload": Path(path), "repeatable": False}
    return (yield from session.fetch(schemas.Imported, "POST", "/v1/import", **options))


def export_folders(
    session: Session, root: str | os.PathLike[str], *, progress: Callable[[int], object] | None = None
) -> Steps[dict[str, Path]]:
    """Writes each class's stored photos to a folder of its own in `root`, and returns the folders by label.

    `progress` is called with the number of photos done so far.
    """
    if Path(root).exists() and (Path(root).is_file() or any(Path(root).iterdir())):
        raise Conflict(f"{root} is not an empty folder. Choose another.")
    classes = yield from curation.classes(session)
    taken, folders, done, absent = {entry.label.casefold() for entry in classes}, {}, 0, 0
    for entry in classes:
        name = _UNSAFE.sub("_", entry.label.encode()[:_NAME_BYTES].decode(errors="ignore"))
        if name != entry.label and name.casefold() in taken:
            name = f"{name} {entry.id}"
        taken.add(name.casefold())
        folder = folders[entry.label] = Path(root, name)
        folder.mkdir(parents=True)
        for example in (yield from curation.examples(session, entry.id)):
            try:
                (folder / f"{segment(example.id)}.jpg").write_bytes(
                    (yield from curation.example_photo(session, example.id))
                )
            except NotFound:
                absent += 1
            done += 1
            if progress:
                progress(done)
    if absent:
        raise Conflict(f"{absent} of {done} examples have no stored photo. Only an archive keeps those.")
    return folders

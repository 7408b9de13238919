"""`newkind export` and `newkind import`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from newkind.cli import output
from newkind.cli.options import client_command, option
from newkind.client import Client
from newkind.errors import Conflict, NotFound

_UNSAFE = re.compile(r'[<>:"/\\|?*]|^\.|[. ]$')
_NAME_BYTES = 200


@client_command
def export(
    client: Client,
    file: Path,
    folders: Annotated[bool, option("folders", "Write a folder of photos for each class, not an archive.")] = False,
    overwrite: Annotated[bool, option("overwrite", "Replace the archive that is there.")] = False,
) -> None:
    """Write a collection to one archive: classes, examples, embeddings, photos and settings."""
    if folders:
        return _export_folders(client, file)
    if file.exists() and not overwrite:
        raise Conflict(f"{file} exists already. Choose another name, or add --overwrite.")
    with output.progress() as bar:
        bar.add_task("Exporting", total=None)
        client.export(file)
    return output.show(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@client_command
def import_(
    client: Client,
    file: Path,
    replace: Annotated[bool, option("replace", "Delete what the collection holds now.")] = False,
) -> None:
    """Fill a new or empty collection from an archive, all or nothing."""
    with output.progress() as bar:
        bar.add_task("Importing", total=None)
        imported = client.import_(file, replace=replace)
    output.show(f"The collection {imported.name} now has {imported.classes} classes and {imported.examples} examples.")
    for warning in imported.warnings:
        output.say(f"Warning: {warning}")


def _export_folders(client: Client, root: Path) -> None:
    if root.exists() and (root.is_file() or any(root.iterdir())):
        raise Conflict(f"{root} is not an empty folder. Choose another.")
    classes, taken, written = client.classes(), set[str](), 0
    with output.progress() as bar:
        task = bar.add_task("Exporting", total=sum(each.examples for each in classes))
        for entry in classes:
            name = _UNSAFE.sub("_", entry.label.encode()[:_NAME_BYTES].decode(errors="ignore"))
            if name != entry.label:
                name = (
                    f"{name} {entry.id[:6]}"
                    if name.casefold() in taken | {c.label.casefold() for c in classes}
                    else name
                )
                output.say(f"{entry.label} cannot be a folder's name, so it is in {name}")
            taken.add(name.casefold())
            (root / name).mkdir(parents=True)
            for example in client.examples(entry.id):
                with suppress(NotFound):
                    (root / name / f"{example.id}.jpg").write_bytes(client.example_photo(example.id))
                    written += 1
                bar.advance(task)
    output.show(f"Wrote {written} photos of {len(classes)} classes to {root}.")
    if absent := sum(each.examples for each in classes) - written:
        raise Conflict(f"{absent} examples have no stored photo. Only an archive keeps them: leave out --folders.")

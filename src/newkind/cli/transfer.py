"""`newkind export` and `newkind import`."""

import shlex
import zipfile
from pathlib import Path
from typing import Annotated

from newkind.cli import output
from newkind.cli.options import client_command, option
from newkind.client import Client
from newkind.datasets.reading import LABELS_SUFFIXES
from newkind.errors import Conflict, InvalidInput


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
    if file.is_dir() or (file.suffix.lower() in LABELS_SUFFIXES and not zipfile.is_zipfile(file)):
        raise InvalidInput(f"{file} is not an export. To learn from it, run: newkind teach {shlex.quote(str(file))}")
    with output.progress() as bar:
        bar.add_task("Importing", total=None)
        imported = client.import_(file, replace=replace)
    output.show(f"The collection {imported.name} now has {imported.classes} classes and {imported.examples} examples.")
    for warning in imported.warnings:
        output.say(f"Warning: {warning}")


def _export_folders(client: Client, root: Path) -> None:
    with output.progress() as bar:
        task = bar.add_task("Exporting", total=client.get_collection().examples)
        folders = client.export_folders(root, progress=lambda done: bar.update(task, completed=done))
    for label, folder in folders.items():
        if folder.name != label:
            output.say(f"{label} cannot be a folder's name, so it is in {folder.name}")
    output.show(f"Wrote the photos of {len(folders)} classes to {root}.")

"""`newkind similar`, `group` and `embed`."""

from pathlib import Path
from typing import Annotated

import typer

from newkind.boxes import EDGE_NAMES
from newkind.cli import output
from newkind.cli.options import Boxes, Csv, Json, client_command, option, reading_command
from newkind.cli.piles import Pile, boxes_of, photos_in
from newkind.client import Client
from newkind.client.photos import title
from newkind.client.sorting import copy_into
from newkind.errors import InvalidInput, NewkindError

_NAMED = 3


@client_command
def similar(
    client: Client,
    photo: Path,
    top_k: Annotated[int, option("top-k", "How many examples to list.", min=1)] = 10,
    box: Annotated[list[str] | None, option("box", "Look only at left,top,right,bottom, as fractions.")] = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List the examples of the whole collection that are most like a photo."""
    if len(boxes := boxes_of(box)) > 1:
        raise InvalidInput("Give one box at a time.")
    found = client.similar(photo, top_k=top_k, box=boxes[0] if boxes else None)
    if as_json:
        return output.show_json(found)
    rows = [(each.label, each.similarity, output.with_box(each.name, each.box), each.example_id) for each in found]
    return (output.show_csv if as_csv else output.show_table)(["label", "similarity", "file", "id"], rows)


@reading_command
def group(
    client: Client,
    paths: Pile,
    sort_into: Annotated[Path | None, option("sort-into", "Copy each group to a subfolder here.")] = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Propose classes: sort unlabelled photos into groups that look alike. Exits with 1 if any cannot be read.

    Rename the folders of --sort-into, or the labels of --csv, and give the result to `newkind teach`.
    """
    photos, errors = photos_in(paths), list[NewkindError]()
    if sort_into:
        sort_into.mkdir(parents=True, exist_ok=True)
    with output.counting("Grouping", len(photos)) as progress:
        groups: list[list[Path]] = client.group(photos, on_bad=errors.append, progress=progress)
    digits = len(str(len(groups)))
    # A photo that is like no other gets no label and no folder, so `teach` passes it over.
    named = {f"group {number:0{digits}}": members for number, members in enumerate(groups, 1) if len(members) > 1}
    named |= {"": alone} if (alone := [members[0] for members in groups if len(members) == 1]) else {}
    if sort_into:
        for name, members in named.items():
            for photo in members:
                copy_into(sort_into / name, photo)
        output.say(f"Sorted into {sort_into}.")
    if as_json:
        output.show_json([[title(photo, 1) for photo in members] for members in groups])
    elif as_csv:
        output.show_csv(["file", "label"], [(title(photo, 1), name) for name in named for photo in named[name]])
    else:
        rows = [(name or "(like no other)", len(members), _some(members)) for name, members in named.items()]
        output.show_table(["group", "photos", "files"], rows)
    for error in errors:
        output.say(f"Error: {error}")
    if errors:
        raise typer.Exit(1)


@reading_command
def embed(client: Client, paths: Pile, box: Boxes = None, as_json: Json = False, as_csv: Csv = True) -> None:
    """Print the embedding of each photo or box, as CSV or JSON."""
    boxes, photos = boxes_of(box), photos_in(paths)
    subjects = [(title(photo, 1), each) for photo in photos for each in boxes or (None,)]
    with output.counting("Embedding", len(subjects)) as progress:
        rows = client.embed(photos, boxes=[boxes or None] * len(photos), progress=progress)
    entries = list(zip(subjects, rows, strict=True))
    if as_json:
        return output.show_json([{"file": file, "box": edges, "embedding": row} for (file, edges), row in entries])
    columns = ["file", *(EDGE_NAMES if boxes else []), *(f"e{n}" for n in range(len(rows[0])))]
    return output.show_csv(columns, [(file, *(edges or ()), *row) for (file, edges), row in entries])


def _some(photos: list[Path]) -> str:
    return ", ".join(photo.name for photo in photos[:_NAMED]) + (", …" if len(photos) > _NAMED else "")

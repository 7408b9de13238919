"""`newkind extractors` and `newkind upgrade`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from newkind.cli import output
from newkind.cli.options import Json, Yes, client_command, listing, option
from newkind.client import Client
from newkind.errors import Conflict, InvalidInput
from newkind.schemas import ExtractorInfo, Upgrade

extractors = listing("List, add and remove extractors.")


@extractors.command("list")
@client_command
def list_extractors(client: Client, as_json: Json = False) -> None:
    """List the server's extractors."""
    found = client.extractors()
    rows = [(each.id, each.name, each.dimension, "default" if each.default else None) for each in found]
    return output.show_json(found) if as_json else output.show_table(["id", "name", "dimension", ""], rows)


@extractors.command()
@client_command
def add(client: Client, bundle: Annotated[str, typer.Argument(help="A bundle's folder or a stock name.")]) -> None:
    """Send an extractor to the server."""
    added = _add(client, bundle)
    output.show(f"Added {added.name} ({added.id}).")


@extractors.command()
@client_command
def remove(client: Client, extractor_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Delete an extractor that no collection uses from the server."""
    client.remove_extractor(extractor_id)
    output.show(f"Removed {extractor_id}.")


@client_command
def upgrade(
    client: Client,
    bundle: Annotated[str | None, typer.Argument(help="A bundle's folder, or an extractor's name or id.")] = None,
    rollback: Annotated[bool, option("rollback", "Return to the previous extractor.")] = False,
    cancel: Annotated[
        bool, option("cancel", "Drop an unfinished upgrade, or the way back from a finished one.")
    ] = False,
    base_classes: Annotated[bool, option("base-classes", "Also teach the classes that it was trained on.")] = False,
    yes: Yes = False,
) -> None:
    """Move a collection to another extractor, from its stored photos. It keeps answering meanwhile."""
    if (bundle is not None or base_classes) + rollback + cancel > 1:
        raise InvalidInput("Give only one of BUNDLE, --rollback and --cancel.")
    if bundle is not None:
        held = [each.id for each in client.extractors() if bundle in (each.id, each.name)]
        wanted = _add(client, bundle).id if Path(bundle).is_dir() else held[0] if len(held) == 1 else bundle
        if base_classes:  # Like any teaching, it creates the collection.
            with suppress(Conflict):
                client.create_collection(client.collection, extractor=wanted)
        if not (base_classes and wanted == client.get_collection().extractor):
            _move(client, wanted, yes)
    elif rollback:
        client.roll_back()
        _wait(client)
    elif cancel:
        client.cancel_upgrade()
    if base_classes:
        output.show(f"With the base classes, the collection has {client.add_base_classes().classes} classes.")
    output.show(_describe(client.upgrade_status()))


def _move(client: Client, extractor: str, yes: bool) -> None:
    with output.progress() as bar:
        bar.add_task("Loading the extractor", total=None)  # The server fetches a stock one that it lacks.
        previewed = client.start_upgrade(extractor).standby
    _wait(client)
    if client.get_collection().classes > 1:  # Otherwise there is nothing to confuse.
        preview = client.preview_upgrade()
        if preview.photos:
            output.show(
                f"Accuracy on {preview.photos} photos that training did not see: "
                f"{output.percent(preview.before)} before, {output.percent(preview.after)} after."
            )
        else:
            output.show("Accuracy cannot be compared: too few distinct photos are left that training did not see.")
        if preview.before is None or preview.after is None or preview.after < preview.before:
            output.confirm("The new extractor is not shown to be as good. Switch all the same?", yes=yes)
    client.switch_extractor(previewed)


def _add(client: Client, bundle: str) -> ExtractorInfo:
    if Path(bundle).is_dir():
        return client.add_extractor(bundle)
    from newkind.model.extractor import stock

    return client.add_extractor(stock.find(bundle).folder)


def _wait(client: Client) -> None:
    with output.progress() as bar:
        task = bar.add_task("Embedding", total=None)
        client.wait_for_upgrade(
            progress=lambda now: bar.update(task, total=now.examples, completed=now.examples - now.remaining)
        )


def _describe(status: Upgrade) -> str:
    rest = {
        "none": "",
        "embedding": f" {status.standby} has {status.remaining} of {status.examples} examples left to embed.",
        "ready": f" {status.standby} is ready: `newkind upgrade {status.standby}` switches to it.",
        "failed": f" The upgrade to {status.standby} has stopped. {status.error}",
        "switched": f" `newkind upgrade --rollback` returns to {status.standby}.",
    }
    return f"The extractor {status.extractor} answers.{rest[status.state]}"

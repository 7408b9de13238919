"""`newkind extractors` and `newkind upgrade`."""

from pathlib import Path
from typing import Annotated

import typer

from newkind.cli import output
from newkind.cli.options import Json, Yes, client_command, listing, option
from newkind.client import Client
from newkind.errors import InvalidInput
from newkind.schemas import ExtractorInfo, Upgrade

extractors = listing("List and add extractors.")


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


@client_command
def upgrade(
    client: Client,
    bundle: Annotated[str | None, typer.Argument(help="A bundle's folder, or an extractor's name or id.")] = None,
    rollback: Annotated[bool, option("rollback", "Return to the previous extractor.")] = False,
    cancel: Annotated[
        bool, option("cancel", "Drop an unfinished upgrade, or the way back from a finished one.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Move a collection to another extractor, from its stored photos. It keeps answering meanwhile."""
    if (bundle is not None) + rollback + cancel > 1:
        raise InvalidInput("Give only one of BUNDLE, --rollback and --cancel.")
    if bundle is not None:
        held = not Path(bundle).is_dir() and any(bundle in (each.id, each.name) for each in client.extractors())
        client.start_upgrade(bundle if held else _add(client, bundle).id)
        _wait(client)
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
        client.switch_extractor()
    elif rollback:
        client.roll_back()
        _wait(client)
    elif cancel:
        client.cancel_upgrade()
    output.show(_describe(client.upgrade_status()))


def _add(client: Client, bundle: str) -> ExtractorInfo:
    if Path(bundle).is_dir():
        return client.add_extractor(bundle)
    from newkind.server.runtime.preparation import find_bundle

    return client.add_extractor(find_bundle(bundle).folder)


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
        "switched": f" `newkind upgrade --rollback` returns to {status.standby}.",
    }
    return f"The extractor {status.extractor} answers.{rest[status.state]}"

"""`newkind demo`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from newkind.cli import output
from newkind.cli.options import DEFAULT_URL, Key, Url, option
from newkind.client import Client
from newkind.settings import Settings


def demo(
    url: Url = DEFAULT_URL,
    collection: Annotated[str, option("collection", "The collection that the demo teaches.")] = "demo",
    key: Key = None,
) -> None:
    """Teach a few drawn things from five pictures each, then classify new pictures of them and of strangers."""
    with ExitStack() as stack:
        client = stack.enter_context(Client(url, collection=collection, key=key))
        passing = url == DEFAULT_URL and not client.ready()
        if passing:
            from newkind.server.runtime.supervisor import started

            output.say(f"No server is ready at {url}, so the demo starts one that keeps nothing.")
            data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            running = stack.enter_context(started(Settings(port=0, data_dir=data, engine="local", quiet=True)))
            client = stack.enter_context(Client(running.url, collection=collection))
        _run(client)
    if passing:
        output.show("\nNext: `newkind serve`, then open its address or run `newkind teach LABEL PHOTO...`.")
    else:
        output.show(f"\nThe classes are in the collection {collection!r}. See them at {url}")


def _run(client: Client) -> None:
    pictures = client.demo()
    for entry in pictures.classes:
        taught = client.teach(entry.label, [client.demo_picture(path) for path in entry.teach])
        output.show(f"Taught {taught.label} from {len(entry.teach)} pictures.")
    shown = [(entry.label, path) for entry in pictures.classes for path in entry.test[:2]]
    rows = []
    for truth, path in shown + [("something never taught", path) for path in pictures.strangers]:
        result = client.classify(client.demo_picture(path))
        rows.append((truth, result.label or "(unknown)", result.label and output.percent(result.confidence)))
    output.show("")
    output.show_table(["a new picture of", "answer", "confidence"], rows)

"""The fault benchmark's mixed run: each long operation on 20,000 examples, once in quiet and once under traffic."""

import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness import save
from newkind import Client
from tests.servers import Server
from tests.synthetic import synthetic
from tests.tiny import photo, photos, tiny_bundle

CLASSES = {"merged": 17_000, "deleted": 2_000, "kept": 1_000}


@contextmanager
def steadily(step: Callable[[int], object], a_second: float) -> Iterator[list[float]]:
    """Gives the seconds that each step took. A step that fails ends the run."""
    done, took = threading.Event(), list[float]()

    def repeat() -> None:
        for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            start = time.perf_counter()
            step(turn)
            took.append(time.perf_counter() - start)
            done.wait(1 / a_second - took[-1])

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield took
        finally:
            done.set()
        repeating.result()


def operations(client: Client, folder: Path, newer: str, *, traffic: bool) -> tuple[dict[str, float], dict[str, float]]:
    """Each operation's seconds, and what the traffic saw. Teaching begins after the import, which replaces all."""
    seconds, acknowledged = {}, list[str]()

    def timed(name: str, action: Callable[[], object]) -> None:
        start = time.perf_counter()
        action()
        seconds[name] = time.perf_counter() - start

    def teach(turn: int) -> None:
        acknowledged.extend(client.teach(f"late {turn % 5}", [photo(turn % 5, turn)]).example_ids)

    client.import_(folder / "source.zip")
    with ExitStack() as load:
        # Strangers, so that nearly every one is written to the inbox.
        answers = load.enter_context(steadily(lambda turn: client.classify(photo(1000 + turn)), 10)) if traffic else []
        time.sleep(2 * traffic)
        timed("import", lambda: client.import_(folder / "source.zip", replace=True))
        if traffic:
            load.enter_context(steadily(teach, 1))
        timed("teach", lambda: acknowledged.extend(client.teach("new", photos(9)).example_ids))
        timed("export", lambda: client.export(folder / "export.zip"))
        timed("report", client.report)
        timed("upgrade", lambda: (client.start_upgrade(newer, switch=True), client.wait_for_upgrade()))
        ids = {label: client.find_class(label).id for label in CLASSES}
        timed("merge", lambda: client.merge_class(ids["merged"], into=ids["kept"]))
        timed("delete", lambda: client.delete_class(ids["deleted"]))
    stored = {example.id for example in client.examples()}
    lost = (
        CLASSES["merged"] + CLASSES["kept"] - client.get_class(ids["kept"]).examples + len(set(acknowledged) - stored)
    )
    seen = {"lost": lost, "acknowledged examples": len(acknowledged), "classified": len(answers)}
    return seconds, seen | {
        "slowest classify, s": max(answers, default=0),
        "in the inbox": sum(map(len, client.inbox())),
    }


def run() -> bool:
    """Whether nothing was lost, and every operation ended within three times its quiet time plus two seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tiny = tiny_bundle(folder / "tiny")
        with Server(folder, "--model", tiny.folder, "--quiet") as server:
            source = server.client("source")
            source.import_(synthetic(folder / "source.zip", tiny, CLASSES))
            source.configure(inbox=True)
            source.export(folder / "source.zip")
            source.delete_collection("source")
            newer = source.add_extractor(tiny_bundle(folder / "newer", 1).folder).id
            quiet, _ = operations(server.client(retries=0), folder, newer, traffic=False)
            busy, seen = operations(server.client(retries=0), folder, newer, traffic=True)
    rows = {name: {"quiet": quiet[name], "under traffic": busy[name], "allowed": 3 * quiet[name] + 2} for name in quiet}
    save("mixed", {"seconds": rows, **seen})
    return not seen["lost"] and all(row["under traffic"] <= row["allowed"] for row in rows.values())

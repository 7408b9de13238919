"""newkind beside hand-built services and the bare extractor, with the same backbone, photos and cores."""

import argparse
import io
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.harness import RESULTS, family, load, median_seconds, megabytes, sample, save
from benchmarks.peers.launch import peer
from newkind import Client
from newkind.model.extractor import stock
from newkind.model.extractor.extractor import Extractor
from newkind.model.imaging import decoding
from tests.servers import Server

SHOP, LARGE, LONE, MEMORY = "shop photos a second", "12 MP photos a second", "lone request, ms", "memory, MB"
_CORES = len(os.sched_getaffinity(0))
CALLERS = 4 * _CORES
_CLASSES = 10
_TEACH = "teach five and classify, ms"
_BLANK = {"color": "white", "pad": 0}
_PEERS = {
    f"{kind} + torch: workers {workers}, batch {batch}": (kind, workers, batch)
    for kind, workers, batch in [
        ("TorchServe", 1, 8),
        ("TorchServe", _CORES, 1),
        ("TorchServe", _CORES, 4),
        ("FastAPI", 1, 1),
        ("FastAPI", _CORES, 1),
    ]
}

Rows = dict[str, dict[str, float]]


def mosaic(photos: list[bytes]) -> bytes:
    """A 12 MP JPEG tiled from real photos, which has a phone photo's detail, unlike an enlarged one."""
    canvas, file = Image.new("RGB", (4000, 3000)), io.BytesIO()
    for n in range(12 * 9):
        canvas.paste(Image.open(io.BytesIO(photos[n % len(photos)])).resize((334, 334)), (n % 12 * 334, n // 12 * 334))
    canvas.save(file, "JPEG", quality=90)
    return file.getvalue()


def mosaics(shop: list[bytes]) -> list[bytes]:
    return [mosaic(shop[n:]) for n in range(4)]


def memory(url: str, pid: int, shop: list[bytes]) -> float:
    """To be taken while no other service runs, or the libraries that they share would count only in part."""
    load(url, shop, CALLERS, 4)
    return megabytes(family(pid))


def timed(url: str, shop: list[bytes], large: list[bytes], seconds: float) -> dict[str, float]:
    return {
        SHOP: load(url, shop, CALLERS, seconds)[0],
        LONE: 1000 * statistics.median(load(url, shop, 1, seconds / 2)[1]),
        LARGE: load(url, large, CALLERS, seconds)[0],
    }


def medians(rounds: list[Rows], name: str) -> dict[str, float]:
    return {what: statistics.median(timings[name][what] for timings in rounds) for what in (SHOP, LARGE, LONE)}


def bare(extractor: Extractor, photo: bytes, seconds: float) -> float:
    """Photos a second through the served graph alone, a thread on each core, from pixels that are ready."""
    pixels = extractor.bundle.manifest.preprocessing.pixels(decoding.load(photo, ""))[None]

    def count(until: float) -> int:
        return sum(len(extractor.embed(pixels)) for _ in iter(lambda: time.perf_counter() < until, False))

    with ThreadPoolExecutor(_CORES) as pool:
        start = time.perf_counter()
        return sum(pool.map(count, [start + seconds] * _CORES)) / (time.perf_counter() - start)


def teach(client: Client, shop: list[bytes], turn: int) -> None:
    first = 5 * turn % (len(shop) - 5)
    client.teach(str(turn), shop[first : first + 5])
    client.classify(shop[first])


def tail_latency(url: str, client: Client, shop: list[bytes], seconds: float) -> dict[str, float]:
    quiet, done = load(url, shop, 1, seconds)[1], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        turns = enumerate(iter(done.is_set, True), _CLASSES)
        teaching = pool.submit(lambda: [teach(client, shop, turn) for turn, _ in turns])
        busy = load(url, shop, 1, 2 * seconds)[1]
        done.set()
        teaching.result()
    return {"p99, ms": 1000 * np.quantile(quiet, 0.99), "p99 while someone teaches, ms": 1000 * np.quantile(busy, 0.99)}


def ratios(rows: Rows, limit: float) -> dict[str, float]:
    ours, peers = rows["newkind"], [row for name, row in rows.items() if name != "newkind"]
    return {
        "throughput against the best peer, shop photos": ours[SHOP] / max(row[SHOP] for row in peers),
        "throughput against the best peer, 12 MP": ours[LARGE] / max(row[LARGE] for row in peers),
        "lone request against the best peer": min(row[LONE] for row in peers) / ours[LONE],
        "share of the bare extractor's throughput": ours[SHOP] / limit,
    }


def measure(shop: list[bytes], large: list[bytes], rounds: int, seconds: float) -> dict[str, Any]:
    """The services take turns, so that a slow minute of the machine does not fall on one of them."""
    extractor = Extractor(stock.prepare(), device="cpu", threads=1)
    size = extractor.bundle.manifest.preprocessing.size
    rows: Rows = {"newkind": {}}
    for name, settings in _PEERS.items():
        with peer(*settings, size, shop[0]) as (url, pid):
            rows[name] = {MEMORY: memory(url, pid, shop)}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        Server(scratch).stop()  # The first start fills the caches.
        start = time.perf_counter()
        server = stack.enter_context(Server(scratch))
        ours, client, url = rows["newkind"], server.client("default"), f"{server.url}/v1/classify"
        ours["start, s"] = time.perf_counter() - start
        ours[_TEACH] = 1000 * median_seconds(partial(teach, client, shop), _CLASSES)
        ours[MEMORY] = memory(url, server.process.pid, shop)
        urls = {"newkind": url}
        for name, settings in _PEERS.items():
            urls[name], _ = stack.enter_context(peer(*settings, size, shop[0]))
            load(urls[name], shop, CALLERS, 2)
        turns = [
            (bare(extractor, shop[0], seconds), {name: timed(urls[name], shop, large, seconds) for name in urls})
            for _ in range(rounds)
        ]
        ours |= tail_latency(url, client, shop, 10)
    for name, row in rows.items():
        row |= medians([timings for _, timings in turns], name)
    limit = statistics.median(limit for limit, _ in turns)
    return {
        "input size": size,
        "services": rows,
        "bare extractor": {SHOP: limit},
        "ratios": ratios(rows, limit) | {"teach five and classify, in lone requests": ours[_TEACH] / ours[LONE]},
        "ratios in each round": [ratios(timings, limit) for limit, timings in turns],
    }


def plot(rows: Rows, limit: float) -> None:
    figure = Figure(figsize=(11, 0.9 + 0.36 * len(rows)), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 4, sharey=True), (SHOP, LARGE, LONE, MEMORY), strict=True):
        colours = ["#0b7a5b" if name == "newkind" else "#a7b0b8" for name in rows]
        bars = axes.barh(list(rows), [row[measure] for row in rows.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f" if measure in (SHOP, LARGE) else "%.0f", padding=3, bbox=_BLANK)
        axes.set(title=measure, xticks=[], xmargin=0.25)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.axes[0].axvline(limit, color="black", linestyle=":", zorder=1)
    figure.axes[0].set(xticks=[limit], xticklabels=[f"bare extractor: {limit:.1f}"])
    figure.axes[0].invert_yaxis()
    figure.savefig(RESULTS / "speed.png", dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with at least 100 JPEG photos")
    parser.add_argument("--seconds", type=float, default=4, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    shop = sample(options.photos)
    figures = measure(shop, mosaics(shop), options.rounds, options.seconds)
    rows = figures["services"]
    save("speed", figures)
    plot(rows, figures["bare extractor"][SHOP])
    print(f"\n| | {SHOP} | {LARGE} | {LONE} | {MEMORY} |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {row[SHOP]:.1f} | {row[LARGE]:.1f} | {row[LONE]:.0f} | {row[MEMORY]:.0f} |")


if __name__ == "__main__":
    main()

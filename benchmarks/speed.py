"""newkind beside hand-built services and the bare extractor, with the same backbone, photos and cores."""

import argparse
import io
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.harness import RESULTS, family, load, median_seconds, megabytes, save
from benchmarks.peers.launch import peer
from newkind.model import images, stock
from newkind.model.extractor import Extractor
from tests.servers import Server

SHOP, LARGE, LONE, MEMORY = "shop photos a second", "12 MP photos a second", "lone request, ms", "memory, MB"
_CORES = len(os.sched_getaffinity(0))
_CALLERS = 4 * _CORES


def mosaic(photos: list[bytes]) -> bytes:
    """A 12 MP JPEG tiled from real photos, which has a phone photo's detail, unlike an enlarged one."""
    canvas, file = Image.new("RGB", (4000, 3000)), io.BytesIO()
    for n in range(12 * 9):
        canvas.paste(Image.open(io.BytesIO(photos[n % len(photos)])).resize((334, 334)), (n % 12 * 334, n // 12 * 334))
    canvas.save(file, "JPEG", quality=90)
    return file.getvalue()


def service(url: str, pid: int, shop: list[bytes], large: list[bytes], seconds: float) -> dict[str, float]:
    load(url, shop, _CALLERS, 2)
    figures = {SHOP: load(url, shop, _CALLERS, seconds)[0], MEMORY: megabytes(family(pid))}
    figures[LONE] = 1000 * statistics.median(load(url, shop, 1, seconds / 2)[1])
    return figures | {LARGE: load(url, large, _CALLERS, seconds)[0]}


def bare(shop: list[bytes], seconds: float) -> float:
    """Photos a second through the served graph alone, a thread on each core, from pixels that are ready."""
    bundle = stock.prepare()
    extractor = Extractor(bundle, device="cpu", threads=1)
    pixels = bundle.manifest.preprocessing.pixels(images.load(shop[0], ""))[None]
    extractor.embed(pixels)

    def count(until: float) -> int:
        return sum(len(extractor.embed(pixels)) for _ in iter(lambda: time.perf_counter() < until, False))

    with ThreadPoolExecutor(_CORES) as pool:
        start = time.perf_counter()
        return sum(pool.map(count, [start + seconds] * _CORES)) / (time.perf_counter() - start)


def newkind(shop: list[bytes], large: list[bytes], seconds: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        Server(Path(scratch)).stop()  # The first start on a machine also builds the fast graph.
        start = time.perf_counter()
        with Server(Path(scratch)) as server:
            started, client, url = time.perf_counter() - start, server.client("default"), f"{server.url}/v1/classify"

            def teach(turn: int) -> None:
                first = 5 * turn % (len(shop) - 5)
                client.teach(str(turn), shop[first : first + 5])
                client.classify(shop[first])

            taught = median_seconds(teach, 10)
            figures = service(url, server.process.pid, shop, large, seconds)
            quiet, done = load(url, shop, 1, seconds)[1], threading.Event()
            with ThreadPoolExecutor(1) as pool:
                teaching = pool.submit(lambda: [teach(turn) for turn, _ in enumerate(iter(done.is_set, True), 10)])
                busy = load(url, shop, 1, 2 * seconds)[1]
                done.set()
                teaching.result()
    return figures | {
        "start, s": started,
        "teach five and classify, ms": 1000 * taught,
        "p99, ms": 1000 * np.quantile(quiet, 0.99),
        "p99 while someone teaches, ms": 1000 * np.quantile(busy, 0.99),
    }


def plot(rows: dict[str, dict[str, float]], limit: float) -> None:
    figure = Figure(figsize=(11, 0.9 + 0.36 * len(rows)), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 4, sharey=True), (SHOP, LARGE, LONE, MEMORY), strict=True):
        colours = ["#0b7a5b" if name == "newkind" else "#a7b0b8" for name in rows]
        bars = axes.barh(list(rows), [row[measure] for row in rows.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f" if measure in (SHOP, LARGE) else "%.0f", padding=3)
        axes.set(title=measure, xticks=[], xmargin=0.25)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.axes[0].axvline(limit, color="black", linestyle=":")
    figure.axes[0].set(xticks=[limit], xticklabels=[f"bare extractor: {limit:.1f}"])
    figure.axes[0].invert_yaxis()
    figure.savefig(RESULTS / "speed.png", dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with at least 100 JPEG photos")
    parser.add_argument("--seconds", type=float, default=10, help="for each measurement")
    options = parser.parse_args()
    paths = sorted(options.photos.rglob("*.jpg"))
    shop = [path.read_bytes() for path in paths[:: len(paths) // 100]]
    large, size = [mosaic(shop[n:]) for n in range(4)], stock.prepare().manifest.preprocessing.size

    peers = {}
    for kind, workers, batch in [
        ("TorchServe", 1, 8),
        ("TorchServe", _CORES, 1),
        ("TorchServe", _CORES, 4),
        ("FastAPI", 1, 1),
        ("FastAPI", _CORES, 1),
    ]:
        with peer(kind, workers, batch, size, shop[0]) as (url, pid):
            peers[f"{kind} + torch: workers {workers}, batch {batch}"] = service(url, pid, shop, large, options.seconds)
    ours, limit = newkind(shop, large, options.seconds), bare(shop, options.seconds)
    ratios = {
        "throughput against the best peer, shop photos": ours[SHOP] / max(row[SHOP] for row in peers.values()),
        "throughput against the best peer, 12 MP": ours[LARGE] / max(row[LARGE] for row in peers.values()),
        "lone request against the best peer": min(row[LONE] for row in peers.values()) / ours[LONE],
        "share of the bare extractor's throughput": ours[SHOP] / limit,
        "teach five and classify, in lone requests": ours["teach five and classify, ms"] / ours[LONE],
    }
    rows = {"newkind": ours} | peers
    figures: dict[str, Any] = {"input size": size, "services": rows, "bare extractor": {SHOP: limit}, "ratios": ratios}
    save("speed", figures)
    plot(rows, limit)
    print(f"\n| | {SHOP} | {LARGE} | {LONE} | {MEMORY} |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {row[SHOP]:.1f} | {row[LARGE]:.1f} | {row[LONE]:.0f} | {row[MEMORY]:.0f} |")


if __name__ == "__main__":
    main()

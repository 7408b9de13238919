"""What the service benchmarks share: load, memory and the result files."""

import asyncio
import itertools
import json
import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import aiohttp
import psutil

RESULTS = Path(__file__).parent / "results"


def sample(folder: Path) -> list[bytes]:
    """A hundred JPEG photos from all over the folder."""
    paths = sorted(folder.rglob("*.jpg"))
    return [path.read_bytes() for path in paths[:: len(paths) // 100][:100]]


def load(url: str, photos: Sequence[bytes], callers: int, seconds: float) -> tuple[float, list[float]]:
    """Photos a second, and each request's seconds, with `callers` that each send one photo after another."""

    async def run() -> tuple[float, list[float]]:
        supply, took = itertools.cycle(photos), list[float]()

        async def call(session: aiohttp.ClientSession, until: float) -> None:
            while (start := time.perf_counter()) < until:
                async with session.post(url, data=next(supply), headers={"Content-Type": "image/jpeg"}) as response:
                    await response.read()
                took.append(time.perf_counter() - start)

        async with aiohttp.ClientSession(raise_for_status=True) as session:
            start = time.perf_counter()
            await asyncio.gather(*(call(session, start + seconds) for _ in range(callers)))
            return len(took) / (time.perf_counter() - start), took

    return asyncio.run(run())


def median_seconds(action: Callable[[int], object], times: int) -> float:
    took = []
    for turn in range(times):
        start = time.perf_counter()
        action(turn)
        took.append(time.perf_counter() - start)
    return statistics.median(took)


def megabytes(processes: Iterable[psutil.Process]) -> float:
    """Proportional set size, which counts shared pages once. Linux only."""
    return float(sum(process.memory_full_info().pss for process in processes) / 1e6)


def family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def save(name: str, figures: dict[str, Any]) -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    flags = next((line.split() for line in lines if line.startswith(("flags", "Features"))), [])
    features = [flag for flag in ("avx2", "avx_vnni", "avx512_vnni", "amx_int8", "asimddp") if flag in flags]
    machine = {"cpu": model, "features": features, "cores": len(os.sched_getaffinity(0))}
    rounded = json.loads(
        json.dumps({"machine": machine} | figures), parse_float=lambda text: float(f"{float(text):.4g}")
    )
    text = json.dumps(rounded, indent=2, ensure_ascii=False)
    (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    print(text)


def result(name: str) -> dict[str, Any]:
    return json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))

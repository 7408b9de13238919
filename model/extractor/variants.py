"""The fastest form of a bundle's graph that gives float32's embeddings on this machine."""

import platform
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from pydantic import BaseModel

from newkind.model.arrays import Floats, Pixels
from newkind.model.bundle import GRAPH, Bundle
from newkind.model.extractor import probes
from newkind.model.extractor.devices import Device, embed
from newkind.model.extractor.disk_cache import cached

FLOAT32 = "float32"
LEAST_COSINE = 0.99
"""To float32's embedding, on each probe picture."""
LEAST_SPEED_UP = 1.1

_RECIPE = 2
"""Part of the cache's key: raise it with any change to how variants are made or judged."""
_CALIBRATION, _CHECK = range(6), range(6, 14)
_SMALLEST_GRAPH = 1 << 20
"""Bytes. Below this a run is mostly overhead, and noise would decide which graph is faster."""


class Verdict(BaseModel, frozen=True):
    """How a fast graph compared with float32."""

    name: str
    cosine: float = 0
    speed_up: float = 0
    failure: str | None = None
    """Why there was nothing to compare."""

    @property
    def accepted(self) -> bool:
        return self.cosine >= LEAST_COSINE and self.speed_up >= LEAST_SPEED_UP


@dataclass(frozen=True)
class Variant:
    name: str
    graph: Path | bytes
    verdict: Verdict | None = None


def plain(bundle: Bundle) -> Variant:
    return Variant(FLOAT32, bundle.folder / GRAPH)


def fastest(bundle: Bundle, device: Device) -> Variant:
    """int8 on the CPU and float16 on a GPU, if that passes its trial; else float32. The trial is held once."""
    path = bundle.folder / GRAPH
    if path.stat().st_size < _SMALLEST_GRAPH:
        return plain(bundle)

    def entry() -> bytes:
        verdict, graph = trial(bundle, device)
        return verdict.model_dump_json().encode() + b"\n" + (graph if verdict.accepted else b"")

    header, _, graph = cached("variants", key(bundle, device), entry).partition(b"\n")
    verdict = Verdict.model_validate_json(header)
    return Variant(verdict.name, graph, verdict) if verdict.accepted else Variant(FLOAT32, path, verdict)


def key(bundle: Bundle, device: Device) -> tuple[object, ...]:
    """All that a variant's output depends on. A cache may be shared by unlike machines."""
    features = ""
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return _RECIPE, bundle.manifest.files.get(GRAPH), device, onnxruntime.__version__, platform.machine(), features


def trial(bundle: Bundle, device: Device) -> tuple[Verdict, bytes]:
    """Makes the device's fast graph and compares it with float32. Raises if float32 itself does not run."""
    from newkind.model.extractor import (
        quantize,  # It imports onnx, which a start with a cached verdict need not pay for.
    )

    path, size = bundle.folder / GRAPH, bundle.manifest.preprocessing.size
    name = "int8" if device.gpu is None else "float16"
    pictures = probes.pictures(size, _CHECK)
    reference = device.open(path)
    embed(reference, pictures[:1])
    try:
        graph = quantize.int8(path, probes.pictures(size, _CALIBRATION)) if name == "int8" else quantize.float16(path)
        if graph is None:
            return Verdict(name=name, failure="the graph multiplies by no weight matrix"), b""
        cosine, speed_up = _compare(reference, device.open(graph), pictures, device)
    except MemoryError:
        raise
    except Exception as error:  # Whatever keeps a stranger's graph from being rewritten, float32 still serves.
        return Verdict(name=name, failure=str(error)), b""
    return Verdict(name=name, cosine=cosine, speed_up=speed_up), graph


def _compare(
    reference: onnxruntime.InferenceSession, fast: onnxruntime.InferenceSession, pictures: Pixels, device: Device
) -> tuple[float, float]:
    """The least cosine and the ratio of the best times. The two take turns, so other work slows both alike."""
    on_cpu = device.gpu is None
    clock = time.thread_time if on_cpu else time.perf_counter

    def timed(session: onnxruntime.InferenceSession, batch: Pixels) -> tuple[Floats, float]:
        start = clock()
        return embed(session, batch), clock() - start

    cosines, seconds = [], []
    # A GPU spends a small batch's time on starting kernels, which is the same at any precision.
    for batch in list(pictures[:, None]) if on_cpu else [np.concatenate([pictures] * 4)] * 4:
        (expected, slow), (got, quick) = timed(reference, batch), timed(fast, batch)
        cosines.append(np.sum(expected * got, 1))
        seconds.append((slow, quick))
    slow, quick = np.min(seconds, 0)
    return float(np.nan_to_num(np.min(cosines), posinf=0, neginf=0)), float(slow / quick)

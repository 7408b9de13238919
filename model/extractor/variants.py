"""The fastest form of a bundle's graph that gives float32's embeddings on this machine."""

import errno
import logging
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from pydantic import BaseModel

from newkind.model.arrays import Floats, Pixels
from newkind.model.bundle import GRAPH, Bundle
from newkind.model.extractor import probes
from newkind.model.extractor.devices import Device, embed, release_memory
from newkind.model.extractor.disk_cache import cached_folder
from newkind.paths import cache_dir

FLOAT32 = "float32"
LEAST_COSINE = 0.99
"""To float32's embedding, on each probe picture."""
LEAST_SPEED_UP = 1.1

_RECIPE = 3
"""Part of the cache's key: raise it with any change to how variants are made or judged."""
_CALIBRATION, _CHECK = range(6), range(6, 14)
_VERDICT = "verdict.json"
_SMALLEST_GRAPH = 1 << 20
"""Bytes. Below this a run is mostly overhead, and noise would decide which graph is faster."""

log = logging.getLogger(__name__)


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
    graph: Path
    verdict: Verdict | None = None


@contextmanager
def chosen(bundle: Bundle, device: Device, precision: str) -> Iterator[Variant]:
    """For "auto", int8 on the CPU and float16 on a GPU, if that passes its trial, which is held once. Else float32."""
    plain = bundle.folder / GRAPH
    if precision == FLOAT32 or plain.stat().st_size < _SMALLEST_GRAPH:
        yield Variant(FLOAT32, plain)
        return

    def fill(folder: Path) -> None:
        # ONNX Runtime's error for a full disk would pass for a fault of the graph, and be remembered.
        if shutil.disk_usage(folder).free < 2 * plain.stat().st_size:
            raise OSError(errno.ENOSPC, "Too little room on the disk")
        verdict = _trial(bundle, device, folder / GRAPH)
        if not verdict.accepted:
            shutil.rmtree(folder)
            folder.mkdir()
        (folder / _VERDICT).write_text(verdict.model_dump_json(), encoding="utf-8")

    with ExitStack() as stack:
        try:
            folder = stack.enter_context(cached_folder("variants", key(bundle, device), fill))
        except OSError as error:
            log.warning("Running in float32, as a faster graph cannot be written to %s: %s", cache_dir(), error)
            yield Variant(FLOAT32, plain)
            return
        verdict = Verdict.model_validate_json((folder / _VERDICT).read_bytes())
        yield Variant(verdict.name, folder / GRAPH, verdict) if verdict.accepted else Variant(FLOAT32, plain, verdict)


def key(bundle: Bundle, device: Device) -> tuple[object, ...]:
    """All that a variant's output depends on. A cache may be shared by unlike machines."""
    features = ""
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return _RECIPE, bundle.manifest.files.get(GRAPH), device, onnxruntime.__version__, platform.machine(), features


def _trial(bundle: Bundle, device: Device, target: Path) -> Verdict:
    """Writes the device's fast graph and compares it with float32. Raises if float32 itself does not run."""
    name = "int8" if device.gpu is None else "float16"
    pictures = probes.pictures(bundle.manifest.preprocessing.size, _CHECK)
    try:
        device.save(_rewritten(bundle, device, target.parent), target)
        release_memory()
        cosine, speed_up = _compare(device.open(bundle.folder / GRAPH), device.open(target), pictures, device)
    except (MemoryError, OSError):
        raise
    except Exception as error:  # Whatever keeps a stranger's graph from being rewritten, float32 still serves.
        embed(device.open(bundle.folder / GRAPH), pictures[:1])
        return Verdict(name=name, failure=str(error))
    return Verdict(name=name, cosine=cosine, speed_up=speed_up)


def _rewritten(bundle: Bundle, device: Device, folder: Path) -> bytes:
    # They import onnx, which a start with a cached verdict need not pay for.
    from newkind.model.extractor import quantize
    from newkind.model.extractor.graph import Graph

    calibration = probes.pictures(bundle.manifest.preprocessing.size, _CALIBRATION)
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        graph = Graph(bundle.folder / GRAPH, Path(scratch))
        release_memory()
        try:
            return quantize.int8(graph, calibration) if device.gpu is None else quantize.float16(graph)
        finally:
            graph.constants.clear()  # Windows deletes no file that is mapped.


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

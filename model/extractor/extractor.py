"""From pixels to embeddings, with ONNX Runtime."""

import hashlib
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

import numpy as np
import onnxruntime

from newkind.errors import BadBundle, CannotStart
from newkind.model import references
from newkind.model.arrays import Floats, Pixels
from newkind.model.bundle import Bundle, Manifest
from newkind.model.extractor import cores, probes, variants
from newkind.model.extractor.devices import Device, embed, embed_with_patches, release_memory
from newkind.model.extractor.disk_cache import cached

_GPU_BATCH = 32
_THREADS_A_PHOTO = 8
"""One photo's matrices are too small to keep more busy."""

_Output = TypeVar("_Output")

log = logging.getLogger(__name__)


class Extractor:
    """A bundle, loaded. Any number of threads may share one.

    On the CPU each photo runs by itself, so its embedding never depends on the rest of its batch. The photos of a
    batch run side by side on one thread each, which wastes nothing. A lone photo is split over the cores, but only
    while no other extractor on the machine is using them.
    """

    def __init__(
        self, bundle: Bundle, *, device: str = "auto", precision: str = "auto", threads: int | None = None
    ) -> None:
        if precision not in ("auto", variants.FLOAT32):
            raise CannotStart(f"There is no precision called {precision}. Choose auto or float32.")
        if threads is not None and threads < 1:
            raise CannotStart(f"An extractor needs at least one thread, not {threads}.")
        self.bundle, self.framing = bundle, bundle.manifest.preprocessing
        self._threads = threads or cores.count()
        self._pool = ThreadPoolExecutor(self._threads, "extractor")
        self._start(device, precision)
        release_memory()

    @property
    def provider(self) -> str:
        provider: str = self._session.get_providers()[0]
        return provider

    def embed(self, pixels: Pixels) -> Floats:
        """uint8 (n, size, size, 3) to unit embeddings (n, dimension)."""
        if not len(pixels):
            return np.empty((0, self.bundle.manifest.dimension), np.float32)
        return np.concatenate(self._run(embed, pixels))

    def embed_with_patches(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """If it `has_patches`: the embeddings that `embed` gives, and the maps (n, h, w, p) of at least one photo."""
        embeddings, patches = zip(*self._run(embed_with_patches, pixels), strict=True)
        return np.concatenate(embeddings), np.concatenate(patches)

    @cached_property
    def references(self) -> Floats:
        """The embeddings of `references.pictures`, (r, dimension)."""
        pictures = references.pictures(self.bundle.manifest.preprocessing.size)
        key = variants.key(self.bundle, self._device), self.variant, hashlib.sha256(pictures.tobytes()).hexdigest()
        stored = cached("references", key, lambda: self.embed(pictures).tobytes())
        return np.frombuffer(stored, np.float32).reshape(len(pictures), -1)

    def _run(self, run: Callable[[onnxruntime.InferenceSession, Pixels], _Output], pixels: Pixels) -> list[_Output]:
        """What `run` gives for consecutive parts of the batch."""
        if self._device.gpu is not None:
            return [run(self._session, part) for part in np.split(pixels, range(_GPU_BATCH, len(pixels), _GPU_BATCH))]
        if len(pixels) > 1 and len(pixels) % self._threads == 1:  # The last would have the cores to itself.
            return self._run(run, pixels[:-1]) + self._run(run, pixels[-1:])
        with cores.in_use() as alone:
            if len(pixels) == 1:
                return [run(self._split if alone else self._session, pixels)]
            return list(self._pool.map(lambda photo: run(self._session, photo[None]), pixels))

    def _start(self, device: str, precision: str) -> None:
        wanted = Device.named(device)
        if wanted.gpu is None:
            self._load_on_cpu(precision)
            return
        try:
            self._load(wanted, precision)
        except Exception as error:  # ONNX Runtime's exceptions have no narrower base.
            if device == "auto":
                log.warning("Running on the CPU, as CUDA does not work here: %s", error)
                self._load_on_cpu(precision)
                return
            self._load_on_cpu(variants.FLOAT32)  # Raises if the fault is the bundle's.
            raise CannotStart(
                f"The device {device} does not work here: {error}. Install newkind[gpu] in place of newkind[server] "
                "and check nvidia-smi, or use the device cpu."
            ) from None

    def _load_on_cpu(self, precision: str) -> None:
        try:
            self._load(Device(), precision)
        except MemoryError:
            raise
        except Exception as error:
            raise BadBundle(
                f"The graph of the bundle {self.bundle.folder} does not run: {error}. Copy or export the bundle again."
            ) from None

    def _load(self, device: Device, precision: str) -> None:
        with variants.chosen(self.bundle, device, precision) as variant:
            self._session = self._split = device.open(variant.graph)
            threads = 1 if device.gpu is not None else min(self._threads, _THREADS_A_PHOTO)
            split = device.open(variant.graph, threads=threads) if threads > 1 else None
        self.variant, self.verdict, self._device = variant.name, variant.verdict, device

        probe = probes.pictures(self.bundle.manifest.preprocessing.size, range(1))
        embedding, self.has_patches = _checked(self._session, self.bundle.manifest, probe)
        # Some kernels add in another order when split, and an answer must not depend on how busy the machine is.
        if split and np.array_equal(embed(split, probe), embedding):
            self._split = split


def _checked(session: onnxruntime.InferenceSession, manifest: Manifest, probe: Pixels) -> tuple[Floats, bool]:
    """The probe's embedding, and whether there are patches to use. Raises if the graph belies its manifest."""
    given = "patches" in [output.name for output in session.get_outputs()]
    embedding, patches = embed_with_patches(session, probe) if given else (embed(session, probe), np.empty(0))
    if embedding.shape != (1, manifest.dimension) or embedding.dtype != np.float32:
        raise ValueError(f"it gives {embedding.dtype} {embedding.shape}, not float32 (1, {manifest.dimension})")
    if not abs(np.linalg.norm(embedding) - 1) < 0.01:
        raise ValueError("its embedding is not of unit length")
    usable = patches.ndim == 4 and patches.size > 0 and patches.shape[3] <= manifest.dimension
    if manifest.outputs is None:
        return embedding, usable
    if "patches" in manifest.outputs and not usable:
        raise ValueError("it gives no patches (n, h, w, p), which its manifest declares")
    return embedding, "patches" in manifest.outputs

"""From pixels to embeddings, with ONNX Runtime."""

import hashlib
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import onnxruntime

from newkind.errors import BadBundle, CannotStart
from newkind.model.arrays import Floats, Pixels
from newkind.model.bundle import GRAPH, Bundle
from newkind.model.extractor import blank_frames, cores, probes, variants
from newkind.model.extractor.devices import CUDA, Device, embed, release_memory
from newkind.model.extractor.disk_cache import cached

_GPU_BATCH = 32
_THREADS_A_PHOTO = 8
"""One photo's matrices are too small to keep more busy."""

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
        self.bundle = bundle
        self._threads = threads or cores.count()
        self.pool = ThreadPoolExecutor(self._threads, "extractor")
        """Its threads, which other work may use between embeddings."""
        self._whole: onnxruntime.InferenceSession | None = None
        self._opening = threading.Lock()
        self._start(device, precision)
        release_memory()

    @property
    def provider(self) -> str:
        provider: str = self._session.get_providers()[0]
        return provider

    @cached_property
    def has_patches(self) -> bool:
        return "patches" in [output.name for output in self._device.open(self.bundle.folder / GRAPH).get_outputs()]

    def embed(self, pixels: Pixels) -> Floats:
        """uint8 (n, size, size, 3) to unit embeddings (n, dimension)."""
        if not len(pixels):
            return np.empty((0, self.bundle.manifest.dimension), np.float32)
        if self._device.gpu is not None:
            batches = np.split(pixels, range(_GPU_BATCH, len(pixels), _GPU_BATCH))
            return np.concatenate([embed(self._session, batch) for batch in batches])
        if len(pixels) > 1 and len(pixels) % self._threads == 1:  # The last would have the cores to itself.
            return np.concatenate([self.embed(pixels[:-1]), self.embed(pixels[-1:])])
        with cores.in_use() as alone:
            if len(pixels) == 1:
                return embed(self._split if alone else self._session, pixels)
            return np.concatenate(list(self.pool.map(lambda photo: embed(self._session, photo[None]), pixels)))

    def embed_with_patches(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """The embeddings that `embed` gives, and the patch maps (n, h, w, p) of at least one photo.

        A fast variant has no patches, so the first call loads the float32 graph beside it.
        """
        with self._opening:
            if self._whole is None:
                self._whole = self._device.open(self.bundle.folder / GRAPH)
                release_memory()
        patches = [self._whole.run(["patches"], {"pixels": photo[None]})[0] for photo in pixels]
        return self.embed(pixels), np.concatenate(patches)

    @cached_property
    def references(self) -> Floats:
        """The embeddings of `references.pictures`, (r, dimension)."""
        pictures = blank_frames.pictures(self.bundle.manifest.preprocessing.size)
        key = variants.key(self.bundle, self._device), self.variant, hashlib.sha256(pictures.tobytes()).hexdigest()
        stored = cached("references", key, lambda: self.embed(pictures).tobytes())
        return np.frombuffer(stored, np.float32).reshape(len(pictures), -1)

    def _start(self, device: str, precision: str) -> None:
        if device == "auto":
            wanted = Device(0 if CUDA in onnxruntime.get_available_providers() else None)
        else:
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
        variant = variants.fastest(self.bundle, device) if precision == "auto" else variants.plain(self.bundle)
        self.variant, self.verdict = variant.name, variant.verdict
        self._device = device
        self._session = self._split = device.open(variant.graph)
        self._whole = self._session if variant.name == variants.FLOAT32 else None

        manifest = self.bundle.manifest
        probe = probes.pictures(manifest.preprocessing.size, range(1))
        embedding = embed(self._session, probe)
        if embedding.shape != (1, manifest.dimension) or embedding.dtype != np.float32:
            raise ValueError(f"it gives {embedding.dtype} {embedding.shape}, not float32 (1, {manifest.dimension})")
        if not abs(np.linalg.norm(embedding) - 1) < 0.01:
            raise ValueError("its embedding is not of unit length")
        if device.gpu is None and self._threads > 1:
            split = device.open(variant.graph, threads=min(self._threads, _THREADS_A_PHOTO))
            # Some kernels add in another order when split, and an answer must not depend on how busy the machine is.
            if np.array_equal(embed(split, probe), embedding):
                self._split = split

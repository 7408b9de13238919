"""ONNX Runtime sessions on the CPU or a GPU."""

import ctypes
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import InferenceSession

from newkind.errors import CannotStart
from newkind.model.arrays import Floats, Pixels

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
WITH_PATCHES = "with_patches"
"""An optional input of a fast graph, which without it skips the work that only the patches need."""

_OVERWRITTEN = (
    "the package onnxruntime has overwritten onnxruntime-gpu; uninstall both, and then install only newkind[gpu] or "
    "newkind[gpu-train]"
)


@dataclass(frozen=True)
class Device:
    gpu: int | None = None

    @classmethod
    def named(cls, name: str) -> "Device":
        if name == "auto":
            return cls(0 if CUDA in onnxruntime.get_available_providers() or _has_gpu_package() else None)
        if name == "cpu":
            return cls()
        if not (match := re.fullmatch(r"cuda(?::([0-9]{1,4}))?", name)):
            raise CannotStart(f"There is no device called {name}. Choose auto, cpu, cuda or cuda:N.")
        return cls(int(match[1] or 0))

    @property
    def provider(self) -> str:
        return CPU if self.gpu is None else CUDA

    def save(self, graph: bytes, path: Path) -> None:
        """For a CPU, the weights go beside `path` as its kernels want them, so that all sessions map one copy."""
        if self.gpu is not None:
            path.write_bytes(graph)
            return
        options = _options(1)
        options.optimized_model_filepath = str(path)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
        InferenceSession(graph, options, [CPU], enable_fallback=False)

    def open(self, graph: Path, *, threads: int = 1) -> InferenceSession:
        options = _options(threads)
        if self.gpu is None:
            return InferenceSession(graph, options, [CPU], enable_fallback=False)
        if CUDA not in onnxruntime.get_available_providers():
            raise RuntimeError(_OVERWRITTEN if _has_gpu_package() else "this build of ONNX Runtime is for the CPU only")
        onnxruntime.preload_dlls()
        # An exhaustive search would stall the first batch of every new size. TF32 has only float16's digits.
        settings = {"device_id": self.gpu, "cudnn_conv_algo_search": "HEURISTIC", "use_tf32": 0}
        session = InferenceSession(graph, options, [(CUDA, settings), CPU], enable_fallback=False)
        # The GPU build lists CUDA as available on any machine, and then quietly runs on the CPU.
        if CUDA not in session.get_providers():
            raise RuntimeError("ONNX Runtime could not load CUDA")
        return session


def _has_gpu_package() -> bool:
    return any(metadata.distributions(name="onnxruntime-gpu"))


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Whatever matters is raised as well.
    options.intra_op_num_threads = threads
    # Threads that spin while they wait double a photo's cost as soon as anything else wants a core.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def embed(session: InferenceSession, pixels: Pixels) -> Floats:
    embeddings: Floats = session.run(["embedding"], {"pixels": pixels})[0]
    return embeddings


def embed_with_patches(session: InferenceSession, pixels: Pixels) -> tuple[Floats, Floats]:
    deferred = WITH_PATCHES in [value.name for value in session.get_overridable_initializers()]
    inputs = {"pixels": pixels} | ({WITH_PATCHES: np.array(True)} if deferred else {})
    embeddings, patches = session.run(["embedding", "patches"], inputs)
    return embeddings, patches


def release_memory() -> None:
    """Loading a graph copies its weights more than once, and glibc keeps the freed pages until it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

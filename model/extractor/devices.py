"""ONNX Runtime sessions on the CPU or a GPU."""

import ctypes
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
from onnxruntime import InferenceSession

from newkind.errors import CannotStart
from newkind.model.arrays import Floats, Pixels

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


@dataclass(frozen=True)
class Device:
    gpu: int | None = None

    @classmethod
    def named(cls, name: str) -> "Device":
        if name == "cpu":
            return cls()
        if not (match := re.fullmatch(r"cuda(?::([0-9]{1,4}))?", name)):
            raise CannotStart(f"There is no device called {name}. Choose auto, cpu, cuda or cuda:N.")
        return cls(int(match[1] or 0))

    @property
    def provider(self) -> str:
        return CPU if self.gpu is None else CUDA

    def open(self, graph: Path | bytes, *, threads: int = 1) -> InferenceSession:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Whatever matters is raised as well.
        options.intra_op_num_threads = threads
        # Threads that spin while they wait double a photo's cost as soon as anything else wants a core.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if self.gpu is None:
            session = InferenceSession(graph, options, [CPU], enable_fallback=False)
            session._model_bytes = None  # Kept only for changing providers, and as large as the weights.
            return session
        if CUDA not in onnxruntime.get_available_providers():
            raise RuntimeError("this build of ONNX Runtime is for the CPU only")
        onnxruntime.preload_dlls()
        # An exhaustive search would stall the first batch of every new size. TF32 has only float16's digits.
        settings = {"device_id": self.gpu, "cudnn_conv_algo_search": "HEURISTIC", "use_tf32": 0}
        session = InferenceSession(graph, options, [(CUDA, settings), CPU], enable_fallback=False)
        # The GPU build lists CUDA as available on any machine, and then quietly runs on the CPU.
        if CUDA not in session.get_providers():
            raise RuntimeError("ONNX Runtime could not load CUDA")
        return session


def embed(session: InferenceSession, pixels: Pixels) -> Floats:
    embeddings: Floats = session.run(["embedding"], {"pixels": pixels})[0]
    return embeddings


def release_memory() -> None:
    """Loading a graph copies its weights more than once, and glibc keeps the freed pages until it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

"""The device that this process trains on, and the other processes that torchrun started beside it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import torch
from torch import Tensor, distributed

from newkind.errors import CannotStart

_CHUNK = 16 * 1024 * 1024
_PATIENCE = timedelta(hours=6)
"""Machines fill their own caches, and a fast one then waits for a slow one."""


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @classmethod
    @contextmanager
    def join(cls, device: str = "auto") -> Iterator["ProcessGroup"]:
        names = {"RANK": 0, "WORLD_SIZE": 1, "LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 1}
        rank, size, local_rank, local_size = (int(os.environ.get(name, alone)) for name, alone in names.items())
        group = cls(_device(device, local_rank), rank, size, local_rank, local_size)
        if group.device.type == "cuda":
            torch.cuda.set_device(group.device)
            torch.backends.cudnn.benchmark = True
        if size > 1:
            distributed.init_process_group("nccl" if group.device.type == "cuda" else "gloo", timeout=_PATIENCE)
        try:
            yield group
        finally:
            if size > 1:
                distributed.destroy_process_group()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def sum(self, values: Tensor) -> Tensor:
        """Over all processes, each of which waits here for the others."""
        if self.size > 1:
            values = values.to(self.device, copy=True)
            distributed.all_reduce(values)
        return values.cpu()

    def wait(self) -> None:
        self.sum(torch.zeros(1))

    def agrees(self, key: str) -> bool:
        """Whether every process has the same hexadecimal key."""
        mine = torch.tensor(list(bytes.fromhex(key)))
        differs = not torch.equal(self.sum(mine), mine * self.size)
        return not self.sum(torch.tensor([int(differs)])).item()

    def spread(self, path: Path) -> None:
        """Gives each machine the leading process's file at its own `path`, or none if the leader has none."""
        if self.size == self.local_size:
            return self.wait()
        length = int(self.sum(torch.tensor([path.stat().st_size if self.leads and path.exists() else 0])))
        receives = self.local_rank == 0 and not self.leads
        if receives:
            path.unlink(missing_ok=True)
        with ExitStack() as stack:
            opens = length and self.local_rank == 0
            file = stack.enter_context(path.open("rb" if self.leads else "wb")) if opens else None
            for start in range(0, length, _CHUNK):
                chunk = torch.zeros(min(_CHUNK, length - start), dtype=torch.uint8)
                if file and self.leads:
                    chunk = torch.frombuffer(bytearray(file.read(len(chunk))), dtype=torch.uint8)
                chunk = self.sum(chunk)
                if file and receives:
                    file.write(chunk.numpy().tobytes())
        return self.wait()

    def dtype(self, precision: str) -> torch.dtype:
        """For "auto", a short type only where the hardware has instructions for it: emulation is slower."""
        if precision != "auto":
            return {"off": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}[precision]
        if self.device.type == "cuda":
            major, _ = torch.cuda.get_device_capability(self.device)
            return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
        return torch.bfloat16 if native() else torch.float32

    def autocast(self, dtype: torch.dtype) -> torch.autocast:
        return torch.autocast(self.device.type, dtype, enabled=dtype != torch.float32)


def _device(name: str, local_rank: int) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    kind, _, index = name.partition(":")
    if kind not in ("auto", "cuda") or not (index or "0").isdecimal():
        raise CannotStart(f"There is no device called {name}. Use --device auto, cpu, cuda or cuda:N.")
    number = int(index or local_rank)
    if number >= torch.cuda.device_count():
        raise CannotStart(f"torch finds {torch.cuda.device_count()} GPUs, so no cuda:{number}. Use --device cpu.")
    return torch.device("cuda", number)

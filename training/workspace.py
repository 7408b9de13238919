"""What a run keeps on disk until it ends: activations, embeddings and its checkpoint."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
from filelock import FileLock, Timeout
from torch import Tensor

from newkind.errors import Conflict
from newkind.paths import cache_dir
from newkind.training.data.photos import LabelledPhoto
from newkind.training.distributed import ProcessGroup

_ABANDONED_AFTER = 14 * 24 * 3600


@dataclass(frozen=True)
class TensorCache:
    """Tensors by photo, in a file each, so that memory does not grow and an interrupt loses nothing.

    The folder's name must say all else that they depend on.
    """

    folder: Path

    def __contains__(self, photo: LabelledPhoto) -> bool:
        return self._path(photo).exists()

    def __getitem__(self, photo: LabelledPhoto) -> tuple[Tensor, ...]:
        tensors = safetensors.torch.load(self._path(photo).read_bytes())
        return tuple(tensors[str(index)] for index in range(len(tensors)))

    def __setitem__(self, photo: LabelledPhoto, tensors: tuple[Tensor, ...]) -> None:
        save({str(index): tensor for index, tensor in enumerate(tensors)}, self._path(photo))

    def _path(self, photo: LabelledPhoto) -> Path:
        return self.folder / f"{photo.digest}{'-copy' if photo.is_copy else ''}.safetensors"


def save(tensors: dict[str, Tensor], path: Path) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    partial.write_bytes(safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))
    partial.replace(path)


@contextmanager
def workspace(out: Path, group: ProcessGroup) -> Iterator[Path]:
    """The folder of the run that writes `out`. It stays after a failure or an interrupt, for the next try."""
    folder = cache_dir() / "training" / hashlib.sha256(os.fsencode(out.resolve())).hexdigest()[:16]
    if group.local_rank:
        group.wait()
        yield folder
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = _lock(folder).acquire()
    except Timeout:
        raise Conflict(f"Another run is training {out}. Wait for it, or give another --out.") from None
    with lock:
        os.utime(folder)
        _remove_abandoned(folder.parent)
        group.wait()
        yield folder
        shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock", timeout=0)


def _remove_abandoned(runs: Path) -> None:
    for folder in runs.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER:
                with _lock(folder):
                    shutil.rmtree(folder)

"""What a run keeps on disk until it ends: activations, embeddings and its checkpoint."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from newkind.errors import Conflict
from newkind.paths import cache_dir
from newkind.training.distributed import ProcessGroup

_ABANDONED_AFTER = 14 * 24 * 3600


@contextmanager
def workspace(out: Path, group: ProcessGroup) -> Iterator[Path]:
    """This machine's folder for the run that writes `out`. It stays after a failure or an interrupt, for the next try.

    Machines may share the cache, so each goes by the rank of its first process.
    """
    run = hashlib.sha256(os.fsencode(out.resolve())).hexdigest()[:16]
    folder = cache_dir() / "training" / f"{run}-{group.rank - group.local_rank}"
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

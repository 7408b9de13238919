"""Results that take seconds to make, kept on disk and shared between processes."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from newkind.paths import cache_dir

_CHECKSUM = "checksum"


@contextmanager
def cached_folder(kind: str, key: object, fill: Callable[[Path], object]) -> Iterator[Path]:
    """A folder as `fill` left it for the same `repr(key)` before, or else as it leaves it now.

    One process fills it while the others wait. A damaged entry is made again, and a cache that cannot be written only
    costs time: the folder is then a temporary one.
    """
    folder = cache_dir() / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    with ExitStack() as stack:
        if not _is_sound(folder):
            try:
                _make(folder, fill)
            except OSError:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
                fill(folder)
        yield folder


def cached(kind: str, key: object, make: Callable[[], bytes]) -> bytes:
    """`cached_folder` for a result that is bytes."""
    with cached_folder(kind, key, lambda folder: (folder / kind).write_bytes(make())) as folder:
        return (folder / kind).read_bytes()


def _make(folder: Path, fill: Callable[[Path], object]) -> None:
    """Files are never written over, as other processes may have them mapped."""
    partial = folder.with_suffix(".partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _is_sound(folder):
            return
        for stale in (folder, partial):
            shutil.rmtree(stale, ignore_errors=True)
        partial.mkdir()
        fill(partial)
        (partial / _CHECKSUM).write_bytes(_checksum(partial))
        partial.rename(folder)


def _is_sound(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    digests = hashlib.sha256()
    for path in sorted(set(folder.iterdir()) - {folder / _CHECKSUM}):
        with path.open("rb") as file:
            digests.update(hashlib.file_digest(file, "sha256").digest())
    return digests.digest()

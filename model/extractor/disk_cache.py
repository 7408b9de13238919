"""Results that take seconds to make, kept on disk and shared between processes."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from newkind.paths import cache_dir

_CHECKSUM = hashlib.sha256().digest_size


def cached(kind: str, key: object, make: Callable[[], bytes]) -> bytes:
    """What `make` returned for the same `repr(key)` before, or else what it returns now.

    One process makes it while the others wait. A damaged entry is made again, and a cache that cannot be written only
    costs time.
    """
    path = cache_dir() / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    if (content := _read(path)) is not None:
        return content
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if (content := _read(path)) is None:
            content = make()
            with suppress(OSError):
                partial = path.with_suffix(".partial")
                partial.write_bytes(hashlib.sha256(content).digest() + content)
                partial.replace(path)
    return content


def _read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            checksum, content = file.read(_CHECKSUM), file.read()
    except OSError:
        return None
    return content if hashlib.sha256(content).digest() == checksum else None

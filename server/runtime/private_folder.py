"""The folder for a server's sockets and payload files, which only its owner can enter."""

import fcntl
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from newkind.server.runtime.children import lifeline

_MARK = "in-use"
"""The oldest file, so that whatever clears the folder takes it too."""
_FIT = re.compile(r"[\w./-]{1,59}", re.ASCII)
"""A path that leaves room for a socket's name, and that Java's settings take as it is."""


@contextmanager
def made() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="newkind-", dir=None if _FIT.fullmatch(tempfile.gettempdir()) else "/tmp"))
    (folder / _MARK).touch()
    cleaner = lifeline("rm", "-rf", str(folder))
    handle = os.open(folder, os.O_RDONLY)
    fcntl.flock(handle, fcntl.LOCK_SH)  # systemd's cleaning of old temporary files leaves a locked folder alone.
    try:
        yield folder
    finally:
        os.close(handle)
        cleaner.communicate()


def is_intact(folder: Path) -> bool:
    return (folder / _MARK).exists()

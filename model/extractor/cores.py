"""How many cores there are to use, and whether another extractor is using them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from newkind.paths import cache_dir

_SEATS = 2


def count() -> int:
    """How many this process may use, which in a container is often fewer than it sees."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text(encoding="ascii").split())
        cores = min(cores, max(1, round(quota / period)))
    return cores


@contextmanager
def in_use() -> Iterator[bool]:
    """Announces work on the cores, and tells whether no other thread or process had. Never waits.

    Whoever works keeps a seat if one is free, and is alone if all were. Seats are file locks, which the kernel takes
    from a process that dies. Where they cannot be made, everyone seems alone.
    """
    free, alone = [], True
    with ExitStack() as stack:
        for number in range(_SEATS):
            seat = FileLock(cache_dir() / f"cores-{number}.lock")
            try:
                stack.enter_context(seat.acquire(blocking=False))
                free.append(seat)
            except Timeout:
                alone = False
            except OSError:
                break
        for seat in free[1:]:
            seat.release()
        yield alone

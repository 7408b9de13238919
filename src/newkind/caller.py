"""Whether whoever asked for the work in hand still waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from newkind.errors import CallerLeft

_has_left: ContextVar[Callable[[], bool]] = ContextVar("has_left", default=lambda: False)


@contextmanager
def watched(has_left: Callable[[], bool]) -> Iterator[None]:
    token = _has_left.set(has_left)
    try:
        yield
    finally:
        _has_left.reset(token)


def watcher() -> Callable[[], bool]:
    """For asking later, from another task or thread."""
    return _has_left.get()


def require_waiting() -> None:
    """Call it before work starts and before it commits. A caller who gave up may have done other things since."""
    if watcher()():
        raise CallerLeft("The caller left, so the request was dropped.")

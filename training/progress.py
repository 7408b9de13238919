"""What a long run tells the person who waits for it."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

from rich import progress
from rich.console import Console

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 30


class Progress:
    """Writes to standard error: a bar on a terminal, and a line now and then in a log."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, highlight=False)

    def say(self, text: str) -> None:
        self._console.print(text, markup=False, emoji=False, soft_wrap=True)

    def track(self, items: Iterable[T], what: str, total: int) -> Iterator[T]:
        if not total:
            return iter(items)
        return self._bar(items, what, total) if self._console.is_terminal else self._lines(items, what, total)

    def batches(self, items: Sequence[T], size: int, what: str) -> Iterator[Sequence[T]]:
        """Counts items, not batches."""
        starts = self.track(range(len(items)), what, len(items))
        return (items[start : start + size] for start in starts if not start % size)

    def _bar(self, items: Iterable[T], what: str, total: int) -> Iterator[T]:
        with progress.Progress(
            progress.TextColumn("{task.description:<28}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            refresh_per_second=2,
        ) as bar:
            yield from bar.track(items, total, description=what)

    def _lines(self, items: Iterable[T], what: str, total: int) -> Iterator[T]:
        started = written = time.monotonic()
        for done, item in enumerate(items, start=1):
            yield item
            now = time.monotonic()
            if done < total and now - written >= _SECONDS_BETWEEN_LINES:
                left = timedelta(seconds=round((now - started) * (total - done) / done))
                self.say(f"{what}: {done:,}/{total:,}, {left} left")
                written = now
        self.say(f"{what}: {total:,}/{total:,} in {timedelta(seconds=round(time.monotonic() - started))}")

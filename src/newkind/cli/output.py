"""Tables for people, JSON and CSV for programs. Users' text is never read as markup or as a formula."""

import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pydantic_core
import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from newkind.boxes import Edges
from newkind.datasets.spreadsheets import write_csv
from newkind.errors import InvalidInput

_SKIPPED_SHOWN = 10


def use_utf8() -> None:
    """Python writes to a file or a pipe in the system's encoding, which on Windows cannot hold most labels."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")


def say(message: str) -> None:
    """For the person at the terminal, not for a pipe."""
    print(_plain(message), file=sys.stderr, flush=True)


def show(message: str) -> None:
    print(_plain(message))


def show_json(value: Any) -> None:
    print(pydantic_core.to_json(value, indent=2).decode())


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table = Table(title=title, title_justify="left", box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_plain("" if cell is None else str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def show_csv(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_csv(sys.stdout, columns, rows)


def with_box(file: str, box: Edges | None) -> str:
    return f"{file} [{','.join(f'{edge:.3g}' for edge in box)}]" if box else file


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def progress() -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


@contextmanager
def counting(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """A progress bar, and the function to call with how many are done."""
    with progress() as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)


def report_skipped(paths: Sequence[Path]) -> None:
    if paths:
        more = f" and {len(paths) - _SKIPPED_SHOWN} more" if len(paths) > _SKIPPED_SHOWN else ""
        shown = ", ".join(map(str, paths[:_SKIPPED_SHOWN]))
        say(f"Skipped {len(paths)}, as not a photo: {shown}{more}")


def confirm(question: str, *, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise InvalidInput(f"{question} Add --yes to go ahead.")
    if not yes:
        typer.confirm(_plain(question), abort=True, err=True)


def _plain(text: str) -> str:
    """A file's name can hold a terminal's escape codes, or bytes that are not UTF-8."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)

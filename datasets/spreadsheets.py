"""Keeping text as text on its way through a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_NOT_TEXT = re.compile(
    rf"""[=+\-@'\#＝＋－＠\t\r]                       # a formula, an error, or the mark that this file adds
    | (true|false)$
    | (?=.*\d) [\d\s.,:/%$€£()e+\-]+ ([ap]m)? $       # a number, a date or a time
    | (?=.*\d) [\d\s/-]* {_MONTH} [\d\s/,-]* $""",
    re.IGNORECASE | re.VERBOSE,
)
"""What a spreadsheet would not leave as it is."""


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(
        [f"'{cell}" if isinstance(cell, str) and _NOT_TEXT.match(cell) else cell for cell in row] for row in rows
    )


def unmarked(cell: str) -> str:
    """Without the mark that `write_csv` adds, or the ="007" that other programs write to the same end."""
    if cell.startswith("'") and _NOT_TEXT.match(cell[1:]):
        return cell[1:]
    return quoted[1] if (quoted := re.fullmatch('="([^"]*)"', cell)) else cell

"""Tables as CSV that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TextIO

from boltwatch.acquisition.files.atomic import replacing

Cell = str | float | int | bool | datetime | None

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write a table, row by row. The file appears whole or not at all."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        write_rows(stream, [headings])
        write_rows(stream, rows)


def write_rows(stream: TextIO, rows: Iterable[Sequence[Cell]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    writer = csv.writer(stream, lineterminator="\r\n")
    writer.writerows([_as_text(cell) for cell in row] for row in rows)


def _as_text(cell: Cell) -> Cell:
    if isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell

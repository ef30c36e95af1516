"""The one reader of tables: manifests, crack tables and signals, as text or as a workbook."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Self

from boltwatch.acquisition.files.recognition import TABLE_FORMATS, recognise
from boltwatch.acquisition.files.tables.layout import (
    LINES_SAMPLED,
    Column,
    Layout,
    find_layout,
    split_cells,
)
from boltwatch.acquisition.files.text import open_lines
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.names import Heading, name_key, parse_heading
from boltwatch.records.units import convert

MAX_ROWS = 1_000_000
"""Of a table that is read whole. Signals are streamed, and have no such limit."""

_MAX_LINES_IN_CELL = 50
_BETWEEN_CELLS = "\r"
"""No line holds one, since it ends a line."""
_SUMMARY_ROW = re.compile(r"(grand_|sub_?)?totals?|sum|mean|average")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    """As an editor or spreadsheet numbers it."""
    joined: str
    """The cells in one string, which takes a third of the memory that they would apart."""
    layout: Layout

    @property
    def cells(self) -> list[str]:
        return self.joined.split(_BETWEEN_CELLS)

    def text(self, column: Column | None) -> str:
        return "" if column is None else self.cells[column.index]

    def number(self, column: Column | None, unit: str | None = None) -> float | None:
        """The cell's finite value, converted if a `unit` is asked for; None if it is empty."""
        if column is None:
            return None
        with naming(f"line {self.line}, column {column.name!r}"):
            value = self.layout.numbers.parse(self.text(column), column.unit or unit)
            if math.isnan(value):
                return None
            if math.isinf(value):
                raise BadInputError(f"{self.text(column)!r} is not a finite number")
            if unit is None:
                return value
            if column.unit is not None:
                return convert(value, column.unit, unit)
            if self.text(column)[-1].isalpha():
                return value  # The cell states its own unit.
            raise BadInputError(f"no unit is given: write it as in '{column.name} [{unit}]'")


@dataclass(frozen=True)
class Table:
    layout: Layout
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class OpenTable:
    """A table whose header has been read."""

    layout: Layout
    preamble: list[str]
    lines: Iterator[str]
    """The lines below the header."""

    @classmethod
    def of(cls, lines: Iterator[str], separator: str | None = None) -> Self:
        head = list(islice(lines, LINES_SAMPLED))
        layout = find_layout(head, separator)
        start = layout.first_data_line
        return cls(layout, head[:start], chain(head[start:], lines))

    def read(self) -> Table:
        lines, filled = [], 0
        for line in self.lines:  # Counted before they are split, which takes far longer.
            filled += bool(line.strip(' \t;,|"'))
            if filled > MAX_ROWS:
                raise BadInputError(f"it has over {MAX_ROWS:,} rows: split it")
            lines.append(line)
        rows = tuple(split_rows(lines, self.layout, self.layout.first_data_line + 1))
        if not rows:
            raise BadInputError("it has a header but no rows")
        return Table(self.layout, rows)


def read_table(path: Path, encoding: str | None = None) -> Table:
    """Read a whole table, or raise `BadInputError` with the file's name and the cause."""
    with naming(path), open_table(path, encoding) as table:
        return table.read()


@contextmanager
def open_table(path: Path, encoding: str | None = None) -> Iterator[OpenTable]:
    from boltwatch.acquisition.files.tables.workbook import workbook_lines

    file_format = recognise(path)
    if file_format not in TABLE_FORMATS:
        raise BadInputError(f"it is a {file_format.upper()} file, and a table is needed here")
    is_workbook = file_format == "workbook"
    with nullcontext(workbook_lines(path)) if is_workbook else open_lines(path, encoding) as lines:
        yield OpenTable.of(lines, "\t" if is_workbook else None)


def split_rows(lines: Iterable[str], layout: Layout, first_line: int) -> Iterator[Row]:
    """Yield the rows that hold data, each with one cell per heading."""
    width = len(layout.headings)
    for number, line in _join_quoted(lines, layout.separator, first_line):
        cells = split_cells(line, layout.separator)
        if not "".join(cells).strip("-:") or _is_remark(cells, layout.headings):
            continue
        if any(cells[width:]):
            cells = [cell for cell in cells if cell]  # A doubled tab, typed to align a column.
            if len(cells) != width or layout.separator != "\t":
                raise BadInputError(
                    f"line {number} has more cells than the header has names ({width}): "
                    "a cell that holds the separator needs quotes"
                )
        yield Row(number, _BETWEEN_CELLS.join(cells[:width] + [""] * (width - len(cells))), layout)


def _join_quoted(
    lines: Iterable[str], separator: str | None, first_line: int
) -> Iterator[tuple[int, str]]:
    """Put together the lines of a row that has a line break inside a quoted cell."""
    open_quote = re.compile(rf'(?:^|{re.escape(separator or " ")}) *"(?:[^"]|"")*$')
    numbered = enumerate(lines, first_line)
    for number, line in numbered:
        while line.count('"') % 2 and open_quote.search(line):
            following = next(numbered, None)
            if following is None or following[0] > number + _MAX_LINES_IN_CELL:
                raise BadInputError(f"line {number} opens a quote that is never closed")
            line += "\n" + following[1]
        yield number, line


def _is_remark(cells: list[str], headings: tuple[Heading, ...]) -> bool:
    """A comment, a code fence, a row of totals or the header again."""
    first = next(cell for cell in cells if cell)
    if first[0] in "-0123456789":
        return False
    return (
        first.startswith(("# ", "```"))
        or _SUMMARY_ROW.fullmatch(name_key(first)) is not None
        or all(parse_heading(cell).name == h.name for cell, h in zip(cells, headings, strict=False))
    )

"""The numbers below a table's header, parsed by NumPy wherever they are written plainly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.scratch import Scratch, ScratchRows
from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.acquisition.files.tables.clocks import clock_seconds, past_midnight
from boltwatch.acquisition.files.tables.layout import Layout
from boltwatch.acquisition.files.tables.numbers import is_blank, is_number
from boltwatch.acquisition.files.tables.table import Row, split_rows
from boltwatch.records.errors import BadInputError

_CELLS_AT_ONCE = 30_000


class NumericRows:
    """Some columns of a table, set aside as they are parsed."""

    def __init__(
        self, scratch: Scratch, layout: Layout, columns: Sequence[int], clocks: Sequence[int] = ()
    ) -> None:
        """`clocks` are those of `columns` that hold times of day rather than numbers."""
        self._layout = layout
        self._columns = columns
        self._clocks = clocks
        self._latest_s: dict[int, float] = {}
        self._rows = ScratchRows(scratch, len(columns))
        self._lengths = np.zeros(len(columns), int)

    @property
    def count(self) -> int:
        return self._rows.count

    def extend(self, lines: Iterable[str], first_line: int) -> None:
        remaining = iter(lines)
        while chunk := list(islice(remaining, _CELLS_AT_ONCE // len(self._layout.headings))):
            values = self._parse_plain(chunk)
            if values is None:
                cells = self._parse_cells(split_rows(chunk, self._layout, first_line))
                values = np.fromiter(cells, float).reshape(-1, len(self._columns))
            if len(values):
                for place in map(self._columns.index, self._clocks):
                    values[:, place] = past_midnight(values[:, place], self._latest_s.get(place))
                    self._latest_s[place] = values[-1, place]
                present = ~np.isnan(values[::-1])
                ends = self.count + len(values) - present.argmax(axis=0)
                self._lengths = np.where(present.any(axis=0), ends, self._lengths)
                self._rows.append(values)
            first_line += len(chunk)

    def traces(self) -> list[Trace]:
        """One per column, ending at its last value."""
        readers = self._rows.columns()
        headings = self._layout.headings
        return [
            Trace(
                name=headings[column].name or f"column {column}",
                unit="s" if column in self._clocks else headings[column].unit,
                length=int(length),
                read=read,
            )
            for column, length, read in zip(self._columns, self._lengths, readers, strict=True)
        ]

    def _parse_plain(self, lines: list[str]) -> NDArray[np.float64] | None:
        """Return None unless every row is certain to mean what NumPy makes of it."""
        separator = self._layout.separator
        lines = [line for line in lines if line.strip()]
        text = "\n".join(lines)
        if not self._is_rectangular(lines, text):
            return None
        if self._layout.numbers.decimal_mark == ",":
            if separator == "," or "." in text:
                return None
            lines = text.replace(",", ".").split("\n")
        cells = self._cells_filled(lines)
        filled = [column for column in self._columns if column < cells]
        try:
            values = np.loadtxt(
                lines,
                delimiter=separator,
                usecols=filled or self._columns,
                converters=dict.fromkeys(self._clocks, clock_seconds) or None,
                quotechar='"',
                comments=None,
                ndmin=2,
            )
        except ValueError:
            return None
        ended = len(self._columns) - len(filled)
        return np.pad(values, [(0, 0), (0, ended)], constant_values=np.nan) if ended else values

    def _cells_filled(self, lines: list[str]) -> int:
        """How many cells come before those that are empty on every line."""
        if separator := self._layout.separator:
            ending = lines[0].removeprefix(lines[0].rstrip(separator))
            if ending and all(line.endswith(ending) for line in lines):
                return lines[0].count(separator) + 1 - len(ending)
        return len(self._layout.headings)

    def _is_rectangular(self, lines: list[str], text: str) -> bool:
        """NumPy would not notice a row with a cell too many, which shifts the rest."""
        separator, width = self._layout.separator, len(self._layout.headings)
        if not lines:
            return False
        if separator is None:
            return len(text.split()) == width * len(lines)
        per_line = lines[0].count(separator)
        surplus = lines[0].split(separator)[width:]
        return text.count(separator) == per_line * len(lines) and not "".join(surplus).strip('" ')

    def _parse_cells(self, rows: Iterable[Row]) -> Iterator[float]:
        layout = self._layout
        for row in rows:
            cells = row.cells
            filled = [cell for cell in cells if not is_blank(cell)]
            if len(filled) == 1 < len(self._columns) and not is_number(filled[0]):
                continue  # A remark, such as "End of data".
            for column in self._columns:
                cell, heading = cells[column], layout.headings[column]
                try:
                    if column in self._clocks:
                        yield clock_seconds(cell)
                    else:
                        yield layout.numbers.parse(cell, heading.unit)
                except ValueError as error:
                    place = f"line {row.line}, column {heading.name!r}"
                    raise BadInputError(f"{place}: {error}") from error

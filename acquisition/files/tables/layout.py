"""Finds a table's separator and header in its first lines, below any title or export details."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low

from boltwatch.acquisition.files.headings import (
    FILE_NAMES,
    FREQUENCY_NAMES,
    TIME_NAMES,
    match_heading,
)
from boltwatch.acquisition.files.tables.clocks import is_clock_time, is_date
from boltwatch.acquisition.files.tables.numbers import NumberStyle, is_blank, is_number
from boltwatch.acquisition.files.text import NOT_READ
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading, name_key, parse_heading
from boltwatch.records.units import look_up_unit, to_si

MAX_COLUMNS = 1024
LINES_SAMPLED = 200
NO_TABLE = f"it holds no table of numbers, and {NOT_READ}"

_SEPARATORS = ("\t", ";", ",", "|")
"""In order of preference."""
_WORD_WITH_UNIT = re.compile(r'"[^"]*"|\S+(?:\s+(?:\[[^\]]*\]|\([^)]*\))(?!\S))?')
_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z0-9]{2,3}", re.DOTALL)
_COMMENT_MARKS = "#% "
_ONLY_NUMBERS = re.compile(r"(?:[\W\d]|(?<=\d)[eE](?=[-+]?\d))*")
_SETTING = re.compile(r"[^=]{1,30}=\s*[-+]?\d")
_MODE_NAME = re.compile(r"(?:healthy_)?(?:f|freq|frequency|mode)_?\d+(?:_k?hz)?")
_SPOILED = re.compile(r"\d[.,]\d|^[-+]?(?:\d|inf(?:inity)?$)|^[A-Z/0]+[!?]$", re.IGNORECASE)
"""What is left of a number, or a spreadsheet's error in its place. It is no label."""
_UNIT_LABELS = ("unit", "units", "sequence")
_NAME_LABELS = ("headers", "header", "columns", "fields", "names", "labels")
_ROWS_COMPARED = 20
_MOST_ROWS_AMID_DETAILS = 3
"""Some details, such as serial numbers, look like values."""


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    unit: str | None


@dataclass(frozen=True)
class Layout:
    separator: str | None
    """None is any run of spaces."""
    headings: tuple[Heading, ...]
    first_data_line: int
    """Counted from 0."""
    numbers: NumberStyle
    margin: int = 0
    """How many columns on the left hold an instrument's settings, and no samples."""
    settings: tuple[str, ...] = ()
    """Those that stand beside the values, each as a line such as ``Increment,1e-05``."""

    def find(self, *names: str, unit: str | None = None) -> Column | None:
        """The column with the first of `names` there, which are in lower case with underscores.

        With ``unit="Hz"``, the name ``f1`` also finds ``F1 [kHz]`` and ``f1_hz``.
        """
        si_unit = to_si(unit).si_unit if unit else None
        for name in names:
            found = [
                Column(index, match.name, match.unit)
                for index, heading in enumerate(self.headings)
                if (match := match_heading(heading, [name], si_unit))
            ]
            if len(found) > 1:
                raise BadInputError(
                    f"the columns {found[0].name!r} and {found[1].name!r} mean the same: rename one"
                )
            if found:
                return found[0]
        return None

    def numbered(self, prefix: str, unit: str) -> dict[int, Column]:
        """The columns ``<prefix>1``, ``<prefix>2`` and so on, by number."""
        keys = (name_key(heading.name) for heading in self.headings)
        numbers = {int(match[1]) for key in keys if (match := re.match(rf"{prefix}_?(\d+)", key))}
        return {
            number: column
            for number in sorted(numbers)
            if (column := self.find(f"{prefix}{number}", f"{prefix}_{number}", unit=unit))
        }


def split_cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [word.strip('"') for word in _WORD_WITH_UNIT.findall(line)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise BadInputError(f"it is not a table: {error}") from error
    return [cell.strip().strip("\0\ufeff") for cell in cells]


def find_layout(lines: Sequence[str], separator: str | None = None) -> Layout:
    """Unless `separator` is known, keep the one under which `lines` look most like a table."""
    filled = {number: line for number, line in enumerate(lines) if line.strip(' \t;,|"')}
    if not filled:
        raise BadInputError("it is empty")
    if separator:
        return _Reading(filled, separator).layout()
    last_lines = "".join(list(filled.values())[-_ROWS_COMPARED:])
    # The semicolon is always tried: a table of one column may have decimal commas.
    readings = [_Reading(filled, each) for each in _SEPARATORS if each in f";{last_lines}"]
    # Names and cells hold spaces too, so spaces separate only where nothing else does.
    if not any(reading.is_whole_table() for reading in readings):
        readings.append(_Reading(filled, None))
    return max(readings, key=_Reading.merit).layout()


def is_known_heading(heading: Heading) -> bool:
    return bool(
        match_heading(heading, TIME_NAMES, "s")
        or match_heading(heading, FREQUENCY_NAMES | {"f1", "healthy_f1"}, "Hz")
        or name_key(heading.name) in FILE_NAMES
    )


class _Reading:
    """The first lines, split at one separator."""

    def __init__(self, lines: dict[int, str], separator: str | None) -> None:
        self.separator = separator
        self.rows = {
            number: split_cells(line.lstrip(_COMMENT_MARKS), separator)
            for number, line in lines.items()
        }
        self.data = {number: row for number, row in self.rows.items() if _is_data(row)}
        self.last_rows = list(self.data.values())[-_ROWS_COMPARED:]
        self.width = median_low([_width(row) for row in self.last_rows] or [0])
        candidates = list(filter(self._may_be_header, self.rows))
        self.header = max(candidates, key=self._header_merit, default=None)

    def is_whole_table(self) -> bool:
        all_values = all(_is_all_values(row, 0) for row in self.last_rows)
        return self.width > 1 and (self.header is not None or all_values)

    def merit(self) -> tuple[int, ...]:
        header = [] if self.header is None else self.rows[self.header]
        values = sum(_is_value(cell) for row in self.last_rows for cell in row)
        return values > 0, _has_known_name(header), bool(header), values, _filled(header)

    def layout(self) -> Layout:
        layout = self._without_header() if self.header is None else self._under(self.header)
        if len(layout.headings) > MAX_COLUMNS:
            raise BadInputError(
                f"it has {len(layout.headings):,} columns, and the limit is {MAX_COLUMNS:,}: "
                "save one column per channel and one row per sample"
            )
        rows = (row for number, row in self.data.items() if number >= layout.first_data_line)
        cells = (cell for row in rows for cell in row[layout.margin :])
        return replace(layout, numbers=NumberStyle.of(cells, self.separator))

    def _without_header(self) -> Layout:
        margin = min((next(i for i, c in enumerate(row) if c) for row in self.last_rows), default=0)
        wide = (
            n for n, row in self.data.items() if _is_all_values(row[margin:], self.width - margin)
        )
        start = next(wide, None)
        if start is None:
            raise BadInputError(NO_TABLE)
        above = self.data.get(start - 1, [])
        if _width(above) == self.width and all(_SPOILED.search(c) or not c for c in above):
            start -= 1
        # A single reading may stand beside the first sample, in a column that is then empty.
        width = max(self.width, min(_width(self.rows[start]), len(self.last_rows[-1])))
        headings = tuple(Heading(f"column {index}") for index in range(width))
        settings = tuple(",".join(row[:margin]) for row in self.data.values() if any(row[:margin]))
        return Layout(self.separator, headings, start, NumberStyle(), margin, settings)

    def _under(self, header: int) -> Layout:
        names = self.rows[header]
        if _width(names) == self.width + 1 and name_key(names[0]) in _NAME_LABELS:
            names = names[1:]
        headings = [parse_heading(cell) for cell in names]
        details = self._details_below(header)
        settings: tuple[str, ...] = ()
        if (below := next(filter(self._holds_units, details), None)) is not None:
            units = [_bare(cell) for cell in self.rows[below]] + [""] * len(headings)
            units[0] = "" if name_key(units[0]) in _UNIT_LABELS else units[0]
            beside = list(zip(names, units, strict=False))[self.width :]
            settings = tuple(f"{name},{cell}" for name, cell in beside if is_number(cell))
            units = ["" if is_number(unit) else unit for unit in units]
            headings = [
                Heading(heading.name, heading.unit or unit or None)
                for heading, unit in zip(headings, units, strict=False)
            ]
        start = max([header, *details]) + 1
        return Layout(self.separator, tuple(headings), start, NumberStyle(), settings=settings)

    def _holds_units(self, number: int) -> bool:
        """Settings may follow them, further right than any value."""
        return _is_units(self.rows.get(number, [])[: self.width or None])

    def _details_below(self, header: int) -> list[int]:
        """The rows between the names and the values, with units, start times, ranges and so on."""
        later = [number for number in self.rows if number > header]
        details = later[:1] if later and self._holds_units(later[0]) else []
        if any(_names_rows(parse_heading(cell)) for cell in self.rows[header]):
            return details  # Each row of a manifest counts, so a slip in one must be refused.
        numeric = [
            index
            for index in range(self.width)
            if 2 * sum(index < len(row) and _is_value(row[index]) for row in self.last_rows)
            > len(self.last_rows)
        ]
        for place, number in enumerate(later[:-1]):
            if place > len(details) + (_MOST_ROWS_AMID_DETAILS if details[1:] else 0):
                break
            if _is_detail(self.rows[number], numeric):
                details = later[: place + 1]
        return details

    def _may_be_header(self, number: int) -> bool:
        row = self.rows[number]
        if _ONLY_NUMBERS.fullmatch("".join(row)):  # Values, split at the wrong separator.
            return False
        if _is_data(row):  # Channels may be named by number, as in "time, 1, 2" or "t [s], 80 mm".
            numbered = all(len(cell) <= 2 and cell.isdigit() for cell in row[1:])
            is_named = numbered or parse_heading(row[0]).unit is not None
            is_over_units = numbered and not _is_value(row[0]) and self._holds_units(number + 1)
            is_axis = (is_named and _has_known_name(row[:1])) or is_over_units
            return is_axis and len(row) >= self.width
        if _has_known_name(row) and _filled(row) > 1:
            return True
        if _width(row) == 1 < self.width and not _has_known_name(row):
            return False  # A title, which a spreadsheet has padded.
        return len(row) >= self.width and _filled(row) >= max(1, (self.width + 1) // 2)

    def _header_merit(self, number: int) -> tuple[int, ...]:
        row = self.rows[number]
        below = self._next_row(number)
        has_units = self._holds_units(below)
        leads_data = has_units or below in self.data
        # A setting such as "Horizontal Units,us" looks like units too, but no values follow it.
        after_units = self.rows.get(self._next_row(below), [])
        has_last_units = has_units and _is_all_values(after_units, self.width or 1)
        known = _has_known_name(row) and 2 * _filled(row) > self.width
        is_settings = 2 * sum(bool(_SETTING.match(cell)) for cell in row) > _filled(row)
        is_words = not (number in self.data or _is_units(row) or is_settings)
        return known, is_words, _filled(row) >= self.width, leads_data, has_last_units, -number

    def _next_row(self, number: int) -> int:
        return next((later for later in self.rows if later > number), number + 1)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_clock_time(cell) or _FILE_NAME.fullmatch(cell) is not None


def _is_data(row: list[str]) -> bool:
    # A dotted name such as "rig.base" is no sign of data in a row that also names an axis.
    if _has_known_name(row[:1]) and len(row) > 2:
        return any(is_number(cell) or is_clock_time(cell) for cell in row)
    return any(map(_is_value, row))


def _is_detail(row: list[str], numeric: list[int]) -> bool:
    """Words stand where numbers belong: in most such columns, or as a label in the first."""
    cells = [row[index] for index in numeric if index < len(row) and not is_blank(row[index])]
    words = [cell for cell in cells if not (is_number(cell) or is_clock_time(cell))]
    is_labelled = numeric[:1] == [0] and row[0] in words and not _SPOILED.search(row[0])
    return is_labelled or 2 * len(words) > len(cells)


def _names_rows(heading: Heading) -> bool:
    key = name_key(heading.name)
    return key in FILE_NAMES or _MODE_NAME.fullmatch(key) is not None


def _is_all_values(row: list[str], width: int) -> bool:
    return _width(row) >= width and all(is_blank(c) or _is_value(c) or is_date(c) for c in row)


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if not is_blank(cell)]
    if _is_data(row) or not cells:
        return False
    known = sum(cell[0] in "[(" or look_up_unit(cell) is not None for cell in cells)
    stated = len(cells) - (name_key(cells[0]) in _UNIT_LABELS)
    return 0 < stated <= 2 * known and not _has_known_name(row)


def _has_known_name(row: list[str]) -> bool:
    return any(is_known_heading(parse_heading(cell)) for cell in row if len(cell) < 200)


def _bare(unit: str) -> str:
    return unit[1:-1].strip() if re.fullmatch(r"\[.*\]|\([^()]*\)", unit) else unit


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _width(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)

"""Time records, frequency responses and tracked points saved as a table, a column for each."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise, repeat
from string import digits

import numpy as np

from boltwatch.acquisition.files.headings import TIME_NAMES, match_heading
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.axes import may_be_clock, on_axis
from boltwatch.acquisition.files.signals.scratch import Scratch
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.acquisition.files.tables.clocks import is_clock_time
from boltwatch.acquisition.files.tables.layout import NO_TABLE, Layout, is_known_heading
from boltwatch.acquisition.files.tables.numbers import is_blank, is_number
from boltwatch.acquisition.files.tables.numeric_rows import NumericRows
from boltwatch.acquisition.files.tables.preamble import stated_rate_hz, stated_units
from boltwatch.acquisition.files.tables.table import OpenTable, split_rows
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading, name_key
from boltwatch.records.record import PointRecord
from boltwatch.records.units import convert, to_si

_ROWS_SAMPLED = 40
_LEAST_SHARE_OF_DIGITS = 0.15
_COORDINATE = re.compile(r"([xy])_?(\d+)(?:_[a-z]+)?")


def table_columns(table: OpenTable, scratch: Scratch) -> list[Trace]:
    """The columns that hold numbers."""
    layout = table.layout
    head = list(islice(table.lines, _ROWS_SAMPLED))
    try:
        return _columns(layout, head, table.lines, scratch)
    except BadInputError as error:
        text = "".join(table.preamble + head)
        has_numbers = sum(map(text.count, digits)) > _LEAST_SHARE_OF_DIGITS * len(text)
        if has_numbers or any(map(is_known_heading, layout.headings)):
            raise
        raise BadInputError(NO_TABLE) from error  # Prose, markup, or samples that pass for text.


def _columns(layout: Layout, head: list[str], rest: Iterator[str], scratch: Scratch) -> list[Trace]:
    first_line = layout.first_data_line + 1
    rows = [row.cells for row in split_rows(head, layout, first_line)]
    if not rows:
        raise BadInputError("it has a header but no rows")
    numeric, clocks = [], []
    for index, heading in enumerate(layout.headings[layout.margin :], layout.margin):
        cells = [row[index] for row in rows if not is_blank(row[index])]
        if cells and is_clock_time(cells[0]):
            clocks.append(index)
        elif heading.unit or 2 * sum(map(is_number, cells)) > len(cells):
            numeric.append(index)
    if not numeric:
        raise BadInputError("no column of it holds numbers")
    numbers = NumericRows(scratch, layout, sorted(numeric + clocks), clocks)
    numbers.extend(chain(head, rest), first_line)
    columns = [trace for trace in numbers.traces() if trace.length]
    if not columns:
        raise BadInputError("all its cells are empty")
    return columns


def table_traces(table: OpenTable, columns: list[Trace], options: ReadOptions) -> list[Trace]:
    settings = [*table.preamble, *table.layout.settings]
    rate_hz, columns = stated_rate_hz(settings), _with_stated_units(columns, settings)
    # Some programs give each channel a time column of its own, with a rate of its own.
    first = columns[0]
    starts = [0]
    for index, column in enumerate(columns[1:], 1):
        is_again = column.name == first.name and is_known_heading(Heading(first.name, first.unit))
        if is_again or (index > starts[-1] + 1 and _is_clock(first) and _is_clock(column)):
            starts.append(index)
    traces = [
        trace
        for start, stop in pairwise([*starts, len(columns)])
        for trace in on_axis(columns[start:stop], options, rate_hz)
    ]
    read = {column.name for column in columns}
    for heading in table.layout.headings:
        if heading.name not in read and match_heading(heading, TIME_NAMES, "s"):
            doubt = f"its column {heading.name!r} holds no seconds, nor times such as 14:05:09.125"
            traces = [each.or_on(Axis(doubt=each.axis.doubt or doubt)) for each in traces]
    return _numbered_apart(traces)


def _with_stated_units(columns: list[Trace], settings: list[str]) -> list[Trace]:
    """An oscilloscope's first column is horizontal, unless it saves only the vertical ones."""
    units = stated_units(settings, "Vertical")
    horizontal = stated_units(settings, "Horizontal")[:1]
    if (units or horizontal) and may_be_clock(columns[0]):
        units = (horizontal or [""]) + units
    return [
        replace(column, unit=column.unit or unit or None)
        for column, unit in zip(columns, chain(units, repeat("")), strict=False)
    ]


def _is_clock(column: Trace) -> bool:
    """Such as ``Time 2 - slow rate [s]``."""
    is_named = name_key(column.name).partition("_")[0] in TIME_NAMES
    return is_named and to_si(column.unit or "1").si_unit == "s" and may_be_clock(column)


def _numbered_apart(traces: list[Trace]) -> list[Trace]:
    counts = Counter((trace.part, trace.name) for trace in traces)
    numbered, places = [], Counter[int]()
    for trace in traces:
        is_shared = counts[trace.part, trace.name] > 1
        name = f"{trace.name} {places[trace.part]}" if is_shared else trace.name
        numbered.append(replace(trace, name=name))
        places[trace.part] += 1
    return numbered


def holds_points(columns: list[Trace]) -> bool:
    """Two accelerometers may be named x0 and y0 too, so the unit must not say otherwise."""
    coordinates = _coordinates(columns)
    first = coordinates.get(("x", 0))
    if first is None or len(coordinates) < 3:
        return False
    return first.unit is None or not ("/" in first.unit or first.unit.lower() in ("g", "v"))


def point_record(columns: list[Trace], options: ReadOptions) -> PointRecord:
    """From a row per picture, and the columns ``x0 [mm]``, ``y0 [mm]``, ``x1 [mm]``..."""
    coordinates = _coordinates(columns)
    pictures = max(column.length for column in coordinates.values())
    positions_m = []
    for point in range(max(point for _, point in coordinates) + 1):
        for axis in "xy":
            if (axis, point) not in coordinates:
                raise BadInputError(f"the column {axis}{point} is missing or empty")
            column = coordinates[axis, point].with_stated_unit(options)
            names = (f"{axis}{point}", f"{axis}_{point}")
            heading = match_heading(Heading(column.name, column.unit), names, "m")
            if heading is None or heading.unit is None:
                raise BadInputError(f"{column.name!r} has no unit: write '{axis}{point} [mm]'")
            positions_m.append(column.read(0, pictures) * convert(1.0, heading.unit, "m"))
    return PointRecord(np.column_stack(positions_m).reshape(pictures, -1, 2))


def _coordinates(columns: list[Trace]) -> dict[tuple[str, int], Trace]:
    return {
        (match[1], int(match[2])): column
        for column in columns
        if (match := _COORDINATE.fullmatch(name_key(column.name)))
    }

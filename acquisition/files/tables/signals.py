"""Time records, frequency responses and tracked points saved as a table, a column for each."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np

from boltwatch.acquisition.files.headings import TIME_NAMES, match_heading
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.axes import may_be_clock, on_axis, stated_step_axis
from boltwatch.acquisition.files.signals.scratch import Scratch
from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.acquisition.files.tables.layout import is_known_heading
from boltwatch.acquisition.files.tables.numbers import is_blank, is_clock_time, is_number
from boltwatch.acquisition.files.tables.numeric_rows import NumericRows
from boltwatch.acquisition.files.tables.table import OpenTable, split_rows
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading, name_key
from boltwatch.records.record import PointRecord
from boltwatch.records.units import convert, to_si

_ROWS_SAMPLED = 40
_STATED_RATE = re.compile(
    r"\b(?:sampl\w*[ _](?:rate|frequency)|fs)\W+(?:(?P<before>k?Hz)\W+)?"
    r"(?P<rate>\d+(?:\.\d+|,\d\d?)?)(?(before)|\W*(?P<after>k?Hz))\W*$",
    re.IGNORECASE,
)
_STATED_STEP = re.compile(r"\bdt *= *(\d{1,9}(?:[.,]\d{1,20})?) *([mµu]?s)\b")
_COORDINATE = re.compile(r"([xy])_?(\d+)(?:_[a-z]+)?")


def table_columns(table: OpenTable, scratch: Scratch) -> list[Trace]:
    """The columns that hold numbers."""
    layout = table.layout
    first_line = layout.first_data_line + 1
    head = list(islice(table.lines, _ROWS_SAMPLED))
    rows = [row.cells for row in split_rows(head, layout, first_line)]
    if not rows:
        raise BadInputError("it has a header but no rows")
    numeric, clocks = [], []
    for index, heading in enumerate(layout.headings):
        cells = [row[index] for row in rows if not is_blank(row[index])]
        if cells and is_clock_time(cells[0]):
            clocks.append(index)
        elif heading.unit or 2 * sum(map(is_number, cells)) > len(cells):
            numeric.append(index)
    if not numeric:
        raise BadInputError("no column of it holds numbers")
    numbers = NumericRows(scratch, layout, sorted(numeric + clocks), clocks)
    numbers.extend(chain(head, table.lines), first_line)
    columns = [trace for trace in numbers.traces() if trace.length]
    if not columns:
        raise BadInputError("all its cells are empty")
    return columns


def table_traces(table: OpenTable, columns: list[Trace], options: ReadOptions) -> list[Trace]:
    rate_hz = _stated_rate(table.preamble)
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
    return _numbered_apart(traces)


def _stated_rate(preamble: list[str]) -> float | None:
    if stated := next(filter(None, map(_STATED_RATE.search, preamble)), None):
        unit = stated["before"] or stated["after"]
        return float(stated["rate"].replace(",", ".")) * to_si(unit).factor or None
    steps = {step for line in preamble for step in _STATED_STEP.findall(line)}
    if len(steps) != 1:
        return None
    written, unit = steps.pop()
    axis = stated_step_axis(written, to_si(unit).factor)
    return None if axis.doubt else axis.sample_rate_hz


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

"""LabVIEW measurement files: a header, then segments that each have a header and a table.

They are streamed through our table parser. The usual library for them holds the whole file as
Python floats, turns a damaged number into NaN, and unpickles a file that lies beside it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.axes import (
    by_recording,
    frequency_axis,
    last_digit,
    may_be_clock,
    stated_step_axis,
    time_axis,
    usual_rate,
)
from boltwatch.acquisition.files.signals.scratch import Scratch
from boltwatch.acquisition.files.signals.steps import RATE_PRECISION, roundest_rate
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.acquisition.files.tables.clocks import clock_seconds, is_clock_time
from boltwatch.acquisition.files.tables.layout import MAX_COLUMNS, Layout
from boltwatch.acquisition.files.tables.numbers import NumberStyle
from boltwatch.acquisition.files.tables.numeric_rows import NumericRows
from boltwatch.acquisition.files.tables.signals import table_columns, table_traces
from boltwatch.acquisition.files.tables.table import OpenTable
from boltwatch.acquisition.files.text import open_lines
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading, parse_heading

_HEADER_LINE = re.compile(r"(?!NaN|Inf)[A-Za-z*]")
_HEADER_NUMBER = re.compile(r"[-+]?[0-9]{1,20}(?:[.,][0-9]{0,30})?(?:[Ee][-+]?0?[0-9]{1,2})?")
_MAX_HEADER_LINES = 1000


@dataclass(frozen=True)
class _Header:
    """A segment's header. A field has its key above the first column, and then one cell each."""

    fields: dict[str, list[str]]
    names: list[str]

    def text(self, key: str, column: int) -> str:
        cells = self.fields.get(key, [])
        index = column - 1
        return cells[index].strip() if index < len(cells) else ""

    def number(self, key: str, column: int) -> float:
        text = self.text(key, column) or "0"
        if not _HEADER_NUMBER.fullmatch(text):
            raise BadInputError(f"its header's {key} is {text[:40]!r}, which is not a number")
        return float(text.replace(",", "."))

    def starts_s(self, column: int = 1) -> tuple[float, float]:
        """When the segment began, by its X0 and by the clock."""
        stamp = f"{self.text('Date', column)} {self.text('Time', column)}"
        return self.number("X0", column), clock_seconds(stamp) if is_clock_time(stamp) else 0.0


@dataclass
class _Run:
    """Segments that follow one another without a gap."""

    header: _Header
    columns: list[int]
    rows: NumericRows
    latest: _Header
    latest_rows: int = 0
    timed_rows: int = 0
    """How far the X column runs before it starts again."""
    steps_s: list[float] = field(default_factory=list)
    """The step as the starts of each two segments give it, with more digits than Delta_X has."""


def read_traces(path: Path, options: ReadOptions, resources: ExitStack) -> list[Trace]:
    lines = resources.enter_context(open_lines(path, options.encoding))
    scratch = resources.enter_context(Scratch())
    title = next(lines)
    if not title.startswith("LabVIEW Measurement"):
        return _bare_table(chain([title], lines), options, scratch)
    separator = title.removeprefix("LabVIEW Measurement")[:1] or "\t"
    runs: list[_Run] = []
    header = None
    for is_header, group in _sections(lines, separator):
        first_line, first = next(group)
        section = chain([first], (line for _, line in group))
        if is_header:
            header = _read_header(islice(section, _MAX_HEADER_LINES), separator)
        elif header is not None:
            if not (runs and _continues(runs[-1], header)):
                runs.append(_begin_run(header, first, separator, scratch))
            _add_segment(runs[-1], header, section, first_line)
            header = None
    if header is not None or not runs:
        raise BadInputError("it is cut off (truncated): it ends with a header and no data")
    recordings = [recording for run in runs for recording in _recordings(run)]
    return [
        replace(trace, group=f"segment {number}" if len(recordings) > 1 else None, part=1)
        for number, recording in enumerate(recordings, 1)
        for trace in recording
    ]


def _bare_table(lines: Iterator[str], options: ReadOptions, scratch: Scratch) -> list[Trace]:
    """LabVIEW can leave out the headers. Its X column, if it wrote one, is still in seconds."""
    table = OpenTable.of(lines)
    first, *others = table_columns(table, scratch)
    if first.unit is None and may_be_clock(first):
        first = replace(first, unit="s")
    return table_traces(table, [first, *others], options)


def _sections(
    lines: Iterator[str], separator: str
) -> Iterator[tuple[bool, Iterator[tuple[int, str]]]]:
    after_end = is_header = True

    def in_header(numbered: tuple[int, str]) -> bool:
        nonlocal after_end, is_header
        line = numbered[1]
        if line.strip(f"{separator} "):
            is_header = after_end or _HEADER_LINE.match(line) is not None
            after_end = line.startswith("***End_of_Header***")  # The names may lack "X_Value".
        return is_header

    return groupby(enumerate(lines, 2), in_header)


def _read_header(lines: Iterable[str], separator: str) -> _Header:
    rows = [line.split(separator) for line in lines if line.strip(f"{separator} ")]
    if len(rows[-1]) > MAX_COLUMNS:
        raise BadInputError(f"it has over {MAX_COLUMNS:,} columns")
    return _Header({row[0]: row[1:] for row in rows[:-1]}, [name.strip() for name in rows[-1]])


def _continues(run: _Run, header: _Header) -> bool:
    step_s = header.number("Delta_X", 1)
    if header.names != run.latest.names or step_s != run.latest.number("Delta_X", 1):
        return False
    duration_s = run.latest_rows * step_s
    written = header.text("Delta_X", 1) or "0"
    rounding_s = last_digit(written) / 2 if stated_step_axis(written).doubt else 0
    return any(
        abs(start_s - earlier_s - duration_s)
        <= step_s / 2 + max(duration_s * 1e-3, run.latest_rows * rounding_s)
        for start_s, earlier_s in zip(header.starts_s(), run.latest.starts_s(), strict=True)
    )


def _begin_run(header: _Header, first_row: str, separator: str, scratch: Scratch) -> _Run:
    has_x = not first_row.startswith(separator)
    columns = [
        index
        for index, name in enumerate(header.names)
        if name not in ("", "Comment") and (index > 0 or has_x)
    ]
    if not columns:
        raise BadInputError("its header names no channel")
    uses_comma = separator != "," and "," in header.text("Delta_X", 1)
    # One more heading leaves room for a comment that the header does not announce.
    headings = tuple(Heading(name) for name in [*header.names, ""])
    layout = Layout(separator, headings, 0, NumberStyle("," if uses_comma else "."))
    return _Run(header, columns, NumericRows(scratch, layout, columns), header)


def _add_segment(run: _Run, header: _Header, lines: Iterable[str], first_line: int) -> None:
    before = run.rows.count
    run.rows.extend(lines, first_line)
    elapsed, by_clock_s = np.subtract(header.starts_s(), run.latest.starts_s())
    if run.latest_rows and (duration_s := elapsed if elapsed > 0 else by_clock_s) > 0:
        run.steps_s.append(float(duration_s) / run.latest_rows)
    if before == 0 or (elapsed > 0 and run.timed_rows == before):
        run.timed_rows = run.rows.count
    run.latest, run.latest_rows = header, run.rows.count - before


def _recordings(run: _Run) -> list[list[Trace]]:
    """One, unless a single header stands above several hits."""
    columns = dict(zip(run.columns, run.rows.traces(), strict=True))
    x_columns = [index for index, trace in columns.items() if index == 0 or trace.name == "X_Value"]
    recordings: dict[int, list[Trace]] = defaultdict(list)
    for column, whole in columns.items():
        if column in x_columns or not whole.length:
            continue
        unit = run.header.text("Y_Unit_Label", column) or parse_heading(whole.name).unit
        x_column = next((columns[index] for index in x_columns[::-1] if index < column), None)
        for own_x, trace in _hits(run, column, x_column, replace(whole, unit=unit)):
            axis = _axis(run, column, own_x, trace.length)
            # A resampled file has the wrong count too, but that is not the cause.
            is_resampled = own_x is not None and axis.doubt is not None
            problem = None if is_resampled else _shortfall(run, column, whole.length)
            recordings[trace.part].append(replace(trace, axis=axis, problem=problem))
    return list(recordings.values())


def _hits(
    run: _Run, column: int, x_column: Trace | None, trace: Trace
) -> list[tuple[Trace | None, Trace]]:
    """Each with its own stretch of the X column."""
    if x_column is None or run.latest is not run.header or _is_spectrum(run.header, column):
        return [(x_column, trace)]
    return [(own_x, each) for own_x, *own in by_recording(x_column, [trace]) for each in own]


def _is_spectrum(header: _Header, column: int) -> bool:
    return header.text("X_Dimension", column).lower() == "frequency"


def _shortfall(run: _Run, column: int, length: int) -> str | None:
    """More samples than announced are normal: a file with one header repeats its first packet."""
    announced = int(run.latest.number("Samples", column))
    found = length - (run.rows.count - run.latest_rows)
    if found >= announced:
        return None
    return (
        f"its header announces {announced:,} samples and {found:,} follow: "
        "it is cut off (truncated)"
    )


def _axis(run: _Run, column: int, x_column: Trace | None, length: int) -> Axis:
    header = run.header
    step = header.number("Delta_X", column)
    unit = header.text("X_Unit_Label", column)
    if _is_spectrum(header, column):
        grid = header.number("X0", column) + step * np.arange(length)
        return frequency_axis(replace(x_column or Trace.of("X", None, grid), unit=unit or "Hz"))
    written = header.text("Delta_X", column) or "0"
    stated = _stated_axis(run, written)
    x0_s, clock_s = header.starts_s(column)
    axis = stated
    if x_column is not None:
        clock = replace(x_column, unit=unit or "s", length=min(x_column.length, run.timed_rows))
        axis = time_axis(clock)
        if axis.sample_rate_hz and step > 0:
            if abs(step - 1 / axis.sample_rate_hz) > last_digit(written) / 2:
                axis = time_axis(clock, stated.sample_rate_hz)
            elif axis.doubt:
                axis = stated
    # A channel that starts late shows it in its X0 or in its Time.
    return replace(axis, start_s=clock_s + x0_s)


def _stated_axis(run: _Run, written: str) -> Axis:
    axis = stated_step_axis(written)
    if axis.doubt is None:
        return axis
    if steps_s := run.steps_s:
        step_s = sum(steps_s) / len(steps_s)
        setting_hz = usual_rate(step_s)
        # A short pause could lie between two segments, but would not give the rate of a setting.
        is_regular = len(steps_s) > 1 and max(steps_s) / min(steps_s) - 1 < RATE_PRECISION
        if setting_hz or is_regular:
            return Axis(sample_rate_hz=setting_hz or roundest_rate(step_s, RATE_PRECISION / 100))
    return replace(axis, doubt=f"its header's Delta_X {axis.doubt}")

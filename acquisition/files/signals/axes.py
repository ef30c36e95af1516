"""Finds the column that holds time or frequency, and puts the others on that axis."""

from dataclasses import replace

import numpy as np

from boltwatch.acquisition.files.headings import FREQUENCY_NAMES, TIME_NAMES, match_heading
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.steps import (
    RATE_PRECISION,
    find_recordings,
    fit_steps,
    rate_of_six_digit_step,
    roundest_rate,
)
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading
from boltwatch.records.units import to_si

MAX_FREQUENCY_LINES = 2**22
_RATES_AGREE = 1e-3
_FEWEST_OF_A_COUNTER = 32
_CLOCK_TICKS_PER_S = (1, 1e3, 1e6, 1e9)
_BARE_CLOCK_RATES_HZ = (99, 1e6)
"""No counter or list of frequencies rises so slowly, and few sample vibration at 100 kHz."""
_NI_RATES_HZ = 51200 / np.arange(1, 32)
"""All that a module such as the NI-9234 can sample at."""
_NOMINAL_PRECISION = 0.05
"""A step of one digit, such as 0.1 ms, is a setting and no rounded number."""


def on_axis(
    columns: list[Trace], options: ReadOptions, stated_rate_hz: float | None = None
) -> list[Trace]:
    """Return the columns other than the axis. `stated_rate_hz` is what a header says."""
    columns = [column.with_stated_unit(options) for column in columns]
    clock = _find_axis(columns, TIME_NAMES, "s")
    grid = _find_axis(columns, FREQUENCY_NAMES, "Hz")
    if clock and not (grid and grid[0] < clock[0]):
        del columns[clock[0]]
        return on_clock(clock[1], columns, stated_rate_hz)
    if grid:
        del columns[grid[0]]
        axis = frequency_axis(grid[1])
    elif not (stated_rate_hz or options.sample_rate_hz) and _is_bare_spectrum(columns):
        axis = frequency_axis(replace(columns.pop(0), unit="Hz"))
    elif stated_rate_hz is None and (timed := _on_bare_clock(columns, options)):
        return timed
    else:
        return _without_clock(columns, stated_rate_hz)
    return [replace(column, axis=axis) for column in columns]


def on_clock(clock: Trace, columns: list[Trace], stated_rate_hz: float | None) -> list[Trace]:
    traces = []
    for own_clock, *own in by_recording(clock, columns):
        axis = time_axis(own_clock, stated_rate_hz)
        traces += [_in_time(column, axis) for column in own]
    return traces


def by_recording(clock: Trace, columns: list[Trace]) -> list[list[Trace]]:
    """The clock and then the columns, for each recording that the clock shows."""
    spans = find_recordings(clock)
    if len(spans) == 1:
        return [[clock, *columns]]
    return [
        [each.stretch(start, stop, part) for each in (clock, *columns) if each.length > start]
        for part, (start, stop) in enumerate(spans, 1)
    ]


def _in_time(column: Trace, axis: Axis) -> Trace:
    if column.is_complex:
        doubt = f"{column.name!r} is complex, but has no frequencies: save them beside it"
        return replace(column, axis=Axis("frequency", doubt=doubt))
    return replace(column, axis=axis, is_signal=not is_counter(column))


def _without_clock(columns: list[Trace], stated_rate_hz: float | None) -> list[Trace]:
    axis = Axis(sample_rate_hz=stated_rate_hz)
    counter = next((column for column in columns if not column.unit and is_counter(column)), None)
    if counter and stated_rate_hz is None:
        axis = Axis(doubt=_unit_missing(counter, "s", "may be the time, but has"))
    return [_in_time(column, axis) for column in columns]


def _on_bare_clock(columns: list[Trace], options: ReadOptions) -> list[Trace]:
    """Of a table with no header, if its first column rises as the seconds of a recording do."""
    if not _is_bare(columns) or not may_be_clock(columns[0]):
        return []
    timed = on_clock(replace(columns[0], unit="s"), columns[1:], None)
    low_hz, high_hz = _BARE_CLOCK_RATES_HZ
    if not low_hz <= (timed[0].axis.sample_rate_hz or 0) <= high_hz:
        return []
    if options.sample_rate_hz:
        return on_clock(columns[0], columns, None)  # It keeps its number, as any counter does.
    assumption = "it has no header, so its first column was taken for the time in seconds"
    return [replace(each, axis=replace(each.axis, assumption=assumption)) for each in timed]


def may_be_clock(column: Trace) -> bool:
    """Whether it rises all through its first recording."""
    return is_counter(column.stretch(*find_recordings(column)[0], 1))


def stated_step_axis(written: str, unit_s: float = 1.0) -> Axis:
    """From a header's step, which six decimals turn from 1 / 8533.33 into 1 / 8547."""
    step, rounding = float(written.replace(",", ".")) * unit_s, last_digit(written) / 2 * unit_s
    if not step > 0:
        return Axis()
    if rounding / step <= RATE_PRECISION:
        return Axis(sample_rate_hz=rate_of_six_digit_step(step))
    rate_hz = float(f"{1 / step:.12g}")
    others = [hz for hz in _NI_RATES_HZ if 1e-9 * step < abs(1 / hz - step) <= rounding]
    if rate_hz.is_integer() and not (others and rounding / step < _NOMINAL_PRECISION):
        return Axis(sample_rate_hz=rate_hz)
    doubt = f"gives the rate to only {rounding / step:.2%}"
    if len(others) == 1:
        doubt += f", and an NI module's would be {others[0]:.7g} Hz"
    return Axis(sample_rate_hz=rate_hz, doubt=doubt)


def usual_rate(step_s: float) -> float | None:
    """The rate of an NI module, or the rate of three digits, that has all but exactly this step."""
    rates_hz = (*_NI_RATES_HZ, float(f"{1 / step_s:.3g}"))
    return next((float(hz) for hz in rates_hz if abs(hz * step_s - 1) < RATE_PRECISION / 10), None)


def last_digit(written: str) -> float:
    """What 1 in a number's last digit is worth."""
    mantissa, _, power = written.upper().replace(",", ".").partition("E")
    return 10.0 ** (int(power or 0) - len(mantissa.partition(".")[2]))


def time_axis(clock: Trace, stated_rate_hz: float | None = None) -> Axis:
    """The rate of a time column, checked against a header's."""
    if clock.unit is None or to_si(clock.unit).si_unit != "s":
        if stated_rate_hz is None:
            return Axis(doubt=_unit_missing(clock, "s", "has"))
        return Axis(sample_rate_hz=stated_rate_hz, doubt=_lost_rows(clock, stated_rate_hz))
    try:
        steps = fit_steps(clock, may_jitter=True)
    except BadInputError as error:
        return Axis(doubt=f"its time column {error}")
    unit_s = to_si(clock.unit).factor
    rate_hz = roundest_rate(steps.step * unit_s, steps.precision)
    axis = Axis(sample_rate_hz=rate_hz, start_s=steps.start * unit_s)
    if stated_rate_hz is not None:
        mismatch = abs(stated_rate_hz / rate_hz - 1)
        if mismatch > max(_RATES_AGREE, steps.precision):
            doubt = (
                f"its header contradicts its data: the header says {stated_rate_hz:.6g} Hz, "
                f"and the time column {rate_hz:.6g} Hz"
            )
            return replace(axis, doubt=doubt)
        if steps.precision > RATE_PRECISION:
            return replace(axis, sample_rate_hz=stated_rate_hz)
    if steps.precision > RATE_PRECISION:
        doubt = f"its time column gives the rate to only {steps.precision:.2%}"
        return replace(axis, doubt=doubt)
    return axis


def _lost_rows(clock: Trace, rate_hz: float) -> str | None:
    """A column with no unit still shows them, if its usual step is the stated rate's."""
    steps = np.diff(clock.read(0, min(clock.length, 4096)))
    if len(steps) and np.isclose(np.median(steps) * rate_hz, _CLOCK_TICKS_PER_S, 0.05).any():
        try:
            fit_steps(clock, may_jitter=True)
        except BadInputError as error:
            return f"its time column {error}"
    return None


def frequency_axis(grid: Trace) -> Axis:
    if grid.unit is None or to_si(grid.unit).si_unit != "Hz":
        return Axis("frequency", doubt=_unit_missing(grid, "Hz", "has"))
    if grid.length > MAX_FREQUENCY_LINES:
        raise BadInputError(f"it has over {MAX_FREQUENCY_LINES:,} frequency lines")
    values = grid.read(0, grid.length).astype(np.float64)
    try:
        steps = fit_steps(grid)
    except BadInputError:
        pass  # An uneven grid is used as it is.
    else:
        even = steps.start + steps.step * np.arange(grid.length)
        if np.abs(even - values).max() > 1e-6 * steps.step:
            values = np.maximum(even, min(values[0], 0))
    return Axis("frequency", frequencies_hz=values * to_si(grid.unit).factor)


def _find_axis(
    columns: list[Trace], names: frozenset[str], si_unit: str
) -> tuple[int, Trace] | None:
    """Prefer a column with both the name and the unit, then the unit, then the name."""
    found = []
    for index, column in enumerate(columns):
        match = match_heading(Heading(column.name, column.unit), names, si_unit)
        unit = match.unit if match else column.unit
        has_unit = unit is not None and to_si(unit).si_unit == si_unit
        if column.is_complex or (unit and not has_unit):
            continue
        # One letter alone is too little: "f" may be a force, and "T" a temperature.
        rises = bool(match or has_unit) and (_rises(column) or may_be_clock(column))
        is_named = match is not None and (len(column.name) > 1 or rises)
        if is_named or (has_unit and rises):
            found.append(((has_unit, is_named, -index), replace(column, unit=unit)))
    if not found:
        return None
    merit, column = max(found, key=lambda pair: pair[0])
    return -merit[2], column


def _is_bare(columns: list[Trace]) -> bool:
    return len(columns) > 1 and columns[0].name == "column 0" and not columns[0].unit


@np.errstate(invalid="ignore")
def _is_bare_spectrum(columns: list[Trace]) -> bool:
    """Whether a table with no header holds frequencies and then magnitudes.

    Magnitudes lie on a floor just above zero, with peaks far above it. Vibration swings to both
    sides of its middle, whatever its offset, and a hammer's pulse is over in a moment.
    """
    if not _is_bare(columns):
        return False
    for column in columns[1:]:
        values = column.read(0, min(column.length, MAX_FREQUENCY_LINES)).real
        least, low, middle, high = np.percentile(values, [0, 5, 50, 95])
        if not (least >= 0 and 0 < low < middle / 2 and high - middle > 2 * (middle - low)):
            return False
    return is_counter(columns[0])


def is_counter(column: Trace) -> bool:
    return column.length >= _FEWEST_OF_A_COUNTER and _rises(column)


def _rises(column: Trace) -> bool:
    count = min(column.length, 4096)
    head = column.read(0, count).real
    if not (head[1:] >= head[:-1]).all():
        return False
    tail = column.read(column.length - count, column.length).real
    return bool((tail[1:] >= tail[:-1]).all() and tail[-1] > head[0])


def _unit_missing(column: Trace, example: str, verb: str) -> str:
    return f'{column.name!r} {verb} no unit: state it, as in --unit "{column.name}={example}"'

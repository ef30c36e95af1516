"""Universal Files: their functions as channels, with names, units and axes."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from boltwatch.acquisition.files.formats.uff_data_sets import (
    Function,
    Point,
    Quantity,
    UnitSystem,
    read_functions,
)
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import parsing
from boltwatch.acquisition.files.signals.axes import frequency_axis, time_axis
from boltwatch.acquisition.files.signals.steps import rate_of_six_digit_step
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Channel
from boltwatch.records.units import STANDARD_GRAVITY, look_up_unit, ratio_unit, root_of_power, to_si

# Function types and axis quantities, as the format numbers them.
_GENERAL, _TIME_RESPONSE = 0, 1
_RESPONSE_FUNCTIONS = (4, 5)
_POWER_SPECTRA, _DENSITY = (2, 9, 10), 9
_LINEAR_SPECTRUM = 12
_SPECTRA = (*_RESPONSE_FUNCTIONS, *_POWER_SPECTRA, _LINEAR_SPECTRUM, 3, 6)
_AXIS_UNITS = {17: "s", 18: "Hz", 19: "rpm", 20: "order"}
_MOTIONS, _FORCES = {8: "m", 11: "m/s", 12: "m/s2"}, (9, 13)
_ROTATIONS = (4, 5, 6)
_FOOT_M, _INCH_M, _POUND_FORCE_N = (to_si(unit).factor for unit in ("ft", "in", "lbf"))
_UNIT_SYSTEMS = {
    1: (1.0, 1.0),
    2: (_FOOT_M, _POUND_FORCE_N),
    3: (1.0, STANDARD_GRAVITY),
    4: (_FOOT_M, _POUND_FORCE_N * _FOOT_M / STANDARD_GRAVITY),
    5: (1e-3, 1e-3),
    6: (1e-2, 1e-2),
    7: (_INCH_M, _POUND_FORCE_N),
    8: (1e-3, STANDARD_GRAVITY),
}
"""The metres and newtons in each one's units. Any other states its own."""


def read_traces(path: Path, options: ReadOptions, resources: ExitStack) -> list[Trace]:
    with parsing("UFF"):
        functions = read_functions(path.read_bytes(), options.encoding)
    if not functions:
        raise BadInputError("it holds no data set 58, which is where UFF keeps measurements")
    has_responses = any(function.kind in _RESPONSE_FUNCTIONS for function in functions)
    spectra = _RESPONSE_FUNCTIONS if has_responses else (*_POWER_SPECTRA, _LINEAR_SPECTRUM)
    names = _names(functions[: _channel_count(functions)])
    traces = []
    for index, function in enumerate(functions):
        hit, channel = divmod(index, len(names))
        unit, factor = _unit(function)
        trace = Trace.of(
            names[channel],
            unit,
            function.values if factor == 1 else function.values * factor,
            axis=_axis(function),
            group=f"record {hit + 1}" if len(names) < len(functions) else None,
            reference=_reference(function),
            is_signal=function.kind in (_GENERAL, _TIME_RESPONSE, *spectra),
            is_power=function.kind in _POWER_SPECTRA,
        )
        traces.append(trace)
    return traces


def _channel_count(functions: list[Function]) -> int:
    """Fewer than the functions, if they go through the same channels again for each hit."""
    if any(function.kind != _TIME_RESPONSE for function in functions):
        return len(functions)
    channels = [(f.response, f.ordinate, "" if f.response.node else f.titles[0]) for f in functions]
    count = len(set(channels))
    if channels != channels[:count] * (len(channels) // count):
        return len(functions)
    if count > 1:
        return count
    # Some programs give all their channels one point, so something else must show a repeat.
    has_one_title = len({f.titles[0] for f in functions}) == 1
    occasions = {(f.titles[2], f.version, f.start) for f in functions}
    is_repeated = functions[0].response.node and has_one_title and len(occasions) == len(functions)
    return 1 if is_repeated else len(functions)


def _names(functions: list[Function]) -> list[str]:
    """Programs name a channel in different fields. Take the first that tells them apart."""
    entities = [function.response.name for function in functions]
    titles = [function.titles[0] for function in functions]
    points = [
        f"node {point.node} direction {point.direction}" if point.node else ""
        for point in (function.response for function in functions)
    ]
    pairs = [f"{point} {title}".strip() for point, title in zip(points, titles, strict=True)]
    for names in (entities, titles, points, pairs):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"channel {number}" for number in range(len(functions))]


def _reference(function: Function) -> Channel | None:
    """Where the function names it."""
    name, unit = function.reference.name or function.titles[1], function.denominator.unit
    if not (name and function.reference.node and function.kind in _RESPONSE_FUNCTIONS):
        return None
    return Channel(name, to_si(unit).si_unit if unit else None, role="reference")


def _unit(function: Function) -> tuple[str | None, float]:
    """With the factor that takes the values to it."""
    above, factor = _unit_of(function.ordinate, function.response, function.system)
    if not above:
        return None, 1.0
    if function.kind in _POWER_SPECTRA:
        # Some programs state only what was squared, and leave the rest to the function's type.
        squared = f"({above})^2" if look_up_unit(above) else above
        is_density = function.kind == _DENSITY and not squared.lower().endswith("hz")
        unit = f"{squared}/Hz" if is_density else squared
        return unit if root_of_power(unit) else above, factor**2
    below, divisor = _unit_of(function.denominator, function.reference, function.system)
    if below and function.kind in _RESPONSE_FUNCTIONS:
        return ratio_unit(above, below), factor / divisor
    return above, factor


def _unit_of(quantity: Quantity, point: Point, system: UnitSystem | None) -> tuple[str, float]:
    """A label wins over the file's unit system, as the format says."""
    if quantity.unit or system is None or abs(point.direction) in _ROTATIONS:
        return quantity.unit, 1.0
    if system.code not in _UNIT_SYSTEMS and not min(system.per_metre, system.per_newton) > 0:
        raise BadInputError("its data set 164 has a unit factor that is not above zero")
    metres, newtons = _UNIT_SYSTEMS.get(system.code) or (
        1 / system.per_metre,
        1 / system.per_newton,
    )
    if quantity.code in _MOTIONS:
        return _MOTIONS[quantity.code], metres
    return ("N", newtons) if quantity.code in _FORCES else ("", 1.0)


def _axis(function: Function) -> Axis:
    label = function.abscissa.unit
    by_type = "Hz" if function.kind in _SPECTRA else None
    by_type = "s" if function.kind == _TIME_RESPONSE else by_type
    unit = label if look_up_unit(label) else _AXIS_UNITS.get(function.abscissa.code, by_type)
    if unit is None or (conversion := to_si(unit)).si_unit not in ("s", "Hz"):
        return Axis(doubt="its axis is neither time nor frequency")
    if function.places is not None:
        grid = Trace.of("its axis", unit, function.places)
        return frequency_axis(grid) if conversion.si_unit == "Hz" else time_axis(grid)
    if conversion.si_unit == "Hz":
        even = function.start + function.step * np.arange(len(function.values))
        return frequency_axis(Trace.of("its axis", unit, even))
    step_s = function.step * conversion.factor
    rate_hz = rate_of_six_digit_step(step_s) if step_s > 0 else None
    return Axis(sample_rate_hz=rate_hz, start_s=function.start * conversion.factor)

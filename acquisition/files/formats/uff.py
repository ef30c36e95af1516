"""Universal Files: data sets 58 and 58b, with the units of data set 164."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyuff
from numpy.typing import NDArray

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import parsing
from boltwatch.acquisition.files.signals.axes import frequency_axis, time_axis
from boltwatch.acquisition.files.signals.steps import rate_of_six_digit_step
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Channel
from boltwatch.records.units import look_up_unit, ratio_unit, to_si

DataSet = dict[str, Any]

# Function types and axis quantities, as the format numbers them.
_GENERAL, _TIME_RESPONSE = 0, 1
_RESPONSE_FUNCTIONS = (4, 5)
_POWER_SPECTRA = (2, 9, 10)
_LINEAR_SPECTRUM = 12
_SPECTRA = (*_RESPONSE_FUNCTIONS, *_POWER_SPECTRA, _LINEAR_SPECTRUM, 3, 6)
_AXIS_UNITS = {17: "s", 18: "Hz", 19: "rpm", 20: "order"}
_QUANTITY_UNITS = {8: "{length}", 11: "{length}/s", 12: "{length}/s2", 9: "{force}", 13: "{force}"}
_UNIT_SYSTEMS = {
    1: ("m", "N"),
    2: ("ft", "lbf"),
    3: ("m", "kgf"),
    4: ("ft", "poundal"),
    5: ("mm", "mN"),
    6: ("cm", "cN"),
    7: ("in", "lbf"),
    8: ("mm", "kgf"),
}
_MOST_PADDING = 5
"""Some analysers fill the last line of six values with zeros."""


def read_traces(path: Path, options: ReadOptions, resources: ExitStack) -> list[Trace]:
    _check_whole(path)
    with parsing("UFF"):
        file = pyuff.UFF(str(path))
        types = list(file.get_set_types())
        functions = [file.read_sets(index) for index, kind in enumerate(types) if kind == 58]
        system = file.read_sets(types.index(164))["units_code"] if 164 in types else None
    if not functions:
        raise BadInputError("it holds no data set 58, which is where UFF keeps measurements")
    has_responses = any(function["func_type"] in _RESPONSE_FUNCTIONS for function in functions)
    spectra = _RESPONSE_FUNCTIONS if has_responses else (*_POWER_SPECTRA, _LINEAR_SPECTRUM)
    traces = []
    for name, function in zip(_names(functions), functions, strict=True):
        values = _values(function, name)
        trace = Trace.of(
            name,
            _unit(function, system),
            values,
            axis=_axis(function, len(values)),
            reference=_reference(function),
            is_signal=function["func_type"] in (_GENERAL, _TIME_RESPONSE, *spectra),
            is_power=function["func_type"] in _POWER_SPECTRA,
        )
        traces.append(trace)
    return traces


def _check_whole(path: Path) -> None:
    """pyuff passes over a last data set that is never closed."""
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 1024))
        tail = stream.read().rstrip(b" \t\r\n\x1a\0")
    if not tail.endswith(b"    -1") or re.search(rb"    -1\s+-1$", tail):
        raise BadInputError(
            "it is cut off (truncated), or not a UFF file: its last data set has no closing -1"
        )


def _values(function: DataSet, name: str) -> NDArray[Any]:
    values: NDArray[Any] = function["data"]
    announced = function["num_pts"]
    surplus = values[announced:]
    if len(values) < announced or len(surplus) > _MOST_PADDING or surplus.any():
        raise BadInputError(
            f"its header contradicts its data: {name!r} announces {announced:,} values and "
            f"holds {len(values):,}, so it is cut off (truncated) or damaged"
        )
    return values[:announced]


def _names(functions: list[DataSet]) -> list[str]:
    """Programs name a channel in different fields. Take the first that tells them apart."""
    entities = [_label(function, "rsp_ent_name") for function in functions]
    titles = [_label(function, "id1") for function in functions]
    points = [
        f"node {f['rsp_node']} direction {f['rsp_dir']}" if f["rsp_node"] else "" for f in functions
    ]
    pairs = [f"{point} {title}".strip() for point, title in zip(points, titles, strict=True)]
    for names in (entities, titles, points, pairs):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"channel {number}" for number in range(len(functions))]


def _reference(function: DataSet) -> Channel | None:
    """Where the function names it."""
    name, unit = _label(function, "ref_ent_name"), _label(function, "orddenom_axis_units_lab")
    name = name or _label(function, "id2")
    if not (name and function["ref_node"] and function["func_type"] in _RESPONSE_FUNCTIONS):
        return None
    return Channel(name, to_si(unit).si_unit if unit else None, role="reference")


def _unit(function: DataSet, system: int | None) -> str | None:
    def unit_of(part: str) -> str:
        label = _label(function, f"{part}_axis_units_lab")
        if label or system not in _UNIT_SYSTEMS:
            return label
        length, force = _UNIT_SYSTEMS[system]
        template = _QUANTITY_UNITS.get(function[f"{part}_spec_data_type"], "")
        return template.format(length=length, force=force)

    above, below = unit_of("ordinate"), unit_of("orddenom")
    is_ratio = above and below and function["func_type"] in _RESPONSE_FUNCTIONS
    return ratio_unit(above, below) if is_ratio else above or None


def _axis(function: DataSet, count: int) -> Axis:
    label = _label(function, "abscissa_axis_units_lab")
    by_type = "Hz" if function["func_type"] in _SPECTRA else None
    by_type = "s" if function["func_type"] == _TIME_RESPONSE else by_type
    stated = _AXIS_UNITS.get(function["abscissa_spec_data_type"], by_type)
    unit = label if look_up_unit(label) else stated
    grid = Trace.of("its axis", unit, np.asarray(function["x"][:count]))
    if unit is None or to_si(unit).si_unit not in ("s", "Hz"):
        return Axis(doubt="its axis is neither time nor frequency")
    if to_si(unit).si_unit == "Hz":
        return frequency_axis(grid)
    if not function["abscissa_spacing"]:
        return time_axis(replace(grid, name="time"))
    step_s = function["abscissa_inc"] * to_si(unit).factor
    return Axis(sample_rate_hz=rate_of_six_digit_step(step_s) if step_s > 0 else None)


def _label(function: DataSet, key: str) -> str:
    text = str(function.get(key) or "").strip()
    return "" if text.upper() == "NONE" else text

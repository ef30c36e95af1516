"""Functions as data sets 58 of a Universal File, in ASCII and double precision."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.responses import COHERENCE, DISTORTION, LEVEL
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Channel, FrequencyRecord, TimeRecord
from boltwatch.records.units import split_ratio


class FunctionType(IntEnum):
    GENERAL = 0
    TIME_RESPONSE = 1
    FREQUENCY_RESPONSE = 4
    COHERENCE = 6
    POWER_SPECTRAL_DENSITY = 9


# The format's codes for quantities, by their units.
_AXIS_CODES = {"s": 17, "Hz": 18, "row": 0}
_QUANTITY_CODES = {"m": 8, "m/s": 11, "m/s2": 12, "N": 13, "Pa": 15}
_ALONG_A_LINE = ("m", "m/s", "m/s2", "N")
_SCALAR, _PLUS_Z = 0, 3
_DIRECTION = re.compile(r"(?:^|(?<=[\W\d_]))([+-]?)([xyz])([+-]?)$", re.IGNORECASE)
_SI_UNITS = {
    "type": 164,
    "units_code": 1,
    "units_description": "SI: Meter (newton)",
    "temp_mode": 1,
    "length": 1.0,
    "force": 1.0,
    "temp": 1.0,
    "temp_offset": 273.15,
}
_ENTITY_WIDTH = 10


@dataclass(frozen=True)
class Point:
    """Where something was measured."""

    node: int
    name: str = ""
    direction: int = _SCALAR

    @classmethod
    def of(cls, node: int, name: str, unit: str | None) -> "Point":
        """A name may end in its direction, as ``tip -Y`` does. Other motions count as +Z."""
        if match := _DIRECTION.search(name):
            sign = -1 if "-" in match[1] + match[3] else 1
            return cls(node, name, sign * ("xyz".index(match[2].lower()) + 1))
        return cls(node, name, _PLUS_Z if unit in _ALONG_A_LINE else _SCALAR)


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    unit: str | None
    axis: NDArray[np.float64]
    values: NDArray[Any]
    response: Point
    kind: FunctionType = FunctionType.GENERAL
    reference: Point = Point(0)
    per_unit: str | None = None


def write_signals(path: Path, record: TimeRecord, acquired: datetime | None) -> None:
    times_s = np.arange(record.samples.shape[1]) / record.sample_rate_hz
    kind = FunctionType.TIME_RESPONSE
    functions = [
        Function(c.name, c.unit, times_s, row, Point.of(node, c.name, c.unit), kind)
        for node, (c, row) in enumerate(zip(record.channels, record.samples, strict=True), 1)
    ]
    write_functions(path, "s", functions, acquired=acquired)


def write_responses(path: Path, record: FrequencyRecord, acquired: datetime | None) -> None:
    """The responses are nodes 1, 2 and so on, and the reference is the next."""
    grid_hz = record.frequencies_hz
    if not _is_even(grid_hz) and len({f"{hz:.5e}" for hz in grid_hz}) < len(grid_hz):
        raise BadInputError("UFF's six digits cannot tell these lines apart: write MAT instead")
    write_functions(path, "Hz", list(_response_functions(record)), [_SI_UNITS], acquired)


def _response_functions(record: FrequencyRecord) -> Iterator[Function]:
    source, grid_hz = record.reference or Channel(""), record.frequencies_hz
    functions = []
    for node, (channel, values) in enumerate(zip(record.channels, record.values, strict=True), 1):
        unit, per_unit = split_ratio(channel.unit, source.unit)
        own = Function(channel.name, unit, grid_hz, values, Point.of(node, channel.name, unit))
        if per_unit == "sqrt(Hz)":
            kind = FunctionType.POWER_SPECTRAL_DENSITY
            own = replace(own, unit=f"({unit})^2/Hz", values=np.abs(values) ** 2, kind=kind)
        elif per_unit or record.reference or np.iscomplexobj(values):
            reference = Point.of(len(record.channels) + 1, source.name, per_unit)
            kind = FunctionType.FREQUENCY_RESPONSE
            own = replace(own, kind=kind, reference=reference, per_unit=per_unit)
        functions.append(own)
    yield from functions
    for word, kind, rows in (
        (COHERENCE, FunctionType.COHERENCE, record.coherence),
        (DISTORTION, FunctionType.GENERAL, record.distortion_ratio),
    ):
        for own, row in zip(functions, () if rows is None else rows, strict=False):
            name = f"{own.name} {word}"
            yield Function(name, None, grid_hz, row, own.response, kind, own.reference)
    if record.level_rms is not None:
        unit = source.unit or functions[0].per_unit
        yield Function(LEVEL, unit, grid_hz, record.level_rms, functions[0].reference)


def write_functions(
    path: Path,
    axis_unit: str,
    functions: Sequence[Function],
    before: Sequence[Any] = (),
    acquired: datetime | None = None,
) -> None:
    """`before` are data sets of other kinds, as pyuff takes them."""
    import pyuff

    if not functions or any(len(function.axis) < 2 for function in functions):
        raise BadInputError("UFF needs at least two values of each function: write CSV instead")
    if not all(np.isfinite(function.values).all() for function in functions):
        # pyuff would write them as zeros.
        raise BadInputError("UFF cannot hold missing or infinite values: write MAT or TDMS instead")
    data_sets = [
        {
            "type": 58,
            "func_type": int(function.kind),
            "func_id": number,
            "id1": _field(function.name, 80),
            "id2": _field(function.reference.name, 80),
            "id3": f"{acquired:%d-%b-%y %H:%M:%S} UTC" if acquired else "NONE",
            **_point_fields("rsp", function.response),
            **_point_fields("ref", function.reference),
            "abscissa_spacing": int(_is_even(function.axis)),
            "abscissa_spec_data_type": _AXIS_CODES[axis_unit],
            "abscissa_axis_units_lab": axis_unit,
            "ordinate_spec_data_type": _QUANTITY_CODES.get(function.unit or "", 0),
            "ordinate_axis_units_lab": _field(function.unit, 20),
            "orddenom_spec_data_type": _QUANTITY_CODES.get(function.per_unit or "", 0),
            "orddenom_axis_units_lab": _field(function.per_unit, 20),
            "x": function.axis,
            "data": function.values,
        }
        for number, function in enumerate(functions, 1)
    ]

    class Appender(pyuff.UFF):  # type: ignore[misc]
        def refresh(self) -> None:
            """After each data set, pyuff would read the whole file again."""

    Appender(str(path)).write_sets([*map(dict, before), *data_sets], mode="add")


def _point_fields(side: str, point: Point) -> dict[str, Any]:
    """A name that would have to be cut stands only in the title, where it is whole."""
    fits = point.name.isascii() and len(point.name) <= _ENTITY_WIDTH
    return {
        f"{side}_ent_name": _field(point.name if fits else None, _ENTITY_WIDTH),
        f"{side}_node": point.node,
        f"{side}_dir": point.direction,
    }


def _is_even(axis: NDArray[np.float64]) -> bool:
    return np.allclose(np.diff(axis), np.diff(axis[:2]), rtol=1e-6, atol=0)


def _field(text: str | None, width: int) -> str:
    """One line of a fixed width, which cannot be taken for the ``-1`` that ends a data set."""
    return " ".join((text or "").split())[:width] or "NONE"

"""Tracked points: a row per picture, and the columns ``x0 [mm]``, ``y0 [mm]``, ``x1 [mm]``..."""

import re

import numpy as np

from boltwatch.acquisition.files.headings import match_heading
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import Heading, name_key
from boltwatch.records.record import PointRecord
from boltwatch.records.units import convert

_COORDINATE = re.compile(r"([xy])_?(\d+)(?:_[a-z]+)?")


def holds_points(columns: list[Trace]) -> bool:
    """Two accelerometers may be named x0 and y0 too, so the unit must not say otherwise."""
    coordinates = _coordinates(columns)
    first = coordinates.get(("x", 0))
    if first is None or len(coordinates) < 3:
        return False
    return first.unit is None or not ("/" in first.unit or first.unit.lower() in ("g", "v"))


def point_record(columns: list[Trace], options: ReadOptions) -> PointRecord:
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

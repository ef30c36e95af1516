"""The structs that Simcenter Testlab saves in a MAT file, each with x_values and y_values."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from boltwatch.acquisition.files.signals.axes import frequency_axis, time_axis
from boltwatch.acquisition.files.signals.steps import roundest_rate
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.acquisition.files.tables.layout import MAX_COLUMNS
from boltwatch.records.errors import BadInputError
from boltwatch.records.units import to_si


def is_testlab(variable: Any) -> bool:
    return isinstance(variable, Mapping) and all(
        isinstance(variable.get(key), Mapping) for key in ("x_values", "y_values")
    )


def block_traces(name: str, block: Mapping[str, Any]) -> Iterator[Trace]:
    """The values are stored in SI, and the quantity's factor takes them to its label's unit."""
    quantity, record = block["y_values"].get("quantity", {}), block.get("function_record", {})
    values = np.asarray(block["y_values"]["values"])
    length = int(block["x_values"].get("number_of_values", len(values)))
    rows = np.atleast_2d(values.T if len(values) == length else values)
    if rows.shape[1] != length or len(rows) > MAX_COLUMNS:
        raise BadInputError(
            f"its header contradicts its data: {name!r} announces {length:,} values, and holds "
            f"{' by '.join(map(str, values.shape))}"
        )
    names = np.ravel(record.get("name", [])).tolist()
    if len(set(names)) != len(rows):
        names = [f"{name} {row}" for row in range(len(rows))]
    scale = quantity.get("unit_transformation", {})
    labels, factors, offsets, kinds = (
        np.broadcast_to(each if np.size(each) else "", len(rows))
        for each in (
            quantity.get("label", ""),
            scale.get("factor", 1.0),
            scale.get("offset", 0.0),
            record.get("type", ""),
        )
    )
    axis = _axis(block["x_values"], length)
    for index, row in enumerate(rows):
        yield Trace.of(
            str(names[index]),
            str(labels[index]) or None,
            row * factors[index] + offsets[index],
            axis=axis,
            group=name,
            is_signal="coherence" not in str(kinds[index]).lower(),
        )


def _axis(x_values: Mapping[str, Any], length: int) -> Axis:
    unit = str(x_values.get("quantity", {}).get("label", ""))
    si_unit = to_si(unit).si_unit
    if si_unit not in ("s", "Hz") or unit.lower() == "rpm":
        return Axis(doubt="its x_values are neither times nor frequencies")
    if "increment" not in x_values:
        grid = Trace.of("x_values", si_unit, np.ravel(x_values["values"]))
        return time_axis(grid) if si_unit == "s" else frequency_axis(grid)
    start, step = float(x_values.get("start_value", 0)), float(x_values["increment"])
    if si_unit == "Hz":
        return frequency_axis(Trace.of("x_values", "Hz", start + step * np.arange(length)))
    return Axis(sample_rate_hz=roundest_rate(step, 1e-7) if step > 0 else None, start_s=start)

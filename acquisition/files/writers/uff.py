"""Functions as data sets 58 of a Universal File, in ASCII and double precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltwatch.records.errors import BadInputError

# The format's codes: a function's type and its axis's quantity, by the axis's unit.
_AXIS_CODES = {"s": (1, 17), "Hz": (4, 18), "row": (0, 0)}
_QUANTITY_CODES = {"m": 8, "m/s": 11, "m/s2": 12, "N": 13, "Pa": 15}


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    unit: str | None
    axis: NDArray[np.float64]
    values: NDArray[Any]


def write_functions(path: Path, axis_unit: str, functions: Sequence[Function]) -> None:
    import pyuff

    if not functions or any(len(function.axis) < 2 for function in functions):
        raise BadInputError("UFF needs at least two values of each function: write CSV instead")
    if not all(np.isfinite(function.values).all() for function in functions):
        # pyuff would write them as zeros.
        raise BadInputError("UFF cannot hold missing or infinite values: write TDMS instead")
    function_type, axis_quantity = _AXIS_CODES[axis_unit]
    data_sets = [
        {
            "type": 58,
            "func_type": function_type,
            "id1": _field(function.name, 80),
            "rsp_node": node,
            "rsp_dir": 0,
            "ref_node": 0,
            "ref_dir": 0,
            "abscissa_spacing": int(_is_even(function.axis)),
            "abscissa_spec_data_type": axis_quantity,
            "abscissa_axis_units_lab": axis_unit,
            "ordinate_spec_data_type": _QUANTITY_CODES.get(function.unit or "", 0),
            "ordinate_axis_units_lab": _field(function.unit, 20),
            "orddenom_spec_data_type": 0,
            "x": function.axis,
            "data": function.values,
        }
        for node, function in enumerate(functions, 1)
    ]
    pyuff.UFF(str(path)).write_sets(data_sets, mode="add")


def _is_even(axis: NDArray[np.float64]) -> bool:
    return np.allclose(np.diff(axis), axis[1] - axis[0], rtol=1e-6, atol=0)


def _field(text: str | None, width: int) -> str:
    """One line of a fixed width, which cannot be taken for the ``-1`` that ends a data set."""
    return " ".join((text or "").split())[:width] or "NONE"

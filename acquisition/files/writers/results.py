"""A table of results as a CSV, TDMS, UFF or MAT file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.acquisition.files.writers.mat import cell_array, write_variables
from boltwatch.acquisition.files.writers.tables import Cell, write_csv
from boltwatch.acquisition.files.writers.uff import Function, Point, write_functions
from boltwatch.records.errors import BadInputError

MAX_UFF_ROWS = 1_000_000
MAX_MAT_ROWS = 250_000
_LONGEST_MATLAB_NAME = 63
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Field:
    """A column of results. Times are datetimes with a zone; any other cell may be None."""

    name: str
    kind: Literal["number", "text", "time"] = "number"
    unit: str | None = None


def write_results(path: Path, fields: Sequence[Field], rows: Iterable[Sequence[Cell]]) -> None:
    """Write in the format that the extension names. CSV and TDMS are streamed.

    In UFF and MAT, times become seconds since 1970. UFF leaves out text and empty cells.
    """
    extension = path.suffix.lower()
    if extension == ".csv":
        write_csv(path, [f"{f.name} [{f.unit}]" if f.unit else f.name for f in fields], rows)
    elif extension in (".tdms", ".uff", ".unv", ".mat"):
        write = {".tdms": _write_tdms, ".mat": _write_mat}.get(extension, _write_uff)
        with replacing(path) as draft:
            write(draft, fields, rows)
    else:
        raise BadInputError(f"{path.name}: the extension must be .csv, .tdms, .uff or .mat")


def _write_tdms(path: Path, fields: Sequence[Field], rows: Iterable[Sequence[Cell]]) -> None:
    from nptdms import ChannelObject, GroupObject, TdmsWriter

    remaining = iter(rows)
    with TdmsWriter(path) as writer:
        writer.write_segment([GroupObject("Results")])
        while block := list(islice(remaining, _ROWS_AT_ONCE)):
            channels = [
                ChannelObject("Results", f.name, _array(f, cells), {"unit_string": f.unit or ""})
                for f, cells in zip(fields, zip(*block, strict=True), strict=True)
            ]
            writer.write_segment(channels)


def _write_uff(path: Path, fields: Sequence[Field], rows: Iterable[Sequence[Cell]]) -> None:
    kept = [(index, field) for index, field in enumerate(fields) if field.kind != "text"]
    numbers = np.fromiter(
        (_number(row[index]) for row in islice(rows, MAX_UFF_ROWS + 1) for index, _ in kept), float
    ).reshape(-1, len(kept))
    if len(numbers) > MAX_UFF_ROWS:
        raise BadInputError(f"UFF is limited to {MAX_UFF_ROWS:,} results: write CSV or TDMS")
    functions: list[Function] = []
    for (_, field), values in zip(kept, numbers.T, strict=True):
        # An axis has six digits in UFF, too few for a time, so the axis is the row's number.
        known = np.flatnonzero(np.isfinite(values))
        if len(known) > 1:
            unit = "s" if field.kind == "time" else field.unit
            axis, point = known.astype(np.float64), Point(len(functions) + 1)
            functions.append(Function(field.name, unit, axis, values[known], point))
    write_functions(path, "row", functions)


def _write_mat(path: Path, fields: Sequence[Field], rows: Iterable[Sequence[Cell]]) -> None:
    """A variable for each column, and the struct ``units`` with a field of the same name."""
    remaining, count = iter(rows), 0
    blocks: list[list[NDArray[Any]]] = [[np.empty(0)] for _ in fields]
    while block := list(islice(remaining, _ROWS_AT_ONCE)):
        if (count := count + len(block)) > MAX_MAT_ROWS:
            raise BadInputError(f"MAT is limited to {MAX_MAT_ROWS:,} results: write CSV or TDMS")
        for field, column, cells in zip(fields, blocks, zip(*block, strict=True), strict=True):
            is_text = field.kind == "text"
            column.append(_array(field, cells) if is_text else np.array([*map(_number, cells)]))
    variables: dict[str, Any] = {}
    units = {}
    for number, (field, column) in enumerate(zip(fields, blocks, strict=True)):
        name = "_".join(re.findall("[A-Za-z0-9]+", field.name))
        if name in variables or len(name) > _LONGEST_MATLAB_NAME:
            name = f"{name[: _LONGEST_MATLAB_NAME - 8]}_{number}"
        variables[name] = np.concatenate(column)
        units[name] = "s" if field.kind == "time" else field.unit or ""
    headings = cell_array([field.name for field in fields])
    write_variables(path, variables | {"units": units, "headings": headings})


def _array(field: Field, cells: Sequence[Any]) -> NDArray[Any]:
    if field.kind == "time":
        return np.array([cell.astimezone(UTC).replace(tzinfo=None) for cell in cells], "M8[us]")
    if field.kind == "text":
        return np.array(["" if cell is None else str(cell) for cell in cells], dtype=object)
    return np.array([_number(cell) for cell in cells])


def _number(cell: Any) -> float:
    if cell is None:
        return np.nan
    return float(cell.timestamp() if hasattr(cell, "timestamp") else cell)

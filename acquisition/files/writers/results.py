"""A table of results as a CSV, TDMS or UFF file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.acquisition.files.writers.tables import Cell, write_csv
from boltwatch.acquisition.files.writers.uff import Function, write_functions
from boltwatch.records.errors import BadInputError

MAX_UFF_ROWS = 1_000_000
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Field:
    """A column of results. Times are datetimes with a zone; any other cell may be None."""

    name: str
    kind: Literal["number", "text", "time"] = "number"
    unit: str | None = None


def write_results(path: Path, fields: Sequence[Field], rows: Iterable[Sequence[Cell]]) -> None:
    """Write in the format that the extension names. CSV and TDMS are streamed.

    UFF holds only numbers: text and empty cells are left out, and times become seconds since 1970.
    """
    extension = path.suffix.lower()
    if extension == ".csv":
        write_csv(path, [f"{f.name} [{f.unit}]" if f.unit else f.name for f in fields], rows)
    elif extension in (".tdms", ".uff", ".unv"):
        with replacing(path) as draft:
            (_write_tdms if extension == ".tdms" else _write_uff)(draft, fields, rows)
    else:
        raise BadInputError(f"{path.name}: the extension must be .csv, .tdms or .uff")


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
    functions = []
    for (_, field), values in zip(kept, numbers.T, strict=True):
        # An axis has six digits in UFF, too few for a time, so the axis is the row's number.
        known = np.flatnonzero(np.isfinite(values))
        if len(known) > 1:
            unit = "s" if field.kind == "time" else field.unit
            functions.append(Function(field.name, unit, known.astype(np.float64), values[known]))
    write_functions(path, "row", functions)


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

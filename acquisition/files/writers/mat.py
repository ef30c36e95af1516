"""Variables as a MAT file of version 5, which MATLAB, Octave and SciPy open."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltwatch.records.format import take_apart
from boltwatch.records.record import FrequencyRecord, TimeRecord


def write_record_variables(
    record: TimeRecord | FrequencyRecord, path: Path, acquired: datetime | None
) -> None:
    """Each channel is a column, as MATLAB's own functions expect. `header` says all the rest."""
    header, arrays = take_apart(record)
    variables: dict[str, Any] = {name: array.T for name, array in arrays.items()}
    variables["names"] = cell_array([each.name for each in record.channels])
    variables["units"] = cell_array([each.unit or "" for each in record.channels])
    if isinstance(record, TimeRecord):
        variables["sample_rate_hz"] = float(record.sample_rate_hz)
    elif reference := record.reference:
        variables |= {"reference_name": reference.name, "reference_unit": reference.unit or ""}
    if acquired:
        variables["acquired"] = acquired.isoformat()
    write_variables(path, variables | {"header": header})


def write_variables(path: Path, variables: Mapping[str, Any]) -> None:
    from scipy.io import savemat

    with path.open("wb") as stream:
        savemat(stream, variables, long_field_names=True, oned_as="column")


def cell_array(texts: Sequence[str]) -> NDArray[np.object_]:
    return np.array(texts, dtype=object)

"""NumPy files: plain arrays, or a record in Boltwatch's own format. Nothing is unpickled."""

from pathlib import Path

import numpy as np

from boltwatch.acquisition.files.formats.variables import variable_traces
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import parsing
from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Record


def read_numpy_file(path: Path, options: ReadOptions) -> Record | list[Trace]:
    with parsing("NumPy"), path.open("rb") as stream:
        try:
            loaded = np.load(stream, allow_pickle=False)
            arrays = {"data": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise BadInputError(
                "it holds pickled Python objects, which are never loaded because they can run "
                "code: save plain arrays of numbers and strings"
            ) from error
    if "header" in arrays and b'"boltwatch_record"' in arrays["header"].tobytes():
        from boltwatch.records.format import decode_record

        return decode_record(path.read_bytes())
    return variable_traces(arrays, options)

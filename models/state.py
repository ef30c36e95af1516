"""Fitted models as bytes: an NPZ archive of arrays and one JSON document, never a pickle.

No class or module is named in them, so code may move. But a stored dataclass's field names are
its keys: to rename or add one is to change the format.
"""

import io
import json
import math
import zipfile
from dataclasses import dataclass, fields
from functools import cache, partial
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy

from boltwatch.models.errors import UnreadableBaselineError

State = dict[str, Any]
"""JSON values and numeric NumPy arrays, nested in dicts and lists."""

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_DOCUMENT_BYTES = 32 * 2**20
"""Of an upload. Parsing JSON can take 25 times its size."""
_MAX_UPLOADED_ARRAYS = 10_000
_DIRECTORY_ENTRY = b"PK\x01\x02"
_ARRAY_KEY = "$array"


@dataclass(frozen=True, eq=False)
class Stored:
    """A dataclass whose fields are arrays and JSON values, and so are its state as they are."""

    def to_state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state)


def pack_state(state: State) -> bytes:
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {_ARRAY_KEY: name}

    document = json.dumps(state, default=set_aside, allow_nan=False).encode()
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, document=np.bytes_(document), **arrays)
    return archive.getvalue()


def unpack_state(packed: bytes, *, is_upload: bool = False) -> State:
    """Undo `pack_state`, or raise `UnreadableBaselineError`. An upload has tighter limits."""
    try:
        # Opening an archive makes an object for each entry of its directory.
        if is_upload and packed.count(_DIRECTORY_ENTRY) > _MAX_UPLOADED_ARRAYS:
            raise ValueError(f"it has over {_MAX_UPLOADED_ARRAYS:,} arrays")
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB")
            # Or a document that names one array many times would unpack it as often.
            load = cache(partial(_load_array, archive, is_upload))
            state: State = json.loads(
                load("document").item(),
                object_hook=lambda node: load(node[_ARRAY_KEY]) if _ARRAY_KEY in node else node,
            )
    except Exception as error:  # Damage makes zipfile, zlib, NumPy and json raise a dozen kinds.
        raise UnreadableBaselineError(f"not a whole Boltwatch baseline: {error}") from error
    return state


def _load_array(archive: zipfile.ZipFile, is_upload: bool, name: str) -> np.ndarray:
    """Only as `pack_state` writes one, and only if it is no larger than the archive says."""
    entry = archive.getinfo(f"{name}.npy")
    with archive.open(entry) as stream:
        is_bounded = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not is_bounded or npy.read_magic(stream) != (1, 0):
            raise ValueError(f"{name} is not packed as NumPy packs")
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if is_upload and dtype.itemsize > MAX_DOCUMENT_BYTES:
            raise ValueError(f"its {name} is over {MAX_DOCUMENT_BYTES >> 20} MiB")
        if math.prod(shape) * dtype.itemsize > entry.file_size:
            raise ValueError(f"{name} is cut short")
    with archive.open(entry) as stream:
        return npy.read_array(stream, allow_pickle=False)

"""MATLAB files up to version 7.3."""

import json
import struct
import warnings
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io.matlab import MatlabFunction, MatlabOpaque, loadmat, matfile_version

from boltwatch.acquisition.files.formats.testlab import block_traces, is_testlab
from boltwatch.acquisition.files.formats.variables import variable_traces
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import check_loaded_size, parsing
from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.format import put_together
from boltwatch.records.record import Record

_VECTORS = {"frequencies_hz", "level_rms"}
_MATRICES = {"samples", "values", "coherence", "distortion_ratio"}
_VERSION_7_3 = 2
_HEADER_BYTES = 128
_MATRIX_ELEMENT, _COMPRESSED_ELEMENT = 14, 15
_ELEMENT_TYPES = (*range(1, 8), 9, 12, 13, _MATRIX_ELEMENT, 16, 17, 18)
_ARRAY_CLASSES, _SPARSE_CLASS, _COMPLEX_FLAG = range(4, 16), 5, 0x800


def read_traces(path: Path, options: ReadOptions, resources: ExitStack) -> list[Trace] | Record:
    """A file that Boltwatch wrote gives its record."""
    # It warns of each object that it leaves out. Those are never signals that we could use.
    with parsing("MAT"), warnings.catch_warnings(action="ignore"):
        is_hdf5 = matfile_version(str(path), appendmat=False)[0] == _VERSION_7_3
        contents = _read_hdf5(path) if is_hdf5 else _read_version_5(path)
        header = contents.get("header")
        if isinstance(header, str) and header.startswith('{"boltwatch_record"'):
            return _own_record(header, contents)
        if blocks := {name: each for name, each in contents.items() if is_testlab(each)}:
            return [trace for block in blocks.items() for trace in block_traces(*block)]
    return variable_traces(contents, options)


def _own_record(header: str, contents: dict[str, Any]) -> Record:
    """Its channels are columns, and a lone one has been squeezed."""
    arrays = {name: np.atleast_1d(contents[name]) for name in _VECTORS if name in contents}
    count = len(json.loads(header)["channels"])
    for name in _MATRICES & contents.keys():
        columns = np.asarray(contents[name])
        arrays[name] = (columns if columns.ndim == 2 else columns.reshape(-1, count)).T.copy()
    return put_together(header, arrays)


def _by_name(node: Any) -> Any:
    """Version 7.3 comes in an order that differs from run to run, and order picks the reference."""
    return {key: _by_name(node[key]) for key in sorted(node)} if isinstance(node, dict) else node


def _read_hdf5(path: Path) -> Any:
    """pymatreader turns the axes the right way round."""
    try:
        import h5py
        from pymatreader import read_mat
    except ImportError as error:
        raise BadInputError(
            "it is a MATLAB 7.3 file, which needs the hdf5 extra: in Boltwatch's folder, "
            "pip install '.[hdf5]'; or have MATLAB save it with -v7"
        ) from error
    sizes = []
    with h5py.File(path) as file:
        file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
    check_loaded_size(sum(sizes))
    return _by_name(read_mat(path))


def _read_version_5(path: Path) -> dict[str, Any]:
    _check_version_5(path)
    variables = loadmat(str(path), appendmat=False, squeeze_me=True)
    return {name: _plain(value) for name, value in variables.items()}


def _plain(node: Any) -> Any:
    """Structures become dicts and cells become lists, as they come from version 7.3."""
    if isinstance(node, MatlabOpaque | MatlabFunction):
        return None
    if isinstance(node, np.ndarray) and node.dtype.names:
        return {name: _plain(node[name]) for name in node.dtype.names}
    if isinstance(node, np.ndarray) and node.dtype == object:
        return [_plain(item) for item in node] if node.ndim else _plain(node.item())
    return node


def _check_version_5(path: Path) -> None:
    unpacked_bytes = 0
    with path.open("rb") as stream:
        order = {b"IM": "<", b"MI": ">"}.get(stream.read(_HEADER_BYTES)[-2:])
        while order and len(tag := stream.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            body = memoryview(stream.read(min(size, path.stat().st_size)))
            if kind == _COMPRESSED_ELEMENT:  # It begins with its unpacked size.
                inner_tag = zlib.decompressobj().decompress(body[:4096], 8)
                size = struct.unpack(f"{order}II", inner_tag)[1]
                unpacked_bytes += size
                check_loaded_size(unpacked_bytes)
                body = memoryview(zlib.decompressobj().decompress(body, 8 + size))[8:]
            _check_matrix(body, order)


def _check_matrix(body: memoryview, order: str) -> None:
    """SciPy crashes the process on a damaged type code, before any checksum is reached."""
    kinds, position = [], 0
    while position < len(body):
        kind, size = struct.unpack_from(f"{order}II", body, position)
        if kind >> 16:  # A small element: its size and its data are in the tag.
            kind, size = kind & 0xFFFF, 0
        if kind not in _ELEMENT_TYPES or position + 8 + size > len(body):
            raise ValueError("a variable's type or size is not valid")
        if kind == _MATRIX_ELEMENT:
            _check_matrix(body[position + 8 : position + 8 + size], order)
        kinds.append(kind)
        position += 8 + -(-size // 8) * 8
    flags = struct.unpack_from(f"{order}I", body, 8)[0] if kinds else 0
    if flags & 0xFF in _ARRAY_CLASSES:
        # Flags, dimensions, name and values; two indices if sparse, and imaginary values if any.
        parts = 4 + 2 * (flags & 0xFF == _SPARSE_CLASS) + bool(flags & _COMPLEX_FLAG)
        if len(kinds) < parts or _MATRIX_ELEMENT in kinds:
            raise ValueError("a variable lacks its values")

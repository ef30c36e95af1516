"""Rows of numbers set aside in a temporary file, so that memory does not grow with the input."""

import io
from functools import lru_cache, partial
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from boltwatch.acquisition.files.signals.traces import Read

_KEPT_IN_MEMORY_BYTES = 32 * 2**20


class Scratch(SpooledTemporaryFile[bytes]):
    def __init__(self) -> None:
        super().__init__(max_size=_KEPT_IN_MEMORY_BYTES)
        self.recall = lru_cache(maxsize=1)(ScratchRows.read)


class ScratchRows:
    """A stretch of a scratch file. It can grow until the next one is begun."""

    def __init__(self, scratch: Scratch, width: int, dtype: DTypeLike = np.float64) -> None:
        self._scratch = scratch
        self._width = width
        self._dtype = np.dtype(dtype)
        self._offset = scratch.seek(0, io.SEEK_END)
        self.count = 0

    def append(self, rows: NDArray[Any]) -> None:
        self._seek(self.count)
        self._scratch.write(rows.astype(self._dtype, copy=False).tobytes())
        self.count += len(rows)

    def read(self, start: int, stop: int) -> NDArray[Any]:
        rows = np.empty((stop - start, self._width), self._dtype)
        self._seek(start)
        self._scratch.readinto(rows.data)
        return rows

    def columns(self) -> list[Read]:
        """One reader per column. All the stretches of a file share the latest block."""

        def read_column(column: int, start: int, stop: int) -> NDArray[Any]:
            return self._scratch.recall(self, start, stop)[:, column]

        return [partial(read_column, column) for column in range(self._width)]

    def _seek(self, row: int) -> None:
        self._scratch.seek(self._offset + row * self._width * self._dtype.itemsize)

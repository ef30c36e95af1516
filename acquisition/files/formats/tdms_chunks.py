"""Reads part of a TDMS chunk.

npTDMS loads a whole chunk to return any of it, and a recording that was saved in one call is
one chunk. For those files we take the chunks' places from its private index, and read directly.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.traces import Read

LARGE_CHUNK_VALUES = 2**18


@dataclass(frozen=True)
class _Extent:
    count: int
    position: int
    stride: int
    dtype: np.dtype[Any]


def channel_reader(file: Any, channel: Any, stream: BinaryIO) -> Read:
    """Return a reader of the channel's scaled values."""
    segments = file._reader._segments
    is_plain = not channel.scaler_data_types and channel.data_type.nptype is not None
    found = (segment.get_segment_object(channel.path) for segment in segments)
    if not (is_plain and any(own and own.number_values > LARGE_CHUNK_VALUES for own in found)):
        return lambda start, stop: channel.read_data(start, stop - start)
    extents = [extent for segment in segments for extent in _extents(segment, channel.path)]
    starts = np.cumsum([0, *(extent.count for extent in extents)]).tolist()

    def read(start: int, stop: int) -> NDArray[Any]:
        pieces = []
        while start < stop:
            index = bisect_right(starts, start) - 1
            extent, count = extents[index], min(stop, starts[index + 1]) - start
            stream.seek(extent.position + (start - starts[index]) * extent.stride)
            data = stream.read((count - 1) * extent.stride + extent.dtype.itemsize)
            pieces.append(np.ndarray(count, extent.dtype, data, strides=extent.stride))
            start += count
        raw = RawChannelDataChunk.channel_data(np.concatenate(pieces))
        scaled: NDArray[Any] = channel._scale_data(raw)
        return scaled

    return read


def _extents(segment: Any, path: str) -> Iterator[_Extent]:
    objects = [entry for entry in segment.ordered_objects if entry.has_data]
    own = next((entry for entry in objects if entry.path == path), None)
    if own is None or own.number_values == 0:
        return
    earlier = objects[: objects.index(own)]
    is_big_endian = segment.toc_mask & toc_properties["kTocBigEndian"]
    dtype = own.data_type.nptype.newbyteorder(">" if is_big_endian else "<")
    if segment.toc_mask & toc_properties["kTocInterleavedData"]:
        offset = sum(entry.data_type.size for entry in earlier)
        stride = sum(entry.data_type.size for entry in objects)
    else:
        offset, stride = sum(entry.data_size for entry in earlier), dtype.itemsize
    chunk_bytes = sum(entry.data_size for entry in objects)
    for chunk in range(segment.num_chunks):
        position = segment.data_position + chunk * chunk_bytes + offset
        yield _Extent(own.number_values, position, stride, dtype)

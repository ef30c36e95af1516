"""A result's JSON as one Zstandard frame, a fifth as long.

A result is too short to compress well alone, so the names that all results share are in a
dictionary. That is part of the stored format: no result can be read with any other.
"""

from collections.abc import Callable
from importlib.resources import files

from zstandard import ZstdCompressionDict, ZstdCompressor, ZstdDecompressor

_DICTIONARY = ZstdCompressionDict(files(__package__).joinpath("results.zdict").read_bytes())
_DICTIONARY.precompute_compress(level=6)


def pack(document: str) -> bytes:
    return ZstdCompressor(dict_data=_DICTIONARY).compress(document.encode())


def new_unpacker() -> Callable[[bytes], bytes]:
    """For any number of frames, but for one thread only."""
    return ZstdDecompressor(dict_data=_DICTIONARY).decompress

"""Bytes as text."""

from collections.abc import Iterator
from typing import BinaryIO

from bs4.dammit import UnicodeDammit

from boltwatch.records.errors import BadInputError

_BLOCK_BYTES = 8 * 2**20
MAX_LINE_BYTES = 2**20


def read_lines(stream: BinaryIO) -> Iterator[str]:
    """Yield lines without their ends, holding one block of the file at a time."""
    unfinished = ""
    while block := stream.read(_BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES):
        text = UnicodeDammit(block, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        if text.count("\0", 0, 100) > 25:
            raise BadInputError(
                f"it is not text, or is UTF-16 of over {_BLOCK_BYTES >> 20} MiB: save it as UTF-8"
            )
        whole = unfinished + text.replace("\r\n", "\n").replace("\r", "\n")
        *lines, unfinished = whole.split("\n")
        if max(len(unfinished), max(map(len, lines), default=0)) > MAX_LINE_BYTES:
            raise BadInputError(f"a line is longer than {MAX_LINE_BYTES >> 20} MiB")
        yield from lines
    yield unfinished

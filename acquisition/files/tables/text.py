"""A text file as lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from boltwatch.records.errors import BadInputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
"""One code page only: a few symbols among numbers cannot tell it from another."""
_BLOCK_SIZE = 2**16
_MAX_LINE_LENGTH = 2**20


@contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    """Give the lines without their ends, holding one block of the file at a time."""
    sample = _telling_block(path).replace(b"\x1b", b" ")  # A terminal's log is text too.
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise BadInputError("it is not text, nor in any other format that can be read")
    with path.open(encoding=encoding, errors="replace") as stream:
        yield _lines(stream)


def _telling_block(path: Path) -> bytes:
    """The first block with more than ASCII in it, or else the very first; without padding."""
    with path.open("rb") as stream:
        first = block = stream.read(_BLOCK_SIZE)
        while block and block.isascii():
            block = stream.read(_BLOCK_SIZE)
        return (block + stream.read(_BLOCK_SIZE) or first).rstrip(b"\0\x1a")


def _lines(stream: TextIO) -> Iterator[str]:
    unfinished = ""
    while block := stream.read(_BLOCK_SIZE):
        lines = (unfinished + block).split("\n")
        if len(lines[0]) > _MAX_LINE_LENGTH:  # The others lie within one block.
            raise BadInputError(f"a line is longer than {_MAX_LINE_LENGTH >> 20} MiB")
        unfinished = lines.pop()
        yield from lines
    yield unfinished

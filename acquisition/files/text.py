"""Bytes as text: Unicode in any of its usual forms, or else one code page."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from boltwatch.records.errors import BadInputError

NOT_READ = "this format is not read: export it as UFF, MAT or CSV"

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_USUAL_CODE_PAGE = "cp1252"
"""Only one is offered, since a few symbols among numbers cannot tell it from another."""
_EXAMINED_BYTES = 32 * 2**20
_PADDING = b"\0\x1a"
_BLOCK_SIZE = 2**16
_MAX_LINE_LENGTH = 2**20


def encoding_of(content: bytes, code_page: str | None) -> str:
    """Raises `BadInputError` if it is not text, and `ValueError` for an unknown code page."""
    import chardet

    code_page = code_page or _USUAL_CODE_PAGE
    encoding = chardet.detect(
        content.rstrip(_PADDING).replace(b"\x1b", b" "),  # A terminal's log is text too.
        max_bytes=_EXAMINED_BYTES,
        include_encodings=(*_UNICODE, code_page),
        no_match_encoding=code_page,
    )["encoding"]
    if encoding is None:
        raise BadInputError(f"it is not text, and {NOT_READ}")
    return encoding


def check_encoding(name: str) -> str:
    try:
        encoding_of(b"", name)
    except ValueError:
        raise BadInputError(f"{name[:40]!r} is not an encoding such as cp1251 or gbk") from None
    return name


def read_unicode(path: Path, errors: str = "strict") -> str:
    """For settings and secrets, where a guess at a code page could do harm."""
    try:
        # JSON's rule tells the forms of Unicode apart, without chardet's 25 MB of languages.
        return path.read_text(json.detect_encoding(path.read_bytes()), errors)
    except UnicodeDecodeError:
        raise BadInputError("it is not text in UTF-8 or UTF-16: save it as UTF-8") from None


@contextmanager
def open_lines(path: Path, code_page: str | None = None) -> Iterator[Iterator[str]]:
    """Give the lines without their ends, holding one block of the file at a time."""
    with path.open("rb") as start:
        encoding = encoding_of(start.read(_EXAMINED_BYTES), code_page)
    with path.open(encoding=encoding, errors="replace") as stream:
        yield _lines(stream)


def _lines(stream: TextIO) -> Iterator[str]:
    unfinished = ""
    while block := stream.read(_BLOCK_SIZE):
        lines = (unfinished + block).split("\n")
        if len(lines[0]) > _MAX_LINE_LENGTH:  # The others lie within one block.
            raise BadInputError(f"a line is longer than {_MAX_LINE_LENGTH >> 20} MiB")
        unfinished = lines.pop()
        yield from lines
    yield unfinished

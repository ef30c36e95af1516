"""What a worker keeps on disk. Each file is one line of JSON, which a binary body may follow."""

import threading
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from boltwatch.acquisition.files.atomic import make_folder, replacing
from boltwatch.records.errors import BadInputError

FORMAT_VERSION = 1
_LAST_WRITE_S = 5.0

Defer = Callable[[Callable[[], None]], None]
"""Has a write made soon, after those that it was given before."""


class NewerFormatError(BadInputError):
    """The file is a later Boltwatch's, and must be left as it is."""


class Header(BaseModel, frozen=True):
    boltwatch_worker_file: int = FORMAT_VERSION


_H = TypeVar("_H", bound=Header)


def save(path: Path, header: Header, body: bytes = b"") -> None:
    """Write the file whole or not at all. Raises `OSError`."""
    make_folder(path.parent)
    try:
        with replacing(path) as draft:
            draft.write_bytes(header.model_dump_json().encode() + b"\n" + body)
    except BadInputError as error:
        raise OSError(str(error)) from error


def load_header(path: Path, kind: type[_H]) -> _H:
    """Raises `BadInputError` if the file is damaged or too new, and `OSError`."""
    with path.open("rb") as stream:
        line = stream.readline()
    try:
        version = Header.model_validate_json(line).boltwatch_worker_file
        if version > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path} has format {version}, and this Boltwatch reads up to {FORMAT_VERSION}"
            )
        return kind.model_validate_json(line)
    except ValidationError as error:
        raise BadInputError(f"{path} is damaged") from error


def load_body(path: Path) -> bytes:
    return path.read_bytes().partition(b"\n")[2]


class Writer:
    """Writes for the thread that reads the sensors, whose feedback a slow disk would make stale."""

    def __init__(self) -> None:
        self._writes: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._write, name="state files", daemon=True)
        self.defer: Defer = self._writes.put

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._writes.put(None)
        self._thread.join(_LAST_WRITE_S)

    def _write(self) -> None:
        while write := self._writes.get():
            write()

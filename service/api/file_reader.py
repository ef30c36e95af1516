"""Uploaded files are read in a process apart, which a damaged or huge one may crash or fill."""

import re
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from boltwatch.acquisition.children import Child, ChildError, OverdueError, Pipe
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.arguments import as_arguments
from boltwatch.records.errors import BadInputError
from boltwatch.records.format import check_size
from boltwatch.records.record import Record
from boltwatch.service.operation.logs import run_logged

MAX_READING_S = 60
MAX_MEMORY_BYTES = 768 * 2**20
"""Enough for the largest upload, and little enough for a controller with 2 GB."""
_NO_OPTIONS = ReadOptions()


class FileReader:
    """The process starts with the first file, and ends with this object or with the service."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._close_child: Callable[[], object] = lambda: None
        self._lock = threading.Lock()

    def read(self, content: bytes, filename: str, options: ReadOptions = _NO_OPTIONS) -> Record:
        """The one measurement in a file. `filename` may be empty, and is never used as a path."""
        extension = filename.rpartition(".")[2]
        is_plain = extension.isascii() and extension.isalnum() and len(extension) < 9
        with self._lock, TemporaryDirectory() as folder:
            path = Path(folder, f"upload.{extension}" if is_plain else "upload")
            path.write_bytes(content)
            answer = self._ask(path, options)
        if isinstance(answer, str):
            cause = _as_parameters(answer.removeprefix(f"{path}: "))
            raise BadInputError(f"{filename or 'the body'}: {cause}")
        return answer

    def _ask(self, path: Path, options: ReadOptions) -> Record | str:
        if self._child is None or not self._child.is_alive():
            self._close_child()
            self._child = Child("file reader", partial(run_logged, {}, _serve))
            self._close_child = weakref.finalize(self, self._child.close)
        (pipe,) = self._child.pipes
        try:
            with self._child.deadline(MAX_READING_S):
                pipe.send((path, options))
                answer: Record | str = pipe.recv()
        except OverdueError:
            return f"it was not read within {MAX_READING_S} s: send one segment at a time"
        except ChildError:
            return "it is damaged, or too large: reading it crashed the reader"
        return answer


def _as_parameters(message: str) -> str:
    """Where a refusal names a command's option, name the parameter that does the same."""
    return as_arguments(re.sub(r'--unit "(.*?)"', r"unit=\1", message))


def _serve(pipe: Pipe) -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_read(*pipe.recv()))


def _read(path: Path, options: ReadOptions) -> Record | str:
    from boltwatch.acquisition.files.dispatch import read_record

    try:
        record = read_record(path, options)
        check_size(record)
    except BadInputError as error:
        return str(error)
    return record

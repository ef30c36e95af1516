"""Files that appear whole or not at all, and outlast a power cut."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from boltwatch.records.errors import BadInputError

PRIVATE_FOLDER_MODE = 0o777 if sys.platform == "win32" else 0o700
"""On Windows, 0o700 discards the access list that a folder would inherit. That shuts a service's
account out of what an administrator made, and out of every file that is moved from there."""
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EACCES)
"""Some network file systems sync no folder, and a drop box may be written but not opened."""


def check_writable(path: Path) -> None:
    """Refuse now, rather than after the work that fills the file."""
    if path.is_dir():
        raise BadInputError(f"{path} is a folder: name a file")
    if path.exists() and not path.is_file():
        raise BadInputError(f"{path} is not an ordinary file")
    if not path.parent.is_dir():
        raise BadInputError(f"{path} cannot be written: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise BadInputError(f"{path} cannot be written: its folder is read-only")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded."""
    check_writable(path)
    draft = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        _sync_file(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_name(path)


@contextmanager
def drafts_folder(path: Path) -> Iterator[Path]:
    """An empty folder, for files to be moved out of. It clears up after a killed predecessor."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(mode=PRIVATE_FOLDER_MODE)
    try:
        yield path
    finally:
        shutil.rmtree(path)


def remove(path: Path) -> None:
    """Delete a file, if it is there, so that a power cut cannot bring it back."""
    with suppress(FileNotFoundError):
        path.unlink()
        _sync_name(path)


def make_folder(path: Path) -> None:
    """Make it and its parents, so that a power cut cannot take them with the files inside."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        _sync_name(path)


def _sync_file(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def _sync_name(path: Path) -> None:
    """A file's name is kept by its folder, which syncing the file does not write out."""
    if sys.platform == "win32":
        # `os.open` opens no folder there. Flushing the file writes out its metadata too.
        with suppress(FileNotFoundError, PermissionError):  # Gone, a folder, or being scanned.
            _sync_file(path)
        return
    try:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise

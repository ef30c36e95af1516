"""A backup file: a ZIP archive of a label and a SQLite database, whichever database it is of."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError

from boltwatch.acquisition.files.atomic import check_writable, replacing
from boltwatch.service.backup.copying import take_snapshot
from boltwatch.service.config.schema import StorageSettings
from boltwatch.service.errors import RefusalError
from boltwatch.service.housekeeping.space import GB, measure_space
from boltwatch.service.store.database import Database

FORMAT_VERSION = 1
_LABEL, _STORE = "backup.json", "boltwatch.db"
_MAX_LABEL_BYTES = 2**16


class _Version(BaseModel):
    boltwatch_backup: int


class Label(_Version):
    taken_at: datetime


def back_up(database: Database, path: Path, now: datetime) -> None:
    """Write the store as it is at this moment. The file appears whole or not at all."""
    check_writable(path)
    if path.exists() and path.stat().st_size:
        try:
            read_label(path)
        except RefusalError as error:
            raise RefusalError(f"{error}; so it is not replaced: name another file") from error
    space = measure_space(database, StorageSettings())
    # The snapshot and its archive exist side by side for a while.
    _check_room(path.parent, 2 * (space.used_bytes or space.file_bytes))
    label = Label(boltwatch_backup=FORMAT_VERSION, taken_at=now)
    with replacing(path) as draft, TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        take_snapshot(database, Path(scratch, _STORE))
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            Path(scratch, _LABEL).write_text(label.model_dump_json(), encoding="ascii")
            for name in (_LABEL, _STORE):
                archive.write(Path(scratch, name), name)


def read_label(path: Path) -> Label:
    with _opened(path) as archive, archive.open(_LABEL) as entry:
        text = entry.read(_MAX_LABEL_BYTES)
        if (version := _Version.model_validate_json(text).boltwatch_backup) > FORMAT_VERSION:
            raise RefusalError(
                f"{path} has backup format {version}, and this Boltwatch reads up to "
                f"{FORMAT_VERSION}: upgrade Boltwatch"
            )
        return Label.model_validate_json(text)


def unpack(path: Path, folder: Path) -> Path:
    """Return the database's file, once it has passed the archive's checksum."""
    with _opened(path) as archive:
        _check_room(folder, archive.getinfo(_STORE).file_size)
        return Path(archive.extract(_STORE, folder))


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except (BadZipFile, zlib.error, EOFError, KeyError, ValidationError) as error:
        raise RefusalError(
            f"{path} is not a Boltwatch backup, or is damaged or cut short"
        ) from error


def _check_room(folder: Path, needed_bytes: int) -> None:
    if (free_bytes := shutil.disk_usage(folder).free) < needed_bytes:
        raise RefusalError(
            f"this needs {needed_bytes / GB:.3g} GB on the disk of {folder}, and "
            f"{free_bytes / GB:.3g} GB is free"
        )

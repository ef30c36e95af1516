"""Which of a logger's files are finished and not yet sent, oldest first."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from boltwatch.acquisition.files.recognition import is_recording
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.names import name_order

SUPERSEDED_QUIET_S = 2.0
NEWEST_QUIET_S = 60.0
"""A logger may hold its newest file open, and add to it only now and then."""
_RETRY_S = 60.0


@dataclass(frozen=True)
class LoggedFile:
    """A file as it was at one moment."""

    path: Path
    size_bytes: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> Self:
        status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns)

    def time(self, name_format: str | None) -> datetime:
        """When its last sample was taken, or a little earlier."""
        if name_format is None:
            return datetime.fromtimestamp(self.modified_ns / 1e9, UTC)
        try:
            return datetime.strptime(self.path.stem, name_format).astimezone(UTC)
        except ValueError:
            raise BadInputError(f"its name does not have the form {name_format!r}") from None


def find_files(places: Sequence[Path]) -> Iterator[LoggedFile]:
    """The files named, and the recordings in and below the folders named."""
    for place in places:
        below = (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
        for path in filter(is_recording, below) if place.is_dir() else [place]:
            with suppress(OSError):  # A logger may delete its oldest files at any moment.
                yield LoggedFile.at(path)


def oldest_first(files: Sequence[LoggedFile], name_format: str | None) -> list[LoggedFile]:
    def age(file: LoggedFile) -> tuple[datetime, str]:
        try:
            return file.time(name_format), name_order(file.path.name)
        except BadInputError:  # It is refused by name when its turn comes.
            return datetime.min.replace(tzinfo=UTC), ""

    return sorted(files, key=age)


class Ledger:
    """The files that have been dealt with. If it is lost they are sent again, and stored once."""

    def __init__(self, folder: Path, service_url: str, rig: str) -> None:
        self._path = folder / f"{_digest(service_url, rig)}.sent"
        with naming(self._path):
            folder.mkdir(parents=True, exist_ok=True)
            self._path.touch()
            self._sent = set(self._path.read_text("ascii", "replace").split())

    def __contains__(self, file: LoggedFile) -> bool:
        return self._key(file) in self._sent

    def add(self, file: LoggedFile) -> None:
        self._sent.add(key := self._key(file))
        with suppress(OSError), self._path.open("a", encoding="ascii") as stream:
            stream.write(f"\n{key}")

    @staticmethod
    def _key(file: LoggedFile) -> str:
        return _digest(str(file.path.absolute()), file.size_bytes, file.modified_ns)


class Arrivals:
    """Times are by our own clock, since that of a file server may be far off."""

    def __init__(self, places: Sequence[Path], name_format: str | None, ledger: Ledger) -> None:
        self._places, self._name_format, self._ledger = places, name_format, ledger
        self._waiting_since_s: dict[LoggedFile, float] = {}

    def finished(self, now_s: float) -> list[LoggedFile]:
        """Those that have stopped growing, and have not been dealt with in their present form."""
        present = list(find_files(self._places))
        self._waiting_since_s = since_s = {
            file: self._waiting_since_s.get(file, now_s)
            for file in present
            if file not in self._ledger
        }
        newest_ns = max((file.modified_ns for file in present), default=0)
        quiet = [
            file
            for file, seen_s in since_s.items()
            if now_s - seen_s
            >= (NEWEST_QUIET_S if file.modified_ns == newest_ns else SUPERSEDED_QUIET_S)
        ]
        return oldest_first(quiet, self._name_format)

    def settle(self, file: LoggedFile) -> None:
        """Also one that was refused: sent later, it could land in a take that it predates."""
        self._ledger.add(file)

    def put_off(self, file: LoggedFile, now_s: float) -> None:
        self._waiting_since_s[file] = now_s + _RETRY_S


def _digest(*parts: str | int) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

"""Where each rig's worker keeps its spool, its latched abort and a pending stop.

A renamed rig keeps the folder that it had, so its worker need not pause and nothing is moved.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel

from boltwatch.acquisition.worker.state_files import Header, load_header, save
from boltwatch.records.errors import BadInputError
from boltwatch.service.config.schema import RigSettings

_log = logging.getLogger(__name__)


class _Entry(BaseModel, frozen=True):
    folder: str
    renamed_from: str | None = None


class _Index(Header, frozen=True):
    rigs: dict[str, _Entry]
    """By name, with its case folded."""


def worker_folder(data_dir: Path, rig: str) -> Path:
    """That of a rig whose name has had no other owner."""
    return data_dir / "workers" / quote(rig, safe="")


def assign_folders(data_dir: Path, rigs: Sequence[RigSettings], *, keep: bool) -> dict[str, Path]:
    """For the rigs that have a worker. `keep` is for settings that are known to be in force."""
    file, index = data_dir / "worker-folders.json", _Index(rigs={})
    with suppress(BadInputError, OSError):  # The names and `renamed_from` then lead to them.
        index = load_header(file, _Index)
    entries, rigs = dict(index.rigs), [rig for rig in rigs if rig.acquisition]
    taken = {entry.folder.casefold() for entry in entries.values()}

    def claim(name: str) -> _Entry:
        first = worker_folder(data_dir, name).name
        choices = (f"{first}~{number}" if number > 1 else first for number in count(1))
        folder = next(choice for choice in choices if choice.casefold() not in taken)
        taken.add(folder.casefold())
        return _Entry(folder=folder)

    for rig in rigs:
        own, old = entries.get(rig.name.casefold()), rig.renamed_from
        if old and not (own and own.renamed_from == old):
            inherited = entries.pop(old.casefold(), None) or own or claim(old)
            entries[rig.name.casefold()] = _Entry(folder=inherited.folder, renamed_from=old)
    for rig in rigs:
        if rig.name.casefold() not in entries:
            entries[rig.name.casefold()] = claim(rig.name)
    if keep and entries != index.rigs:
        try:
            save(file, _Index(rigs=entries))
        except OSError as error:
            _log.error("%s cannot be kept up to date: %s", file, error)
    return {rig.name: data_dir / "workers" / entries[rig.name.casefold()].folder for rig in rigs}

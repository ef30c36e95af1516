"""All that it takes to stop a shaker. It works while the store is down, or not yet open."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from boltwatch.service.clock import Clock
from boltwatch.service.config.schema import Config, RigSettings, current_names
from boltwatch.service.errors import ConflictError, NotFoundError
from boltwatch.service.rigs.shaker import Acquisition, ShakerControl
from boltwatch.service.rigs.worker_line import WorkerLine
from boltwatch.service.store.database import Database, StoreUnavailableError, sqlite_file
from boltwatch.service.store.keyring import Keyring
from boltwatch.service.store.rig_state import read_states
from boltwatch.service.workers.folders import assign_folders

_REPORT_THREADS = {"sqlite": 32, "postgresql": 8}
"""More than uploads have, so that a flood of those cannot starve the heartbeats."""
_COMMAND_THREADS = 8
_T = TypeVar("_T")


class _Socket(NamedTuple):
    rig: RigSettings
    folder: Path | None


class Switchboard:
    def __init__(self, config: Config, clock: Clock) -> None:
        self.keyring = Keyring(config.data_dir / "tokens.json")
        self.no_store_reason = "the database is not open yet"
        self._data_dir, self._clock = config.data_dir, clock
        self._database: Database | None = None
        store = "sqlite" if sqlite_file(config.store_url) else "postgresql"
        # Threads of their own, so that a flood of uploads or reads never keeps a stop waiting.
        self._report_threads = ThreadPoolExecutor(_REPORT_THREADS[store], "reports")
        self._command_threads = ThreadPoolExecutor(_COMMAND_THREADS, "commands")
        self._lines: dict[Path, WorkerLine] = {}
        self._sockets: dict[str, _Socket] = {}
        self._controls: dict[Path, ShakerControl] = {}
        self.arrange(config.rigs, None)

    def arrange(
        self, rigs: Sequence[RigSettings], controls: Mapping[str, ShakerControl] | None
    ) -> None:
        """Lines are never made twice, so a stop is kept whenever it comes.

        Without `controls`, the rigs are only those of a file that the store has yet to accept.
        """
        folders = assign_folders(self._data_dir, rigs, keep=controls is not None)
        self._controls = {folders[name]: control for name, control in (controls or {}).items()}
        for folder in set(folders.values()) - self._lines.keys():
            control = partial(self._control_at, folder)
            line = WorkerLine(control, folder / "stop.json", self._report_threads, self._clock)
            self._lines[folder] = line
        sockets = {rig.name: _Socket(rig, folders.get(rig.name)) for rig in rigs}
        self._sockets = {name: sockets[own] for name, own in current_names(rigs).items()}

    def connect(self, database: Database) -> None:
        self._database = database
        self.refresh_tokens()

    def close(self) -> None:
        for threads in (self._report_threads, self._command_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    @property
    def database(self) -> Database:
        if self._database is None:
            raise StoreUnavailableError(self.no_store_reason)
        return self._database

    @property
    def lines(self) -> dict[str, WorkerLine]:
        """By name. A retired rig keeps its line, since its worker may have yet to stop."""
        sockets = self._sockets.values()
        return {rig.name: self._lines[folder] for rig, folder in sockets if folder}

    def settings(self, rig: str) -> RigSettings | None:
        socket = self._sockets.get(rig)
        return socket.rig if socket else None

    def names_of(self, rig: str) -> list[str]:
        """Its name, and its former one while that reaches it too."""
        if (found := self.settings(rig)) is None:
            return [rig]
        names = filter(None, (found.name, found.renamed_from))
        return [name for name in names if self.settings(name) is found]

    def folder(self, rig: str) -> Path:
        if (socket := self._sockets.get(rig)) is None:
            raise NotFoundError(f"there is no rig named {rig!r}")
        if socket.folder is None:
            raise ConflictError(f"{rig} takes uploads only: it has no worker or device")
        return socket.folder

    def line(self, rig: str) -> WorkerLine:
        return self._lines[self.folder(rig)]

    def control(self, rig: str) -> ShakerControl:
        return self._control_at(self.folder(rig))

    def statuses(self) -> dict[str, Acquisition]:
        """Raises `StoreUnavailableError`."""
        lines, controls = self._lines, self._controls
        with self.database.read() as connection:
            states = read_states(connection, [control.rig.id for control in controls.values()])
        return {
            control.rig.name: lines[folder].status(states[control.rig.id].shaker)
            for folder, control in controls.items()
        }

    def _control_at(self, folder: Path) -> ShakerControl:
        if self._database is None:
            raise StoreUnavailableError(self.no_store_reason)
        if (control := self._controls.get(folder)) is None:
            raise StoreUnavailableError("the rig no longer has this worker")
        return control

    def refresh_tokens(self) -> None:
        self.keyring.refresh(self.database)

    async def ask_store(self, work: Callable[[], _T], patience_s: float) -> _T:
        """Raises `StoreUnavailableError` in time. Work that has not begun by then is dropped."""
        try:
            async with asyncio.timeout(patience_s):
                return await asyncio.wrap_future(self._command_threads.submit(work))
        except TimeoutError:
            raise StoreUnavailableError(
                f"the database has not answered within {patience_s:g} s"
            ) from None

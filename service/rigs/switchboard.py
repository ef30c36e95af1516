"""All that it takes to stop a shaker. It works while the store is down, or not yet open."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from boltwatch.service.clock import Clock
from boltwatch.service.config.schema import Config
from boltwatch.service.errors import ConflictError, NotFoundError
from boltwatch.service.rigs.shaker import Acquisition, ShakerControl
from boltwatch.service.rigs.worker_line import WorkerLine
from boltwatch.service.store.database import Database, StoreUnavailableError
from boltwatch.service.store.keyring import Keyring
from boltwatch.service.store.rig_state import read_states, stored_rigs
from boltwatch.service.workers.supervisor import worker_folder

_REPORT_THREADS = 8
_COMMAND_THREADS = 8
_T = TypeVar("_T")


class Switchboard:
    def __init__(self, config: Config, clock: Clock) -> None:
        self.rigs = {rig.name: rig for rig in config.rigs}
        self.keyring = Keyring(config.data_dir / "tokens.json")
        self.no_store_reason = "the database is not open yet"
        self._database: Database | None = None
        self._controls: Mapping[str, ShakerControl] = {}
        # Threads of their own, so that a flood of uploads or reads never keeps a stop waiting.
        self._report_threads = ThreadPoolExecutor(_REPORT_THREADS, "reports")
        self._command_threads = ThreadPoolExecutor(_COMMAND_THREADS, "commands")
        self.lines = {
            rig.name: WorkerLine(
                partial(self.control, rig.name),
                worker_folder(config.data_dir, rig.name) / "stop.json",
                self._report_threads,
                clock,
            )
            for rig in config.rigs
            if rig.acquisition
        }

    def connect(self, database: Database, controls: Mapping[str, ShakerControl]) -> None:
        self._database, self._controls = database, controls
        self.refresh_tokens()

    def close(self) -> None:
        for threads in (self._report_threads, self._command_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    @property
    def database(self) -> Database:
        if self._database is None:
            raise StoreUnavailableError(self.no_store_reason)
        return self._database

    def line(self, rig: str) -> WorkerLine:
        if rig not in self.rigs:
            raise NotFoundError(f"there is no rig named {rig!r}")
        if rig not in self.lines:
            raise ConflictError(f"{rig} takes uploads only: it has no worker or device")
        return self.lines[rig]

    def control(self, rig: str) -> ShakerControl:
        self.line(rig)
        if rig not in self._controls:
            raise StoreUnavailableError(self.no_store_reason)
        return self._controls[rig]

    def statuses(self) -> dict[str, Acquisition]:
        """Raises `StoreUnavailableError`."""
        with self.database.read() as connection:
            ids = stored_rigs(connection)
            states = read_states(connection, [ids[rig] for rig in self.lines])
        return {rig: line.status(states[ids[rig]].shaker) for rig, line in self.lines.items()}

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

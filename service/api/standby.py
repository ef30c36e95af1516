"""Remote shakers run on through a restart, so their stops are served while the store is down."""

import logging
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from boltwatch.service.api.app import create_standby_app
from boltwatch.service.api.gate import Access
from boltwatch.service.api.server import HttpServer
from boltwatch.service.clock import utc_now
from boltwatch.service.config.schema import Config
from boltwatch.service.plant import Plant
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.workers.zeroing import zero_local_outputs

_RETRY_S = 2.0

log = logging.getLogger(__name__)


def open_when_possible(
    config: Config, file: Path, access: Access, listener: socket.socket
) -> Plant | None:
    """None if a signal ended the wait. With no remote shaker there is no wait, only the error."""
    switchboard = Switchboard(config, utc_now)
    open_plant = partial(Plant, config, switchboard=switchboard, file=file)
    try:
        return open_plant()
    except StoreUnavailableError as error:
        remote = (rig.acquisition for rig in config.rigs if rig.worker == "remote")
        if not any(acquisition and acquisition.shakes for acquisition in remote):
            raise
        switchboard.no_store_reason = str(error)
        log.error("only stops are served until the database is back: %s", error)
    zero_local_outputs(config)
    with listener.dup() as borrowed:  # A server closes its socket as it ends.
        return _Standby(config, switchboard, access, borrowed).wait_for_plant(open_plant)


class _Standby(HttpServer):
    def __init__(
        self, config: Config, switchboard: Switchboard, access: Access, listener: socket.socket
    ) -> None:
        super().__init__(create_standby_app(switchboard, access), config, listener)
        self._switchboard = switchboard
        self._opened: Future[Plant] = Future()
        self._ended = threading.Event()

    def wait_for_plant(self, open_plant: Callable[[], Plant]) -> Plant | None:
        self.take_signals()
        threading.Thread(
            target=self._keep_trying, args=(open_plant,), name="standby", daemon=True
        ).start()
        self.run([self.listener])
        self._ended.set()
        return None if self.ending_signal else self._opened.result(0)

    async def on_tick(self, counter: int) -> bool:
        if self.hangups.take_request():
            log.error("SIGHUP asked for a reload, which must wait until the database is back")
        return self._opened.done() or await super().on_tick(counter)

    def _keep_trying(self, open_plant: Callable[[], Plant]) -> None:
        while not self._ended.wait(_RETRY_S):
            try:
                return self._opened.set_result(open_plant())
            except StoreUnavailableError as error:
                self._switchboard.no_store_reason = str(error)
            except Exception as error:
                return self._opened.set_exception(error)
        return None

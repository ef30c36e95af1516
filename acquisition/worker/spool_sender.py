"""The threads that empty the spool: to the service if it will take them, else to disk."""

import logging
import threading

from boltwatch.acquisition.worker.backoff import Backoff
from boltwatch.acquisition.worker.messages import LinkError, ServiceLink
from boltwatch.acquisition.worker.spool import Spool, SpooledSegment
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Gap

_SPILL_EVERY_S = 0.5
_LAST_CHANCE_S = 2.0
_LAST_WRITE_S = 20.0

_log = logging.getLogger(__name__)


class SpoolSender:
    """Sends the oldest first, so that the service sees a rig's segments in order."""

    def __init__(self, spool: Spool, link: ServiceLink) -> None:
        self._spool = spool
        self._link = link
        self._stopping = threading.Event()
        self._is_link_down = self._is_disk_failing = False
        self._sender = threading.Thread(target=self._keep_sending, name="spool sender", daemon=True)
        self._spiller = threading.Thread(target=self._keep_spilling, name="spill", daemon=True)

    def start(self) -> None:
        self._sender.start()
        self._spiller.start()

    def stop(self) -> None:
        """Send what can be sent in a moment, and leave the rest on disk for the next worker."""
        if not self._is_link_down:
            self._spool.wait_until_empty(_LAST_CHANCE_S)
        self._stopping.set()
        self._spiller.join(_LAST_WRITE_S)
        if self._spiller.is_alive():
            _log.error("the spool's disk does not answer, so what waits in memory may be lost")

    def _keep_sending(self) -> None:
        backoff = Backoff(first_s=0.25, longest_s=5.0)
        while not self._stopping.is_set():
            item = self._spool.oldest(timeout_s=1.0)
            if item is None:
                continue
            try:
                self._send(item)
            except LinkError as error:
                if not self._is_link_down:
                    _log.warning("spooling, since the service takes nothing: %s", error)
                self._is_link_down = True
                self._stopping.wait(backoff.next_s())
            else:
                self._is_link_down = False
                backoff.reset()

    def _send(self, item: Gap | SpooledSegment) -> None:
        try:
            if isinstance(item, Gap):
                self._link.record_gap(item)
            else:
                self._link.submit(self._spool.open(item))
        except (BadInputError, OSError) as error:
            if isinstance(item, SpooledSegment):
                self._spool.drop(item, f"a segment could not be stored: {error}")
                return
            _log.error("the service refused a gap (%s): %s", item.cause, error)
        self._spool.remove(item)

    def _keep_spilling(self) -> None:
        while not self._stopping.wait(_SPILL_EVERY_S):
            self._spill(everything=False)
        self._spill(everything=True)

    def _spill(self, *, everything: bool) -> None:
        try:
            self._spool.spill(everything=everything)
        except OSError as error:
            if not self._is_disk_failing:
                _log.error("the spool cannot write to its disk: %s", error)
            self._is_disk_failing = True
        else:
            self._is_disk_failing = False

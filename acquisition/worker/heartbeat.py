"""The thread that reports to the service and brings back its orders."""

import logging
import threading
import time
from collections.abc import Callable

from boltwatch.acquisition.worker.messages import (
    LONGEST_WAIT_S,
    LinkError,
    Orders,
    ServiceLink,
    WorkerReport,
)
from boltwatch.records.errors import BadInputError

_INTERVAL_S = 0.5
_LAST_REPORT_S = 2.0 + LONGEST_WAIT_S
_STUCK_S = 45.0
"""No call to a device takes this long."""

_log = logging.getLogger(__name__)


class Heartbeat:
    """Falls silent when `orders` is no longer asked for, so that a stuck worker gets replaced."""

    def __init__(self, link: ServiceLink, report: Callable[[], WorkerReport]) -> None:
        self._link = link
        self._report = report
        self._orders: Orders | None = None
        self._heard_s = self._asked_s = time.monotonic()
        self._failure: str | None = None
        self._is_stopping = False
        self._has_news = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def orders(self) -> Orders | None:
        """The last ones received."""
        self._asked_s = time.monotonic()
        return self._orders

    def silence_s(self) -> float:
        return time.monotonic() - self._heard_s

    def report_now(self) -> None:
        self._has_news.set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Make one last report, if the service is there to take it."""
        self._is_stopping = True
        self.report_now()
        self._thread.join(_LAST_REPORT_S)

    def _beat(self) -> None:
        while True:
            self._has_news.clear()
            is_last = self._is_stopping
            if time.monotonic() - self._asked_s < _STUCK_S:
                self._check_in()
            if is_last:
                return
            self._has_news.wait(_INTERVAL_S)

    def _check_in(self) -> None:
        try:
            orders = self._link.check_in(self._report())
        except (LinkError, BadInputError) as error:
            if str(error) != self._failure and not self._is_stopping:
                _log.warning("no orders from the service: %s", error)
            self._failure = str(error)
        else:
            if self._failure is not None:
                _log.warning("the service answers again")
            self._heard_s, self._orders, self._failure = time.monotonic(), orders, None

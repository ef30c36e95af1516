"""A start is a person's word that nobody's hands are on the rig, and that word does not keep."""

import sys
import time
from collections.abc import Callable

from boltwatch.acquisition.drive.limits import LONGEST_STILLNESS_S
from boltwatch.acquisition.worker.messages import Orders

_LONGEST_SET_UP_S = 60.0
"""The first attempt after a start is expected, and a slow controller takes a while to connect."""


def seconds_since_boot() -> float:
    """Counts the time that the computer sleeps, which `time.monotonic` leaves out on Linux."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class Permission:
    """Whether the order to run still holds. Once it has ended, only a new start renews it."""

    def __init__(
        self,
        *,
        lapses: bool,
        lapses_in_tests: bool = False,
        queue_s: float,
        clock: Callable[[], float] = seconds_since_boot,
    ) -> None:
        """One that `lapses` ends with stillness. Any ends with a stop."""
        self._lapses = lapses
        self._lapses_in_tests = lapses_in_tests
        self._queue_s = queue_s
        self._clock = clock
        self._orders = Orders(revision=0, run=False)
        self._stopped_revision = 0
        self._has_lapsed = self._is_interrupted = False
        self._hands_on_revision: int | None = None
        self._renewed_s = clock()
        self._allowance_s = _LONGEST_SET_UP_S

    @property
    def has_ended(self) -> bool:
        if not self._orders.run:
            return False
        lapses = self._lapses or (self._lapses_in_tests and self._orders.test is not None)
        if lapses and self._clock() - self._renewed_s > self._allowance_s:
            self._has_lapsed = True
        is_struck = (test := self._orders.test) is not None and test.excitation.kind == "impact"
        if self._lapses_in_tests and self._hands_on_revision == self._orders.revision:
            self._has_lapsed |= not is_struck
        # A replica that has not heard of a stop goes on giving the orders from before it.
        return self._has_lapsed or self._orders.revision <= self._stopped_revision

    def follow(self, orders: Orders) -> None:
        if not orders.run:
            self._stopped_revision = orders.revision
        if (orders.run, orders.revision) != (self._orders.run, self._orders.revision):
            self._has_lapsed = self._is_interrupted = False
            self._renewed_s, self._allowance_s = self._clock(), _LONGEST_SET_UP_S
        self._orders = orders

    def note_progress(self, *, is_shaking_or_resting: bool) -> None:
        """The start-up that a person asked for counts as progress. That of a recovery does not."""
        if not self.has_ended and (is_shaking_or_resting or not self._is_interrupted):
            self._is_interrupted = False
            self._renewed_s, self._allowance_s = self._clock(), LONGEST_STILLNESS_S

    def note_hands_on(self) -> None:
        """Someone has been asked to hit the rig, so only a new start may move its shaker."""
        self._hands_on_revision = self._orders.revision

    def note_interruption(self) -> None:
        # Drive that is ordered now reaches the shaker only behind the queue.
        self._is_interrupted, self._allowance_s = True, LONGEST_STILLNESS_S - self._queue_s

"""The drive runs only on fresh feedback, and every end but a ramp is the same cut to 0 V."""

import logging
import threading
from collections.abc import Callable

from boltwatch.acquisition.device import LONGEST_CALL_S, DeviceError, Recovery
from boltwatch.acquisition.drive.feedback import FeedbackAge
from boltwatch.acquisition.drive.player import Player

_SHORTEST_WAIT_S = 0.01

_log = logging.getLogger(__name__)


class Watchdog:
    """Has a thread of its own, since both the reader and the player may be blocked on the link.

    A backlog is harmless while the drive is silent, so then it does nothing.
    """

    def __init__(
        self, player: Player, feedback: FeedbackAge, cut_output: Callable[[], bool], limit_s: float
    ) -> None:
        self.limit_s = limit_s
        self._player = player
        self._feedback = feedback
        self._cut_output = cut_output
        self._is_tripped = self._is_cut = self._had_output_stopped = False
        self._cutting = threading.Lock()
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="watchdog", daemon=True)

    @property
    def has_margin(self) -> bool:
        """Whether the feedback is fresh enough for a silent drive to rise."""
        return self._feedback.age_s <= self.limit_s / 2

    def start(self) -> None:
        self._thread.start()

    def note(self, sample_count: int) -> None:
        """Note that the limits have seen another block. Raises as `check` does."""
        self._feedback.note(sample_count)
        self._trip_if_stale()
        self.check()

    def check(self) -> None:
        """Raise what stopped the drive, if anything has. All that failed later follows from it."""
        self._player.check()
        if self._is_tripped:
            raise self.stale_error()

    def check_output(self) -> None:
        """After `release`, raise if the output had fallen silent before it was cut."""
        self.check()
        if self._had_output_stopped:
            raise DeviceError("the output ran dry", Recovery.RESTART)

    def stale_error(self) -> DeviceError:
        return DeviceError(
            f"the sensors' signal came over {self.limit_s:g} s late, too late for the limits to "
            "protect the rig. If this repeats, look for a slow link or for another program that "
            "takes the CPU",
            Recovery.RESTART,
        )

    def release(self) -> None:
        """Cut the drive, unless it has ramped down, and stop watching."""
        self._released.set()
        if not self._player.has_ramped_down:
            self._cut()
        if self._thread.is_alive():
            self._thread.join(LONGEST_CALL_S)

    def _watch(self) -> None:
        while not self._is_tripped and not self._released.wait(self._time_left_s()):
            self._trip_if_stale()

    def _time_left_s(self) -> float:
        return min(max(self.limit_s - self._feedback.age_s, _SHORTEST_WAIT_S), 1.0)

    def _trip_if_stale(self) -> None:
        if self._feedback.age_s >= self.limit_s and not self._player.is_silent:
            self._cut(is_trip=True)

    def _cut(self, *, is_trip: bool = False) -> None:
        with self._cutting:
            if self._is_cut:
                return
            self._is_cut, self._is_tripped = True, is_trip
            self._player.halt()
            try:
                self._had_output_stopped = self._cut_output()
            except DeviceError as error:  # Whoever zeroes the output next reports it.
                _log.warning("the drive is left to run dry: %s", error)

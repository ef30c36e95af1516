"""The drive runs only on fresh feedback, and every end but a ramp is the same cut to 0 V."""

import logging
import math
import threading
import time
from collections.abc import Callable

from boltwatch.acquisition.device import LONGEST_CALL_S, DeviceError, InputStream, Recovery
from boltwatch.acquisition.drive.player import Player

_CLOCK_TOLERANCE = 1.02
"""A device's clock is taken to be at most this much slower than the computer's."""
_COUNT_INTERVAL_S = 1.0
"""Of signal. Asking after every block would double the round trips that a link must carry."""

_SHORTEST_WAIT_S = 0.01

_log = logging.getLogger(__name__)


class FeedbackAge:
    """How old the newest sample is that the limits have seen.

    It dates each block in two ways, and believes the earlier date. The computer's clock shows a
    lag wherever the samples wait, be it in a chassis or on the network, but cannot tell a slow
    creep from drift. The driver's count of unread samples can.

    `speed` is seconds of signal per second. A device that does not always keep to it, as an
    emulator on a busy machine, is dated by the count alone.
    """

    def __init__(
        self,
        sensors: InputStream,
        *,
        speed: float,
        keeps_time: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._sensors = sensors
        self._samples_per_s = sensors.sample_rate_hz * speed
        self._keeps_time = keeps_time
        self._clock = clock
        self._sampled_at_s = math.inf
        self._samples_until_count = 0.0

    @property
    def age_s(self) -> float:
        """In real time, so it grows while a read waits. It is 0 until the first block."""
        return max(self._clock() - self._sampled_at_s, 0.0)

    def note(self, sample_count: int) -> None:
        """Call it from the thread that reads, once the limits have seen a block."""
        if not self._keeps_time:
            self._sampled_at_s = self._date_by_count_s()
            return
        duration_s = _CLOCK_TOLERANCE * sample_count / self._samples_per_s
        self._sampled_at_s = min(self._sampled_at_s + duration_s, self._clock())
        self._samples_until_count -= sample_count
        if self._samples_until_count <= 0:
            self._samples_until_count = _COUNT_INTERVAL_S * self._sensors.sample_rate_hz
            self._sampled_at_s = min(self._sampled_at_s, self._date_by_count_s())

    def _date_by_count_s(self) -> float:
        unread = self._sensors.unread_samples()
        return self._clock() - unread / self._samples_per_s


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

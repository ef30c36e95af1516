"""How old the newest sample is that the limits have seen."""

import math
import time
from collections.abc import Callable

from boltwatch.acquisition.device import InputStream

_CLOCK_TOLERANCE = 1.02
"""A device's clock is taken to be at most this much slower than the computer's."""
_COUNT_INTERVAL_S = 1.0
"""Of signal. Asking after every block would double the round trips that a link must carry."""


class FeedbackAge:
    """Dates each block in two ways, and believes the earlier date.

    The computer's clock shows a lag wherever the samples wait, be it in a chassis or on the
    network, but cannot tell a slow creep from drift. The driver's count of unread samples can.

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

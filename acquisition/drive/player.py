"""From a signal to the output: blocks that end on 0 V, the limiter, and the thread that writes."""

import math
import threading
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.device import (
    LONGEST_CALL_S,
    LONGEST_WRITE_S,
    DeviceError,
    OutputStream,
    Recovery,
)
from boltwatch.acquisition.drive.limits import AbortError

Samples = NDArray[np.float64]

_LEEWAY = 0.1
"""The share by which a block may be shorter or longer, to end where the signal is nearest to 0."""

_MAX_CLOCK_RATIO = 1.001
"""The output's clock is taken to run at most this much faster than the input's."""
_TRANSIT_S = 0.1
"""Covers the output's FIFO, the shaker's lag and the input's filter."""


class Signal(Protocol):
    """Endless and of unit RMS, for the limiter to scale."""

    @property
    def lag_s(self) -> float:
        """How long a change to the signal takes to show in what `take` returns."""

    def take(self, sample_count: int) -> Samples:
        """The next samples, which carry on from the last."""


class ZeroEndedBlocks:
    """Divides a signal so that an output that runs dry holds no voltage.

    No sample is added, dropped or moved. The last of each block, beside a crossing, becomes 0.

    Where the crossings are further apart than a block, the block runs on to the next one.
    """

    def __init__(self, signal: Signal, sample_rate_hz: float, block_samples: int) -> None:
        self._signal = signal
        self._rate_hz = sample_rate_hz
        self._shortest = max(int((1 - _LEEWAY) * block_samples), 1)
        self._longest = int((1 + _LEEWAY) * block_samples) + 1
        self._held = np.empty(0)

    @property
    def lag_s(self) -> float:
        """How long a change to the signal takes to show in what `take` returns."""
        return self._signal.lag_s + len(self._held) / self._rate_hz

    def take(self) -> Samples:
        """The next block. Raises `AbortError` for a signal that stays on one side of 0."""
        start, stop = self._shortest - 1, self._longest
        while (last := self._nearest_to_zero(start, stop)) is None:
            start, stop = stop - 1, stop + self._longest - self._shortest
            if stop > LONGEST_WRITE_S * self._rate_hz:
                raise AbortError("the drive signal did not cross 0, which is a fault in Boltwatch")
        block, self._held = np.split(self._held, [last + 1])
        block[-1] = 0.0
        return block

    def _nearest_to_zero(self, start: int, stop: int) -> int | None:
        """The index of the smallest sample in that stretch, if the signal crosses 0 there."""
        if (missing := stop - len(self._held)) > 0:
            self._held = np.concatenate([self._held, self._signal.take(missing)])
        stretch = self._held[start:stop]
        if not stretch.min() <= 0 <= stretch.max():
            return None
        return start + int(np.abs(stretch).argmin())


class Limiter:
    """The one stage that every drive sample passes.

    It scales a unit signal by a level that starts at zero and never jumps, and clips its peaks.
    """

    def __init__(self, peak_v: float, ramp_samples: int) -> None:
        self._peak_v = peak_v
        self._ramp_samples = ramp_samples
        self._from_v = self._to_v = self._level_v = 0.0
        self._elapsed = ramp_samples

    @property
    def remaining_samples(self) -> int:
        """Until the present ramp ends."""
        return self._ramp_samples - self._elapsed

    def ramp_to(self, rms_v: float) -> None:
        if rms_v != self._to_v:
            self._from_v, self._to_v, self._elapsed = self._level_v, rms_v, 0

    def apply(self, signal: Samples) -> Samples:
        """Return the volts to write. Raises `AbortError` rather than pass a non-finite one."""
        if not (np.isfinite(self._to_v) and np.isfinite(signal).all()):
            raise AbortError("the drive signal was not finite, which is a fault in Boltwatch")
        drive_v = signal * self._advance(len(signal))
        return drive_v.clip(-self._peak_v, self._peak_v, out=drive_v)

    def _advance(self, sample_count: int) -> Samples | float:
        if not self.remaining_samples:
            return self._to_v
        elapsed = np.minimum(self._elapsed + np.arange(1, sample_count + 1), self._ramp_samples)
        share_left = (1 + np.cos(np.pi * elapsed / self._ramp_samples)) / 2
        levels_v: Samples = self._to_v + (self._from_v - self._to_v) * share_left
        self._elapsed, self._level_v = int(elapsed[-1]), float(levels_v[-1])
        return levels_v


class Player:
    """Keeps the output's queue full, paced by that queue alone, and closes it at the end.

    Every write ends on 0 V, so the output holds no voltage wherever its queue runs dry.

    Whoever reads the sensors calls `hear` after each block. That tells when a change of level
    has reached the samples in hand, although the two streams share no clock.
    """

    def __init__(
        self,
        output: OutputStream,
        signal: Signal,
        *,
        peak_v: float,
        ramp_s: float,
        block_s: float,
        queue_s: float,
    ) -> None:
        self.has_ramped_down = False
        self.peak_v = peak_v
        self.queue_s = queue_s
        self._output = output
        self._rate_hz = output.sample_rate_hz
        self._limiter = Limiter(peak_v, math.ceil(ramp_s * self._rate_hz))
        self._block_samples = max(int(block_s * self._rate_hz), 1)
        self._blocks = ZeroEndedBlocks(signal, self._rate_hz, self._block_samples)
        self._queue_samples = int(queue_s * self._rate_hz)
        self._thread = threading.Thread(target=self._play, name="drive", daemon=True)
        self._failure: Exception | None = None
        self._finishing = self._halted = False

        self._lock = threading.Lock()
        self._level_v = 0.0
        # All three count samples of the output.
        self._written = 0
        self._heard = self._steady_from = 0.0

    @property
    def is_steady(self) -> bool:
        """Whether the next block to be read lies wholly after the last change of level."""
        with self._lock:
            return self._heard >= self._steady_from

    @property
    def heard_s(self) -> float:
        """The next block to be read lies wholly after so much of the signal."""
        return self._heard / self._rate_hz - _TRANSIT_S

    @property
    def written_s(self) -> float:
        """No block that has been read lies after so much of the signal."""
        return self._written / self._rate_hz

    @property
    def level_v(self) -> float:
        """The RMS last asked for."""
        return self._level_v

    @property
    def is_silent(self) -> bool:
        return self._level_v == 0 and self.is_steady

    @property
    def is_playing(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        """Start on silence. Do so before starting the input."""
        while self._written < self._queue_samples:
            self._write_block()
        self._output.start()
        self._thread.start()

    def ramp_to(self, rms_v: float) -> None:
        with self._lock:
            self._level_v, self._steady_from = rms_v, math.inf

    def hear(self, duration_s: float) -> None:
        """Note that more of the sensors' signal was read. Raises whatever stopped the output."""
        self.check()
        with self._lock:
            by_input = self._heard + _MAX_CLOCK_RATIO * duration_s * self._rate_hz
            # Held to what has surely left the queue, so that drift never adds up.
            self._heard = max(self._heard, min(by_input, self._written - self._queue_samples))

    def check(self) -> None:
        """Raise whatever stopped the output."""
        if self._failure is not None:
            raise self._failure

    def finish(self) -> None:
        """Begin to ramp down. `is_playing` turns false once the output has reached 0 V."""
        self._finishing = True

    def halt(self) -> None:
        """Write no more, since the output is about to be cut."""
        self._halted = True

    def join(self) -> None:
        """Call it after a ramp or a cut. A thread that stays stuck can then write no more."""
        if self._thread.is_alive():
            self._thread.join(LONGEST_CALL_S)

    def _play(self) -> None:
        try:
            while not (self._finishing or self._halted):
                self._follow_level()
                self._write_block()
            self._play_out()
        except Exception as failure:  # It is raised again in the thread that reads.
            if not self._halted:  # The cut makes a write fail.
                self._failure = failure
        if not self._halted:  # The cut closes it, ahead of any call from here.
            self._output.close()

    def _follow_level(self) -> None:
        with self._lock:
            if self._steady_from == math.inf:
                self._limiter.ramp_to(self._level_v)
                lag = (self._blocks.lag_s + _TRANSIT_S) * self._rate_hz
                self._steady_from = self._written + self._limiter.remaining_samples + lag

    def _play_out(self) -> None:
        self._limiter.ramp_to(0.0)
        silent_from = self._written + self._limiter.remaining_samples
        while not self._halted:
            if not (queued := self._output.queued_samples()):
                raise DeviceError("the output ran dry", Recovery.RESTART)
            if self._written - queued > silent_from:
                self.has_ramped_down = True
                return
            self._write_block()

    def _write_block(self) -> None:
        drive_v = self._limiter.apply(self._blocks.take())
        self._output.write(drive_v)
        self._written += len(drive_v)

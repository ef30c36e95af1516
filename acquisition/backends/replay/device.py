"""A device that plays recordings to the live service, as if sensors were measuring them."""

import time
from collections.abc import Callable, Generator
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from boltwatch.acquisition.device import DeviceError, OutputStream, Recovery
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.settings import ConfiguredPath
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Conditions, TimeRecord


class ReplaySettings(ReadOptions):
    """Recordings in place of hardware."""

    kind: Literal["replay"] = "replay"
    path: ConfiguredPath
    """A recording, a manifest, or a folder whose recordings play in order of name."""
    speed: float = Field(default=1.0, gt=0, le=10_000)
    """Seconds of recording per second."""
    loop: bool = False
    """Whether to begin again at the end, rather than stop."""


class ReplayDevice:
    """Plays whole segments only, so that none is spliced from two recordings."""

    def __init__(
        self,
        settings: ReplaySettings,
        segment_s: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._sleep = sleep
        self._segment_s = segment_s
        self._input: ReplayInput | None = None

    def conditions(self) -> Conditions:
        """What the recording or its manifest says of the segment that was read last."""
        return self._input.conditions if self._input else Conditions()

    def connect(self) -> None:
        """The files are opened as their turn comes."""

    def zero_output(self) -> None:
        """There is no output."""

    def cut_output(self) -> bool:
        return False

    def open_input(self, sample_rate_hz: float, buffer_s: float) -> "ReplayInput":
        """The stream runs at the recordings' own rate, whatever is asked for."""
        from boltwatch.acquisition.backends.replay.playlist import play

        settings = self._settings
        segments = play(settings.path, settings, self._segment_s, settings.loop)
        self._input = ReplayInput(segments, settings.speed, self._clock, self._sleep)
        return self._input

    def open_output(self, sample_rate_hz: float, queue_s: float, limit_v: float) -> OutputStream:
        raise DeviceError("a replay rig cannot shake: it only listens", Recovery.STOP)

    def close(self) -> None:
        """The stream closes its own file."""


class ReplayInput:
    settle_s = 0.0

    def __init__(
        self,
        segments: Generator[TimeRecord],
        speed: float,
        clock: Callable[[], float],
        sleep: Callable[[float], None],
    ) -> None:
        self._segments = segments
        self._speed = speed
        self._clock = clock
        self._sleep = sleep
        first = self._next_segment()
        self.channels = first.channels
        self.sample_rate_hz = first.sample_rate_hz
        self.conditions = first.conditions
        self._waiting = first.samples
        self._due_s = 0.0

    def start(self) -> None:
        self._due_s = self._clock()

    def read(self, sample_count: int) -> NDArray[np.float32]:
        while self._waiting.shape[1] < sample_count:
            segment = self._next_segment()
            self.conditions = segment.conditions
            self._waiting = np.hstack([self._waiting, segment.samples])
        block, self._waiting = np.split(self._waiting, [sample_count], axis=1)
        self._due_s += sample_count / self.sample_rate_hz / self._speed
        self._sleep(max(0.0, self._due_s - self._clock()))
        return np.ascontiguousarray(block)

    def unread_samples(self) -> int:
        return 0

    def close(self) -> None:
        self._segments.close()

    def _next_segment(self) -> TimeRecord:
        try:
            return next(self._segments)
        except StopIteration:
            raise DeviceError("the recordings have all been played", Recovery.FINISHED) from None
        except BadInputError as error:
            raise DeviceError(str(error), Recovery.STOP) from error

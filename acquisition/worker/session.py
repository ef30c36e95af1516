"""One unbroken stretch of acquisition, from opening the streams to closing them."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.device import Device, DeviceError, InputStream
from boltwatch.acquisition.drive.controller import Controller
from boltwatch.acquisition.drive.equaliser import Equaliser
from boltwatch.acquisition.drive.errors import LostFeedbackError
from boltwatch.acquisition.drive.feedback import FeedbackAge
from boltwatch.acquisition.drive.peaks import PeakGuard
from boltwatch.acquisition.drive.player import Player
from boltwatch.acquisition.drive.settings import FULL_SCALE_V
from boltwatch.acquisition.drive.signals import Noise, Signal, Sine
from boltwatch.acquisition.drive.watchdog import Watchdog
from boltwatch.acquisition.worker.messages import Phase
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import TimeRecord

_INPUT_BUFFER_S = 10.0
"""Real time for which the reads may stall while the drive is silent."""
_CATCH_UP_S = 2.0
"""Real time in which the reads must make up a backlog, before the drive may rise."""

_Steps = Iterator[TimeRecord | None]


class Session:
    """Follows the excitation's schedule, a block at a time."""

    def __init__(
        self,
        settings: AcquisitionSettings,
        sensors: InputStream,
        controller: Controller | None = None,
        watchdog: Watchdog | None = None,
    ) -> None:
        self.phase: Phase = "starting"
        self._excitation = settings.excitation
        self._sensors = sensors
        self._controller = controller
        self._watchdog = watchdog
        self._block_samples = math.ceil(settings.block_s * sensors.sample_rate_hz)
        self._segment_samples = round(settings.segment_s * sensors.sample_rate_hz)
        self._channels = sensors.channels
        if controller:  # It holds the level at the first sensor. A listener cannot know as much.
            self._channels = tuple(
                replace(channel, role=channel.role or ("response" if row else "reference"))
                for row, channel in enumerate(sensors.channels)
            )
        self._steps = self._follow_schedule()

    @property
    def drive_rms_v(self) -> float | None:
        return self._controller.player.level_v if self._controller else None

    @property
    def reference_rms(self) -> float | None:
        return self._controller.reference_rms if self._controller else None

    @property
    def usual_gain(self) -> float | None:
        return self._controller.usual_gain if self._controller else None

    def advance(self) -> TimeRecord | None:
        """Read one block, and return the segment that it completes, if it does."""
        return next(self._steps)

    def ramp_down(self) -> None:
        """Return once the output is at 0 V. The peak limits hold until then."""
        if self._controller:
            player = self._controller.player
            self._controller.aim(None)
            player.finish()
            while player.is_playing:
                self._read(self._block_samples)
            player.check()

    def _follow_schedule(self) -> _Steps:
        excitation = self._excitation
        yield from self._discard(self._sensors.settle_s)
        while True:
            for level in excitation.levels_rms:
                yield from self._reach(level)
                self.phase = "running"
                for _ in (
                    count() if excitation.is_continuous else range(excitation.segments_per_level)
                ):
                    yield from self._take_segment()
            if excitation.rest_s:
                self.phase = "resting"
                if self._controller:
                    self._controller.aim(None)
                yield from self._discard(excitation.rest_s)

    def _discard(self, duration_s: float) -> _Steps:
        for _ in range(0, round(duration_s * self._sensors.sample_rate_hz), self._block_samples):
            self._read(self._block_samples)
            yield None

    def _reach(self, level: float) -> _Steps:
        if self._controller:
            if self._watchdog and self._controller.player.is_silent:
                yield from self._catch_up(self._watchdog)
            self._controller.aim(level)
            while not self._controller.is_holding:
                self._read(self._block_samples)
                yield None

    def _catch_up(self, watchdog: Watchdog) -> _Steps:
        deadline_s = time.monotonic() + _CATCH_UP_S
        while not watchdog.has_margin:
            if time.monotonic() > deadline_s:
                raise watchdog.stale_error()
            self._read(self._block_samples)
            yield None

    def _take_segment(self) -> _Steps:
        sensors, length = self._sensors, self._segment_samples
        samples = np.empty((len(sensors.channels), length), dtype=np.float32)
        kind = self._excitation.kind
        played = kind if self._controller and kind != "listen" else None
        record = TimeRecord(self._channels, samples, sensors.sample_rate_hz, excitation=played)
        for start in range(0, length, self._block_samples):
            stop = min(start + self._block_samples, length)
            samples[:, start:stop] = self._read(stop - start)
            yield record if stop == length else None

    def _read(self, sample_count: int) -> NDArray[np.float32]:
        block = self._sensors.read(sample_count)
        if self._controller and self._watchdog:
            self._watchdog.check()
            self._controller.follow(block)
            self._watchdog.note(sample_count)
        return block


@contextmanager
def open_session(
    device: Device, settings: AcquisitionSettings, usual_gain: float | None = None
) -> Iterator[Session]:
    """Start the streams of a connected device. Leaving cuts a drive that has not ramped down."""
    sensors = device.open_input(settings.sample_rate_hz, _INPUT_BUFFER_S * settings.speed)
    with closing(sensors), ExitStack() as stack:
        if settings.shakes:
            session = stack.enter_context(_driving(device, sensors, settings, usual_gain))
        else:
            session = Session(settings, sensors)
        sensors.start()
        yield session


@contextmanager
def _driving(
    device: Device, sensors: InputStream, settings: AcquisitionSettings, usual_gain: float | None
) -> Iterator[Session]:
    excitation = settings.excitation
    guard = PeakGuard(settings.limits, sensors.channels, settings.input_gain)
    peak_v = settings.limits.drive_peak_v or FULL_SCALE_V
    with closing(device.open_output(settings.sample_rate_hz, settings.queue_s, peak_v)) as output:
        signal: Signal
        equaliser = None
        if excitation.frequency_hz is not None:
            signal = Sine(excitation.frequency_hz, output.sample_rate_hz)
        else:
            signal = Noise(excitation.noise_band_hz, output.sample_rate_hz, np.random.default_rng())
            if excitation.flatten:
                equaliser = Equaliser(signal, excitation.noise_band_hz, excitation.averaging_s)
        player = Player(
            output,
            signal,
            peak_v=peak_v,
            ramp_s=excitation.ramp_s,
            block_s=settings.block_s,
            queue_s=settings.queue_s,
        )
        controller = Controller(
            sensors,
            player,
            guard,
            equaliser,
            largest_rms_v=peak_v / excitation.crest_factor,
            window_s=excitation.averaging_s,
            usual_gain=usual_gain,
        )
        feedback = FeedbackAge(sensors, speed=settings.speed, keeps_time=settings.is_hardware)
        limit_s = math.inf if settings.time_can_wait else settings.max_feedback_age_s
        watchdog = Watchdog(player, feedback, device.cut_output, limit_s)
        try:
            with _playing(player, watchdog):
                yield Session(settings, sensors, controller, watchdog)
        except LostFeedbackError:
            watchdog.check_output()  # If that failed first, the reference was right to fall silent.
            raise
        except DeviceError:
            watchdog.check()
            raise


@contextmanager
def _playing(player: Player, watchdog: Watchdog) -> Iterator[None]:
    player.start()
    try:
        watchdog.start()
        yield
    finally:
        watchdog.release()
        player.join()

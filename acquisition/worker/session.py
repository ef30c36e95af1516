"""One unbroken stretch of acquisition, from opening the streams to closing them."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.device import (
    LONGEST_CALL_S,
    LONGEST_WRITE_S,
    Device,
    DeviceError,
    InputStream,
    Recovery,
)
from boltwatch.acquisition.drive.controller import Controller, Loop
from boltwatch.acquisition.drive.limits import LostFeedbackError, PeakGuard
from boltwatch.acquisition.drive.passes import PassController
from boltwatch.acquisition.drive.player import Player
from boltwatch.acquisition.drive.route import Route
from boltwatch.acquisition.drive.tone import Tone
from boltwatch.acquisition.drive.watchdog import FeedbackAge, Watchdog
from boltwatch.acquisition.programmes.hit_count import Hits
from boltwatch.acquisition.programmes.interface import Drive, PassDrive, Programme, Steps
from boltwatch.acquisition.programmes.pass_progress import PassProgress
from boltwatch.acquisition.programmes.passes import record_of
from boltwatch.acquisition.worker.inputs import chosen_input
from boltwatch.acquisition.worker.messages import Phase
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import Channel, Record, TimeRecord

_INPUT_BUFFER_S = 10.0
"""Real time for which the reads may stall while the drive is silent."""
_CATCH_UP_S = 2.0
"""Real time in which the reads must make up a backlog, before the drive may rise."""


class Session:
    """The `Stage` of a programme, which it runs a block at a time."""

    def __init__(
        self,
        settings: AcquisitionSettings,
        programme: Programme,
        sensors: InputStream,
        controller: Loop | None = None,
        watchdog: Watchdog | None = None,
    ) -> None:
        self.phase: Phase = "starting"
        self._pass_began_s = 0.0
        self._ramp_down_s = settings.ramp_down_s + LONGEST_WRITE_S / settings.speed
        self._played = (
            None if isinstance(drive := programme.drive, PassDrive | None) else drive.kind
        )
        self.record_s = 0.0
        """How much signal the latest record stands for."""
        self.hits: Hits | None = None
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
        self._steps = chain(self._discard(sensors.settle_s), programme.run(self))

    @property
    def drive_rms_v(self) -> float | None:
        return self._controller.drive_rms_v if self._controller else None

    @property
    def reference_rms(self) -> float | None:
        return self._controller.reference_rms if self._controller else None

    @property
    def sine_pass(self) -> PassProgress | None:
        passes = self._controller
        if not (isinstance(passes, PassController) and passes.is_busy):
            return None
        frequency_hz, band_ratio = passes.position
        elapsed_s = time.monotonic() - self._pass_began_s
        return PassProgress(elapsed_s=elapsed_s, frequency_hz=frequency_hz, band_ratio=band_ratio)

    @property
    def usual_gain(self) -> float | None:
        return self._controller.usual_gain if self._controller else None

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self._channels

    @property
    def sample_rate_hz(self) -> float:
        return self._sensors.sample_rate_hz

    def advance(self) -> Record | None:
        """Read one block, and return the segment that it completes, if it does."""
        return next(self._steps)

    def ramp_down(self) -> None:
        """Return once the output is at 0 V. The peak limits hold until then."""
        if self._controller:
            player = self._controller.player
            self._controller.rest()
            player.finish()
            deadline_s = time.monotonic() + self._ramp_down_s + LONGEST_CALL_S
            while player.is_playing:
                if time.monotonic() > deadline_s:
                    raise DeviceError("the output did not ramp down in time", Recovery.RECONNECT)
                self._read(self._block_samples)
            player.check()

    def reach(self, level_rms: float) -> Steps:
        if self._controller:
            assert isinstance(self._controller, Controller), "this drive takes passes"
            yield from self._catch_up()
            self._controller.aim(level_rms)
            while not self._controller.is_holding:
                self._read(self._block_samples)
                yield None

    def take_segment(self) -> Steps:
        self.phase = "running"
        sensors, length = self._sensors, self._segment_samples
        samples = np.empty((len(sensors.channels), length), dtype=np.float32)
        record = TimeRecord(
            self._channels, samples, sensors.sample_rate_hz, excitation=self._played
        )
        self.record_s = record.duration_s
        for start in range(0, length, self._block_samples):
            stop = min(start + self._block_samples, length)
            samples[:, start:stop] = self._read(stop - start)
            yield record if stop == length else None

    def take_pass(self, level_rms: float, route: Route) -> Steps:
        yield from self._travel(level_rms, route)
        yield record_of(self._passes.readings, self._channels, route)

    def take_survey(self, level_rms: float) -> Steps:
        yield from self._travel(level_rms, None)
        rate_hz = self._sensors.sample_rate_hz
        yield TimeRecord(self._channels, self._passes.surveyed, rate_hz, excitation="sweep")

    @property
    def _passes(self) -> PassController:
        assert isinstance(self._controller, PassController), "this drive takes no passes"
        return self._controller

    def _travel(self, level_rms: float, route: Route | None) -> Steps:
        yield from self._catch_up()
        self._passes.begin(level_rms, route)
        self.record_s, self._pass_began_s = 0.0, time.monotonic()
        while self._passes.is_busy:
            self._read(self._block_samples)
            self.record_s += self._block_samples / self._sensors.sample_rate_hz
            if self._passes.readings or self.phase == "resting":
                self.phase = "running"
            yield None

    def rest(self, duration_s: float) -> Steps:
        self.phase = "resting"
        if self._controller:
            self._controller.rest()
        yield from self._discard(duration_s)

    def read_block(self) -> NDArray[np.float32]:
        return self._read(self._block_samples)

    def await_hits(self, hits: Hits) -> None:
        self.phase, self.hits = "waiting", hits
        self.record_s = self._segment_samples / self.sample_rate_hz

    def _discard(self, duration_s: float) -> Steps:
        for _ in range(0, round(duration_s * self._sensors.sample_rate_hz), self._block_samples):
            self._read(self._block_samples)
            yield None

    def _catch_up(self) -> Steps:
        watchdog = self._watchdog
        if not (watchdog and self._controller and self._controller.player.is_silent):
            return
        deadline_s = time.monotonic() + _CATCH_UP_S
        while not watchdog.has_margin:
            if time.monotonic() > deadline_s:
                raise watchdog.stale_error()
            self._read(self._block_samples)
            yield None

    def _read(self, sample_count: int) -> NDArray[np.float32]:
        block = self._sensors.read(sample_count)
        if self._controller and self._watchdog:
            self._watchdog.check()
            self._controller.follow(block)
            self._watchdog.note(sample_count)
        return block


@contextmanager
def open_session(
    device: Device,
    settings: AcquisitionSettings,
    usual_gain: float | None = None,
    *,
    reads_all: bool = False,
    programme: Programme | None = None,
) -> Iterator[Session]:
    """Start the streams of a connected device. Leaving cuts a drive that has not ramped down."""
    programme = programme or settings.programme
    sensors = device.open_input(settings.sample_rate_hz, _INPUT_BUFFER_S * settings.speed)
    with closing(sensors), ExitStack() as stack:
        sensors = sensors if reads_all else chosen_input(sensors, settings)
        controller = watchdog = None
        if drive := programme.drive:
            driving = _driving(device, sensors, settings, drive, usual_gain)
            controller, watchdog = stack.enter_context(driving)
        sensors.start()
        yield Session(settings, programme, sensors, controller, watchdog)


@contextmanager
def _driving(
    device: Device,
    sensors: InputStream,
    settings: AcquisitionSettings,
    drive: Drive | PassDrive,
    usual_gain: float | None,
) -> Iterator[tuple[Loop, Watchdog]]:
    guard = PeakGuard(settings.limits_in_force, sensors.channels, settings.input_gain)
    peak_v = settings.limits.largest_v
    with closing(device.open_output(settings.sample_rate_hz, settings.queue_s, peak_v)) as output:
        ramp_s, largest_rms_v = settings.excitation.ramp_s, peak_v / drive.crest_factor
        play = partial(
            Player,
            output,
            peak_v=peak_v,
            ramp_s=ramp_s,
            block_s=settings.block_s,
            queue_s=settings.queue_s,
        )
        controller: Loop
        if isinstance(drive, PassDrive):
            tone = Tone(output.sample_rate_hz, largest_rms_v, drive.band_hz[1])
            controller = PassController(
                sensors,
                play(tone),
                guard,
                tone,
                drive.band_hz,
                ramp_s=ramp_s,
                usual_gain=usual_gain,
            )
        else:
            signal, shaper = drive.begin(output.sample_rate_hz)
            controller = Controller(
                sensors,
                play(signal),
                guard,
                shaper,
                largest_rms_v=largest_rms_v,
                window_s=drive.averaging_s,
                usual_gain=usual_gain,
            )
        player = controller.player
        feedback = FeedbackAge(sensors, speed=settings.speed, keeps_time=settings.is_hardware)
        limit_s = math.inf if settings.time_can_wait else settings.max_feedback_age_s
        watchdog = Watchdog(player, feedback, device.cut_output, limit_s)
        try:
            with _playing(player, watchdog):
                yield controller, watchdog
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

"""Closes the loop of a stepped or swept sine: a survey, then one pass through the frequencies."""

import math
from collections.abc import Generator
from dataclasses import replace

import numpy as np
from numpy.linalg import norm

from boltwatch.acquisition.device import InputStream
from boltwatch.acquisition.drive.controller import Loop
from boltwatch.acquisition.drive.limits import AbortError, PeakGuard
from boltwatch.acquisition.drive.pilot import STEP_SHARE, STROKE_SHARE, Pilot
from boltwatch.acquisition.drive.player import Player
from boltwatch.acquisition.drive.readings import (
    HOPS_PER_FRAME,
    Block,
    Frames,
    Reading,
    frame_s,
    mean_of,
    read_frame,
    steady_state,
)
from boltwatch.acquisition.drive.regulator import Regulator
from boltwatch.acquisition.drive.route import MOST_STEPS, Route, survey_times_s
from boltwatch.acquisition.drive.survey import WANDER_RATIO, Survey
from boltwatch.acquisition.drive.tone import Tone
from boltwatch.acquisition.drive.voice import Voice

Task = Generator[None, Block]
"""It is sent each block that has passed the limits."""

_AT_REST_S = 2.0
_SURVEY_LEGS = 64
_MOST_SURVEYS = 8
_WORTH_REPEATING = 2.0
"""A survey is made again if it can be this much louder."""
_SURVEY_SHARE = 0.4
"""Of a response's ceiling. A joint that softens follows a louder survey down, and rings up more."""
_SHORTEST_LEG_S, _LEG_CYCLES = 0.05, 2
_MOST_TRIMS = 8
_WANTED_ERROR, _PATIENCE_S = 0.004, 1.0
"""A noisier dwell goes on for up to so long."""
_PEAK_HALF_WIDTHS, _PATIENCE_AT_PEAK_S = 10, 4.0
_LONGEST_DWELL_FRAMES, _LONGEST_DWELL_BEATS = 10, 2.0
_STEP_GROWTH = 2.0
_SWEEP_LAG_RATIO = 0.05
"""The share by which a response may fall behind its steady state in a sweep."""
_SWEEP_RISE, _SWEEP_FALL = 1.5, 4.0
"""The drive's relative change for each distance to the nearest pole that a sweep covers."""
_LINE_S = 0.5


class PassController(Loop):
    def __init__(
        self,
        sensors: InputStream,
        player: Player,
        guard: PeakGuard,
        tone: Tone,
        band_hz: tuple[float, float],
        *,
        ramp_s: float,
        usual_gain: float | None,
    ) -> None:
        super().__init__(sensors, player, guard, usual_gain)
        self.readings: list[Reading] = []
        """Of the latest pass, in the order of playing."""
        self.surveyed: Block = np.empty((0, 0), np.float32)
        """The sensors' signal in the latest survey."""
        self._voice = Voice(tone, player, self._rate_hz)
        self._band_hz = band_hz
        self._largest_v = tone.largest_rms_v
        self._ramp_s = ramp_s
        self._task: Task | None = None
        self._level_rms = self._drive_v = 0.0
        self._at_rest: Block | None = None
        self._regulator: Regulator | None = None
        self._survey: Survey | None = None
        self._peaks_per_v = np.zeros(len(sensors.channels))

    @property
    def drive_rms_v(self) -> float:
        return self._drive_v if self.player.level_v else 0.0

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    @property
    def position(self) -> tuple[float | None, float]:
        """The frequency last read, and the share of the octaves behind it."""
        if not self.readings:
            return None, 0.0
        (low_hz, high_hz), now_hz = self._band_hz, self.readings[-1].frequency_hz
        octaves = abs(math.log2(now_hz / self.readings[0].frequency_hz))
        return now_hz, min(octaves / (math.log2(high_hz / low_hz) or 1), 1.0)

    def begin(self, level_rms: float, route: Route | None) -> None:
        """Set out on a pass, or with no route on a survey alone. Both end in silence."""
        self._level_rms, self.readings = level_rms, []
        self._task = self._run(route)
        next(self._task)

    def rest(self) -> None:
        self._task = None
        super().rest()

    def _regulate(self, block: Block, is_steady: bool) -> None:
        if self._task is None:
            return
        if self.player.level_v:
            self._voice.watch(block, self._level_rms)
        try:
            self._task.send(block)
        except StopIteration:
            self._task = None

    def _run(self, route: Route | None) -> Task:
        survey = yield from self._survey_loudly()
        if route is None:
            return
        pilot = Pilot(survey, self._level_rms, self._guard, self._largest_v)
        self.readings = pilot.readings
        if route.octaves_per_s:
            yield from self._sweep(pilot, route, route.octaves_per_s)
        else:
            yield from self._step(pilot, route)
        self._voice.glide(self._voice.tone.frequency_hz, 0, self._ramp_s, 0)
        yield from self._arrive()

    def _survey_loudly(self) -> Generator[None, Block, Survey]:
        """Rise from a probe, as noise does, as far as the level and the limits allow."""
        if self._regulator is None or self._at_rest is None:
            blocks = [(yield)]
            while len(blocks) * blocks[0].shape[1] < _AT_REST_S * self._rate_hz:
                blocks.append((yield))
            self._at_rest = np.hstack(blocks)
            self.reference_rms = float(self._at_rest[0].std())
            self._regulator = Regulator(
                self._largest_v, self.reference_rms, self.usual_gain, self.player.peak_v
            )
        regulator, at_rest = self._regulator, self._at_rest
        regulator.aim(self._level_rms)
        self.player.ramp_to(self._largest_v)  # The tone is silent, and sets its own share of this.
        while not self.player.is_steady:
            yield
        sweep_s, tail_s = survey_times_s(self._band_hz[0])
        for _ in range(_MOST_SURVEYS):
            drive_v = regulator.drive_v = min(regulator.drive_v, self._loudest_survey_v())
            played_v, heard = yield from self._chirp(drive_v, sweep_s, tail_s)
            self._peaks_per_v = np.abs(heard).max(axis=1) / drive_v
            share = float(played_v @ played_v) / drive_v**2 / heard.shape[1]
            driven = max(heard[0].var() - at_rest[0].var(), 0) / share
            self.reference_rms = measured = math.sqrt(driven + at_rest[0].var())
            is_heard = regulator.hears_drive(measured)
            # A limit may hold a later survey so low that the noise would pass for gain.
            regulator.approach(math.sqrt(driven) if self._survey else measured)
            if not is_heard:
                continue
            last, self._survey = self._survey, Survey(self._band_hz, self._rate_hz, drive_v)
            for _ in self._survey.learn(played_v, heard, at_rest, tail_s):
                yield
            if last is None:  # One alone cannot tell a sensor that fell from a dip.
                continue
            self._survey.check_against(last)
            if min(regulator.drive_v, self._loudest_survey_v()) < _WORTH_REPEATING * drive_v:
                regulator.settle()
                self.usual_gain = regulator.usual_gain
                self.surveyed, self._drive_v = heard, drive_v * math.sqrt(share)
                return self._survey
        raise AbortError(
            "over-level: a response comes near its limit before the reference shows the drive. "
            "Check the sensors for noise, and limits.response_peak"
        )

    def _loudest_survey_v(self) -> float:
        guard, survey = self._guard, self._survey
        allowed = np.append(math.sqrt(2) * self._level_rms, _SURVEY_SHARE * guard.ceilings[1:])
        stroke_v = STROKE_SHARE * survey.drive_for(guard.stroke_rms) if survey else math.inf
        with np.errstate(divide="ignore"):
            return float((allowed / self._peaks_per_v).min(initial=stroke_v))

    def _chirp(
        self, drive_v: float, sweep_s: float, tail_s: float
    ) -> Generator[None, Block, tuple[np.ndarray, Block]]:
        """Return what was played and heard. It goes down, since high modes fall quiet soonest."""
        low_hz, high_hz = self._band_hz
        leg_ratio = (high_hz / low_hz) ** (1 / _SURVEY_LEGS) - 1 + WANDER_RATIO
        legs = [
            (high_hz, 0.0, _SHORTEST_LEG_S),
            (high_hz, drive_v, self._ramp_s),
            *(
                (frequency_hz, drive_v, sweep_s / _SURVEY_LEGS)
                for frequency_hz in np.geomspace(high_hz, low_hz, _SURVEY_LEGS + 1)[1:]
            ),
            (low_hz, 0.0, max(self._ramp_s, _LEG_CYCLES / low_hz)),
        ]
        copy = Tone(self._rate_hz, drive_v, high_hz)
        for end_hz, end_v, duration_s in legs:
            # The last survey says what to expect, so that a sensor which falls is missed at once.
            gain = self._survey.sure_gain(end_hz, leg_ratio * end_hz) if self._survey else 0.0
            self._voice.glide(end_hz, end_v, duration_s, gain * end_v)
            copy.glide(end_hz, end_v, duration_s)
        self._drive_v = drive_v
        blocks, played = [], []
        while self.player.heard_s < self._voice.end_s + tail_s:
            blocks.append((yield))
            played.append(copy.take(blocks[-1].shape[1]))
        return drive_v * np.concatenate(played), np.hstack(blocks)

    def _step(self, pilot: Pilot, route: Route) -> Task:
        frequency_hz, step_hz = route.frequencies_hz[0], math.inf
        for count, goal_hz in enumerate(route.frequencies_hz):
            while not pilot.readings or frequency_hz != goal_hz:
                left_hz, steps = goal_hz - frequency_hz, 1
                spare = MOST_STEPS - len(pilot.readings) - (len(route.frequencies_hz) - count)
                if route.refines and left_hz and spare > 0:
                    step_hz = min(
                        STEP_SHARE * pilot.clearance_hz(frequency_hz), _STEP_GROWTH * step_hz
                    )
                    steps = max(round(abs(left_hz) / step_hz), 1)
                frequency_hz = goal_hz if steps == 1 else frequency_hz + left_hz / steps
                yield from self._hold(pilot, frequency_hz)

    def _hold(self, pilot: Pilot, frequency_hz: float) -> Task:
        """Go to a frequency, and trim the drive until a settled reading has the level."""
        for _ in range(_MOST_TRIMS):
            drive_v = pilot.drive_v(frequency_hz)
            if pilot.is_leap(frequency_hz):  # It may cross a peak, and so goes in silence.
                self._move(pilot, self._voice.tone.frequency_hz, 0)
                self._move(pilot, frequency_hz, 0)
            self._move(pilot, frequency_hz, drive_v)
            yield from self._arrive()
            reading = yield from self._dwell(pilot, frequency_hz)
            pilot.note(reading, drive_v)
            self.reference_rms = reading.level_rms
            if pilot.is_on_target():
                return

    def _dwell(self, pilot: Pilot, frequency_hz: float) -> Generator[None, Block, Reading]:
        """One that never settles, as beside mains hum, ends with its drift counted as error."""
        cutter, frames = Frames(self._rate_hz), []
        hop_s, pole_hz = cutter.hop(frequency_hz) / self._rate_hz, pilot.pole_hz(frequency_hz)
        distance_hz = abs(pole_hz - frequency_hz)
        is_at_peak = distance_hz < _PEAK_HALF_WIDTHS * pole_hz.imag
        patience_s = _PATIENCE_AT_PEAK_S if is_at_peak else _PATIENCE_S
        longest_s = max(
            _LONGEST_DWELL_FRAMES * frame_s(frequency_hz), _LONGEST_DWELL_BEATS / distance_hz
        )
        while True:
            if not (cut := cutter.add((yield), frequency_hz)):
                continue
            frames += self._read(pilot, cut, frequency_hz, frequency_hz)
            if pilot.is_urgent(frames[-1]):
                return replace(frames[-1], frequency_hz=frequency_hz)
            reading, is_settled = steady_state(frames, hop_s, pole_hz)
            dwelt_s = len(frames) * hop_s
            is_precise = norm(reading.errors) <= _WANTED_ERROR * norm(reading.ratios)
            if (is_precise or dwelt_s >= patience_s) and (is_settled or dwelt_s >= longest_s):
                return replace(reading, frequency_hz=frequency_hz)

    def _sweep(self, pilot: Pilot, route: Route, octaves_per_s: float) -> Task:
        start_hz, end_hz = route.frequencies_hz
        yield from self._hold(pilot, start_hz)
        tone, player = self._voice.tone, self.player
        cutter, frames, since_s = Frames(self._rate_hz), [], player.heard_s
        while tone.frequency_hz != end_hz or not self._voice.has_arrived:
            block = yield
            heard_hz = tone.frequency_at(player.heard_s)
            span_hz = sorted(map(tone.frequency_at, (since_s, player.written_s)))
            frames += self._read(pilot, cutter.add(block, heard_hz), *span_hz)
            if len(frames) * frame_s(heard_hz) / HOPS_PER_FRAME >= _LINE_S:
                line = mean_of(frames)
                drive_v = float(tone.rms_v_during(since_s, player.heard_s).mean())
                pilot.note(line, drive_v, float(tone.rms_v_during(since_s, player.written_s).min()))
                self.reference_rms = line.level_rms
                frames, since_s = [], player.heard_s - frame_s(heard_hz)
            self._sweep_on(pilot, end_hz, octaves_per_s, block.shape[1] / self._rate_hz)
        yield from self._hold(pilot, end_hz)

    def _sweep_on(self, pilot: Pilot, end_hz: float, octaves_per_s: float, leg_s: float) -> None:
        """Plan just far enough ahead for the player, and never beyond what the readings cover."""
        tone = self._voice.tone
        while (now_hz := tone.frequency_hz) != end_hz and tone.lag_s < 2 * leg_s:
            clearance_hz = pilot.clearance_hz(now_hz)
            blind_s = self.player.queue_s + 3 * leg_s + frame_s(now_hz) + _LINE_S
            step_hz = leg_s * min(
                math.log(2) * octaves_per_s * now_hz,
                _SWEEP_LAG_RATIO * math.tau * clearance_hz**2,
                STEP_SHARE * clearance_hz / blind_s,
            )
            next_hz = min(max(end_hz, now_hz - step_hz), now_hz + step_hz)
            if pilot.is_leap(next_hz):
                return
            # A quicker change of drive would set the mode ringing, and the level hunting.
            rise, fall = (1 + each * step_hz / clearance_hz for each in (_SWEEP_RISE, _SWEEP_FALL))
            least_v = 0 if pilot.is_urgent(pilot.readings[-1]) else tone.rms_v / fall
            drive_v = min(max(pilot.drive_v(next_hz), least_v), rise * tone.rms_v)
            self._move(pilot, next_hz, drive_v, leg_s)

    def _read(self, pilot: Pilot, cut: list[Block], low_hz: float, high_hz: float) -> list[Reading]:
        frames = [read_frame(each, self._rate_hz, low_hz, high_hz) for each in cut]
        for frame in frames:
            pilot.watch(frame)
        return frames

    def _move(
        self, pilot: Pilot, frequency_hz: float, drive_v: float, least_s: float | None = None
    ) -> None:
        """The drive never changes faster than by the whole of itself in `ramp_s`."""
        from_v = self._voice.tone.rms_v
        ramp_s = self._ramp_s * abs(drive_v - from_v) / (max(drive_v, from_v) or 1)
        least_s = least_s or max(_SHORTEST_LEG_S, _LEG_CYCLES / frequency_hz)
        least_rms = pilot.least_level(frequency_hz, drive_v)
        self._voice.glide(frequency_hz, drive_v, max(ramp_s, least_s), least_rms)
        self._drive_v = drive_v

    def _arrive(self) -> Task:
        while not self._voice.has_arrived:
            yield

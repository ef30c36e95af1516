"""Stepped sines and sweeps: the frequencies of a pass, how long it takes, and its record."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from boltwatch.acquisition.drive.readings import Reading, frame_s
from boltwatch.acquisition.drive.route import MOST_STEPS, Route, survey_times_s
from boltwatch.acquisition.programmes.interface import PassDrive, Stage, Steps
from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.records.record import Channel, FrequencyRecord, ratio_channel

_LIGHT_DAMPING = 0.002
_STEPS_PER_MODE = 30
_TIME_CONSTANTS_PER_MODE = 20
_FRAMES_PER_STEP = 2
_AVERAGING_S = 2.0
"""What noise usually adds to a step near a peak."""


@dataclass(frozen=True)
class Passes:
    excitation: Excitation

    @property
    def drive(self) -> PassDrive:
        listed_hz = self.excitation.frequencies_hz
        return PassDrive(
            (listed_hz[0], listed_hz[-1]) if listed_hz else self.excitation.noise_band_hz
        )

    def run(self, stage: Stage) -> Steps:
        excitation = self.excitation
        directions = ("up", "down") if excitation.direction == "both" else (excitation.direction,)
        routes = cycle([self._route(is_up=direction == "up") for direction in directions])
        while True:
            for level in excitation.levels_rms:
                for _ in range(excitation.segments_per_level):
                    yield from stage.take_pass(level, next(routes))
            if excitation.rest_s:
                yield from stage.rest(excitation.rest_s)

    def duration_s(self, queue_s: float, modes_per_octave: float) -> float:
        """Of one pass over a structure with so many lightly damped modes, spread evenly."""
        route, (low_hz, high_hz) = self._route(is_up=True), self.drive.band_hz
        octaves = math.log2(high_hz / low_hz)

        def step_s(frequency_hz: float) -> float:
            return queue_s + _FRAMES_PER_STEP * frame_s(frequency_hz)

        def ring_up_s(frequency_hz: float) -> float:
            return 1 / (math.tau * _LIGHT_DAMPING * frequency_hz)

        total_s = sum(survey_times_s(low_hz)) + 2 * queue_s + 4 * self.excitation.ramp_s
        if self.excitation.frequencies_hz:  # Each may be a leap onto a peak, and then be trimmed.
            each_s = (
                step_s(hz) + self.excitation.ramp_s + ring_up_s(hz) for hz in route.frequencies_hz
            )
            return total_s + 2 * modes_per_octave * sum(each_s)
        if route.octaves_per_s:
            total_s += octaves / route.octaves_per_s
        else:
            total_s += sum(map(step_s, route.frequencies_hz))
        for mode_hz in np.geomspace(low_hz, high_hz, math.ceil(modes_per_octave * (octaves + 1))):
            total_s += _STEPS_PER_MODE * (step_s(mode_hz) + _AVERAGING_S)
            total_s += _TIME_CONSTANTS_PER_MODE * ring_up_s(mode_hz)
        return total_s

    def _route(self, *, is_up: bool) -> Route:
        excitation, order = self.excitation, 1 if is_up else -1
        low_hz, high_hz = band_hz = self.drive.band_hz
        if excitation.kind == "sweep":
            return Route(band_hz[::order], octaves_per_s=excitation.octaves_per_minute / 60)
        if excitation.frequencies_hz:
            return Route(excitation.frequencies_hz[::order])
        steps = math.ceil(excitation.steps_per_octave * math.log2(high_hz / low_hz))
        grid_hz = np.geomspace(low_hz, high_hz, min(steps + 1, MOST_STEPS))
        return Route(tuple(grid_hz[::order].tolist()), refines=True)


@dataclass(frozen=True)
class SurveyAlone:
    """Tries the rig over the band of some passes, in seconds."""

    passes: Passes

    @property
    def drive(self) -> PassDrive:
        return self.passes.drive

    def run(self, stage: Stage) -> Steps:
        while True:
            yield from stage.take_survey(self.passes.excitation.levels_rms[0])


def record_of(
    readings: Sequence[Reading], channels: Sequence[Channel], route: Route
) -> FrequencyRecord:
    """The responses over the reference, on rising lines."""
    frequencies_hz, order = np.unique([each.frequency_hz for each in readings], return_index=True)

    def column(name: str) -> np.ndarray:
        return np.array([getattr(readings[index], name) for index in order]).T.copy()

    below, powers = channels[0].unit, np.abs(column("ratios")) ** 2
    return FrequencyRecord(
        tuple(ratio_channel(each, below) for each in channels[1:]),
        frequencies_hz,
        column("ratios"),
        coherence=powers / (powers + column("errors") ** 2 + np.finfo(float).tiny),
        level_rms=column("level_rms"),
        distortion_ratio=np.sqrt(column("distortion_powers").clip(0)),
        direction="up" if route.frequencies_hz[0] <= route.frequencies_hz[-1] else "down",
        reference=channels[0],
        excitation="sweep" if route.octaves_per_s else "stepped_sine",
    )

"""The control law of a moving sine: how far it may go next, and with how much drive."""

import math

import numpy as np

from boltwatch.acquisition.drive.limits import AbortError, LostFeedbackError, PeakGuard
from boltwatch.acquisition.drive.readings import Floats, Reading
from boltwatch.acquisition.drive.regulator import over_level
from boltwatch.acquisition.drive.sight import Sight
from boltwatch.acquisition.drive.survey import UNRESOLVED_RATIO, WANDER_RATIO, Survey

STEP_SHARE = 0.35
"""Of the distance to the nearest pole. The response then grows by at most half in one step."""
HELD_SHARE = 0.6
"""Of its ceiling, at which a response is held. The rest is for the overshoot of a step."""
STROKE_SHARE = 0.8
"""Of the limit of displacement, at which the reference is held."""
_URGENT_SHARE = 0.8
_OVERSHOOT_SHARE = 0.8
_LEAP_SHARE = 0.6
"""Of the distance to the nearest pole. Beyond it, the last reading says too little."""
_LEAST_DAMPING = 1e-3
"""Of a mode that the survey missed."""
_SUSTAINED_RATIO = 0.8
_LARGEST_RISE = 8.0
_BEND_SIGMAS = 10.0
_STEP_FIT, _SWEEP_FIT = (0.2, 0.01, 60), (0.35, 0.12, 300)
"""The spacing of a fit's readings, over the pole's distance; the least bend that it believes, since
a sweep's readings wobble; and more readings than any mode takes, since hum makes up poles."""
_LEVEL_SIGMAS = 4.0
_SWEEP_TRUST = 0.25
"""The weight of one reading in the gain. More would let the level hunt."""
_LEVEL_TOLERANCE, _HELD_TOLERANCE = 0.02, 0.08


class Pilot:
    """Goes by the survey for what lies ahead, and by the latest readings for what is near.

    It begins with no more than the survey's drive, which rises only as the reference shows it.
    Every refusal is an `AbortError`.
    """

    def __init__(
        self, survey: Survey, level_rms: float, guard: PeakGuard, largest_rms_v: float
    ) -> None:
        self._survey = survey
        self._level_rms = level_rms
        self._guard = guard
        self._ceilings = guard.ceilings[1:]
        self._sight = Sight(survey, guard)
        self._largest_v = largest_rms_v
        self.readings: list[Reading] = []
        """One for each frequency so far."""
        self._drive_v = self._gain = 0.0
        self._own_pole_hz: complex | None = None
        self._stretch_hz, self._stretch_readings = math.inf, 0

    def watch(self, frame: Reading) -> None:
        """Check each frame, since a reading may take many seconds."""
        self._sight.watch(frame)
        stroke_rms = self._guard.stroke_rms(frame.frequency_hz)
        if frame.level_rms - _LEVEL_SIGMAS * frame.level_error > stroke_rms:
            raise over_level(
                f"at {frame.frequency_hz:.5g} Hz the reference moves by more than its limit of "
                f"{self._guard.displacement_mm:g} mm"
            )

    def note(self, reading: Reading, drive_v: float, least_v: float | None = None) -> None:
        """Take the next reading. One at the same frequency replaces the last.

        In a sweep the drive behind a reading is only roughly known, and was at least `least_v`.
        """
        expected = self.least_level(reading.frequency_hz, drive_v if least_v is None else least_v)
        if (
            not reading.level_rms + _LEVEL_SIGMAS * reading.level_error
            >= _SUSTAINED_RATIO * expected
        ):
            raise LostFeedbackError(
                f"the reference reads {reading.level_rms:.3g} RMS at {reading.frequency_hz:.5g} Hz "
                f"where the drive should give {expected:.3g}"
            )
        is_unheard = reading.level_rms < _LEVEL_SIGMAS * reading.level_error
        if is_unheard and drive_v >= self._survey.drive_v:
            raise LostFeedbackError(
                f"the reference does not follow a drive of {drive_v:.3g} V RMS "
                f"at {reading.frequency_hz:.5g} Hz"
            )
        if is_unheard and (self._amplitudes(reading) > HELD_SHARE * self._ceilings).any():
            raise AbortError(
                f"over-level: at {reading.frequency_hz:.5g} Hz a response stays near its limit "
                "although the drive is too low for the reference to show. Check the response for "
                "noise, and limits.response_peak"
            )
        trust = 1 if least_v is None else _SWEEP_TRUST
        foreseen = self._gain_at(reading.frequency_hz) if self.readings else 1
        self._gain = (reading.level_rms / drive_v) ** trust * foreseen ** (1 - trust)
        if self.readings and self.readings[-1].frequency_hz == reading.frequency_hz:
            self.readings.pop()
        self.readings.append(reading)
        self._drive_v = drive_v
        if abs(reading.frequency_hz / self._stretch_hz - 1) > WANDER_RATIO:
            self._stretch_hz, self._stretch_readings = reading.frequency_hz, 0
        self._stretch_readings += 1
        *fit, most_readings = _STEP_FIT if least_v is None else _SWEEP_FIT
        is_chasing = self._stretch_readings > most_readings
        self._own_pole_hz = None if is_chasing else self._fit_pole(*fit)

    def pole_hz(self, frequency_hz: float) -> complex:
        """The one that rings most at this frequency. The readings know better than the survey."""
        mapped, own = self._mapped_pole_hz(frequency_hz), self._own_pole_hz
        is_own = own is not None and abs(own - frequency_hz) < max(
            2 * abs(mapped - frequency_hz), WANDER_RATIO * frequency_hz
        )
        return own if own is not None and is_own else mapped

    def clearance_hz(self, frequency_hz: float) -> float:
        """The distance to the nearest pole, which is the scale on which the response changes."""
        poles_hz = self._mapped_pole_hz(frequency_hz), self.pole_hz(frequency_hz)
        return min(abs(pole_hz - frequency_hz) for pole_hz in poles_hz)

    def is_leap(self, frequency_hz: float) -> bool:
        if not self.readings:
            return True
        last_hz = self.readings[-1].frequency_hz
        return abs(frequency_hz - last_hz) > _LEAP_SHARE * self.clearance_hz(last_hz)

    def least_level(self, frequency_hz: float, drive_v: float) -> float:
        """What the reference shows at the least, if it is sound."""
        return drive_v * self._survey.gain_bounds(frequency_hz)[0]

    def is_urgent(self, reading: Reading) -> bool:
        return bool((reading.peaks > _URGENT_SHARE * self._ceilings).any())

    def is_on_target(self) -> bool:
        """Whether the last reading has the level, or as much of it as the limits allow."""
        last = self.readings[-1]
        change = self.drive_v(last.frequency_hz) / self._drive_v
        is_held_down = change * last.level_rms < (1 - _HELD_TOLERANCE) * self._level_rms
        tolerance = _HELD_TOLERANCE if is_held_down else _LEVEL_TOLERANCE
        return abs(change - 1) <= tolerance + 2 * last.level_error / last.level_rms

    def drive_v(self, frequency_hz: float) -> float:
        """The RMS that gives the level here, or the most that every limit allows."""
        survey = self._survey
        least_gain, most_gain = survey.gain_bounds(frequency_hz)
        aim_rms = min(self._level_rms, STROKE_SHARE * float(self._guard.stroke_rms(frequency_hz)))
        most_v = min(self._largest_v, aim_rms / (_SUSTAINED_RATIO * least_gain))
        last = self.readings[-1] if self.readings else None
        ringing = self._amplitudes(last) if last else np.zeros(len(self._ceilings))
        if last is None or last.level_rms < _LEVEL_SIGMAS * last.level_error:
            most_v = min(most_v, survey.drive_v)
        if last is None or self.is_leap(frequency_hz):
            gain, ratios = most_gain, survey.greatest_ratios(frequency_hz)
            room = _OVERSHOOT_SHARE * self._ceilings - np.minimum(
                ringing, HELD_SHARE * self._ceilings
            )
        else:
            gain = self._gain_at(frequency_hz)
            ratios = ringing / (math.sqrt(2) * last.level_rms)
            room = _OVERSHOOT_SHARE * self._ceilings + ringing
            most_v = min(most_v, _LARGEST_RISE * self._drive_v)
            if frequency_hz != last.frequency_hz:
                pole_hz = self.pole_hz(last.frequency_hz)
                growth = abs(last.frequency_hz - pole_hz) / abs(frequency_hz - pole_hz)
                ratios = np.maximum(growth * ratios, survey.ratios(frequency_hz))
        # Off a peak, the response beats with its own ringing, and overshoots by its whole change.
        allowed = np.minimum(HELD_SHARE * self._ceilings, room / 2)
        level_rms = (allowed / (math.sqrt(2) * ratios)).min(initial=aim_rms)
        return min(float(level_rms) / gain, most_v)

    @staticmethod
    def _amplitudes(reading: Reading) -> Floats:
        """What each response has reached, or is heading for."""
        steady = math.sqrt(2) * reading.level_rms * np.abs(reading.ratios)
        return np.maximum(steady, reading.peaks) + np.finfo(float).tiny

    def _gain_at(self, frequency_hz: float) -> float:
        last_hz = self.readings[-1].frequency_hz
        return self._gain * self._mapped_gain(frequency_hz) / self._mapped_gain(last_hz)

    def _mapped_gain(self, frequency_hz: float) -> float:
        distance_hz = abs(self._mapped_pole_hz(frequency_hz) - frequency_hz)
        return self._survey.gain(frequency_hz, min(distance_hz / 4, WANDER_RATIO * frequency_hz))

    def _mapped_pole_hz(self, frequency_hz: float) -> complex:
        poles_hz = np.append(self._survey.poles_hz, 0)
        return complex(poles_hz[np.abs(poles_hz - frequency_hz).argmin()])

    def _fit_pole(self, spacing_share: float, least_bend: float) -> complex | None:
        """That of a constant and one mode through three readings, if they clearly bend."""
        spacing_hz = spacing_share * self.clearance_hz(self.readings[-1].frequency_hz)
        three = self.readings[-1:]
        for reading in reversed(self.readings):
            if abs(reading.frequency_hz - three[0].frequency_hz) >= spacing_hz:
                three.insert(0, reading)
                if len(three) == 3:
                    break
        else:
            return None
        frequencies_hz = np.array([each.frequency_hz for each in three])
        steps_hz = np.diff(frequencies_hz)[:, None]
        before, after = np.diff([each.ratios for each in three], axis=0) / steps_hz
        errors = np.max([each.errors for each in three], axis=0)
        blur = _BEND_SIGMAS * errors + least_bend * np.abs(three[1].ratios)
        clarities = np.abs(after - before) * np.abs(steps_hz).min() / (blur + np.finfo(float).tiny)
        if not clarities.max(initial=0) > 1:
            return None
        before, after = before[clarities.argmax()], after[clarities.argmax()]
        pole_hz = (after * frequencies_hz[2] - before * frequencies_hz[0]) / (after - before)
        # A jump or a rattle would pass for an endlessly sharp peak, and hold the pass for ever.
        mapped_hz, now_hz = self._mapped_pole_hz(frequencies_hz[2]), frequencies_hz[2]
        is_mapped = abs(mapped_hz - now_hz) < 2 * WANDER_RATIO * now_hz
        sharpest_hz = mapped_hz.imag / UNRESOLVED_RATIO if is_mapped else _LEAST_DAMPING * now_hz
        return complex(pole_hz.real, max(abs(pole_hz.imag), sharpest_hz))

"""Finds and holds the drive that gives a level at the reference, and never chases a lost sensor."""

import math

from boltwatch.acquisition.drive.limits import AbortError, GainLostError, LostFeedbackError

_FIRST_PROBE_SHARE, _LAST_PROBE_SHARE = 0.005, 0.25
"""Of the largest RMS that noise may have. A sine may have more, but it gets no larger probes."""
_NOISE_CREST_FACTOR = 3.0
_PROBE_STEP = 3.0
_HEARD_OVER_AMBIENT = 2.0
_LEVEL_OVER_AMBIENT = 3.0
_LARGEST_STEP = 8.0
_MOST_STEPS = 16
_TOLERANCE = 0.02
_TRIM_SHARE, _LARGEST_TRIM = 0.4, 0.02
BRIEF_RATIOS = (0.5, 2.0)
"""The reference over what the drive should give: the bounds for a fraction of a second."""
_SUSTAINED_RATIOS = (0.8, 2.0)
_LARGEST_MAKE_UP = 1.5
"""A loss of gain, as when the coil warms, is made up for by no more than this."""


def over_level(reading: str) -> AbortError:
    return AbortError(f"over-level: {reading}. Check the amplifier's gain and the fixture")


class Regulator:
    """The level's control law. All values are RMS, and every refusal is an `AbortError`.

    The drive rises only on evidence: by the gain that the reference has just shown, or in small
    probes for as long as the level could still be within reach.
    """

    def __init__(
        self,
        largest_v: float,
        ambient: float,
        usual_gain: float | None = None,
        peak_v: float = math.inf,
    ) -> None:
        self.drive_v = 0.0
        self.usual_gain = usual_gain
        """The highest reference per volt at which this rig has settled."""
        self._largest_v = largest_v
        self._probed_v = min(largest_v, peak_v / _NOISE_CREST_FACTOR)
        self._ambient = ambient
        self._level = 0.0
        self._steps = 0
        self._gain: float | None = None
        self._has_settled = False

    def aim(self, level: float) -> None:
        """Begin to approach a level."""
        if not level > _LEVEL_OVER_AMBIENT * self._ambient:
            raise AbortError(
                f"the reference reads {self._ambient:.3g} RMS with the shaker at rest, too much "
                f"to hold a level of {level:g}. Check it for noise, or raise excitation.levels_rms"
            )
        self._level, self._steps = level, 0
        if self._gain is None:
            self.drive_v = min(_FIRST_PROBE_SHARE * self._probed_v, self._usual_v)
        else:
            self.drive_v = self._drive_for(self._gain)

    def hears_drive(self, measured: float) -> bool:
        return self._gain is not None or measured > _HEARD_OVER_AMBIENT * self._ambient

    def approach(self, measured: float, reshaped_by: float | None = None) -> bool:
        """Take a step towards the level, or return True if it has been reached.

        `reshaped_by` is the change in gain to expect from a new shape of the spectrum.
        """
        if not self.hears_drive(measured):
            self._probe_harder(measured)
            return False
        if self._has_settled:
            self._check_ratio(measured, *_SUSTAINED_RATIOS)
        self._gain = measured / self.drive_v * (reshaped_by or 1.0)
        self.drive_v = self._drive_for(self._gain, at_most_v=_LARGEST_STEP * self.drive_v)
        if reshaped_by is None and abs(measured / self._level - 1) <= _TOLERANCE:
            self.settle()
            return True
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise AbortError(
                f"the level does not settle: the reference reads {measured:.3g} RMS for a target "
                f"of {self._level:g}. Check for a rattle, or for other vibration"
            )
        return False

    def settle(self) -> None:
        """Take the gain last measured as one that this rig is to keep."""
        self.usual_gain, self._has_settled = max(self.usual_gain or 0, self._gain or 0), True

    def trim(self, measured: float) -> None:
        """Hold the level that was reached, by corrections too small to disturb a segment."""
        self._check_ratio(measured, *_SUSTAINED_RATIOS)
        error = _TRIM_SHARE * (measured / self._level - 1)
        self._gain = (
            self._level / self.drive_v * (1 + max(-_LARGEST_TRIM, min(error, _LARGEST_TRIM)))
        )
        self.drive_v = self._drive_for(self._gain)

    def watch(self, measured: float) -> None:
        """Check a short stretch of steady drive."""
        self._check_ratio(measured, *BRIEF_RATIOS)

    def _check_ratio(self, measured: float, lowest: float, highest: float) -> None:
        if self._gain is None:
            return
        expected = self._gain * self.drive_v
        reading = (
            f"the reference reads {measured:.3g} RMS where the drive should give {expected:.3g}"
        )
        if not measured >= lowest * expected:
            raise LostFeedbackError(reading)
        # Below the target, more than was expected is harmless: the next step allows for it.
        if measured > highest * max(expected, self._level):
            raise over_level(reading)

    def _probe_harder(self, measured: float) -> None:
        last_probe_v = min(_LAST_PROBE_SHARE * self._probed_v, self._usual_v)
        # Even if all that was measured came from the drive, would the largest drive do?
        within_reach = measured / self.drive_v * self._largest_v >= self._level
        if not within_reach or self.drive_v >= last_probe_v:
            raise LostFeedbackError(
                f"the reference does not follow a drive of {self.drive_v:.3g} V RMS"
            )
        self.drive_v = min(_PROBE_STEP * self.drive_v, last_probe_v)

    def _drive_for(self, gain: float, at_most_v: float = math.inf) -> float:
        needed_v = self._level / gain
        drive_v = min(needed_v, at_most_v)
        # A faint probe's word is not final, but it earns no more than the usual drive.
        if needed_v > _LARGEST_MAKE_UP * self._usual_v and drive_v > self._usual_v:
            raise GainLostError(_LARGEST_MAKE_UP)
        if needed_v > self._largest_v:
            raise AbortError(
                f"a level of {self._level:g} would take {needed_v:.3g} V RMS, and "
                f"limits.drive_peak_v leaves room for {self._largest_v:.3g}. Check that the "
                "accelerometer is on the table; then turn the amplifier up, or lower the level"
            )
        return drive_v

    @property
    def _usual_v(self) -> float:
        return self._level / self.usual_gain if self.usual_gain else math.inf

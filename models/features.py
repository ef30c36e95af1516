"""What detectors and diagnoses see of a measurement, whatever its source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from boltwatch.models.arrays import Floats
from boltwatch.models.measurements import Conditions, FrequencyResponse

ODD_GAIN_RATIO = 1.15
"""Beyond this factor either way, a sensor's sensitivity is suspected."""


def mode_feature(index: int) -> str:
    """The name of a mode's frequency among the named features."""
    return f"mode {index + 1}"


@dataclass(frozen=True, eq=False)
class Features:
    """Modal arrays have one entry per mode of the baseline, NaN where it is not known."""

    frequencies_hz: Floats
    damping_ratios: Floats
    uncertainties_hz: Floats
    conditions: Conditions = field(default_factory=Conditions)
    level_rms: float | None = None
    """RMS of the reference channel, in its SI unit."""
    named: Mapping[str, float] = field(default_factory=dict)
    """Features of a table row that are not natural frequencies."""
    vanished: tuple[int, ...] = ()
    """Numbers of the modes that are absent although they would have stood out from the noise."""
    far_off: tuple[str, ...] = ()
    """Modes that lie so far off, and alone, that they are left out unless they are believed."""
    gain_ratio: float | None = None
    """Response per unit of reference, relative to the baseline's."""
    shape_score: float | None = None
    """How far the spectrum's shape has changed, where that is watched; 1 is the threshold."""
    doubt: str | None = None
    """Why a small change could go unseen in this measurement, if it could."""
    notes: tuple[str, ...] = ()
    estimate_curve: Callable[[], FrequencyResponse] | None = None

    @property
    def is_gain_odd(self) -> bool:
        return not 1 / ODD_GAIN_RATIO < (self.gain_ratio or 1) < ODD_GAIN_RATIO

    @cached_property
    def curve(self) -> FrequencyResponse | None:
        """The averaged response on the baseline's grid, computed only if something asks."""
        return self.estimate_curve() if self.estimate_curve else None

"""One line of a backbone, from whichever kind of test."""

from collections.abc import Sequence
from dataclasses import dataclass

SEARCH_RATIO = 0.2
"""How far the mode may lie from the frequency that was asked for, relatively."""


@dataclass(frozen=True)
class BackboneLine:
    """A mode at one amplitude. Each uncertainty is a standard error.

    Attributes
    ----------
    amplitude : float
        The mode's peak, in the channel's unit. Under random vibration, the peak of the sine that
        has the mode's RMS.
    frequency_hz, uncertainty_hz : float
        The undamped natural frequency.
    damping_ratio, damping_uncertainty : float
        As a share of critical damping, so that 0.01 is 1 %.
    time_s : float or None
        When a ring-down passed this amplitude, from the record's start.
    """

    amplitude: float
    frequency_hz: float
    uncertainty_hz: float
    damping_ratio: float
    damping_uncertainty: float
    time_s: float | None = None


def amplitude_range(lines: Sequence[BackboneLine]) -> float:
    """The first amplitude over the last, or 0 if there is none."""
    return lines[0].amplitude / lines[-1].amplitude if lines else 0

"""All that a programme may ask of a moving sine. How hard to drive is not for it to say."""

from dataclasses import dataclass

_SURVEY_CYCLES = 20
_SURVEY_S = (4.0, 30.0)
_LONGEST_TAIL_S = 6.0
"""Whoever sees a shaker lie still for much longer may take it to be off."""
MOST_STEPS = 2000
"""In one pass of a stepped sine. Beyond so many, no finer ones are added."""


@dataclass(frozen=True)
class Route:
    frequencies_hz: tuple[float, ...]
    """In the order of playing. A sweep has only its two ends."""
    refines: bool = False
    """Whether to add steps around peaks."""
    octaves_per_s: float | None = None
    """The top speed of a sweep, and None for steps."""


def survey_times_s(lowest_hz: float) -> tuple[float, float]:
    """How long the survey sweeps, and how long it then listens to the ringing."""
    sweep_s = min(max(_SURVEY_CYCLES / lowest_hz, _SURVEY_S[0]), _SURVEY_S[1])
    return sweep_s, min(sweep_s, _LONGEST_TAIL_S)

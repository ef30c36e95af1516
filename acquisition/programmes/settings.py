"""The `excitation` table of a rig."""

from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from boltwatch.acquisition.drive.route import MOST_STEPS
from boltwatch.acquisition.settings import Settings

DEFAULT_BAND_HZ = (10.0, 2000.0)
MOST_HITS = 100
_LOWEST_HZ = 0.1
_PASS_KINDS = ("stepped_sine", "sweep")
_KINDS_THAT_TAKE = {
    "frequencies_hz": ("stepped_sine",),
    "steps_per_octave": ("stepped_sine",),
    "octaves_per_minute": ("sweep",),
    "direction": _PASS_KINDS,
    "hits": ("impact",),
    "trigger_level": ("impact",),
    "pre_trigger_s": ("impact",),
}


class Excitation(Settings):
    """What the shaker plays, and when."""

    kind: Literal["noise", "sine", "stepped_sine", "sweep", "impact", "listen"] = "noise"
    """Band-limited noise, a sine that is fixed, stepped or swept, hits, or no drive at all."""
    levels_rms: tuple[PositiveFloat, ...] = Field((4.0,), min_length=1, max_length=32)
    """The RMS to hold at the reference, in its SI unit (m/s2). Several are taken in turn."""
    segments_per_level: int = Field(12, ge=1, le=1_000_000)
    """Segments taken at each level before the next level, or before the rest.

    A pass of a stepped sine or a sweep is one segment, and the default is one in each direction.
    """
    rest_s: float = Field(0.0, ge=0, le=31 * 86400)
    """The pause after the last level. Above 0, the rig works in bursts."""
    band_hz: tuple[PositiveFloat, PositiveFloat] | None = None
    """Of noise, steps or a sweep. Unset, it is 10 to 2000 Hz, or that of a simulated rig."""
    flatten: bool = True
    """Shape the noise so that its spectrum is flat at the reference."""
    frequency_hz: float | None = Field(None, ge=_LOWEST_HZ)
    """Of the fixed sine."""
    frequencies_hz: tuple[PositiveFloat, ...] | None = Field(
        None, min_length=1, max_length=MOST_STEPS
    )
    """The exact steps of a stepped sine, rising, in place of a band."""
    steps_per_octave: float = Field(6.0, ge=1, le=200)
    """Of a stepped sine over a band. It adds finer steps around each peak by itself."""
    octaves_per_minute: float = Field(2.0, ge=0.01, le=60)
    """The fastest that a sweep goes. It slows down by itself around each peak."""
    direction: Literal["up", "down", "both"] = "up"
    """Of steps or a sweep. With "both", passes go up and down in turn."""
    hits: int = Field(5, ge=1, le=MOST_HITS)
    """How many accepted hits make one impact test. Each is a segment."""
    trigger_level: PositiveFloat | None = None
    """What starts a hit's record, in the hammer's unit (N). Unset, it follows the noise."""
    pre_trigger_s: PositiveFloat | None = None
    """How much of a hit's record comes before the blow. Unset, it is 2 % of `segment_s`."""
    ramp_s: float = Field(1.0, ge=0.1, le=10)
    """How long each change of level takes, the start and the stop included."""

    @property
    def is_continuous(self) -> bool:
        """Whether each segment follows the last with no pause or change of level."""
        return self.rest_s == 0 and len(self.levels_rms) == 1

    @property
    def has_passes(self) -> bool:
        """Whether a segment is one pass through the frequencies, and so a frequency response."""
        return self.kind in _PASS_KINDS

    @property
    def noise_band_hz(self) -> tuple[float, float]:
        return self.band_hz or DEFAULT_BAND_HZ

    @model_validator(mode="before")
    @classmethod
    def _default_to_one_pass_each_way(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("kind") in _PASS_KINDS:
            return {"segments_per_level": 2 if given.get("direction") == "both" else 1} | given
        return given

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        for key, kinds in _KINDS_THAT_TAKE.items():
            if (
                self.kind not in kinds
                and getattr(self, key) != Excitation.model_fields[key].default
            ):
                named = " or ".join(f'"{kind}"' for kind in kinds)
                raise ValueError(f'{key} is for kind = {named}, not "{self.kind}"')
        if steps_hz := self.frequencies_hz:
            if self.band_hz:
                raise ValueError("give band_hz or frequencies_hz, not both")
            if steps_hz[0] < _LOWEST_HZ or any(high <= low for low, high in pairwise(steps_hz)):
                raise ValueError(
                    f"frequencies_hz must rise, from {_LOWEST_HZ} Hz up: direction sets the order"
                )
        return self

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if (self.kind == "sine") != (self.frequency_hz is not None):
            raise ValueError('kind = "sine" needs frequency_hz, and no other kind takes it')
        if self.kind == "impact" and (self.band_hz or self.rest_s or self.levels_rms[1:]):
            raise ValueError("an impact test takes no band_hz, rest_s or levels_rms")
        if self.band_hz is not None:
            low_hz, high_hz = self.band_hz
            if self.kind == "sine":
                raise ValueError("a sine has a frequency_hz, not a band_hz")
            if self.has_passes:
                if low_hz < _LOWEST_HZ or high_hz <= low_hz:
                    raise ValueError(f"band_hz must be [low, high], from {_LOWEST_HZ} Hz up")
            elif low_hz < _LOWEST_HZ or high_hz < max(1.1 * low_hz, low_hz + 10):
                raise ValueError(
                    f"band_hz must be [low, high], from {_LOWEST_HZ} Hz up, "
                    "and at least 10 Hz and 10 % wide"
                )
        return self

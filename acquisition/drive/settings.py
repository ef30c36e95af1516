"""The `excitation` and `limits` tables of a rig."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from boltwatch.acquisition.settings import Settings

FULL_SCALE_V = 10.0
DEFAULT_BAND_HZ = (10.0, 2000.0)
_LOWEST_HZ = 0.1
_Peak = Annotated[float, Field(gt=0, strict=True)]


class Excitation(Settings):
    """What the shaker plays, and when."""

    kind: Literal["noise", "sine", "listen"] = "noise"
    """Band-limited noise, a fixed sine, or no drive at all."""
    levels_rms: tuple[PositiveFloat, ...] = Field((4.0,), min_length=1, max_length=32)
    """The RMS to hold at the reference, in its SI unit (m/s2). Several are taken in turn."""
    segments_per_level: int = Field(12, ge=1, le=1_000_000)
    """Segments taken at each level before the next level, or before the rest."""
    rest_s: float = Field(0.0, ge=0, le=31 * 86400)
    """The pause after the last level. Above 0, the rig works in bursts."""
    band_hz: tuple[PositiveFloat, PositiveFloat] | None = None
    """Of the noise. Unset, it is 10 to 2000 Hz, or the band of a simulated rig's modes."""
    flatten: bool = True
    """Shape the noise so that its spectrum is flat at the reference."""
    frequency_hz: float | None = Field(None, ge=_LOWEST_HZ)
    """Of the sine."""
    ramp_s: float = Field(1.0, ge=0.1, le=10)
    """How long each change of level takes, the start and the stop included."""

    @property
    def is_continuous(self) -> bool:
        """Whether each segment follows the last with no pause or change of level."""
        return self.rest_s == 0 and len(self.levels_rms) == 1

    @property
    def noise_band_hz(self) -> tuple[float, float]:
        return self.band_hz or DEFAULT_BAND_HZ

    @property
    def lowest_hz(self) -> float:
        return self.frequency_hz or self.noise_band_hz[0]

    @property
    def highest_hz(self) -> float:
        return self.frequency_hz or self.noise_band_hz[1]

    @property
    def averaging_s(self) -> float:
        """How much signal gives the level to about 1 %."""
        if self.frequency_hz is not None:
            return max(20 / self.frequency_hz, 0.5)
        low_hz, high_hz = self.noise_band_hz
        return max(3000 / (high_hz - low_hz), 1.0)

    @property
    def crest_factor(self) -> float:
        """The room that the drive's peaks need above its RMS. Noise is clipped beyond it."""
        return math.sqrt(2) if self.kind == "sine" else 3.0

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if (self.kind == "sine") != (self.frequency_hz is not None):
            raise ValueError('kind = "sine" needs frequency_hz, and no other kind takes it')
        if self.band_hz is not None:
            low_hz, high_hz = self.band_hz
            if self.kind == "sine":
                raise ValueError("a sine has a frequency_hz, not a band_hz")
            if low_hz < _LOWEST_HZ or high_hz < max(1.1 * low_hz, low_hz + 10):
                raise ValueError(
                    f"band_hz must be [low, high], from {_LOWEST_HZ} Hz up, "
                    "and at least 10 Hz and 10 % wide"
                )
        return self


class Limits(Settings):
    """What the rig must never exceed. Hardware that shakes needs all three."""

    drive_peak_v: Annotated[_Peak, Field(le=FULL_SCALE_V)] | None = None
    """No sample beyond this reaches the amplifier."""
    reference_peak: _Peak | None = None
    """The reference aborts the run beyond this, in its SI unit (m/s2)."""
    response_peak: _Peak | dict[str, _Peak] | None = None
    """Likewise for the responses: one value for all, or one for each by name."""

"""The `excitation` table of a rig."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from boltwatch.acquisition.settings import Settings

DEFAULT_BAND_HZ = (10.0, 2000.0)
_LOWEST_HZ = 0.1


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

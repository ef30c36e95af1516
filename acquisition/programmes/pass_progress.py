"""What is told of a stepped sine or a sweep that is under way."""

from pydantic import BaseModel, Field, computed_field


class PassProgress(BaseModel, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True):
    """How a pass stands."""

    elapsed_s: float = Field(ge=0, le=1e8)
    """Real time since it began."""
    frequency_hz: float | None = None
    """The last one measured. Null in the survey with which a pass begins."""
    band_ratio: float = Field(0.0, ge=0, le=1)
    """The share of its octaves that lie behind it. Those with modes take the longest."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        """The same in words."""
        if self.frequency_hz is None:
            return "surveying the band"
        return f"at {self.frequency_hz:.5g} Hz, {100 * self.band_ratio:.0f} % through the band"

"""What the person with the hammer is told."""

from pydantic import BaseModel, Field, computed_field


class Hits(BaseModel, frozen=True, use_attribute_docstrings=True):
    """How an impact test stands."""

    accepted: int = Field(0, ge=0)
    """So far in this test. It stays at `wanted` until a hit begins the next."""
    wanted: int = Field(ge=1)
    is_recording: bool = False
    """A blow has come, and its ring-down is being recorded."""
    rejection: str | None = Field(None, max_length=500)
    """Why the last hit was rejected, if it was."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        """The same in words."""
        number = self.accepted % self.wanted + 1
        if self.is_recording:
            return f"recording hit {number} of {self.wanted}"
        waiting = f"waiting for hit {number} of {self.wanted}"
        if self.rejection:
            return f"{waiting}; the last one was rejected because {self.rejection}"
        return f"{waiting}; the last test is complete" if self.accepted == self.wanted else waiting

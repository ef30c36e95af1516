"""What the site knows about a rig's joint, for the people who must go and look at it."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

# With the controls go the marks that break a line, or reverse the text which follows them.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _one_line(text: str) -> str | None:
    if _CONTROL.search(text := text.strip()):
        raise ValueError("it must be one line, with no control character")
    return text or None


def _lines(text: str) -> str | None:
    lines = [" ".join(line.split()) for line in text.splitlines()]
    if any(map(_CONTROL.search, lines)):
        raise ValueError("it holds a control character")
    return "\n".join(filter(None, lines)) or None


class Asset(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    description: Annotated[str, Field(max_length=120), AfterValidator(_one_line)] | None = None
    """What is bolted, as the shift calls it."""
    location: Annotated[str, Field(max_length=80), AfterValidator(_one_line)] | None = None
    asset_id: Annotated[str, Field(max_length=64), AfterValidator(_one_line)] | None = None
    """Its name in the site's maintenance system."""
    target_torque_nm: float | None = Field(default=None, gt=0, le=1e6)
    """What the bolts are to be tightened to."""
    instructions: Annotated[str, Field(max_length=1000), AfterValidator(_lines)] | None = None
    """What the site wants done about a joint alarm."""

    def asset_fields(self) -> dict[str, Any]:
        """Only those above, whatever a subclass adds."""
        return {name: getattr(self, name) for name in Asset.model_fields}

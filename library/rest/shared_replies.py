"""The replies that the service writes with the same classes as the client reads them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from boltwatch.models.assessment import Assessment

CampaignStatus = Literal["open", "complete", "abandoned"]


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")


class RigResult(Assessment, extra="allow"):
    """The result of one segment of a rig: its verdict, and when and by what it was scored."""

    id: int
    time: datetime
    """When the segment was acquired."""
    stream: str
    sequence: int
    baseline: int | None
    """The version that scored it; null for a bad signal met before there was one."""
    assembly: str | None = None
    temperature_c: float | None = None
    thermometers_c: dict[str, float] = Field(
        default_factory=dict, exclude_if=lambda readings: not readings
    )
    thermometer_fault: str | None = Field(default=None, exclude_if=lambda fault: fault is None)
    late: bool = False
    """It arrived after a newer segment, and so had no part in any alarm."""
    repeated: bool = False
    """Its measurement is a copy of an earlier one, and so is no evidence of health."""

    def __repr__(self) -> str:
        score = "" if self.score is None else f", score {self.score:.2f}"
        return f"<RigResult {self.time:%Y-%m-%d %H:%M:%S} UTC: {self.verdict}{score}>"

    __str__ = __repr__


class Outline(Reply, use_attribute_docstrings=True):
    """What a campaign's plan comes to."""

    digest: str
    """The same for two plans that say the same."""
    steps: int
    records: int
    duration_s: float
    """Of the measuring alone."""
    description: list[str]
    is_simulated: bool
    """Whether going on turns the bolts."""


class Prompt(Reply, use_attribute_docstrings=True):
    """What a campaign asks of a person."""

    id: str
    """Names this prompt in its answer, which counts once."""
    instruction: str
    """What to do to the joint. The worker has confirmed 0 V."""
    consequence: str
    """What going on will do."""
    starts_shaker: bool


class Position(Reply, use_attribute_docstrings=True):
    """The step that an open campaign is at."""

    step: int
    """From 1."""
    description: str
    kept: int
    repeats: int
    rejected: int
    rejection: str | None
    """What was wrong with this step's latest bad record."""
    hits: str | None
    """What to tell the person with the hammer, while it waits for hits."""
    is_measuring: bool
    pause: str | None
    """Why it was interrupted. A planned stop has none."""
    prompt: Prompt | None
    """Null while it measures, and until the worker has confirmed the stop."""
    time_left_s: float
    """Of measuring, at the pace so far."""
    settings_left: int
    """How many more times the bolts must be set."""


class Campaign(Reply, use_attribute_docstrings=True):
    """A series of tests."""

    id: int
    name: str
    status: CampaignStatus
    created_at: datetime
    created_by: str
    outline: Outline = Field(repr=False)
    records: int
    position: Position | None
    """Null once it has ended."""

"""An alarm, and the ISA-18.2 states that it moves through."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field, computed_field

from service.store.paging import Stored
from service.store.results import Result

Kind = Literal["joint", "sensor", "device", "shaker", "stale", "baseline", "disk", "delivery"]
Priority = Literal["medium", "high", "critical"]
Hold = Literal["shelved", "suppressed", "out_of_service"]
State = Literal["normal", "unacknowledged", "acknowledged", "returned"] | Hold

LONGEST_HOLD = timedelta(days=31)
_CLOCK_CORRECTION = timedelta(minutes=1)

_ADVICE: dict[Kind, str] = {
    "joint": "Inspect the joint and check its bolts' torque. Record any retightening.",
    "sensor": "Check the sensors, their cables and their mounting. The joint is not being judged.",
    "device": "Check the chassis, its power and its link; `boltwatch doctor` tests them.",
    "shaker": "Look at the rig. When it is safe, reset any abort and start the shaker.",
    "stale": "Check that the worker is running and can reach the service.",
    "baseline": "Activate another baseline, restore a backup, or commission the tight joint.",
    "disk": "Free disk space or raise the storage budget.",
    "delivery": "Read the delivery log, and mend the target or its address.",
}
_CANTILEVER_ADVICE = "Inspect the beam for a crack, and check its clamp. Record any work done."


class Alarm(Stored):
    """One episode, from the condition's start until it has ended and been acknowledged."""

    id: int = 0
    rig: str | None
    """Null for an alarm of the whole service."""
    kind: Kind
    state: State = "normal"
    active: bool = True
    """Whether the condition is present."""
    announced: bool = Field(default=False, exclude=True)
    """Whether the last that the targets heard is that the condition is present."""
    priority: Priority
    message: str
    result: Result | None = None
    """The result that raised it, or the last to confirm it while it was held back."""
    raised_at: datetime
    cleared_at: datetime | None = None
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    shelved_at: datetime | None = None
    shelved_until: datetime | None = None

    def is_shelving_over(self, now: datetime) -> bool:
        until = self.shelved_until
        return until is not None and is_hold_over(self.shelved_at, until, now)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def category(self) -> Literal["joint", "system"]:
        return "joint" if self.kind == "joint" else "system"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> str:
        """What to do."""
        if self.kind == "joint" and self.result and self.result.crack:
            return _CANTILEVER_ADVICE
        return _ADVICE[self.kind]


def is_hold_over(began_at: datetime | None, until: datetime, now: datetime) -> bool:
    """A hold also ends if the clock is set back to before it, since its length is then unknown."""
    return not (began_at or until - LONGEST_HOLD) - _CLOCK_CORRECTION <= now < until


def next_state(state: State, active: bool, hold: Hold | None) -> State:
    """Where an alarm goes from `state`, given its condition and what now holds it back."""
    if hold:
        return hold
    if active:
        return "acknowledged" if state == "acknowledged" else "unacknowledged"
    return "returned" if state in ("unacknowledged", "returned") else "normal"

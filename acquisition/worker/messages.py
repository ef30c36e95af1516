"""What a worker and its service say to each other, over a pipe or over REST."""

from operator import attrgetter
from typing import Literal, Protocol

from pydantic import BaseModel, Field

from boltwatch.acquisition.programmes.hit_count import Hits
from boltwatch.acquisition.programmes.pass_progress import PassProgress
from boltwatch.acquisition.worker.on_demand import OrderedTest
from boltwatch.records.record import Gap, Segment

Phase = Literal[
    "stopped",
    "starting",
    "running",
    "resting",
    "waiting",
    "stopping",
    "recovering",
    "unsupervised",
    "aborted",
]

MAX_REASON_LENGTH = 2000
LONGEST_WAIT_S = 1.5
"""For a stop, before a report is answered. The worker's own news waits as long."""


class WorkerReport(BaseModel, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True):
    """What a worker is doing."""

    worker_id: str = Field(max_length=64)
    """New for each worker process."""
    revision: int = Field(0, ge=0, lt=2**31)
    """That of the last orders received."""
    phase: Phase
    """`resting` is between bursts, `waiting` is for hits, and `recovering` is after a device
    error. `unsupervised` means that it ramped down for want of orders, and waits for a higher
    revision. `aborted` is latched.
    """
    reason: str | None = Field(None, max_length=MAX_REASON_LENGTH)
    abort_id: str | None = Field(None, max_length=64)
    """Names the latched abort, so that a reset cannot release a later one."""
    drive_rms_v: float | None = None
    reference_rms: float | None = None
    hits: Hits | None = None
    sine_pass: PassProgress | None = None
    spooled_segments: int = Field(0, ge=0)
    shakes_hardware: bool = False
    """By the worker's own configuration, which may differ from the service's."""
    has_finished: bool = False
    """A replay has reached its end. It can play again once it has been told to stop."""
    needs_start: bool = False
    """The order to run has lapsed, since the shaker has been still or has been told to stop."""
    may_hold_voltage: bool = False
    """0 V has not been written since the worker began, or since the drive last ran."""
    has_test: bool = False
    """The last orders received name a test, and the worker has understood that."""

    def news(self) -> object:
        """Equal for two reports that differ only in their readings."""
        return _all_but_readings(self), bool(self.drive_rms_v)


READINGS = {"drive_rms_v", "reference_rms", "sine_pass", "spooled_segments"}
"""The fields of a report that change all the time."""
_all_but_readings = attrgetter(*WorkerReport.model_fields.keys() - READINGS)


class Orders(BaseModel, frozen=True, use_attribute_docstrings=True):
    """What a worker should be doing. Receiving them is the service's heartbeat."""

    revision: int
    """Rises with every change, from 1, but not from one test to the next: that is no new start."""
    run: bool
    reset_abort_id: str | None = None
    """The abort that an operator has reset."""
    test: OrderedTest | None = None
    """To be played in place of the rig's own excitation."""


class LinkError(Exception):
    """The service could not be reached, or could not take the message now. Try again."""


class ServiceLink(Protocol):
    """One rig's way to its service. `check_in` never waits behind the other two calls.

    Each call raises `LinkError` if it may be repeated, or `BadInputError` if it never can succeed.
    """

    def check_in(self, report: WorkerReport) -> Orders: ...

    def submit(self, segment: Segment) -> None:
        """Return once the segment's result is stored. Repeating it stores nothing twice."""

    def record_gap(self, gap: Gap) -> None: ...

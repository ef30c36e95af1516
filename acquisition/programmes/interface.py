"""What a kind of test must provide, and what a session does for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.drive.controller import Shaper
from boltwatch.acquisition.drive.player import Signal
from boltwatch.acquisition.drive.route import Route
from boltwatch.acquisition.programmes.hit_count import Hits
from boltwatch.records.record import Channel, Record

Steps = Iterator[Record | None]
"""One item for each block that is read, so that a stop never waits: the record that it ends."""


class Stage(Protocol):
    """A programme's only way to the rig, so that none can go round the limits."""

    def reach(self, level_rms: float) -> Steps:
        """Bring the reference to this level, and hold it there. With no drive it does nothing."""

    def take_segment(self) -> Steps: ...

    def take_pass(self, level_rms: float, route: Route) -> Steps:
        """Take a sine along the route, as near to this level as the limits allow."""

    def take_survey(self, level_rms: float) -> Steps:
        """Only the quick sweep with which every pass begins, as a time record."""

    def rest(self, duration_s: float) -> Steps: ...

    @property
    def channels(self) -> tuple[Channel, ...]: ...

    @property
    def sample_rate_hz(self) -> float: ...

    def read_block(self) -> NDArray[np.float32]:
        """The next block, under the limits: shape (channels, samples)."""

    def await_hits(self, hits: Hits) -> None:
        """Tell the person with the hammer how the test stands."""


class Drive(Protocol):
    """What the shaker plays."""

    kind: Literal["noise", "sine"]
    """The excitation that its records state."""
    band_hz: tuple[float, float]
    """Its lowest and its highest frequency."""
    measuring_band_hz: tuple[float, float]
    """Where to look for the response to it."""
    averaging_s: float
    """How much signal gives the level to about 1 %."""
    crest_factor: float
    """The room that the drive's peaks need above its RMS. They are clipped beyond it."""
    response_crest_factor: float
    """The highest peak of a response in weeks, over its RMS."""

    def begin(self, sample_rate_hz: float) -> tuple[Signal, Shaper | None]: ...


@dataclass(frozen=True)
class PassDrive:
    """A sine that moves within a band. It is for `take_pass` and `take_survey` alone."""

    band_hz: tuple[float, float]
    crest_factor = math.sqrt(2)

    @property
    def measuring_band_hz(self) -> tuple[float, float]:
        """With a margin, since the band may be a single frequency."""
        return self.band_hz[0] - 1, self.band_hz[1] + 1


class Programme(Protocol):
    @property
    def drive(self) -> Drive | PassDrive | None:
        """None for one that leaves the shaker alone."""

    def run(self, stage: Stage) -> Steps:
        """It goes on until the session ends."""

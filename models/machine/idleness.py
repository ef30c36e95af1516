"""Records that say nothing of a joint, though no sensor is at fault."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import IdleError, SensorFaultError
from boltwatch.models.machine.profile import Separation
from boltwatch.models.state import Stored

STATED_OFF = "the machine is off: its speed is 0"
NO_TONES_SHOW = "the machine is off: its tones are gone, and every channel is quieter"
CHANGING_SPEED = "the machine's speed changes too much within the record"
TOO_QUIET = "the structure is too quiet to judge: every channel is far below its usual level"

QUIET_SHARE, STOPPED_SHARE = 0.5, 0.7
"""Of the lowest usual level. The second is for a record that lacks the machine's tones."""
STILL_SHARE = 0.1
"""Of the upper quartile of the levels in training, below which a record is not a usual one."""
MOST_WANDER = 0.007
"""Beyond this, high orders are smeared over whole modes."""
MOST_SWEPT_BLOCKS = 4
TRAINED_MARGIN = 2.0
"""A machine that is less steady than these in training may be this much less so later."""
LEVEL_SAMPLES = 4096


@dataclass(frozen=True, eq=False)
class Activity(Stored):
    """How lively and how steady the healthy records were. By default no record is idle."""

    levels: Floats | None = None
    """Each channel's lowest usual one."""
    has_machine: bool = False
    most_wander: float = MOST_WANDER
    most_swept_blocks: float = MOST_SWEPT_BLOCKS

    @classmethod
    def learn(cls, levels: Floats, found: Sequence[Separation], has_machine: bool) -> Self:
        """From each record in which the machine runs, or from all if there is none."""
        is_lively = (levels >= STILL_SHARE * np.quantile(levels, 0.75, axis=0)).any(axis=1)
        rows = [(each.wander, each.swept_blocks) for each in found]
        wander, swept_blocks = TRAINED_MARGIN * np.quantile(rows, 0.75, axis=0)
        return cls(
            np.quantile(levels[is_lively], 0.1, axis=0),
            has_machine,
            max(float(wander), MOST_WANDER),
            max(float(swept_blocks), MOST_SWEPT_BLOCKS),
        )

    def is_quiet(self, values: NDArray[np.inexact], share: float = QUIET_SHARE) -> bool:
        """Whether every channel is below this share of its usual level, and none is dead."""
        if self.levels is None or len(values) != len(self.levels):
            return False
        return all(
            _level_of(row) < share * usual and row.min() < row.max()
            for row, usual in zip(values, self.levels, strict=True)
        )

    def check_stated(self, speed_rpm: float | None) -> None:
        if speed_rpm == 0 and self.levels is not None:
            raise IdleError(STATED_OFF)

    def check_running(self, values: NDArray[np.inexact], found: Separation) -> None:
        """Raise `IdleError` if the machine is off, or running up or down."""
        if self.levels is None:
            return
        if found.wander > self.most_wander or found.swept_blocks > self.most_swept_blocks:
            raise IdleError(CHANGING_SPEED)
        if self.has_machine and not found.has_machine and self.is_quiet(values, STOPPED_SHARE):
            raise IdleError(NO_TONES_SHOW)


def levels_of(values: NDArray[np.inexact]) -> Floats:
    return np.array([_level_of(row) for row in values])


def _level_of(channel: NDArray[np.inexact]) -> float:
    """Its deviation, from a few of its values. NaN if they are not all numbers."""
    with np.errstate(all="ignore"):
        few = channel[:: (len(channel) // LEVEL_SAMPLES) | 1].astype(np.float64)
        few -= few.mean()
        return float(np.sqrt(few @ few / len(few)))


@contextmanager
def idle_if(is_quiet: bool) -> Iterator[None]:
    """Sensors do not all fail at once, so what looks like a fault is then the stillness."""
    try:
        yield
    except SensorFaultError:
        if is_quiet:
            raise IdleError(TOO_QUIET) from None
        raise


ALWAYS_ACTIVE = Activity()

"""The contract of a detector, in scikit-learn's manner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from boltwatch.models.assessment import Cause
from boltwatch.models.features import Features
from boltwatch.models.measurements import Labels
from boltwatch.models.state import State


class Detector(Protocol):
    """The constructor only stores settings, and what `fit` learns ends in an underscore."""

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        """Learn from the healthy records, given in the order measured.

        Damaged records may only guide the choice of features. Raises `TrainingRefusedError`.
        """

    def score(self, features: Features) -> float:
        """Finite distance from healthy: 0 is none, 1 is the threshold, and more is worse.

        Raises `InvalidMeasurementError` if the features lack what this detector needs.
        """

    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...


@dataclass(frozen=True)
class Explanation:
    """A score, with what lies behind it in plain words."""

    score: float
    reason: str
    cause: Cause | None
    notes: tuple[str, ...] = ()
    moved: frozenset[str] = frozenset()
    unseen: frozenset[str] = frozenset()
    """As in `Basis`. A detector that needs all of its features leaves both empty."""

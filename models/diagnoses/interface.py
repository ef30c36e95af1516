"""The contract of a diagnosis: a detector's, but it answers with a finding."""

from collections.abc import Sequence
from typing import Protocol, Self, TypeVar

from boltwatch.models.assessment import Finding
from boltwatch.models.features import Features, Labels
from boltwatch.models.state import State

FindingT_co = TypeVar("FindingT_co", bound=Finding, covariant=True)


class Diagnosis(Protocol[FindingT_co]):
    @property
    def uses_curve(self) -> bool:
        """Whether it reads `Features.curve`."""

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        """Learn from all records, healthy or not. Raises `TrainingRefusedError`."""

    def diagnose(self, features: Features) -> FindingT_co | None:
        """The finding, or None where these features cannot support one."""

    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...

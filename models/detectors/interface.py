"""The contract of a detector, in scikit-learn's manner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from boltwatch.models.assessment import Cause, EvidenceKind, Weather
from boltwatch.models.averaging import Residuals
from boltwatch.models.errors import SensorFaultError
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.state import State


@dataclass(frozen=True)
class Explanation:
    """A score, with what lies behind it in plain words."""

    score: float
    reason: str = ""
    """Without one, a result names the detector and its score."""
    cause: Cause | None = None
    notes: tuple[str, ...] = ()
    moved: frozenset[str] = frozenset()
    unseen: frozenset[str] = frozenset()
    """As in `Basis`. A detector that needs all of its features leaves both empty."""
    shape_changes: Mapping[int, float] = field(default_factory=dict)
    """By the mode's index, as in `Mode.shape_change_ratio`."""
    changed_near: tuple[str, ...] = ()
    scores: Mapping[EvidenceKind, float] = field(default_factory=dict)
    weather: Weather | None = None


class Detector(ABC):
    """Four methods are needed, and the rest have defaults. What `fit` learns ends in ``_``."""

    uses_curve: bool = True
    """Whether it reads `Features.curve`, which is not computed unless some method does."""
    outliers_: Sequence[int] = ()
    """The places, among those given to `fit`, of healthy records that it left out as strays."""
    notes_: Sequence[str] = ()
    """What `fit` found that the user should know."""

    @classmethod
    def from_settings(cls, settings: TrainingSettings) -> Self:
        """An unfitted detector."""
        return cls()

    @abstractmethod
    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        """Learn from the healthy records, given in the order measured.

        Damaged records may only guide the choice of features. Raises `TrainingRefusedError`.
        """

    @abstractmethod
    def score(self, features: Features) -> float:
        """Finite distance from healthy: 0 is none, 1 is the threshold, and more is worse.

        Raises `InvalidMeasurementError` if the features lack what this detector needs.
        """

    @abstractmethod
    def to_state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...

    def explain(self, features: Features) -> Explanation:
        """The score with its reason. By default a blurred record is refused, not weighed."""
        if features.doubt:
            raise SensorFaultError(features.doubt)
        score = self.score(features)
        return Explanation(score, cause="unknown" if score > 1 else None)

    def residuals(self, features: Features) -> Residuals:
        """What may be averaged over judged records to find a lasting shift. By default nothing."""
        return {}

    @property
    def scatters(self) -> Mapping[str, float]:
        """Healthy standard deviations by feature, a mode's relative. They help to tell a copy."""
        return {}

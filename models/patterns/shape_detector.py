"""Whether the deflection shape of DIC points is still the tight joint's."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from boltwatch.models.detectors.interface import Detector, Explanation
from boltwatch.models.features import Features, Labels
from boltwatch.models.patterns.recogniser import Classes, Recogniser
from boltwatch.models.state import State


class DicDetector(Detector):
    """Changed if the shape is unlike every healthy one, or more like a loose pattern than not.

    The default pattern diagnosis asks the same recogniser, so verdict and pattern agree.
    """

    uses_curve = False

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        classes = Classes.of(features, labels)
        self.healthy_ = np.array(classes.healthy)
        self.recogniser_ = Recogniser.fit(classes)
        return self

    def score(self, features: Features) -> float:
        match = self.recogniser_.match(features)
        surprise_bits = -np.logaddexp.reduce(match.log_probabilities[self.healthy_]) / np.log(2)
        return float(max(match.strangeness[self.healthy_].min(), np.sqrt(abs(surprise_bits))))

    def explain(self, features: Features) -> Explanation:
        score = self.score(features)
        reason = "the points' deflection shape is unlike the tight joint's"
        return Explanation(score, reason, "joint" if score > 1 else None)

    def to_state(self) -> State:
        return {"healthy": self.healthy_, "recogniser": self.recogniser_.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        detector = cls()
        detector.healthy_ = state["healthy"]
        detector.recogniser_ = Recogniser.from_state(state["recogniser"])
        return detector

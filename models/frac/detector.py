"""The `frac` detector: how far the response has fallen from the healthy one's shape."""

from collections.abc import Sequence
from itertools import compress
from typing import Self

import numpy as np

from boltwatch.models.detectors.interface import Detector
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.frac.index import FracIndex
from boltwatch.models.learners.validation import FOLDS, held_out_folds
from boltwatch.models.state import State

_ONE_PERCENT_DEVIATIONS = 2.576  # For two bands together.


class FracDetector(Detector):
    """The damage index is 1 - FRAC, and the worse band counts.

    Each band's limit is the 1 % point of a log-normal fit to held-out healthy records.
    """

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        healthy = [one for one, label in zip(features, labels, strict=True) if label.healthy]
        if len(healthy) < FOLDS:
            raise TrainingRefusedError(f"frac needs at least {FOLDS} healthy records")
        tight = [Labels()] * len(healthy)
        self.index_ = FracIndex.fit(healthy, tight)
        losses = np.empty((len(healthy), 2))
        assemblies = [one.conditions.assembly for one in healthy]
        for held in held_out_folds(np.zeros(len(healthy), dtype=int), assemblies):
            rest = FracIndex.fit(list(compress(healthy, ~held)), list(compress(tight, ~held)))
            losses[held] = 1 - rest.of_all(list(compress(healthy, held)))
        logs = np.log(np.maximum(losses, 1e-9))
        limits = np.exp(logs.mean(axis=0) + _ONE_PERCENT_DEVIATIONS * logs.std(axis=0, ddof=1))
        # The index cannot pass 1, so a limit near that would never be reached.
        self.limits_ = np.minimum(limits, (1 + losses.max(axis=0)) / 2)
        return self

    def score(self, features: Features) -> float:
        return float(np.max((1 - self.index_.of(features)) / self.limits_))

    def to_state(self) -> State:
        return {"index": self.index_.to_state(), "limits": self.limits_}

    @classmethod
    def from_state(cls, state: State) -> Self:
        detector = cls()
        detector.index_, detector.limits_ = FracIndex.from_state(state["index"]), state["limits"]
        return detector

"""The paper's search: a learner for the whole beam, then one for the sector that it points to."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.cracks.beam import curvatures
from boltwatch.models.cracks.inversion import MAX_SEVERITY
from boltwatch.models.cracks.shifts import Shifts
from boltwatch.models.learners.interface import Learner
from boltwatch.models.learners.networks import Networks
from boltwatch.models.learners.trees import Trees
from boltwatch.models.state import State

WHOLE_BEAM = (0.0, 1.0)
SECTORS = (
    *((0.0, 0.15), (0.1, 0.3), (0.25, 0.4), (0.35, 0.5), (0.45, 0.6)),
    *((0.55, 0.7), (0.65, 0.8), (0.75, 0.9), (0.85, 1.0)),
)

_SCENARIOS = 3000
_SEVERITY_RANGE = (5e-4, 5e-2)
_CLAMP_RANGE = (3e-4, 1e-2)
_FIRM_SHARE = 0.25
_TRAINING_NOISE = 0.02
"""Of the shifts' spread."""
_SMALLEST_SHIFT = 1e-6
_LEAST_CLAMP_SHARE = 0.1
"""Of the greatest shift. A regression never gives exactly zero."""


@dataclass(frozen=True)
class Estimate:
    position: float
    """Over the length."""
    severity: float
    weak_clamp: bool


class TwoStep:
    """Each learner is trained when first needed, on scenarios computed for the modes at hand."""

    def __init__(self, method: Literal["forest", "network"]) -> None:
        self.method = method
        self._learners: dict[str, Learner] = {}

    def train(self, modes: NDArray[np.int_]) -> None:
        """Train every learner for these modes now."""
        for span in (WHOLE_BEAM, *SECTORS):
            self._learner(modes, span)

    def estimate(self, shifts: Shifts) -> Estimate:
        coarse = self._predict(shifts, WHOLE_BEAM).position
        sector = min(SECTORS, key=lambda span: abs(coarse - np.mean(span)) / np.ptp(span))
        return self._predict(shifts, sector)

    def to_state(self) -> State:
        learners = {key: learner.to_state() for key, learner in self._learners.items()}
        return {"method": self.method, "learners": learners}

    @classmethod
    def from_state(cls, state: State) -> Self:
        two_step = cls(state["method"])
        kind = Trees if two_step.method == "forest" else Networks
        two_step._learners = {key: kind.from_state(one) for key, one in state["learners"].items()}
        return two_step

    def _predict(self, shifts: Shifts, span: tuple[float, float]) -> Estimate:
        inputs, spreads = _scaled(shifts.ratios[np.newaxis])
        along, log_severity, clamp_share = self._learner(shifts.modes, span).predict(inputs)[0]
        log_severity = min(log_severity + np.log10(spreads[0]), np.log10(MAX_SEVERITY))
        return Estimate(
            position=float(np.clip(span[0] + along * (span[1] - span[0]), 0.0, 1.0)),
            severity=float(10**log_severity),
            weak_clamp=bool(clamp_share > _LEAST_CLAMP_SHARE),
        )

    def _learner(self, modes: NDArray[np.int_], span: tuple[float, float]) -> Learner:
        key = f"modes {modes.tolist()} from {span[0]} to {span[1]}"
        if key not in self._learners:
            self._learners[key] = self._fit(modes, span)
        return self._learners[key]

    def _fit(self, modes: NDArray[np.int_], span: tuple[float, float]) -> Learner:
        random = np.random.default_rng(0)
        along = random.uniform(size=_SCENARIOS)
        severities = random.permutation(np.geomspace(*_SEVERITY_RANGE, _SCENARIOS))
        clamps = random.permutation(np.geomspace(*_CLAMP_RANGE, _SCENARIOS))
        clamps[random.uniform(size=_SCENARIOS) < _FIRM_SHARE] = 0.0
        shapes = curvatures(modes, span[0] + along * (span[1] - span[0])) ** 2
        ratios = clamps[:, np.newaxis] + severities[:, np.newaxis] * shapes
        # Trained on exact shifts, a network answers wildly to any that are not.
        noise = _TRAINING_NOISE * np.ptp(ratios, axis=1, keepdims=True)
        inputs, spreads = _scaled(random.normal(ratios, noise))
        targets = np.column_stack([along, np.log10(severities / spreads), clamps / ratios.max(1)])
        if self.method == "network":
            return Networks.fit(inputs, targets, hidden=(30, 30, 30), members=1, iterations=600)
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(n_estimators=100, max_features="sqrt", random_state=0)
        return Trees.from_sklearn(forest.fit(inputs, targets).estimators_)


def _scaled(ratios: Floats) -> tuple[Floats, Floats]:
    """Each row scaled to run from 0 to 1, with its least over its greatest; and its spread.

    Position depends only on that shape, so a few thousand scenarios do for the paper's 36,573.
    """
    lowest, highest = ratios.min(axis=1, keepdims=True), ratios.max(axis=1, keepdims=True)
    spreads = np.maximum(highest - lowest, _SMALLEST_SHIFT)
    equal_share = np.maximum(lowest, 0.0) / np.maximum(highest, _SMALLEST_SHIFT)
    return np.hstack([(ratios - lowest) / spreads, equal_share]), spreads[:, 0]

"""Torque by support vector regression on the FRAC of two bands."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Torque
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.frac.index import FracIndex
from boltwatch.models.learners.kernels import SupportVectors
from boltwatch.models.learners.validation import held_out_folds, number_classes
from boltwatch.models.state import State

_TOLERANCE = 0.02
"""Of log torque: a wrench does no better."""
_FEWEST_RECORDS = 6


class FracTorque:
    """Regresses log torque, so that it stays positive. Held-out errors give the interval."""

    uses_curve = True

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        self.index_ = FracIndex.fit(features, labels)
        pairs = zip(features, labels, strict=True)
        known = [(one, label.torque_nm) for one, label in pairs if label.torque_nm]
        torques_nm = [torque_nm for _, torque_nm in known]
        if len(known) < _FEWEST_RECORDS or len(set(torques_nm)) < 2:
            raise TrainingRefusedError(
                f"torque from FRAC needs at least {_FEWEST_RECORDS} records at two or more torques"
            )
        inputs, targets = _spread(self.index_.of_all([one for one, _ in known])), np.log(torques_nm)
        # Where torques are hardly repeated, there is nothing to stratify by.
        classes = number_classes(torques_nm)
        classes = classes if np.bincount(classes).min() > 1 else np.zeros_like(classes)
        errors = np.empty(len(known))
        for held in held_out_folds(classes, [one.conditions.assembly for one, _ in known]):
            rest = SupportVectors.regress(inputs[~held], targets[~held], _TOLERANCE)
            errors[held] = rest.predict(inputs[held])[:, 0] - targets[held]
        self.machine_ = SupportVectors.regress(inputs, targets, _TOLERANCE)
        self.half_width_ = float(np.quantile(np.abs(errors), 0.95, method="higher"))
        self.range_nm_ = [min(torques_nm), max(torques_nm)]
        return self

    def diagnose(self, features: Features) -> Torque | None:
        if features.curve is None:
            return None
        inputs = _spread(self.index_.of_all([features]))
        estimate = float(self.machine_.predict(inputs)[0, 0])
        low_nm, estimate_nm, high_nm = np.exp(estimate + self.half_width_ * np.array([-1, 0, 1]))
        lowest_nm, highest_nm = self.range_nm_
        return Torque(
            estimate_nm=estimate_nm,
            low_nm=low_nm,
            high_nm=high_nm,
            in_calibrated_range=bool(
                high_nm >= lowest_nm and low_nm <= highest_nm and self.machine_.covers(inputs[0])
            ),
        )

    def to_state(self) -> State:
        return {
            "index": self.index_.to_state(),
            "machine": self.machine_.to_state(),
            "half_width": self.half_width_,
            "range_nm": self.range_nm_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        torque = cls()
        torque.index_ = FracIndex.from_state(state["index"])
        torque.machine_ = SupportVectors.from_state(state["machine"])
        torque.half_width_, torque.range_nm_ = state["half_width"], state["range_nm"]
        return torque


def _spread(indices: Floats) -> Floats:
    """FRAC crowds against 1 for small shifts and 0 for large ones; its log odds do not."""
    odds: Floats = np.log((indices + 1e-3) / (1 - indices + 1e-3))
    return odds

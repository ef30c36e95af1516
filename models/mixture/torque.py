"""Torque by a Gaussian process of the `gmm` damage index (thesis, sections 3.4 and 3.5)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from boltwatch.models.assessment import Torque
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.gaussian_process.fitting import fit_grid_gp
from boltwatch.models.gaussian_process.grid import GridGp
from boltwatch.models.mixture.detector import GmmDetector
from boltwatch.models.state import State
from boltwatch.models.statistics import NORMAL_95

_SHORTEST_SCALE_OF_SPAN = 0.02


class IndexTorque:
    """Every healthy torque has an index near zero, so all of them read as about their mean.

    Parameters
    ----------
    modes
        As for `GmmDetector`.
    """

    uses_curve = True

    detector_: GmmDetector
    gp_: GridGp

    def __init__(self, modes: Sequence[int] | None = None) -> None:
        self.modes = modes

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        self.detector_ = GmmDetector(self.modes).fit(features, labels)
        pairs = [
            (index, label.torque_nm, label.healthy)
            for record, label in zip(features, labels, strict=True)
            if label.torque_nm is not None and (index := self._index(record)) is not None
        ]
        if len({torque for _, torque, _ in pairs}) < 2 or all(healthy for *_, healthy in pairs):
            raise TrainingRefusedError(
                "torque from the gmm index needs records at two torques or more, some of them "
                "labelled as damaged"
            )
        indices, torques_nm, _ = np.array(pairs).T
        shortest_scale = _SHORTEST_SCALE_OF_SPAN * float(np.ptp(indices)) or 1.0
        self.gp_ = fit_grid_gp(np.zeros(1), indices, torques_nm[None, :, None], shortest_scale)
        return self

    def diagnose(self, features: Features) -> Torque | None:
        index = self._index(features)
        if index is None:
            return None
        # Past its data a GP returns to its mean, and would call the loosest joint half tight.
        largest = float(self.gp_.levels.max())
        mean, variance = self.gp_.predict(min(index, largest))
        estimate_nm, margin_nm = mean.item(), NORMAL_95 * np.sqrt(variance.item())
        return Torque(
            estimate_nm=max(estimate_nm, 0),
            low_nm=max(estimate_nm - margin_nm, 0),
            high_nm=max(estimate_nm, 0) + margin_nm,
            in_calibrated_range=index <= largest,
        )

    def _index(self, features: Features) -> float | None:
        """On a logarithmic scale, since the index spans decades and the kernel has one scale."""
        try:
            return float(np.log1p(self.detector_.score(features)))
        except InvalidMeasurementError:
            return None

    def to_state(self) -> State:
        return {"detector": self.detector_.to_state(), "gp": self.gp_.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        diagnosis = cls()
        diagnosis.detector_ = GmmDetector.from_state(state["detector"])
        diagnosis.gp_ = GridGp.from_state(state["gp"])
        return diagnosis

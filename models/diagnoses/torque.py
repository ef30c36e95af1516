"""Torque from the shifts of all modes against their assembly's tight reference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Torque
from boltwatch.models.detectors.sample import Sample, as_vectors, find_assembly
from boltwatch.models.detectors.scatter import between_assemblies
from boltwatch.models.diagnoses.torque_curve import SENSITIVITY_SCATTER, TorqueCurve
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import Tolerances, warming_doubt_k
from boltwatch.models.state import State
from boltwatch.models.statistics import NORMAL_95, column_means

GRID_POINTS = 80
REACH_BELOW, REACH_ABOVE = 8.0, 4.0
"""How far the estimate may leave the calibrated range, as factors."""
RANGE_MARGIN = 1.15
"""An estimate within this factor of the calibrated range counts as inside it."""
LEAST_NOISE = 2e-5
UNEVEN_THERMAL_RESPONSE = 0.01
CALIBRATED_SCATTER = 0.01
"""Of the sensitivity of an assembly that was itself calibrated."""
FOREIGN_SHARE, FOREIGN_SIGMAS = 0.25, 10.0
"""Shifts are of another kind than the calibration's when this much of them fits no torque."""


class ShiftTorque:
    """Inverts a `TorqueCurve`. The interval is calibrated by leaving whole assemblies out."""

    uses_curve = False

    def __init__(self, tolerances: Tolerances | None = None) -> None:
        self.tolerances = Tolerances.of(tolerances)

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        rows = [i for i, label in enumerate(labels) if label.healthy or label.torque_nm is not None]
        sample = Sample.of([features[row] for row in rows], [labels[row] for row in rows])
        is_healthy = np.array([labels[row].healthy for row in rows])
        self.temperature_c_ = _mean(sample.temperatures_c)
        sample = self._prepared(sample, is_healthy)
        if not sample.values.size or not _is_any_calibrated(sample):
            raise TrainingRefusedError("it needs the modes of one assembly at two torques or more")
        self.curve_ = TorqueCurve.fit(sample)
        if not self.curve_.is_telling():
            raise TrainingRefusedError("no mode moves with torque by more than its scatter")
        self.between_ = between_assemblies(self.curve_.offsets, sample.values.shape[1])
        self.scatter_ = _left_out_scatter(self.curve_.sensitivities)
        return self

    def diagnose(self, features: Features) -> Torque | None:
        curve = self.curve_
        index = find_assembly(curve.assemblies, features.conditions.assembly)
        anchor = curve.anchors.mean(axis=0) if index is None else curve.anchors[index]
        loosest, tightest = curve.range_nm.tolist()
        grid_nm = np.geomspace(loosest / REACH_BELOW, tightest * REACH_ABOVE, GRID_POINTS)
        terms = curve.terms(grid_nm, np.log(features.level_rms or np.nan))
        sensitivity, scatter = 1.0, self.scatter_
        if index is not None and np.isfinite(curve.sensitivities[index]):
            sensitivity, scatter = curve.sensitivities[index], CALIBRATED_SCATTER
        expected = (anchor + sensitivity * (terms - anchor)) @ curve.coefficients

        shifts, covariance = self._shifts(features, index)
        if not (known := np.isfinite(shifts)).any():
            return None
        precision = np.linalg.inv(covariance[known][:, known])
        misfits = (shifts - expected)[:, known]
        # A curve that levels off may turn back beyond its range, which then must not win a tie.
        distances = np.vecdot(misfits @ precision, misfits) + 4 * (np.abs(terms[:, 0]) > 1)
        best = int(distances.argmin())
        # One Gauss-Newton step refines the best grid point, and its curvature gives the variance.
        before, after = max(best - 1, 0), min(best + 1, GRID_POINTS - 1)
        slope = (misfits[before] - misfits[after]) / (terms[after, 0] - terms[before, 0])
        information = slope @ precision @ slope + 1e-12
        flexibility = terms[best, 0] + slope @ precision @ misfits[best] / information

        travel = terms[best] - anchor
        variance = 1 / information + travel @ curve.doubts @ travel + (scatter * travel[0]) ** 2
        margin = NORMAL_95 * np.sqrt(variance)
        if features.is_gain_odd:  # Then the level may be misread by as much.
            margin += abs(np.log(features.gain_ratio or 1)) * curve.flexibility_per_level
        places = flexibility + np.array([0, margin, -margin])
        estimate, low, high = curve.torque_nm(np.clip(places, terms[-1, 0], terms[0, 0])).tolist()
        left = misfits[best] - (flexibility - terms[best, 0]) * slope
        moved = (shifts - anchor @ curve.coefficients)[known]
        allowed = max(FOREIGN_SHARE**2 * (moved @ precision @ moved), FOREIGN_SIGMAS**2)
        if left @ precision @ left > allowed:  # One bolt alone, say, which may have any torque.
            return Torque(
                estimate_nm=estimate,
                low_nm=0.0,
                high_nm=max(high, tightest),
                in_calibrated_range=False,
            )
        return Torque(
            estimate_nm=estimate,
            low_nm=low if places[1] < terms[0, 0] else 0.0,
            high_nm=high,
            in_calibrated_range=loosest / RANGE_MARGIN <= estimate <= tightest * RANGE_MARGIN,
        )

    def _shifts(self, features: Features, index: int | None) -> tuple[Floats, Floats]:
        """Log frequencies less the assembly's offset and any known warming; their covariance."""
        curve = self.curve_
        if index is None:
            offset, covariance = column_means(curve.offsets), curve.noise + self.between_
        else:
            offset, covariance = curve.offsets[index], curve.noise * (1 + 1 / curve.counts[index])
        temperature_c = features.conditions.temperature_c
        warming_k, doubt_k = 0.0, self.tolerances.temperature_span_k / 2
        if temperature_c is not None and self.temperature_c_ is not None:
            warming_k = temperature_c - self.temperature_c_
            doubt_k = warming_doubt_k(warming_k)
        thermal = doubt_k * self.tolerances.shift_per_kelvin
        values, errors = as_vectors(features)
        extra = np.maximum(errors**2 - covariance.diagonal(), LEAST_NOISE**2)
        extra += (UNEVEN_THERMAL_RESPONSE * thermal) ** 2
        shifts = values - offset - warming_k * self.tolerances.shift_per_kelvin
        return shifts, covariance + thermal**2 + np.diag(extra)

    def _prepared(self, sample: Sample, is_healthy: np.ndarray) -> Sample:
        """At one temperature, with every tight reference at the torque given for any of them."""
        torques_nm = np.maximum(sample.torques_nm, 0.01 * np.fmax.reduce(sample.torques_nm))
        if (given := is_healthy & np.isfinite(torques_nm)).any():
            torques_nm = np.where(np.isnan(torques_nm), np.median(torques_nm[given]), torques_nm)
        warming_k = np.nan_to_num(sample.temperatures_c - (self.temperature_c_ or 0))
        values = sample.values - warming_k[:, None] * self.tolerances.shift_per_kelvin
        return replace(sample, values=values, torques_nm=torques_nm)

    def to_state(self) -> State:
        return {
            "tolerances": self.tolerances.model_dump(),
            "curve": vars(self.curve_),
            "between": self.between_,
            "temperature_c": self.temperature_c_,
            "scatter": self.scatter_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        diagnosis = cls(Tolerances(**state["tolerances"]))
        diagnosis.curve_, diagnosis.between_ = TorqueCurve(**state["curve"]), state["between"]
        diagnosis.temperature_c_, diagnosis.scatter_ = state["temperature_c"], state["scatter"]
        return diagnosis


def _is_any_calibrated(sample: Sample) -> bool:
    given = sample.take(np.isfinite(sample.torques_nm))
    pairs = set(zip(given.assemblies, given.torques_nm, strict=True))
    return len(pairs) > len(set(given.assemblies))


def _left_out_scatter(sensitivities: Floats) -> float:
    """How wrong the others' sensitivity is for each assembly in turn, widened for their number."""
    known = sensitivities[np.isfinite(sensitivities)]
    errors = [
        known[i] / np.delete(known, i).mean() - 1 for i in range(len(known)) if known.size > 1
    ]
    # The prior counts as one more assembly at first, and for less as the evidence grows.
    weight = 1 / max(len(errors), 1)
    variance = (np.sum(np.square(errors)) + weight * SENSITIVITY_SCATTER**2) / (
        len(errors) + weight
    )
    return float(stdtrit(len(errors) + 4, 0.975) / NORMAL_95 * np.sqrt(variance))


def _mean(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if known.size else None

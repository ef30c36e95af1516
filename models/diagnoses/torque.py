"""Torque from the shifts of all modes against their assembly's tight reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from boltwatch.models.arrays import Floats, Indices, Mask
from boltwatch.models.assessment import Torque
from boltwatch.models.detectors.sample import Sample, as_vectors
from boltwatch.models.detectors.scatter import between_assemblies
from boltwatch.models.diagnoses.torque_curve import SENSITIVITY_SCATTER, TorqueCurve
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels, find_assembly
from boltwatch.models.settings import Tolerances
from boltwatch.models.state import State
from boltwatch.models.statistics import NORMAL_95, column_means, column_medians, precision_among
from boltwatch.models.temperature.model import ThermalModel, Warming
from boltwatch.models.temperature.slopes import SLOPE_SCATTER

GRID_POINTS = 80
REFERENCE_RECORDS = 5
REACH_BELOW, REACH_ABOVE = 8.0, 4.0
"""How far the estimate may leave the calibrated range, as factors."""
RANGE_MARGIN = 1.15
"""An estimate within this factor of the calibrated range counts as inside it."""
LEAST_NOISE = 2e-5
UNEVEN_WARMTH = 0.01
"""Of the doubt about the temperature: what each mode may feel of it alone."""
CALIBRATED_SCATTER = 0.01
"""Of the sensitivity of an assembly that was itself calibrated."""
FOREIGN_SHARE, FOREIGN_SIGMAS = 0.25, 10.0
"""Shifts are of another kind than the calibration's when this much of them fits no torque."""


@dataclass(frozen=True, eq=False)
class _Match:
    """The place on the curve that fits best. Arrays have an entry for each known mode."""

    index: int
    """Of the nearest point of the grid."""
    flexibility: float
    information: float
    left: Floats
    """What that place does not explain."""
    precision: Floats


class ShiftTorque:
    """Inverts a `TorqueCurve`. The interval is calibrated by leaving whole assemblies out."""

    uses_curve = False

    def __init__(self, tolerances: Tolerances | None = None) -> None:
        self.tolerances = Tolerances.of(tolerances)

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        rows = [i for i, label in enumerate(labels) if label.healthy or label.torque_nm is not None]
        sample = Sample.of([features[row] for row in rows], [labels[row] for row in rows])
        is_healthy = np.array([labels[row].healthy for row in rows])
        sample = _with_tight_torques(sample, is_healthy)
        if not sample.values.size or not _is_any_calibrated(sample):
            raise TrainingRefusedError("it needs the modes of one assembly at two torques or more")
        self.slope_scatter_ = SLOPE_SCATTER
        self.thermal_ = ThermalModel.fit(
            sample.conditions.tolist(),
            sample.values,
            sample.values.shape[1],
            self.tolerances,
            states=np.nan_to_num(sample.torques_nm).tolist(),
            covariates=sample.log_levels[:, None],
        )
        warmings = [self.thermal_.warming(each) for each in sample.conditions]
        self.untried_k_ = float(np.sqrt(np.mean([each.untried_k**2 for each in warmings])))
        sample = replace(sample, values=sample.values - [each.shifts for each in warmings])
        sample = _in_one_season(sample, is_healthy, self.thermal_)
        self.curve_ = TorqueCurve.fit(sample)
        if not self.curve_.is_telling():
            raise TrainingRefusedError("no mode moves with torque by more than its scatter")
        self.between_ = between_assemblies(self.curve_.offsets, sample.values.shape[1])
        self.grid_ = _grid(self.curve_)
        self.scatter_ = _left_out_scatter(self.curve_.sensitivities)
        return self

    def diagnose(self, features: Features) -> Torque | None:
        curve = self.curve_
        index = find_assembly(curve.assemblies, features.conditions.assembly)
        anchor = curve.anchors.mean(axis=0) if index is None else curve.anchors[index]
        loosest, tightest = curve.range_nm.tolist()
        terms = self.grid_ * curve.level_factors(math.log(features.level_rms or math.nan))
        sensitivity, scatter = 1.0, self.scatter_
        if index is not None and math.isfinite(curve.sensitivities[index]):
            sensitivity, scatter = curve.sensitivities[index], CALIBRATED_SCATTER
        travels = terms - anchor

        warming = self.thermal_.warming(features.conditions)
        shifts, covariance, variances = self._shifts(features, index)
        shifts -= warming.shifts + anchor @ curve.coefficients
        (known,) = np.isfinite(shifts).nonzero()
        if not known.size:
            return None
        moved = shifts[known]
        misfits = moved - travels @ (sensitivity * curve.coefficients.take(known, axis=1))
        match = self._match_in_any_weather(
            misfits, covariance, variances + warming.variances, warming, known
        )
        best, flexibility, precision = match.index, match.flexibility, match.precision

        travel = travels[best]
        variance = (
            1 / match.information + travel @ curve.doubts @ travel + (scatter * travel[0]) ** 2
        )
        margin = NORMAL_95 * math.sqrt(variance)
        if features.is_gain_odd:  # Then the level may be misread by as much.
            margin += abs(np.log(features.gain_ratio or 1)) * curve.flexibility_per_level
        most, least = self.grid_[0, 0], self.grid_[-1, 0]
        places = [min(max(flexibility + each, least), most) for each in (0, margin, -margin)]
        estimate, low, high = curve.torque_nm(np.array(places)).tolist()
        allowed = max(FOREIGN_SHARE**2 * float(moved @ precision @ moved), FOREIGN_SIGMAS**2)
        if match.left @ precision @ match.left > allowed:  # One bolt alone, say, at any torque.
            return Torque(
                estimate_nm=estimate,
                low_nm=0.0,
                high_nm=max(high, tightest),
                in_calibrated_range=False,
            )
        return Torque(
            estimate_nm=estimate,
            low_nm=low if places[1] < most else 0.0,
            high_nm=high,
            in_calibrated_range=loosest / RANGE_MARGIN <= estimate <= tightest * RANGE_MARGIN,
        )

    def _match_in_any_weather(
        self,
        misfits: Floats,
        covariance: Floats,
        variances: Floats,
        warming: Warming,
        known: Indices,
    ) -> _Match:
        """A first match finds the warming, and a second allows for uneven slopes over that much."""
        per_kelvin = self.thermal_.per_kelvin
        alike = per_kelvin[:, None] * per_kelvin
        doubt_k = (warming.span_k[1] - warming.span_k[0]) / (2 if warming.is_measured else 4)

        def match(further_k: float, doubt_k: float) -> _Match:
            untried_k = math.hypot(warming.untried_k + further_k, self.untried_k_)
            uneven_k = math.hypot(self.slope_scatter_ * untried_k, UNEVEN_WARMTH * doubt_k)
            in_all = variances + (doubt_k**2 + uneven_k**2) * alike.diagonal()
            precision = precision_among(known, covariance + doubt_k**2 * alike, in_all)
            return _match(misfits, self.grid_[:, 0], precision)

        first = match(doubt_k / 2, doubt_k)
        further_k = doubt_k**2 * float(per_kelvin[known] @ first.precision @ first.left)
        is_free = warming.reach_k != warming.span_k
        return match(further_k, max(doubt_k, is_free * abs(further_k)))

    def _shifts(self, features: Features, index: int | None) -> tuple[Floats, Floats, Floats]:
        """Log frequencies less the assembly's offset, their usual covariance, and own variances."""
        curve = self.curve_
        if index is None:
            offset, covariance = column_means(curve.offsets), curve.noise + self.between_
        else:
            offset, covariance = curve.offsets[index], curve.noise * (1 + 1 / curve.counts[index])
        values, errors = as_vectors(features)
        variances = np.maximum(errors**2, covariance.diagonal() + LEAST_NOISE**2)
        return values - offset, covariance, variances

    def to_state(self) -> State:
        return {
            "tolerances": self.tolerances.model_dump(),
            "curve": vars(self.curve_),
            "between": self.between_,
            "thermal": self.thermal_.to_state(),
            "slope_scatter": self.slope_scatter_,
            "untried_k": self.untried_k_,
            "scatter": self.scatter_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        diagnosis = cls(Tolerances(**state["tolerances"]))
        diagnosis.curve_, diagnosis.between_ = TorqueCurve(**state["curve"]), state["between"]
        diagnosis.grid_, diagnosis.scatter_ = _grid(diagnosis.curve_), state["scatter"]
        diagnosis.slope_scatter_ = state.get("slope_scatter", 0.0)
        diagnosis.untried_k_ = state.get("untried_k", 0.0)
        if "thermal" in state:
            diagnosis.thermal_ = ThermalModel.from_state(state["thermal"])
        else:
            tolerances, range_c = diagnosis.tolerances, np.full(3, state["temperature_c"], float)
            per_kelvin = np.full(len(diagnosis.between_), tolerances.shift_per_kelvin)
            diagnosis.thermal_ = ThermalModel.of_format_1(tolerances, per_kelvin, range_c)
        return diagnosis


def _grid(curve: TorqueCurve) -> Floats:
    """The curve's bare terms at each torque that is tried, from the loosest."""
    loosest, tightest = curve.range_nm
    return curve.bare_terms(
        np.geomspace(loosest / REACH_BELOW, tightest * REACH_ABOVE, GRID_POINTS)
    )


def _match(misfits: Floats, grid: Floats, precision: Floats) -> _Match:
    """`misfits` has a row for each flexibility of the `grid`."""
    # A curve that levels off may turn back beyond its range, which then must not win a tie.
    best = int((np.vecdot(misfits @ precision, misfits) + 4 * (np.abs(grid) > 1)).argmin())
    # One Gauss-Newton step refines the best grid point, and its curvature gives the variance.
    before, after = max(best - 1, 0), min(best + 1, GRID_POINTS - 1)
    slope = (misfits[before] - misfits[after]) / (grid[after] - grid[before])
    weighted = slope @ precision
    information = weighted @ slope + 1e-12
    step = weighted @ misfits[best] / information
    return _Match(best, grid[best] + step, information, misfits[best] - step * slope, precision)


def _with_tight_torques(sample: Sample, is_healthy: Mask) -> Sample:
    """With every tight reference at the torque given for any of them."""
    torques_nm = np.maximum(sample.torques_nm, 0.01 * np.fmax.reduce(sample.torques_nm))
    if (given := is_healthy & np.isfinite(torques_nm)).any():
        torques_nm = np.where(np.isnan(torques_nm), np.median(torques_nm[given]), torques_nm)
    return replace(sample, torques_nm=torques_nm)


def _in_one_season(sample: Sample, is_healthy: Mask, thermal: ThermalModel) -> Sample:
    """Bring tight records of other, unmeasured temperatures to that of the calibration.

    That is taken to be the temperature of the last tight records before the first loose one.
    """
    values = sample.values.copy()
    for assembly in set(sample.assemblies):
        is_own = sample.assemblies == assembly
        loose = np.flatnonzero(is_own & ~is_healthy)
        tight = np.flatnonzero(is_own & is_healthy)
        if not (loose.size and tight.size) or np.ptp(sample.torques_nm[tight]) > 0:
            continue
        before = tight[tight < loose[0]]
        reference = before[-REFERENCE_RECORDS:] if before.size else tight[:REFERENCE_RECORDS]
        residuals = values[tight] - column_medians(values[reference])
        learned, warmings_k = thermal.with_unmeasured(residuals, values.shape[1])
        warmings_k = warmings_k - np.median(warmings_k[np.isin(tight, reference)])
        values[tight] -= np.outer(warmings_k, learned.per_kelvin)
    return replace(sample, values=values)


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

"""Where a healthy record is expected to lie, and how far a given one lies from there."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.detectors import scatter
from boltwatch.models.detectors.influences import LEVEL, LEVEL_SLOPE_SCATTER, LOOSENESS, Influences
from boltwatch.models.detectors.sample import Sample
from boltwatch.models.features import Features, find_assembly
from boltwatch.models.settings import FARTHEST_LOG_LEVEL, Tolerances
from boltwatch.models.state import State
from boltwatch.models.statistics import column_means, precision_among
from boltwatch.models.temperature.inference import infer_warming, uneven_variances
from boltwatch.models.temperature.model import Warming

UNTRIED_SLOPE_ERROR = 0.5
"""The relative error of a slope against level, beyond the levels that training tried."""
RECLAIMED_SHARE = 0.85
"""See `_looseness_bounds`."""
EXTRA_NOISE_WEIGHT = 9.0
"""Uncertainty beyond the usual counts at three times its standard deviation."""
FARTHEST_LOG_GAIN = 2.5
_STORED_LIMIT = "lean_limit"


@dataclass(frozen=True, eq=False)
class Offset:
    """How far the features lie from their healthy values under the known conditions."""

    shifts: Floats
    variances: Floats
    """From the doubt about how level and temperature act."""
    warming: Warming


@dataclass(frozen=True, eq=False)
class Departure:
    """Arrays have one entry per feature, NaN where the record or its assembly lacks it."""

    score: float
    shifts: Floats
    """From the healthy value under the known conditions."""
    unexplained: Floats
    """What is left of those after the warming that fits best."""
    sigmas: Floats
    """The same in standard deviations, and after any healthy change of torque."""
    deviations: Floats
    """Those standard deviations."""
    warming_k: float
    """The unmeasured change of temperature that fits best."""
    warming: Warming
    is_assembly_known: bool

    @property
    def sizes(self) -> Floats:
        """The magnitudes of the `sigmas`, and 0 for what is lacking."""
        return np.fmax(np.abs(self.sigmas), 0)

    @property
    def outside_k(self) -> float:
        """How far it is above the trained temperatures, by the thermometers if there are any."""
        return self.warming.outside_k(0.0 if self.warming.is_measured else self.warming_k)


@dataclass(frozen=True, eq=False)
class HealthyModel:
    """A Gaussian, slid along the directions of temperature and torque as far as health allows."""

    modes: int
    tolerances: Tolerances
    influences: Influences
    within: Floats
    between: Floats
    floors: Floats
    usual_errors: Floats
    limits: Floats
    """The squared distance at the threshold, by number of features."""
    common_shift_limit: float
    looseness_bounds: Floats
    persistence: scatter.Persistence | None = None
    """Baselines of format 1 have none."""

    @classmethod
    def fit(cls, sample: Sample, modes: int, tolerances: Tolerances) -> Self:
        influences = Influences.fit(sample, modes, tolerances)
        # Warming that plainly shows is a range of temperature that was met, and no scatter.
        thermal, warmings_k = influences.thermal.with_unmeasured(
            influences.residuals(sample), modes
        )
        influences = replace(influences, thermal=thermal)
        sample = replace(sample, values=sample.values - np.outer(warmings_k, thermal.per_kelvin))
        within = scatter.within_assemblies(sample, influences, modes, tolerances)
        floors = scatter.allowed_variances(sample, modes, tolerances)
        limits = scatter.distance_limits(len(floors))
        # `within` is widened for a test of all features, and the common shift is a test of one.
        widening = [scatter.few_records_widening(n, sample, influences) for n in (1, len(floors))]
        return cls(
            modes,
            tolerances,
            influences,
            within,
            scatter.between_assemblies(influences.means, modes),
            floors,
            np.quantile(sample.errors, 0.75, axis=0),
            limits,
            float(limits[0] * widening[0] / widening[1]),
            _looseness_bounds(influences, within * limits[-1], floors * limits[-1]),
            scatter.Persistence.fit(sample, influences, within, modes),
        )

    def departure(self, values: Floats, errors: Floats, features: Features) -> Departure | None:
        """None if the record has no feature to compare."""
        if (offset := self.offset(values, features)) is None:
            return None
        of_reference, is_assembly_known = self.reference_error(features.conditions.assembly)
        covariance = self.within + of_reference + np.diag(self.extra_noise(errors))
        return self.weigh(offset, covariance, is_assembly_known, with_common=True)

    def offset(self, values: Floats, features: Features) -> Offset | None:
        """None if the record has no feature to compare."""
        means = self.influences.means
        index = find_assembly(self.influences.assemblies, features.conditions.assembly)
        level_shifts, variances = self._for_level(features)
        if features.other_test_scatters is not None:
            variances = variances + features.other_test_scatters**2
        warming = self.influences.thermal.warming(features.conditions)
        shifts = values - (column_means(means) if index is None else means[index]) - level_shifts
        if not np.isfinite(shifts).any():
            return None
        return Offset(shifts - warming.shifts, variances + warming.variances, warming)

    def reference_error(self, assembly: str | None) -> tuple[Floats, bool]:
        """The covariance of the healthy values' own error, and whether the assembly is known."""
        index = find_assembly(self.influences.assemblies, assembly)
        if index is None:
            return self.between, False
        return self.within / self.influences.counts[index], True

    def extra_noise(self, errors: Floats) -> Floats:
        """The variances by which a record is less precise than usual."""
        return np.asarray(EXTRA_NOISE_WEIGHT * np.maximum(errors**2 - self.usual_errors**2, 0))

    def likely_warming(
        self, offset: Offset, variances: Floats
    ) -> tuple[float, tuple[float, float]]:
        """A quick estimate of the unmeasured warming in kelvin, and its bounds."""
        per_kelvin, usual = self.influences.thermal.per_kelvin, self.within.diagonal() + self.floors
        return infer_warming(
            offset.warming, offset.shifts, variances, per_kelvin, usual[: self.modes]
        )

    def weigh(
        self, offset: Offset, covariance: Floats, is_assembly_known: bool, *, with_common: bool
    ) -> Departure:
        """Judge an offset whose errors have this covariance, to which the allowances are added.

        `with_common` also tests whether all modes lean the same way.
        """
        shifts, warming = offset.shifts, offset.warming
        (known,), thermal = np.isfinite(shifts).nonzero(), self.influences.thermal
        per_kelvin, directions = thermal.per_kelvin, self._directions
        variances = self.floors + offset.variances + covariance.diagonal()
        likely_k, span_k = self.likely_warming(offset, variances)
        variances += uneven_variances(per_kelvin, thermal.untried_k(warming, likely_k))
        deviations = np.sqrt(variances)
        precision = precision_among(known, covariance, variances)

        bounds = [span_k, self.looseness_bounds.tolist()]
        amounts = _slide(shifts[known], directions.take(known, axis=1), precision, bounds)
        unexplained = shifts - amounts[0] * per_kelvin
        rest = unexplained - amounts[1] * directions[1]
        squared_score = max(rest[known] @ precision @ rest[known], 0) / self.limits[len(known) - 1]
        if with_common and span_k == warming.span_k:
            # It takes the temperature as spread evenly over its bounds.
            spread = (span_k[1] - span_k[0]) / math.sqrt(12) * per_kelvin[known]
            lean = np.hypot(deviations[known], spread) * (known < self.modes)
            torque_free = (shifts - amounts[1] * directions[1])[known]
            common = _common_shift_sigmas(torque_free, lean, precision, spread)
            squared_score = max(squared_score, common**2 / self.common_shift_limit)
        return Departure(
            score=min(math.sqrt(squared_score), 1e6),
            shifts=shifts,
            unexplained=unexplained,
            sigmas=rest / deviations,
            deviations=deviations,
            warming_k=amounts[0],
            warming=warming,
            is_assembly_known=is_assembly_known,
        )

    @property
    def _directions(self) -> Floats:
        """How the features move with a kelvin, and with a unit of looseness."""
        return np.array([self.influences.thermal.per_kelvin, self.influences.slopes[LOOSENESS]])

    def _for_level(self, features: Features) -> tuple[Floats, Floats]:
        lowest, centre, highest = self.influences.ranges[:, LEVEL].tolist()
        slopes = self.influences.slopes[LEVEL]
        if math.isnan(centre):
            return 0 * slopes, 0 * slopes
        if not features.level_rms:
            return 0 * slopes, ((highest - lowest) / 4 * slopes) ** 2
        # If the gain changed, it may be the reference's, and then the level is misread by as much.
        misread = math.log(features.gain_ratio or 1) * features.is_gain_odd
        misread = min(max(misread, -FARTHEST_LOG_GAIN), FARTHEST_LOG_GAIN)
        level = math.log(features.level_rms) + misread / 2
        level = min(max(level, lowest - FARTHEST_LOG_LEVEL), highest + FARTHEST_LOG_LEVEL)
        variances = (level - centre) ** 2 * self.influences.slope_variances[LEVEL]
        if self.influences.learned[LEVEL]:
            outside = max(lowest - level, level - highest, 0)
            variances += (outside * UNTRIED_SLOPE_ERROR * slopes) ** 2
        if misread:
            squared_slopes = slopes[: self.modes] ** 2 + LEVEL_SLOPE_SCATTER**2
            variances[: self.modes] += (misread / 4) ** 2 * squared_slopes
        return (level - centre) * slopes, variances

    def to_state(self) -> State:
        parts = {
            "tolerances": self.tolerances.model_dump(),
            "influences": self.influences.to_state(),
        }
        state = vars(self) | parts | {"persistence": self.persistence and vars(self.persistence)}
        state[_STORED_LIMIT] = state.pop("common_shift_limit")
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        tolerances = Tolerances(**state["tolerances"])
        parts: State = {
            "tolerances": tolerances,
            "influences": Influences.from_state(state["influences"], tolerances),
        }
        if stored := state.get("persistence"):
            parts["persistence"] = scatter.Persistence(**stored)
        fields = state | parts
        return cls(common_shift_limit=fields.pop(_STORED_LIMIT), **fields)


def _looseness_bounds(influences: Influences, within: Floats, floors: Floats) -> Floats:
    """How far a record may slide along the healthy range of torque, if the labels gave one.

    Its loose end is a line that the user drew, so most of what the floor would add there is
    taken off again. The records' own scatter is still granted in full.
    """
    tightest, centre, loosest = np.nan_to_num(influences.ranges[:, LOOSENESS])
    if influences.learned[LOOSENESS]:
        thermal, direction = 100 * influences.thermal.per_kelvin, influences.slopes[LOOSENESS]
        bare, floored = (
            np.linalg.pinv(within + np.diag(share * floors) + np.outer(thermal, thermal))
            for share in (1e-3, 1)
        )
        reaches = [(direction @ each @ direction + 1e-12) ** -0.5 for each in (bare, floored)]
        loosest = max(loosest - RECLAIMED_SHARE * (reaches[1] - reaches[0]), tightest)
    return np.array([tightest - centre, loosest - centre])


def _common_shift_sigmas(shifts: Floats, lean: Floats, precision: Floats, spread: Floats) -> float:
    """How many standard deviations the modes shift one way together, in proportion to `lean`.

    Loosening only lowers frequencies and lost mass only raises them, so where healthy records
    scatter widely this finds what a distance in all directions misses. It is the generalised
    least-squares test of O'Brien, "Procedures for comparing samples with multiple endpoints", 1984.
    """
    vectors = np.array([lean, spread, shifts])
    (own, mixed, pull), (_, warm, warm_pull), _ = (vectors @ precision @ vectors.T).tolist()
    # By Sherman and Morrison's formula, this adds the `spread` to the covariance.
    share = mixed / (1 + warm)
    return float(pull - share * warm_pull) / math.sqrt(max(own - share * mixed, 1e-300))


def _slide(
    shifts: Floats, directions: Floats, precision: Floats, bounds: list[tuple[float, float]]
) -> list[float]:
    """The bounded amounts of the directions that come nearest to the shifts, one at a time."""
    weighted = directions @ precision
    gram, pulls = (weighted @ directions.T).tolist(), (weighted @ shifts).tolist()
    amounts = [0.0, 0.0]
    for _ in range(30):
        before = amounts.copy()
        for this, other in ((0, 1), (1, 0)):
            free = (pulls[this] - gram[this][other] * amounts[other]) / (gram[this][this] + 1e-300)
            amounts[this] = min(max(free, bounds[this][0]), bounds[this][1])
        if amounts == before:
            break
    return amounts

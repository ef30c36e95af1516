"""How far each mode lies from its assembly's tight reference, by torque and level."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats, Indices
from boltwatch.models.detectors.sample import Sample
from boltwatch.models.settings import FARTHEST_LOG_LEVEL, LEAST_LOG_LEVEL_SPAN
from boltwatch.models.statistics import column_means, column_medians, group_means, known_covariance

EXPONENTS = np.array([-2, -1.5, -1, -0.6, -0.3, 0.05, 0.25, 0.5, 0.75, 1, 1.5, 2])
USUAL_EXPONENT = 0.75
"""A contact's flexibility goes as one over torque to about this power."""
EXPONENT_SCATTER = 0.5
CURVE_SCATTER = np.array([1, 0.1, 0.03, 0.01, 0.005])
"""Prior size of each Chebyshev term beside the first, over a sixteenfold range of torque."""
LEVEL_SCATTER = np.array([2.5e-3, 1e-3, 2e-3, 5e-4])
"""Prior shifts for log level, its square, and its products with flexibility and its square."""
TORQUE_TERMS = len(CURVE_SCATTER)
LEVEL_POWERS = np.array([*[0] * TORQUE_TERMS, 1, 2, 1, 1, 0])
"""Of the log level, in each term. The last term is the offset of tight records whose torque was
not given."""
SENSITIVITY_SCATTER = 0.1
"""How much the shift for a given torque differs between assemblies, until the records say."""
ANCHOR_FLEXIBILITY = 0.1
"""Records this near an assembly's tightest count as tight."""
ROUNDS = 4
STRAY_SHIFT = 0.02


@dataclass(frozen=True, eq=False)
class TorqueCurve:
    """A Bayesian polynomial for all assemblies, with an offset and a sensitivity for each."""

    range_nm: Floats
    exponent: float
    log_level: float
    coefficients: Floats
    """Shape (terms, modes)."""
    doubts: Floats
    """Covariance of the terms, in units of the first term's squared size."""
    assemblies: list[str]
    offsets: Floats
    sensitivities: Floats
    """Each assembly's shifts relative to the curve's; NaN if it was seen at one torque only."""
    anchors: Floats
    """The mean terms of each assembly's tightest records, at which its offset is exact."""
    counts: Floats
    noise: Floats
    """Covariance of one record about the curve."""

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        """Fit twice if need be: the second time without values that were plainly misidentified."""
        curve, residuals = cls._fit(sample)
        sizes = np.abs(residuals - column_medians(residuals))
        strays = sizes > np.maximum(STRAY_SHIFT, 8 * column_medians(sizes))
        if strays.any():
            curve, _ = cls._fit(replace(sample, values=np.where(strays, np.nan, sample.values)))
        return curve

    @classmethod
    def _fit(cls, sample: Sample) -> tuple[Self, Floats]:
        range_nm = np.array([np.nanmin(sample.torques_nm), np.nanmax(sample.torques_nm)])
        log_level = float(np.nan_to_num(column_means(sample.log_levels[:, None])[0]))
        assemblies, groups, _ = sample.groups()
        targets = sample.values - group_means(sample.values, groups)[groups]
        levels = sample.log_levels - log_level
        trials = [_terms(_flexibility(sample.torques_nm, range_nm, e), levels) for e in EXPONENTS]
        misfits = [_straight_misfit(terms, targets, groups) for terms in trials]
        best = np.argmin(misfits + ((EXPONENTS - USUAL_EXPONENT) / EXPONENT_SCATTER) ** 2)
        terms = trials[best]
        anchors = group_means(terms, groups)
        design = terms - anchors[groups]
        # A level that hardly varied teaches nothing, and its noise must not pass for a slope.
        if np.ptp(design[:, TORQUE_TERMS]) < LEAST_LOG_LEVEL_SPAN:
            design[:, TORQUE_TERMS:-1] = 0
        is_calibrated = group_means(np.abs(design[:, [0, -1]]), groups).sum(axis=1) > 1e-9

        sensitivities = np.ones(len(assemblies))
        coefficients = _solve(design, targets, 1e-4 / _prior_scatter(range_nm, 0.01) ** 2)
        for _ in range(ROUNDS):
            shifts = design @ coefficients
            residuals = targets - sensitivities[groups, None] * shifts
            noise = known_covariance(residuals, len(assemblies) + 3)
            sensitivities = _fit_sensitivities(shifts, targets, noise, groups)
            sensitivities /= sensitivities[is_calibrated].mean()
            sensitivities[~is_calibrated] = 1
            # All modes share one penalty, so that the warming during calibration cannot leak
            # into their differences. It weighs the best mode's noise against its response.
            sizes = np.abs(coefficients[0]) + 1e-9
            ratio = float(np.min((noise.diagonal() + 1e-12) / sizes**2))
            penalties = np.diag(ratio / _prior_scatter(range_nm, sizes.max()) ** 2)
            scaled = design * sensitivities[groups, None]
            coefficients = _solve(scaled, targets, penalties.diagonal())

        # A shift says least about torque when tight, so that is where each offset is made exact.
        # Looser records scatter more, which their uncertainty and the sensitivity account for.
        tightest = np.array([terms[groups == g, 0].min() for g in range(len(assemblies))])
        tight = terms[:, 0] < tightest[groups] + ANCHOR_FLEXIBILITY
        anchors = group_means(terms[tight], groups[tight])
        travels = sensitivities[groups, None] * (terms - anchors[groups])
        unexplained = (sample.values - (anchors[groups] + travels) @ coefficients)[tight]
        offsets = group_means(unexplained, groups[tight])
        if np.isfinite(unexplained).sum(axis=0).min() >= len(assemblies) + 10:
            noise = known_covariance(unexplained - offsets[groups[tight]], len(assemblies))
        return cls(
            range_nm,
            float(EXPONENTS[best]),
            log_level,
            coefficients,
            ratio * np.linalg.inv(scaled.T @ scaled + penalties),
            assemblies,
            offsets,
            np.where(is_calibrated, sensitivities, np.nan),
            anchors,
            np.bincount(groups[tight]).astype(np.float64),
            noise,
        ), residuals

    def is_telling(self) -> bool:
        """Whether the shift over the calibrated range stands out from a record's scatter."""
        terms = self.bare_terms(self.range_nm) * self.level_factors(self.log_level)
        ends = terms @ self.coefficients
        shifts = ends[0] - ends[1]
        return bool(shifts @ np.linalg.solve(self.noise + 1e-12 * np.eye(len(shifts)), shifts) > 2)

    @property
    def flexibility_per_level(self) -> float:
        """Roughly how far along the curve one unit of log level moves a record."""
        return float(LEVEL_SCATTER[0] / np.abs(self.coefficients[0]).max())

    def bare_terms(self, torques_nm: Floats) -> Floats:
        """Shape (torques, terms), to be multiplied by `level_factors`. The first is flexibility."""
        return _bare_terms(self.flexibility(torques_nm))

    def level_factors(self, log_level: float) -> Floats:
        offset = 0.0 if math.isnan(log_level - self.log_level) else log_level - self.log_level
        return np.asarray(min(max(offset, -FARTHEST_LOG_LEVEL), FARTHEST_LOG_LEVEL) ** LEVEL_POWERS)

    def flexibility(self, torques_nm: Floats) -> Floats:
        """From -1 at the tightest calibrated torque to 1 at the loosest."""
        return _flexibility(torques_nm, self.range_nm, self.exponent)

    def torque_nm(self, flexibility: Floats) -> Floats:
        loosest, tightest = self.range_nm**-self.exponent
        powers = tightest + (flexibility + 1) / 2 * (loosest - tightest)
        return np.asarray(powers ** (-1 / self.exponent))


def _prior_scatter(range_nm: Floats, size: float) -> Floats:
    """In units of the first term, whose largest shift is `size`. A short range bends less."""
    bend = np.log(range_nm[1] / range_nm[0]) / np.log(16)
    curve = CURVE_SCATTER * max(bend, 0.1) ** np.arange(TORQUE_TERMS)
    return np.concatenate([curve, LEVEL_SCATTER / size, [1]])


def _fit_sensitivities(shifts: Floats, targets: Floats, noise: Floats, groups: Indices) -> Floats:
    known = np.isfinite(targets)
    shifts, targets = np.where(known, shifts, 0), np.where(known, targets, 0)
    weighted = shifts @ np.linalg.inv(noise + 1e-12 * np.eye(len(noise)))
    prior = SENSITIVITY_SCATTER**-2
    pulls = np.bincount(groups, np.vecdot(weighted, targets)) + prior
    return np.clip(pulls / (np.bincount(groups, np.vecdot(weighted, shifts)) + prior), 0.2, 5)


def _straight_misfit(terms: Floats, targets: Floats, groups: Indices) -> float:
    """Minus twice the log likelihood that the shifts are linear in this flexibility."""
    straight = terms[:, [0, TORQUE_TERMS, TORQUE_TERMS + 2, -1]]
    design = straight - group_means(straight, groups)[groups]
    noise = known_covariance(targets - design @ _solve(design, targets, np.full(4, 1e-2)), 0)
    # Records of one take share their errors, so each distinct torque counts for only a few.
    worth = min(len(targets), 5 * len(np.unique(terms[:, 0])))
    return float(worth * np.linalg.slogdet(noise + 1e-12 * np.eye(len(noise)))[1])


def _flexibility(torques_nm: Floats, range_nm: Floats, exponent: float) -> Floats:
    loosest, tightest = range_nm**-exponent
    return np.asarray(2 * (torques_nm**-exponent - tightest) / (loosest - tightest) - 1)


def _terms(flexibility: Floats, log_levels: Floats) -> Floats:
    return np.asarray(_bare_terms(flexibility) * np.nan_to_num(log_levels)[:, None] ** LEVEL_POWERS)


def _bare_terms(flexibility: Floats) -> Floats:
    is_missing = np.isnan(flexibility)
    flexibility = np.where(is_missing, -1, flexibility)
    inside, ones = np.clip(flexibility, -1, 1), np.ones(len(flexibility))
    of_torque = _chebyshev(inside, flexibility - inside)
    return np.column_stack([of_torque, ones, ones, flexibility, inside**2, is_missing])


def _chebyshev(inside: Floats, beyond: Floats) -> Floats:
    """Degrees 1 and up, continued as straight lines beyond the calibrated range."""
    degrees = np.arange(1, TORQUE_TERMS + 1)
    end_slopes = degrees**2 * np.sign(beyond)[:, None] ** (degrees + 1)
    return np.asarray(np.cos(np.arccos(inside)[:, None] * degrees) + beyond[:, None] * end_slopes)


def _solve(design: Floats, targets: Floats, penalties: Floats) -> Floats:
    columns = []
    for target in targets.T:
        rows = design[np.isfinite(target)]
        known = target[np.isfinite(target)]
        columns.append(np.linalg.solve(rows.T @ rows + np.diag(penalties), rows.T @ known))
    return np.transpose(columns)

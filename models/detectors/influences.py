"""How assembly, level, temperature and a healthy range of torque move the features.

Each slope is a Bayesian regression within assemblies. What the records do not span keeps its
physical prior, and the doubt about it widens what counts as healthy.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.detectors.sample import Sample
from boltwatch.models.settings import LEAST_LOG_LEVEL_SPAN, Tolerances
from boltwatch.models.statistics import column_means, group_means

LEVEL, TEMPERATURE, LOOSENESS = range(3)

# A joint softens by up to about 0.3 % in frequency when the level triples.
LEVEL_SLOPE = -1e-3
LEVEL_SLOPE_SCATTER = 8e-4
# Below these spans, in log level, kelvin and relative looseness, a slope would be mostly noise.
SMALLEST_SPANS = np.array([LEAST_LOG_LEVEL_SPAN, 3.0, 0.02])
PRIOR_SCATTERS = np.array([4e-3, 2e-4, 0.1])
"""Of each frequency's slope against the three conditions, where the records span them."""


@dataclass(frozen=True, eq=False)
class Influences:
    assemblies: list[str]
    counts: Floats
    means: Floats
    """Shape (assemblies, features), at the centre of the conditions."""
    ranges: Floats
    """Lowest, central and highest value of each condition; NaN where it was not recorded."""
    slopes: Floats
    """Shape (conditions, features)."""
    slope_variances: Floats
    learned: Mask
    """Which conditions' slopes come from the records."""

    @classmethod
    def fit(cls, sample: Sample, modes: int, tolerances: Tolerances) -> Self:
        conditions = conditions_of(sample)
        centres = column_means(conditions)
        ranges = np.array([np.fmin.reduce(conditions), centres, np.fmax.reduce(conditions)])
        offsets = np.nan_to_num(conditions - centres)
        assemblies, groups, counts = sample.groups()
        within = offsets - group_means(offsets, groups)[groups]
        learned = np.ptp(within, axis=0) >= SMALLEST_SPANS
        learned &= len(sample) - len(assemblies) >= 4 + learned.sum()
        slopes = np.zeros((3, sample.values.shape[1]))
        slopes[TEMPERATURE, :modes] = tolerances.shift_per_kelvin
        slopes[LEVEL, :modes] = LEVEL_SLOPE
        variances = np.zeros_like(slopes)
        variances[LEVEL, :modes] = LEVEL_SLOPE_SCATTER**2

        unexplained = sample.values - offsets @ slopes
        unexplained -= group_means(unexplained, groups)[groups]
        for column, target in enumerate(unexplained.T if learned.any() else ()):
            known = np.isfinite(target)
            prior_precisions = PRIOR_SCATTERS[learned] ** -2.0 * (column < modes)
            changes, variances[learned, column] = _regress(
                within[known][:, learned], target[known], prior_precisions, len(assemblies)
            )
            slopes[learned, column] += changes
        means = group_means(sample.values - offsets @ slopes, groups)
        return cls(assemblies, counts, means, ranges, slopes, variances, learned)

    @property
    def fitted_terms(self) -> int:
        return len(self.assemblies) + int(self.learned.sum())

    def residuals(self, sample: Sample) -> Floats:
        """What is left of each record; NaN for one of an assembly that was not fitted."""
        offsets = np.nan_to_num(conditions_of(sample) - self.ranges[1])
        is_of = sample.assemblies[:, None] == np.array(self.assemblies)
        means = np.where(is_of.any(axis=1)[:, None], self.means[is_of.argmax(axis=1)], np.nan)
        return np.asarray(sample.values - offsets @ self.slopes - means)


def conditions_of(sample: Sample) -> Floats:
    """Shape (records, 3). A contact's flexibility goes roughly as one over its torque."""
    torques_nm = np.maximum(sample.torques_nm, 1e-9)
    looseness = np.fmax.reduce(torques_nm) / torques_nm
    return np.column_stack([sample.log_levels, sample.temperatures_c, looseness])


def _regress(
    design: Floats, target: Floats, prior_precisions: Floats, groups: int
) -> tuple[Floats, Floats]:
    """Posterior means and variances of the slopes, with the noise taken from least squares."""
    plain = np.linalg.lstsq(design, target)[0]
    freedom = max(len(target) - groups - design.shape[1], 1)
    noise = np.sum((target - design @ plain) ** 2) / freedom + 1e-24
    inverse = np.linalg.pinv(design.T @ design + noise * np.diag(prior_precisions))
    return inverse @ design.T @ target, noise * np.diag(inverse)

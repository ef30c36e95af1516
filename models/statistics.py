"""Statistics of tables with a row for each record, and NaN for whatever is not known."""

import numpy as np
from numpy.typing import ArrayLike

from boltwatch.models.arrays import Floats, Indices

MAD_TO_SIGMA = 1.4826
"""A Gaussian's standard deviation over its median absolute deviation."""
NORMAL_95 = 1.96
"""Half the width of a Gaussian's 95 % interval, in standard deviations."""


def column_medians(rows: ArrayLike) -> Floats:
    """Medians of the known values; NaN, without a warning, for a column that has none."""
    ordered = np.sort(np.asarray(rows, np.float64), axis=0)
    counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    columns = np.arange(ordered.shape[1])
    return np.asarray((ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2)


def column_means(rows: Floats) -> Floats:
    """Means of the known values; NaN, without a warning, for a column that has none."""
    counts = np.count_nonzero(~np.isnan(rows), axis=0)
    return np.asarray(np.nansum(rows, axis=0) / np.where(counts, counts, np.nan))


def column_spreads(rows: Floats) -> Floats:
    """Standard deviations to divide by: 1 for a constant column. No value may be missing."""
    return np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1.0)


def precision_among(known: Indices, covariance: Floats, variances: Floats) -> Floats:
    """The inverse of the known values' covariance, with `variances` in place of its diagonal."""
    among = covariance.take(known, axis=0).take(known, axis=1)
    among.flat[:: len(known) + 1] = variances[known]
    return np.asarray(np.linalg.inv(among), np.float64)


def group_means(rows: Floats, groups: Indices) -> Floats:
    return np.array([column_means(rows[groups == group]) for group in range(groups.max() + 1)])


def known_covariance(residuals: Floats, fitted_terms: int) -> Floats:
    """The covariance of residuals with gaps, which is always positive semi-definite."""
    counts = np.count_nonzero(~np.isnan(residuals), axis=0)
    filled = np.nan_to_num(residuals) / np.sqrt(np.maximum(counts - fitted_terms, 1))
    return np.asarray(filled.T @ filled)

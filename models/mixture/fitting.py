"""A Gaussian mixture of healthy frequencies, and the distance from it (thesis, section 3.2)."""

import warnings
from dataclasses import dataclass

import numpy as np

from boltwatch.models.arrays import Floats

_SIZES_PAST_THE_BEST = 4
_MOST_COMPONENTS = 40
_MEMBERS_PER_DIMENSION = 3
"""BIC rewards a component that has collapsed on to a few records, so those are not allowed."""
_LEAST_SCATTER_RATIO = 1e-9


@dataclass(frozen=True, eq=False)
class Mixture:
    means: Floats
    """Shape (components, dimensions)."""
    whiteners: Floats
    """Shape (components, dimensions, dimensions). ``(x - mean) @ whitener`` is standard normal."""

    def damage_indices(self, points: Floats) -> Floats:
        """The least squared Mahalanobis distance of each row (equations 3.3 and 3.4)."""
        whitened = (points - self.means[:, None]) @ self.whiteners
        indices: Floats = (whitened**2).sum(axis=2).min(axis=0)
        return indices


def fit_mixture(points: Floats) -> Mixture:
    """Fit rows by expectation-maximisation, with the number of components that BIC prefers."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    centre = points.mean(axis=0)
    scale = np.maximum(points.std(axis=0), _LEAST_SCATTER_RATIO * np.abs(centre))
    scaled = (points - centre) / scale
    fewest_members = _MEMBERS_PER_DIMENSION * points.shape[1] + 2

    best = GaussianMixture(1, random_state=0).fit(scaled)
    for size in range(2, min(_MOST_COMPONENTS, len(points) // fewest_members) + 1):
        if size > best.n_components + _SIZES_PAST_THE_BEST:
            break
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            candidate = GaussianMixture(size, n_init=3, random_state=0).fit(scaled)
        members = np.bincount(candidate.predict(scaled), minlength=size)
        if members.min() >= fewest_members and candidate.bic(scaled) < best.bic(scaled):
            best = candidate
    return Mixture(centre + scale * best.means_, best.precisions_cholesky_ / scale[:, None])

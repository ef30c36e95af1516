"""An exact Gaussian process on curves that share their frequency lines.

Curve i was measured at a level r[i]. The squared-exponential kernel over (frequency, level) is a
product, so the covariance of all the data is a Kronecker product plus noise, and the eigenvectors
of its two small factors diagonalise it. The cost is lines cubed, not (curves x lines) cubed.
Equal levels give the GP over frequency alone, and a single line gives the GP over level alone.

Notation and equations follow the thesis, 3.9 to 3.13 and 4.3. Several responses are independent
draws with the same hyperparameters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.state import State, Stored

_ROUNDING = 1e-13


@dataclass(frozen=True)
class Hyperparameters:
    signal_variance: float
    noise_variance: float
    frequency_scale_hz: float
    level_scale: float


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A correlation matrix as ``vectors @ diag(values) @ vectors.T``."""

    values: Floats
    vectors: Floats


def correlation(first: Floats | float, second: Floats | float, scale: float) -> Floats:
    return np.exp(-0.5 * (np.subtract.outer(first, second) / scale) ** 2)


def frequency_spectrum(frequencies_hz: Floats, scale_hz: float) -> Spectrum:
    correlations = correlation(frequencies_hz, frequencies_hz, scale_hz)
    correlations[correlations < _ROUNDING**2] = 0  # Products of the tiniest numbers are slow.
    values, vectors = np.linalg.eigh(correlations)
    return Spectrum(np.maximum(values, 0), vectors)


def level_spectrum(levels: Floats, scale: float) -> Spectrum:
    """Without the eigenvalues that are lost in rounding, which for this kernel is most of them.

    A pivoted Cholesky factor finds the rest in a time proportional to the number of curves.
    """
    factor = np.empty((0, len(levels)))
    unexplained = np.ones(len(levels))
    while unexplained[pivot := unexplained.argmax()] > _ROUNDING:
        row = correlation(levels[pivot], levels, scale) - factor[:, pivot] @ factor
        factor = np.vstack([factor, row / np.sqrt(unexplained[pivot])])
        unexplained -= factor[-1] ** 2
        unexplained[pivot] = 0
    vectors, singular_values, _ = np.linalg.svd(factor.T, full_matrices=False)
    return Spectrum(singular_values**2, vectors)


@dataclass(frozen=True, eq=False)
class GridGp(Stored):
    """The posterior. `fit_grid_gp` makes one."""

    frequencies_hz: Floats
    """Shape (lines,)."""
    levels: Floats
    """Shape (curves,)."""
    hyperparameters: Hyperparameters
    log_likelihood: float
    offsets: Floats
    """The prior mean of each response, shape (responses, 1)."""
    level_values: Floats
    level_vectors: Floats
    """With `level_values`, the levels' `Spectrum`: shape (curves, rank)."""
    projections: Floats
    """All that is needed of the curves: their part along each of `level_vectors`.

    Shape (responses, rank, lines).
    """

    def predict(self, level: float) -> tuple[Floats, Floats]:
        """A new curve's mean, shape (responses, lines), and each line's variance, with noise."""
        means, variances = self._rotated_prediction(level)
        vectors = self._lines.vectors
        return self.offsets + means @ vectors.T, vectors**2 @ variances

    def damage_index(self, curve: Floats, level: float) -> float:
        """The squared Mahalanobis distance of a curve, shape (responses, lines)."""
        means, variances = self._rotated_prediction(level)
        return float(
            (((curve - self.offsets) @ self._lines.vectors - means) ** 2 / variances).sum()
        )

    def left_out_indices(self, curves: Floats) -> Floats:
        """The `damage_index` that each training curve would have, had it been left out.

        `curves` has the shape (responses, curves, lines) that the GP was fitted to.
        """
        explained = 1 - self.hyperparameters.noise_variance / self._variances
        smoothed = self.level_vectors @ (explained * self._rotated_projections)
        residuals = (curves - self.offsets[:, None]) @ self._lines.vectors - smoothed
        leverages = self.level_vectors**2 @ explained
        squares: Floats = (residuals**2 / (1 - leverages)).sum(axis=(0, 2))
        return squares / self.hyperparameters.noise_variance

    def _rotated_prediction(self, level: float) -> tuple[Floats, Floats]:
        """Along the lines' eigenvectors, where the predictive covariance is diagonal."""
        priors = self.hyperparameters.signal_variance * self._lines.values
        likeness = correlation(level, self.levels, self.hyperparameters.level_scale)
        covariances = np.outer(likeness @ self.level_vectors, priors)
        gains = covariances / self._variances
        uncertainty = np.maximum(priors - (gains * covariances).sum(axis=0), 0)
        means = (gains * self._rotated_projections).sum(axis=1)
        return means, uncertainty + self.hyperparameters.noise_variance

    @cached_property
    def _lines(self) -> Spectrum:
        return frequency_spectrum(self.frequencies_hz, self.hyperparameters.frequency_scale_hz)

    @cached_property
    def _rotated_projections(self) -> Floats:
        return self.projections @ self._lines.vectors

    @cached_property
    def _variances(self) -> Floats:
        """The eigenvalues of the data's covariance, shape (rank, lines)."""
        correlations = np.outer(self.level_values, self._lines.values)
        return (
            self.hyperparameters.signal_variance * correlations
            + self.hyperparameters.noise_variance
        )

    def to_state(self) -> State:
        return super().to_state() | {"hyperparameters": vars(self.hyperparameters)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        arguments: State = state | {"hyperparameters": Hyperparameters(**state["hyperparameters"])}
        return cls(**arguments)

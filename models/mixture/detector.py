"""The `gmm` detector: a mixture of natural frequencies (thesis, sections 3.1 to 3.3)."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.bands import (
    FALSE_ALARM_RATIO,
    MIN_HEALTHY_RECORDS,
    choose_modes,
    healthy_frequencies_hz,
    healthy_mask,
    mode_bands_hz,
    require_curve,
)
from boltwatch.models.detectors.interface import Detector
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.mixture.complex_exponential import identify_frequency_hz
from boltwatch.models.state import State

_BAND_WIDTH_RATIO = 0.2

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


class GmmDetector(Detector):
    """Scores the distance to the nearest healthy cluster against a chi-square limit.

    Parameters
    ----------
    modes
        The modes to watch, numbered from 1. By default `bands.choose_modes` decides.
    """

    modes_: list[int]
    bands_hz_: Floats | None
    """Where each of the baseline's modes is identified; None if a table gives the frequencies."""
    mixture_: Mixture
    limit_: float

    def __init__(self, modes: Sequence[int] | None = None) -> None:
        self.modes = modes

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        from scipy.special import chdtri

        is_healthy = healthy_mask(labels)
        centres_hz = healthy_frequencies_hz(features, is_healthy)
        has_curves = all(record.curve is not None for record in features)
        self.bands_hz_ = mode_bands_hz(centres_hz, _BAND_WIDTH_RATIO) if has_curves else None

        @cache
        def column(mode: int) -> Floats:
            return np.array([[self._frequency_hz(record, mode)] for record in features])

        def indices_from(mode: int) -> Floats:
            healthy = _complete_rows(column(mode)[is_healthy])
            if len(healthy) < MIN_HEALTHY_RECORDS:
                return np.full(len(features), np.nan)
            return fit_mixture(healthy).damage_indices(column(mode))

        self.modes_ = choose_modes(self.modes, len(centres_hz), is_healthy, indices_from)
        healthy = _complete_rows(np.hstack([column(mode) for mode in self.modes_])[is_healthy])
        if len(healthy) < MIN_HEALTHY_RECORDS:
            raise TrainingRefusedError(
                f"modes {self.modes_} could be identified in only {len(healthy)} healthy records, "
                f"and gmm needs {MIN_HEALTHY_RECORDS}: finer frequency lines may help"
            )
        self.mixture_ = fit_mixture(healthy)
        self.limit_ = float(chdtri(len(self.modes_), FALSE_ALARM_RATIO))
        return self

    def score(self, features: Features) -> float:
        frequencies_hz = np.array([self._frequency_hz(features, mode) for mode in self.modes_])
        if np.isnan(frequencies_hz).any():
            missing = self.modes_[np.isnan(frequencies_hz).argmax()]
            raise InvalidMeasurementError(f"gmm needs mode {missing}, which is missing")
        return float(self.mixture_.damage_indices(frequencies_hz[None])[0]) / self.limit_

    def _frequency_hz(self, features: Features, mode: int) -> float:
        if self.bands_hz_ is None:
            return float(features.frequencies_hz[mode - 1])
        return identify_frequency_hz(require_curve(features), self.bands_hz_[mode - 1])

    def to_state(self) -> State:
        return {
            "modes": self.modes_,
            "bands_hz": self.bands_hz_,
            "mixture": asdict(self.mixture_),
            "limit": self.limit_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        detector = cls()
        detector.modes_ = state["modes"]
        detector.bands_hz_ = state["bands_hz"]
        detector.mixture_ = Mixture(**state["mixture"])
        detector.limit_ = state["limit"]
        return detector


def _complete_rows(table: Floats) -> Floats:
    return table[~np.isnan(table).any(axis=1)]

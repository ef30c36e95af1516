"""The `gp-curve` detector: a Gaussian process of the response's magnitude (thesis, chapter 4)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.bands import (
    FALSE_ALARM_RATIO,
    choose_modes,
    healthy_frequencies_hz,
    healthy_mask,
    lines_within,
    mode_bands_hz,
    require_curve,
)
from boltwatch.models.detectors.interface import Detector
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.gaussian_process.fitting import fit_grid_gp
from boltwatch.models.gaussian_process.grid import GridGp
from boltwatch.models.state import State

MAX_LINES = 1000
"""Bands that hold more are thinned evenly."""

_BAND_WIDTH_RATIO = 0.1
_SHORTEST_LEVEL_SCALE_OF_MEAN = 0.1
_SILENCE = 1e-30


class GpCurveDetector(Detector):
    """Scores a curve's Mahalanobis distance from the GP's prediction, in the modes' bands.

    Parameters
    ----------
    modes
        The modes to watch, numbered from 1. By default `bands.choose_modes` decides.
    """

    modes_: list[int]
    gp_: GridGp
    limit_: float

    def __init__(self, modes: Sequence[int] | None = None) -> None:
        self.modes = modes

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        is_healthy = healthy_mask(labels)
        try:
            curves = [require_curve(record) for record in features]
            levels = np.array([self._level(record) for record in features])
        except InvalidMeasurementError as error:
            raise TrainingRefusedError(str(error)) from error
        bands_hz = mode_bands_hz(healthy_frequencies_hz(features, is_healthy), _BAND_WIDTH_RATIO)
        lines_hz = [curves[0].frequencies_hz[lines_within(curves[0], band)] for band in bands_hz]

        def fit_to(modes: Sequence[int]) -> tuple[GridGp, Floats]:
            frequencies_hz = np.concatenate([lines_hz[mode - 1] for mode in modes])
            if not len(frequencies_hz):
                raise TrainingRefusedError(f"no frequency line falls near modes {list(modes)}")
            frequencies_hz = frequencies_hz[:: -(-len(frequencies_hz) // MAX_LINES)]
            magnitudes = np.stack(
                [_magnitudes_db(record, frequencies_hz) for record in features], 1
            )
            return _fit_and_index(frequencies_hz, levels, magnitudes, is_healthy)

        self.modes_ = choose_modes(self.modes, len(bands_hz), is_healthy, lambda m: fit_to([m])[1])
        self.gp_, indices = fit_to(self.modes_)
        self.limit_ = _limit(indices[is_healthy])
        return self

    def score(self, features: Features) -> float:
        magnitudes = _magnitudes_db(features, self.gp_.frequencies_hz)
        if len(magnitudes) != len(self.gp_.offsets):
            raise InvalidMeasurementError(
                f"the baseline has {len(self.gp_.offsets)} responses, not {len(magnitudes)}"
            )
        return self.gp_.damage_index(magnitudes, self._level(features)) / self.limit_

    def _level(self, features: Features) -> float:
        """The GP's second input. Here every curve is taken to be at the same level."""
        return 1.0

    def to_state(self) -> State:
        return {"modes": self.modes_, "gp": self.gp_.to_state(), "limit": self.limit_}

    @classmethod
    def from_state(cls, state: State) -> Self:
        detector = cls()
        detector.modes_ = state["modes"]
        detector.gp_ = GridGp.from_state(state["gp"])
        detector.limit_ = state["limit"]
        return detector


def _magnitudes_db(features: Features, frequencies_hz: Floats) -> Floats:
    """Shape (responses, lines)."""
    curve = require_curve(features)
    magnitudes = [np.interp(frequencies_hz, curve.frequencies_hz, abs(row)) for row in curve.values]
    return 20 * np.log10(np.maximum(magnitudes, _SILENCE))


def _fit_and_index(
    frequencies_hz: Floats, levels: Floats, magnitudes: Floats, is_healthy: np.ndarray
) -> tuple[GridGp, Floats]:
    """The GP of the healthy curves, and every curve's index under a GP that has not seen it."""
    healthy = magnitudes[:, is_healthy]
    shortest_scale = _SHORTEST_LEVEL_SCALE_OF_MEAN * float(levels.mean())
    gp = fit_grid_gp(frequencies_hz, levels[is_healthy], healthy, shortest_scale)
    indices = np.empty(len(levels))
    indices[is_healthy] = gp.left_out_indices(healthy)
    for record in np.flatnonzero(~is_healthy):
        indices[record] = gp.damage_index(magnitudes[:, record], levels[record])
    return gp, indices


def _limit(healthy_indices: Floats) -> float:
    """The quantile of the indices or, if higher, of a scaled chi-square with their moments.

    One degree of freedom for each line would be far too many: neighbouring lines are correlated,
    and those at a peak or a notch scatter more than the rest.
    """
    from scipy.special import chdtri

    mean, variance = healthy_indices.mean(), healthy_indices.var(ddof=1)
    if variance <= (1e-6 * mean) ** 2:
        raise TrainingRefusedError("the healthy records are all the same, so they show no scatter")
    freedom = 2 * mean**2 / variance
    fitted = mean * chdtri(freedom, FALSE_ALARM_RATIO) / freedom
    return float(max(fitted, np.quantile(healthy_indices, 1 - FALSE_ALARM_RATIO)))


class GpSurfaceDetector(GpCurveDetector):
    """Compares a curve with the healthy one at the level that was measured with it."""

    def _level(self, features: Features) -> float:
        if not features.level_rms:
            raise InvalidMeasurementError(
                "gp-surface needs the level of a reference channel, which only time records have"
            )
        return features.level_rms

"""The frequency response assurance criterion (FRAC) against the healthy response, in two bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.state import Stored
from boltwatch.models.statistics import column_medians
from boltwatch.records.record import FrequencyRecord

_HALF_WIDTH = 0.1
"""Of a band, over its mode's frequency: as far as a mode is tracked."""
_FEWEST_LINES = 4
_NEEDS_CURVES = "FRAC compares frequency responses, so it needs those or time records"


def frac(first: NDArray[Any], second: NDArray[Any]) -> float:
    """1 for responses that differ only by a factor, and 0 for those with nothing in common."""
    energy = np.vdot(first, first).real * np.vdot(second, second).real
    return float(min(abs(np.vdot(first, second)) ** 2 / energy, 1.0)) if energy else 0.0


@dataclass(frozen=True, eq=False)
class FracIndex(Stored):
    lines: list[NDArray[np.int_]]
    """Of each band, on the baseline's grid."""
    healthy: list[NDArray[Any]]
    """The mean healthy response in each band, shape (responses, lines)."""

    @classmethod
    def fit(cls, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        """The bands lie round the two highest modes, which bend a joint the most."""
        healthy = [one for one, label in zip(features, labels, strict=True) if label.healthy]
        curves = [one.curve for one in healthy if one.curve]
        if not curves or any(one.curve is None for one in features):
            raise TrainingRefusedError(_NEEDS_CURVES)
        modes_hz = column_medians(np.array([one.frequencies_hz for one in healthy]))
        grid_hz = curves[0].frequencies_hz
        lines = [
            np.flatnonzero(np.abs(grid_hz / mode - 1) <= _HALF_WIDTH) for mode in modes_hz[-2:]
        ]
        if len(lines) < 2 or min(band.size for band in lines) < _FEWEST_LINES:
            lines = np.array_split(np.arange(grid_hz.size), 2)
        return cls(lines, [_mean_response(curves, band) for band in lines])

    def of(self, features: Features) -> Floats:
        """FRAC in the lower band and in the upper."""
        if features.curve is None:
            raise InvalidMeasurementError(_NEEDS_CURVES)
        bands = [features.curve.values[:, lines] for lines in self.lines]
        pairs = zip(bands, self.healthy, strict=True)
        if np.iscomplexobj(bands[0]) and np.iscomplexobj(self.healthy[0]):
            return np.array([frac(band, healthy) for band, healthy in pairs])
        return np.array([frac(np.abs(band), np.abs(healthy)) for band, healthy in pairs])

    def of_all(self, features: Sequence[Features]) -> Floats:
        return np.array([self.of(one) for one in features])


def _mean_response(curves: Sequence[FrequencyRecord], lines: NDArray[np.int_]) -> NDArray[Any]:
    bands = [curve.values[:, lines] for curve in curves]
    has_phase = all(np.iscomplexobj(band) for band in bands)
    mean: NDArray[Any] = np.mean(bands if has_phase else np.abs(bands), axis=0)
    return mean

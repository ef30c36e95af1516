"""The shape of a response's spectrum, for structures with more peaks than a record resolves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from boltwatch.models.arrays import Floats
from boltwatch.models.modal.lines import TINY
from boltwatch.records.record import FrequencyRecord

TREND_DEGREE = 3
NOISE_FLOORS = np.append(0, np.geomspace(1e-2, 1e4, 13))
"""Those that are tried, relative to the healthy spectrum's median."""
LEAST_VARIANCE = 0.1
MOST_SIGMAS = 4.0
LIMIT_OVER_MEDIAN = 2.0
LIMIT_OVER_DECILE = 1.5


@dataclass(frozen=True, eq=False)
class SpectrumShape:
    """Log spectra are compared once level, smooth colouring and a noise floor are fitted out."""

    log_powers: Floats
    """Shape (responses, lines), as is `scatter`."""
    scatter: Floats
    limit: float = 1.0

    @classmethod
    def learn(cls, curves: Sequence[FrequencyRecord], thermal_shift: float) -> "SpectrumShape":
        logs = np.array([_log_powers(curve) for curve in curves])
        logs -= logs.mean(axis=2, keepdims=True)
        thermal_hz = thermal_shift * curves[0].frequencies_hz

        def fit(rows: Floats, limit: float = 1.0) -> "SpectrumShape":
            mean, variances = rows.mean(axis=0), rows.var(axis=0, ddof=1)
            by_temperature = np.gradient(mean, curves[0].frequencies_hz, axis=1) * thermal_hz
            return cls(
                mean,
                np.sqrt(
                    (variances + max(variances.mean(), LEAST_VARIANCE)) / 2 + by_temperature**2
                ),
                limit,
            )

        left_out = [fit(np.delete(logs, i, axis=0)).score(curve) for i, curve in enumerate(curves)]
        median, decile = np.quantile(np.square(left_out), [0.5, 0.9])
        return fit(logs, float(max(LIMIT_OVER_MEDIAN * median, LIMIT_OVER_DECILE * decile, 1)))

    def score(self, curve: FrequencyRecord) -> float:
        """The misfit, where 1 is the threshold. A few lines, such as those of hum, add little."""
        floors = NOISE_FLOORS[:, None, None] * np.exp(np.median(self.log_powers, axis=1))[:, None]
        misfits = _log_powers(curve) - np.log(np.exp(self.log_powers) + floors)
        trends, _ = np.linalg.qr(legvander(np.linspace(-1, 1, misfits.shape[2]), TREND_DEGREE))
        misfits -= misfits @ trends @ trends.T
        squares = np.minimum((misfits / self.scatter) ** 2, MOST_SIGMAS**2)
        return float(np.sqrt(squares.mean(axis=2).min(axis=0).mean() / self.limit))


def _log_powers(curve: FrequencyRecord) -> Floats:
    return np.asarray(2 * np.log(np.abs(curve.values) + TINY))

"""Has the whole spectrum changed? It is watched where modes are too few to speak for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legvander

from boltwatch.models.arrays import Floats
from boltwatch.models.detectors.interface import Explanation
from boltwatch.models.detectors.table import FEWEST_RECORDS, held_out
from boltwatch.models.features import Features
from boltwatch.models.settings import Tolerances
from boltwatch.models.state import Stored
from boltwatch.models.statistics import column_means, column_medians

COLOURING_DEGREE = 3
"""Of a polynomial that takes up level, gain and the excitation's colouring."""
NOISE_FLOORS = np.geomspace(1e-2, 1e3, 11)
"""Those that are tried, relative to the spectrum's median."""
LEAST_VARIANCE, LEAST_VARIANCE_OF_HITS = 0.1, 0.25
"""Of a band's log power: 1.4 dB, or 2.2 dB since hits fall differently on another day."""
MOST_WAYS, RECORDS_PER_WAY = 8, 8
"""How many of the ways in which healthy spectra differ are learned."""
MOST_SIGMAS = 5.0
"""So that a few bands, such as those of a passing noise, add little."""
LIMIT_OVER_MEDIAN, LIMIT_OVER_TAIL, TAIL_SHARE = 2.0, 1.5, 0.95
"""Of the held-out misfits."""
NAMED_BANDS = 3


@dataclass(frozen=True, eq=False)
class SpectrumEvidence(Stored):
    """Log powers in bands, each response by itself, once what may vary in health is fitted out."""

    centres_hz: Floats
    means: Floats
    """Shape (responses, bands), as is `scatters`."""
    scatters: Floats
    ways: Floats
    """Shape (responses, ways, bands): orthonormal, in units of `scatters`."""
    limit: float = 1.0

    @classmethod
    def learn(
        cls, healthy: Sequence[Features], tolerances: Tolerances, false_alarm_rate: float
    ) -> Self | None:
        """Bands err together in ways that no theory gives, so held-out records set the limit."""
        shown = [each for each in healthy if each.bands]
        if len(shown) < FEWEST_RECORDS:
            return None
        misfits = held_out(shown, cls._fit, lambda rest, each: rest._squares(each).mean())
        median, tail = np.quantile(misfits, [0.5, TAIL_SHARE], method="lower")
        limit = max(LIMIT_OVER_MEDIAN * median, LIMIT_OVER_TAIL * tail, 1)
        return replace(cls._fit(shown), limit=float(limit))

    @classmethod
    def _fit(cls, records: Sequence[Features]) -> Self:
        bands = [each.bands for each in records if each.bands]
        logs = np.array([each.log_powers for each in bands]).transpose(1, 0, 2)
        means = np.nan_to_num([column_means(rows) for rows in logs])
        offsets = np.nan_to_num(logs - means[:, None])
        colourings = legvander(np.linspace(-1, 1, means.shape[1]), COLOURING_DEGREE).T
        known = np.tile(colourings.astype(np.float64), (len(means), 1, 1))
        rest = _without(offsets, _orthonormal(known))
        count = min(len(records) // RECORDS_PER_WAY, MOST_WAYS, means.shape[1] // 8)
        learned = np.linalg.svd(rest, full_matrices=False)[2][:, :count]
        variances = np.mean(_without(rest, learned) ** 2, axis=1)
        least = LEAST_VARIANCE if bands[0].is_random else LEAST_VARIANCE_OF_HITS
        scatters = np.sqrt((variances + np.maximum(variances.mean(1)[:, None], least)) / 2)
        ways = np.concatenate([known, learned], axis=1) / scatters[:, None]
        return cls(bands[0].centres_hz, means, scatters, _orthonormal(ways))

    def weigh(self, features: Features) -> Explanation | None:
        if not (features.bands and features.needs_spectrum):
            return None
        squares = self._squares(features)
        score = float(np.sqrt(squares.mean() / self.limit))
        if score <= 1:
            return Explanation(score)
        misfits, places_hz = squares.sum(axis=0), []
        for _ in range(NAMED_BANDS):
            places_hz.append(self.centres_hz[band := misfits.argmax()])
            misfits[max(band - 3, 0) : band + 4] = 0
        where = ", ".join(f"{float(f'{place_hz:.3g}'):g}" for place_hz in sorted(places_hz))
        reason = f"the spectrum has changed, most near {where} Hz"
        return Explanation(score, reason, "unknown", moved=frozenset({"spectrum"}))

    def _squares(self, features: Features) -> Floats:
        """Shape (responses, bands), under whichever noise floor fits each response best."""
        assert features.bands
        now = features.bands.log_powers
        # A quieter record has more noise than the healthy ones, and a louder one less.
        misfits = np.concatenate(
            [
                (now - self.means)[:, None],
                now[:, None] - _with_floors(self.means),
                _with_floors(now) - self.means[:, None],
            ],
            axis=1,
        )
        misfits -= np.nanmean(misfits, axis=2, keepdims=True)
        sigmas = _without(np.nan_to_num(misfits) / self.scatters[:, None], self.ways)
        squares = np.minimum(sigmas**2, MOST_SIGMAS**2)
        return np.asarray(squares[np.arange(len(squares)), squares.sum(axis=2).argmin(axis=1)])


def _with_floors(log_powers: Floats) -> Floats:
    floors = column_medians(log_powers.T)[:, None] + np.log(NOISE_FLOORS)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.logaddexp(log_powers[:, None], floors[..., None]))


def _orthonormal(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows.mT)[0].mT)


def _without(rows: Floats, ways: Floats) -> Floats:
    return np.asarray(rows - rows @ ways.mT @ ways)

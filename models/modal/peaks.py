"""The true peaks of a plotted curve whose lines are too far apart to show them.

A short record's averaged curve smears a sharp mode over four lines, and loses its coherence there.
The mode's fit allows for that leakage, so over those lines the fitted resonance is drawn instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.modal.lines import PoleFits
from boltwatch.models.statistics import column_medians
from boltwatch.records.record import FrequencyRecord

SMEARED_LINES = 2
"""On each side of a peak, by the Hann window. A mode with a larger half-width shows as it is."""
_FLANK_HALF_WIDTHS = np.array([0.5, 1, 2, 4, 8, 16, 32])
_DRAWN_HALF_WIDTHS = np.concatenate([-_FLANK_HALF_WIDTHS[::-1], [0], _FLANK_HALF_WIDTHS])


@dataclass(frozen=True, eq=False)
class Peaks:
    """One for each of a baseline's modes, and NaN for those that were not found."""

    centres_hz: Floats
    half_widths_hz: Floats
    heights: Floats
    """Shape (modes, responses), in the curve's units."""
    noises: Floats
    """The same, of what the fit leaves unexplained."""

    @classmethod
    def of(cls, fits: PoleFits, found: Mask, scales: Floats) -> Self:
        # A width that is lost in its own uncertainty would give a peak of any height.
        half_widths_hz = np.maximum(np.abs(fits.poles_hz.imag), fits.uncertainties_hz)
        half_widths_hz = np.where(found, half_widths_hz, np.nan)
        return cls(
            np.where(found, fits.poles_hz.real, np.nan),
            half_widths_hz,
            fits.residues * scales / half_widths_hz[:, None],
            fits.noises * scales,
        )

    @classmethod
    def median(cls, several: Sequence[Self]) -> Self:
        parts = zip(*(vars(each).values() for each in several), strict=True)
        return cls(*(column_medians([a.ravel() for a in p]).reshape(p[0].shape) for p in parts))

    def lines_hz(self, grid_hz: Floats) -> Floats:
        """An even grid, with lines along each sharp peak in place of those that smear it."""
        kept, added = np.ones(len(grid_hz), bool), []
        for mode, reach_hz in self._sharp(grid_hz):
            offsets_hz = _DRAWN_HALF_WIDTHS * self.half_widths_hz[mode]
            added.append(self.centres_hz[mode] + offsets_hz[np.abs(offsets_hz) < reach_hz])
            kept &= np.abs(grid_hz - self.centres_hz[mode]) >= reach_hz
        return np.asarray(np.unique(np.concatenate([grid_hz[kept], *added])))

    def drawn_into(self, curve: FrequencyRecord, lines_hz: Floats | None = None) -> FrequencyRecord:
        """The curve's magnitudes and coherence, by default on our own `lines_hz`."""
        grid_hz, smeared = curve.frequencies_hz, np.abs(curve.values)
        lines_hz = self.lines_hz(grid_hz) if lines_hz is None else lines_hz
        magnitudes = np.array([np.interp(lines_hz, grid_hz, row) for row in smeared])
        coherence = curve.coherence
        if coherence is not None:
            coherence = np.array([np.interp(lines_hz, grid_hz, row) for row in coherence])
        distances_hz = np.abs(lines_hz - np.nan_to_num(self.centres_hz, nan=np.inf)[:, None])
        for mode, reach_hz in self._sharp(grid_hz):
            is_near = (distances_hz[mode] < reach_hz) & (distances_hz.argmin(axis=0) == mode)
            first, end = np.searchsorted(grid_hz, self.centres_hz[mode] + [-reach_hz, reach_hz])
            around = smeared[:, first - 1 : end + 1]
            # Near a node of the mode, a response shows more of its neighbours than of the fit.
            rows = np.flatnonzero(self.heights[mode] > around.max(axis=1))
            falls = np.hypot(1, distances_hz[mode, is_near] / self.half_widths_hz[mode])
            floors = around[rows][:, [0, -1]].min(axis=1, keepdims=True)
            fitted = np.maximum(self.heights[mode, rows, None] / falls, floors)
            magnitudes[np.ix_(rows, is_near)] = fitted
            if coherence is not None:
                noise_ratios = self.noises[mode, rows, None] / fitted
                coherence[np.ix_(rows, is_near)] = 1 / (1 + noise_ratios**2)
        return FrequencyRecord(curve.channels, lines_hz, magnitudes, coherence)

    def _sharp(self, grid_hz: Floats) -> list[tuple[int, float]]:
        """The modes that this grid smears, each with how far to either side."""
        smear_hz = SMEARED_LINES * (grid_hz[1] - grid_hz[0])
        reaches_hz = smear_hz + self.half_widths_hz
        room_hz = np.minimum(self.centres_hz - grid_hz[0], grid_hz[-1] - self.centres_hz)
        modes = np.flatnonzero((self.half_widths_hz < smear_hz) & (room_hz > reaches_hz))
        return list(zip(modes.tolist(), reaches_hz[modes].tolist(), strict=True))

"""The peaks of the healthy records' mean spectrum, among which the modes are sought."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.modal.lines import LOWEST_LINE, TINY, Lines
from boltwatch.records.summits import HALF_POWER_DB, find_summits

MOST_CANDIDATES, GREATEST_FIRST = 30, 12
"""The first bounds the time of training. So many go by share, and the rest by prominence."""
TRUE_PEAK_DB = 10.0
RIPPLE_WIDTH_RATIO, RIPPLE_DB, RESOLVED_SMOOTHINGS = 4, 5.0, 3
"""Noise on top of a broad peak is a narrow one, which has the broad one's prominence."""
SHARE_HALF_WIDTHS = 2.0
NOISE_PER_BEND, NOISE_LINES = 0.6, 41
"""Normal noise's deviation is 1 / (0.6745 √6) of its median second difference. The median is over
enough lines to pass over a peak, and few enough to follow the noise along the spectrum."""
PROMINENCE_SIGMAS = 6.5
"""From trough to top, so about 3 deviations each way. Fewer would let more ripples in."""
SMOOTHING_RATIO, FEWEST_SMOOTHED_LINES, PROMINENCE_REACH = 3, 40, 30
"""Each smoothing is this much coarser, while this many spans of it fit in the spectrum; a peak
must fall within this many. Finer steps cost time, and a longer reach takes slopes for peaks."""


@dataclass(frozen=True, eq=False)
class Candidates:
    poles_hz: Complexes
    """Rough ones, of the candidates."""
    prominences_db: Floats
    true_poles_hz: Complexes
    """Of every peak that is surely more than noise, candidate or not."""
    frequencies_hz: Floats
    carried: Floats
    """The share of the response below each of those frequencies. Every channel counts alike."""

    def share_between(self, low_hz: Floats, high_hz: Floats) -> Floats:
        lower, upper = np.searchsorted(self.frequencies_hz, [low_hz, high_hz])
        return np.asarray(self.carried[upper] - self.carried[lower])

    def half_widths_hz(self, poles_hz: Complexes) -> Floats:
        """As far as the lines can show them."""
        return np.maximum(np.abs(poles_hz.imag), float(np.diff(self.frequencies_hz[:2])[0]))

    def shares(self, poles_hz: Complexes) -> Floats:
        """Of the response, that the peaks at these poles carry."""
        reaches_hz = SHARE_HALF_WIDTHS * self.half_widths_hz(poles_hz)
        return self.share_between(poles_hz.real - reaches_hz, poles_hz.real + reaches_hz)


class _Peak(NamedTuple):
    prominence_db: float
    centre_hz: float
    half_width_hz: float
    level_db: float

    def is_ripple_on(self, broad: "_Peak") -> bool:
        is_narrow = RIPPLE_WIDTH_RATIO * self.half_width_hz < broad.half_width_hz
        return is_narrow and self.level_db < broad.level_db + RIPPLE_DB


def find_candidates(measurements: Sequence[Lines]) -> Candidates:
    from scipy.ndimage import median_filter, uniform_filter1d

    frequencies_hz = measurements[0].frequencies_hz
    powers = np.asarray(sum(on_grid(lines, frequencies_hz) for lines in measurements)) + TINY
    roughness_db = np.abs(np.diff(_decibels(powers), 2, prepend=0, append=0))
    noise_db = NOISE_PER_BEND * median_filter(roughness_db, NOISE_LINES, mode="mirror")
    if measurements[0].is_ambient:  # Its scatter is the same everywhere, and so better known.
        noise_db = np.maximum(noise_db, np.median(noise_db))
    peaks: list[_Peak] = []
    places = np.arange(len(frequencies_hz), dtype=float)
    # Ever coarser smoothing finds the broad peaks, unless a true finer one lies within them.
    coarsest = int(np.log(len(frequencies_hz) / FEWEST_SMOOTHED_LINES) / np.log(SMOOTHING_RATIO))
    for smoothing in (SMOOTHING_RATIO**step for step in range(max(coarsest, 0) + 1)):
        levels_db = _decibels(np.abs(uniform_filter1d(powers, smoothing)) + TINY)
        least_db = np.maximum(HALF_POWER_DB, PROMINENCE_SIGMAS * noise_db / np.sqrt(smoothing))
        for summit in find_summits(levels_db, least_db, PROMINENCE_REACH * smoothing):
            top, span = summit.top, summit.right - summit.left
            left, right = np.interp([summit.left, summit.right], places, frequencies_hz)
            half_width_hz = (right - left) / 2
            peak = _Peak(summit.prominence_db, frequencies_hz[top], half_width_hz, levels_db[top])
            finer = [each for each in peaks if left <= each.centre_hz <= right]
            is_resolved = span > RESOLVED_SMOOTHINGS * smoothing
            if top >= LOWEST_LINE and all(is_resolved and f.is_ripple_on(peak) for f in finer):
                peaks = [each for each in peaks if each not in finer] + [peak]
    prominences_db, centres_hz, widths_hz, _ = np.reshape(sorted(peaks, reverse=True), (-1, 4)).T
    poles_hz = centres_hz + 1j * widths_hz
    responses = powers[1:] * (np.arange(len(frequencies_hz)) >= LOWEST_LINE)
    shares = (responses / responses.sum(axis=1, keepdims=True)).mean(axis=0)
    every = Candidates(
        poles_hz,
        prominences_db,
        poles_hz[prominences_db > TRUE_PEAK_DB],
        frequencies_hz,
        np.cumulative_sum(shares, include_initial=True),
    )
    greatest = np.argsort(-every.shares(poles_hz))[:GREATEST_FIRST].tolist()
    chosen = list(dict.fromkeys([*greatest, *range(len(peaks))]))[:MOST_CANDIDATES]
    return replace(every, poles_hz=poles_hz[chosen], prominences_db=prominences_db[chosen])


def on_grid(lines: Lines, frequencies_hz: Floats) -> Floats:
    if np.array_equal(lines.frequencies_hz, frequencies_hz):
        return lines.powers
    return np.array([np.interp(frequencies_hz, lines.frequencies_hz, row) for row in lines.powers])


def _decibels(powers: Floats) -> Floats:
    return np.asarray(10 * np.log10(powers[1:].sum(axis=0) / powers[0]))

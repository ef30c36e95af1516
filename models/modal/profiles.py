"""Precise poles from random vibration, by what the healthy records showed around each peak.

A fit that must also find a peak's skew and its surroundings scatters nearly twice as widely as
the Cramér-Rao bound. Here those are learned once. A record then gives the pole, the sizes of the
peak and of its surroundings, and small corrections to the rest, under Whittle's likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltwatch.models.arrays import Complexes, Floats, Mask, squared_sizes
from boltwatch.models.modal.lines import TINY, Lines
from boltwatch.models.state import Stored

BINS = 32
HALF_WIDTHS_PER_SIDE, WIDEST_SIDE = 20.0, 0.3
"""The far flanks tell a shift from a skew. The second is a share of the mode's frequency."""
LEAST_HALF_WIDTHS_PER_SIDE = 3.0
"""A mode with a neighbour within twice this needs a fit that moves both."""
NARROWEST_LINES = 0.5
"""A line's own half-width."""
LOADING = 0.02
"""Of a window's power, added to each response's. It keeps a filter sound when gains drift."""
PROFILE_ERROR = 0.05
"""Relative. However many lines a bin has, it counts as no surer than this."""
LEAST_SHARE = 0.2
"""Of the healthy power in a bin, below which a fitted power is not believed."""
STEPS, LEARNING_STEPS = 4, 8
LONGEST_STEP = 0.5
MOST_WIDENING = 3.0
"""A peak that is so much wider than in health no longer fits in its window."""
PRIOR_SCATTERS = np.array([3.0, 1.0, 1.0, 0.004, 1.0, 0.15, 1.0])
"""How far from health a record may have the peak's place, log width, log height and skew; the log
size and the tilt of its surroundings; and the exponent of the excitation's slope."""
LEARNING_SCATTERS = PRIOR_SCATTERS * [1, 1, 1, 50, 1, 5, 1]


@dataclass(frozen=True, eq=False)
class PeakProfiles(Stored):
    """One row for each mode. Offsets are in its half-widths, and powers in its peak's."""

    filters: Complexes
    """Weights of the responses that pass the mode, and least of the noise and the other modes."""
    widths_hz: Floats
    edges: Floats
    """Of the bins, which widen with the offset. All are 0 for a mode that is not refined."""
    skews: Floats
    surroundings: Floats
    """The coefficients of 1, the offset and its square."""
    scatters: Floats
    """As `PRIOR_SCATTERS`, and more where the healthy records needed it."""

    @classmethod
    def learn(
        cls, spectra: Sequence[Lines], poles_hz: Complexes, found_hz: Floats, shapes: Complexes
    ) -> Self:
        """`found_hz` has the modes' places in each of the spectra, or NaN."""
        centres_hz, lines = poles_hz.real, spectra[0]
        widths_hz = np.maximum(poles_hz.imag, NARROWEST_LINES * lines.spacing_hz(centres_hz))
        ends_hz = [-centres_hz[0], *centres_hz, 2 * lines.frequencies_hz[-1] - centres_hz[-1]]
        gaps_hz = np.diff(ends_hz)
        sides = np.minimum([gaps_hz[:-1] / 2, gaps_hz[1:] / 2], WIDEST_SIDE * centres_hz)
        sides = np.minimum(sides / widths_hz, HALF_WIDTHS_PER_SIDE)
        apart_hz = np.diff(centres_hz, prepend=-np.inf, append=np.inf)
        sides *= (
            np.minimum(apart_hz[:-1], apart_hz[1:]) > 2 * LEAST_HALF_WIDTHS_PER_SIDE * widths_hz
        )
        edges = np.sinh(np.linspace(-np.arcsinh(sides[0]), np.arcsinh(sides[1]), BINS + 1)).T
        spans_hz = centres_hz[:, None] + widths_hz[:, None] * edges[:, [0, -1]]
        filters = np.array([_filter(spectra, *each) for each in zip(spans_hz, shapes, strict=True)])

        scatters = np.tile(LEARNING_SCATTERS, (len(edges), 1))
        bare = cls(filters, widths_hz, edges, 0 * widths_hz, 0 * scatters, scatters)
        totals = np.zeros((3, len(edges), BINS))
        for each, places_hz in zip(spectra, found_hz, strict=True):
            offsets, powers, counts = bare._binned(each, places_hz)
            heights = (powers * counts).sum(axis=1) / ((counts / (1 + offsets**2)).sum(1) + TINY)
            totals += counts * np.array(
                [offsets, powers / (heights[:, None] + TINY), 0 * counts + 1]
            )
        offsets, powers = totals[:2] / np.maximum(totals[2], 1)
        skews, surroundings = _fit_profiles(offsets, powers, totals[2])
        loose = replace(bare, skews=skews, surroundings=surroundings)
        fitted, variances, _ = zip(*map(loose._fit, spectra, found_hz), strict=True)
        excess = np.var(fitted, axis=0) - np.mean(variances, axis=0)
        return replace(loose, scatters=np.sqrt(np.maximum(excess, PRIOR_SCATTERS**2)))

    def take(self, chosen: Mask) -> Self:
        return type(self)(*(each[chosen] for each in vars(self).values()))

    def refine(self, lines: Lines, poles_hz: Complexes) -> tuple[Complexes, Floats, Mask]:
        """From rough poles, or NaN: better ones, their uncertainties, and which of them hold."""
        fitted, variances, is_filled = self._fit(lines, poles_hz.real)
        refined_hz = poles_hz.real + self.widths_hz * (fitted[:, 0] + 1j * np.exp(fitted[:, 1]))
        holds = is_filled & (np.abs(poles_hz.imag) < MOST_WIDENING * self.widths_hz)
        return refined_hz, self.widths_hz * np.sqrt(variances[:, 0]), holds

    def _fit(self, lines: Lines, centres_hz: Floats) -> tuple[Floats, Floats, Mask]:
        """The terms of `PRIOR_SCATTERS`, their variances, and which windows had enough lines."""
        offsets, powers, counts = self._binned(lines, centres_hz)
        weights = 1 / (1 / (counts + TINY) + PROFILE_ERROR**2)
        around = _polynomial(self.surroundings, offsets)
        healthy = np.abs((1 + self.skews[:, None] * offsets) / (1 + offsets**2) + around) + TINY
        powers /= (np.vecdot(weights, powers / healthy) / weights.sum(axis=1))[:, None] + TINY
        tilt = around * offsets / (np.abs(self.edges).max(axis=1, keepdims=True) + TINY)
        colouring = (
            offsets * (self.widths_hz / np.where(np.isnan(centres_hz), 1, centres_hz))[:, None]
        )
        prior = np.eye(len(PRIOR_SCATTERS)) / self.scatters[:, None] ** 2

        fitted = np.zeros(self.scatters.shape)
        for _ in range(STEPS):
            shift, log_width, log_height, skew, log_around, lean, exponent = fitted.T[..., None]
            slopes = _peak_slopes(offsets, shift, log_width, log_height, self.skews[:, None] + skew)
            size = np.exp(log_around)
            slopes += [size * (around + lean * tilt), size * tilt]
            model = np.maximum(slopes[2] + slopes[4], LEAST_SHARE * healthy)
            design = (np.array([*slopes, colouring * model]) / model).transpose(1, 0, 2)
            errors = powers / (model * np.exp(exponent * colouring)) - 1
            weighted = design * weights[:, None]
            precision = weighted @ design.mT + prior
            gradient = weighted @ errors[..., None] - prior @ fitted[..., None]
            steps = np.linalg.solve(precision, gradient)[..., 0]
            fitted += steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True) / LONGEST_STEP, 1)

        filled = (counts > 0).sum(axis=1)
        dispersions = np.maximum((weights * errors**2).sum(axis=1) / np.maximum(filled - 4, 1), 1)
        variances = dispersions[:, None] * np.linalg.inv(precision).diagonal(axis1=1, axis2=2)
        return fitted, variances, filled > len(PRIOR_SCATTERS)

    def _binned(self, lines: Lines, centres_hz: Floats) -> tuple[Floats, Floats, Floats]:
        """Each bin's mean offset, mean power and number of lines. A NaN centre has no lines."""
        edges_hz = centres_hz[:, None] + self.widths_hz[:, None] * self.edges
        edges = lines.frequencies_hz.searchsorted(edges_hz)
        starts = edges[:, :-1] - edges[:, :1]
        sums = np.zeros((3, len(centres_hz), BINS))
        for mode, (first, end) in enumerate(edges[:, ::BINS].tolist()):
            values = np.zeros((3, end - first + 1))
            values[0, :-1] = lines.frequencies_hz[first:end] - centres_hz[mode]
            values[1, :-1] = np.abs(self.filters[mode] @ lines.responses[:, first:end]) ** 2
            values[2, :-1] = 1
            if lines.usable is not None:
                values[:, :-1] *= lines.usable[first:end]
            np.add.reduceat(values, starts[mode], axis=1, out=sums[:, mode])
        sums *= edges[:, 1:] > edges[:, :-1]
        offsets_hz, powers = sums[:2] / np.maximum(sums[2], 1)
        return offsets_hz / self.widths_hz[:, None], powers, sums[2]


def _filter(spectra: Sequence[Lines], span_hz: Floats, shape: Complexes) -> Complexes:
    """Capon's: of all that pass this shape, the one that passes least in the window."""
    cross = np.zeros((len(shape), len(shape)), np.complex128)
    for lines in spectra:
        _, responses = lines.usable_between(*np.searchsorted(lines.frequencies_hz, span_hz))
        # At the peak the mode drowns all else, so each line is given the same say.
        responses = responses / (np.sqrt(squared_sizes(responses).sum(axis=0)) + TINY)
        cross += responses @ responses.conj().T
    loading = LOADING * np.trace(cross).real + TINY
    weights = np.linalg.solve(cross + loading * np.eye(len(shape)), shape).conj()
    return np.asarray(weights / np.abs(weights).max())


def _fit_profiles(offsets: Floats, powers: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The skews and surroundings of the mean peaks."""
    weights = (1 / (1 / (counts + TINY) + PROFILE_ERROR**2))[:, None] / (
        powers[:, None] + 1e-9
    ) ** 2
    shift, log_width = np.zeros((2, len(offsets), 1))
    height, skew = shift + 1, shift
    for _ in range(LEARNING_STEPS):
        by_shift, by_width, *_ = _peak_slopes(offsets, shift, log_width, np.log(height), skew)
        _, _, peak, skewed = _peak_slopes(offsets, shift, log_width, 0 * shift, 0 * skew)
        design = np.stack(
            [by_shift, by_width, peak, skewed, offsets**0, offsets, offsets**2], axis=1
        )
        weighted = design * weights
        solved = np.linalg.solve(weighted @ design.mT + np.eye(7), weighted @ powers[..., None])
        shift = shift + np.clip(solved[:, 0], -LONGEST_STEP, LONGEST_STEP)
        log_width = log_width + np.clip(solved[:, 1], -LONGEST_STEP, LONGEST_STEP)
        height = np.maximum(solved[:, 2], LEAST_SHARE * height)
        skew = solved[:, 3] / height
    return skew[:, 0], solved[:, 4:, 0] / height


def _peak_slopes(
    offsets: Floats, shift: Floats, log_width: Floats, log_height: Floats, skew: Floats
) -> list[Floats]:
    """How a peak changes with each of these. Its height is taken at the healthy width."""
    away, squared_width = offsets - shift, np.exp(2 * log_width)
    resonance = 1 / (away**2 + squared_width)
    plain = np.exp(log_height) * resonance
    peak = plain * (1 + skew * away)
    by_shift = 2 * away * resonance * peak - skew * plain
    return [by_shift, -2 * squared_width * resonance * peak, peak, plain * away]


def _polynomial(coefficients: Floats, offsets: Floats) -> Floats:
    constant, slope, bend = coefficients.T[..., None]
    return np.asarray(constant + offsets * (slope + offsets * bend))

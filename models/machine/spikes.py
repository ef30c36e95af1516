"""Narrow peaks that stand far above the spectrum around them. Some are tones, and some modes."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats, Indices, Mask

T = TypeVar("T", bound=np.inexact)

TINY = 1e-30
BACKGROUND_LINES, BACKGROUND_SHARE = 32, 0.025
"""The background is a median over so many lines and this share of the frequency. That is wider than
a wandering tone, and about as wide as a mode with 1 % damping."""
RAISED_CONTRAST, SPIKE_CONTRAST = 10.0, 22.0
"""Over the background: where a spike's foot lies, and the least for its top. Chance lifts about one
line in a thousand to the first, and one in a hundred thousand to the second."""
GAP_LINES, GAP_SHARE = 2, 0.002
"""A wandering tone is ragged, so raised lines this close together are one spike."""
MOST_SPIKES = 96
STEADY_LINES, HANN_VARIANCE = 5, 1 / 3
"""What a tone of constant frequency covers under the Hann window, and its variance in lines."""
CENTRE_ERROR_LINES, CENTRE_ERROR_SPREADS = 0.35, 0.5
GLANCE_LINES, GLANCE_SHARE = 64, 0.26
"""Chance gives one line this share of such a block's power less than once in a million."""
MODE_LINES = 16
"""A sharp mode and its flanks lift lines so far off, and further at high frequencies."""
TALLEST_JUDGED = 5
NOISE_SWING = 1.1
"""Over the root of a band's mean contrast: about the most that noise adds to a tone's swing."""
WIDEST_TONE_LINES = 3.5
"""Of a tone's power to that of its highest line, under any usual window."""
_WINDOW_GAIN = 6
"""Of a second difference, in the power of noise."""
_MOMENTS = np.linspace(0.15, 0.85, 8)
"""Shares of the record at which an envelope is read. Nearer the ends the window hides it."""


@dataclass(frozen=True, eq=False)
class LineRuns:
    """Runs of lines, each from its first to just before its end."""

    firsts: Indices
    ends: Indices

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def widths(self) -> Indices:
        return self.ends - self.firsts

    @cached_property
    def _starts(self) -> Indices:
        """Where each band begins among the `lines`."""
        return np.asarray(self.widths.cumsum() - self.widths)

    @cached_property
    def lines(self) -> Indices:
        """Those of all the bands, one band after another."""
        offsets = (self.firsts - self._starts).repeat(self.widths)
        return np.asarray(np.arange(len(offsets)) + offsets)

    def sum(self, values: NDArray[T]) -> NDArray[T]:
        """Sum by band, where the last axis goes with `lines`."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def totals(self, by_line: NDArray[np.floating]) -> Floats:
        """Sum by band, from one value for every line of the spectrum."""
        edges = np.array([self.firsts, self.ends]).T.ravel()
        return np.add.reduceat(np.append(by_line, 0.0), edges)[::2]

    def take(self, chosen: Indices | Mask) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Spikes(LineRuns):
    """In rising order."""

    centres_hz: Floats
    spreads_hz: Floats
    """The deviation of each one's frequency, beyond what the window gives a steady tone."""
    contrasts: Floats
    """Of each one's highest line to the background."""

    def errors_hz(self, spacing_hz: float) -> Floats:
        """How far each centre may be off. A wandering tone's leans towards a nearby resonance."""
        return CENTRE_ERROR_LINES * spacing_hz + CENTRE_ERROR_SPREADS * self.spreads_hz


class Survey:
    """All channels of one record together, against their own background."""

    def __init__(self, frequencies_hz: Floats, spectra: NDArray[np.inexact]) -> None:
        """`spectra` are unwindowed Fourier transforms, or magnitudes. The lines are even."""
        self.frequencies_hz = frequencies_hz
        self.spacing_hz = float(frequencies_hz[1] - frequencies_hz[0])
        self.has_phase = np.iscomplexobj(spectra)
        self.values = _windowed(spectra) if self.has_phase else spectra
        powers = self.powers_at(slice(None))
        self.weights = _weights(powers)
        self.total = self.weights @ powers
        self.background = _background(self.total)
        self.contrast = self.total / self.background

    def powers_at(self, lines: Indices | slice) -> NDArray[np.floating]:
        """Of each channel. They are not kept, since a training holds many surveys at once."""
        powers: NDArray[np.floating] = np.abs(self.values[:, lines]) ** 2
        if self.has_phase:
            powers /= _WINDOW_GAIN
        return powers

    def spikes(self) -> Spikes:
        lowest = GAP_LINES + 1  # Lower lines hold the record's drift.
        raised = lowest + (self.contrast[lowest:] > RAISED_CONTRAST).nonzero()[0]
        is_gap = np.ones(len(raised) + 1, np.bool_)
        is_gap[1:-1] = raised[1:] - raised[:-1] > GAP_LINES + GAP_SHARE * raised[1:]
        bands = LineRuns(raised[is_gap[:-1]], raised[is_gap[1:]] + 1)
        contrasts = np.maximum.reduceat(self.contrast[raised], is_gap[:-1].nonzero()[0])
        tall = (contrasts > SPIKE_CONTRAST).nonzero()[0]
        tall = np.sort(tall[(-contrasts[tall]).argsort()[:MOST_SPIKES]])
        bands = self.widened(bands.take(tall), 1)
        powers = self.total[bands.lines].astype(np.float64)
        weighted = bands.sum(powers * bands.lines ** np.arange(3.0)[:, None])
        centres, squares = weighted[1:] / weighted[0]
        return Spikes(
            bands.firsts,
            bands.ends,
            self.frequencies_hz[0] + self.spacing_hz * centres,
            self.spacing_hz * np.sqrt(np.maximum(squares - centres**2 - HANN_VARIANCE, 0)),
            contrasts[tall].astype(np.float64),
        )

    def widened(self, bands: LineRuns, lines: Indices | int) -> LineRuns:
        last = len(self.frequencies_hz)
        return LineRuns(np.maximum(bands.firsts - lines, 0), np.minimum(bands.ends + lines, last))

    def around(self, centres_hz: Floats, reaches_hz: Floats) -> LineRuns:
        """The lines within reach of each centre, and at least one."""
        firsts = self.frequencies_hz[:-1].searchsorted(centres_hz - reaches_hz)
        ends = self.frequencies_hz.searchsorted(centres_hz + reaches_hz, side="right")
        return LineRuns(firsts, np.maximum(ends, firsts + 1))

    def mean_contrasts(self, bands: LineRuns) -> Floats:
        return np.asarray(bands.sum(self.contrast[bands.lines]) / bands.widths, np.float64)

    def channel_powers(self, bands: LineRuns) -> Floats:
        """Shape (channels, bands)."""
        return bands.sum(self.powers_at(bands.lines).astype(np.float64))

    def band_powers(self, bands: LineRuns) -> Floats:
        """The geometric mean over the channels, which does not depend on their units."""
        return np.asarray(np.exp(np.log(self.channel_powers(bands) + TINY).mean(axis=0)))

    def swings(self, bands: LineRuns) -> Floats:
        """How much each band's amplitude varies within the record, as a deviation of its logarithm.

        A tone gives little more than noise adds, however its frequency wanders. A mode gives up
        to 0.64 (Rayleigh's), unless it takes longer than the record to die away.
        """
        bands = self.widened(bands, 1)
        turns = np.exp(2j * np.pi * np.outer(_MOMENTS, bands.lines))
        envelopes = bands.sum(self.values[:, None, bands.lines] * turns)
        powers = np.tensordot(self.weights, np.abs(envelopes) ** 2, 1)
        amplitudes = np.sqrt(powers) / np.sin(np.pi * _MOMENTS[:, None]) ** 2
        return np.asarray(np.log(amplitudes + TINY).std(axis=0))

    def are_steady(self, bands: LineRuns, swing: float) -> Mask:
        """Whether each swings no more than this, once noise is allowed for."""
        allowed = swing**2 + NOISE_SWING**2 / self.mean_contrasts(bands)
        return np.asarray(self.swings(bands) ** 2 < allowed)

    def look_steady(self, spikes: Spikes, swing: float) -> bool:
        """Whether most of the tallest do. Magnitudes show only that a spike has no width."""
        tallest = spikes.take(np.argsort(-spikes.contrasts)[:TALLEST_JUDGED])
        if self.has_phase:
            return bool(self.are_steady(tallest, swing).mean() > 0.5)
        widths = self.mean_contrasts(tallest) * tallest.widths / tallest.contrasts
        return bool(np.median(widths) < WIDEST_TONE_LINES)


def may_hold_tones(spectra: NDArray[np.inexact], sharp_modes: Floats) -> bool:
    """A glance that spares most records a `Survey`. `sharp_modes` are places, in lines."""
    powers = np.square(np.abs(spectra[:, : spectra.shape[1] // GLANCE_LINES * GLANCE_LINES]))
    if not powers.size:
        return False
    blocks = (_weights(powers) @ powers).reshape(-1, GLANCE_LINES)
    stands_out = blocks.max(axis=1) > GLANCE_SHARE * blocks.sum(axis=1)
    tops = np.flatnonzero(stands_out) * GLANCE_LINES + blocks[stands_out].argmax(axis=1)
    reaches = MODE_LINES + BACKGROUND_SHARE / 2 * sharp_modes
    is_mode = (np.abs(tops[:, None] - sharp_modes) < reaches).any(axis=1)
    return bool((~is_mode & (tops > GAP_LINES)).any())


def _weights(powers: NDArray[np.floating]) -> NDArray[Any]:
    """They make the channels' typical lines count alike, whatever their units."""
    few = np.sort(powers[:, :: 1 + powers.shape[1] // 256], axis=1)
    return 1 / (few[:, few.shape[1] // 2] + TINY)


def _windowed(spectra: NDArray[np.inexact]) -> NDArray[np.inexact]:
    """The Hann window is a second difference in frequency. It keeps a tone to a few lines."""
    windowed = np.empty(spectra.shape, spectra.dtype)
    # As one row, which is faster. The lines at which two channels meet are then cleared.
    lines = spectra.ravel()
    steps = lines[1:] - lines[:-1]
    np.subtract(steps[:-1], steps[1:], out=windowed.ravel()[1:-1])
    windowed[:, 0] = windowed[:, -1] = 0
    return windowed


def _background(powers: NDArray[np.floating]) -> NDArray[np.floating]:
    samples, counts = _blocks(len(powers))
    medians = np.sort(powers.take(samples), axis=1)[:, BACKGROUND_LINES // 2]
    return np.repeat(medians + TINY, counts)


@lru_cache(maxsize=16)
def _blocks(length: int) -> tuple[Indices, Indices]:
    """The lines from which each median is taken, and how many lines it then stands for."""
    step, offset = BACKGROUND_SHARE / 3, BACKGROUND_LINES / BACKGROUND_SHARE
    count = int(np.log1p(length / offset) / step) + 1
    edges = np.round(np.geomspace(offset, offset + length, count + 1) - offset).astype(np.intp)
    centres = (edges[1:] + edges[:-1]) / 2
    spans = np.minimum(BACKGROUND_LINES + BACKGROUND_SHARE * centres, length - 1)
    starts = np.clip(centres - spans / 2, 0, length - 1 - spans)
    samples = starts[:, None] + spans[:, None] * np.linspace(0, 1, BACKGROUND_LINES)
    return samples.astype(np.intp), np.diff(edges)

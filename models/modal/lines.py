"""A measurement as spectral lines, and the windows around poles in which modes are fitted.

A pole is a complex frequency in hertz: the damped frequency, plus i times the half-power
half-width. Its magnitude is the natural frequency.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats, Indices, Mask
from boltwatch.models.machine.tones import NO_TONES, Tones

T = TypeVar("T", bound=np.inexact)

TINY = 1e-150
"""Keeps a divisor off zero, and can be squared without underflow."""
RIDGE = 1e-11
"""Added to a normal matrix's diagonal, relatively: above rounding, and too small to bias a fit."""
LOWEST_LINE = 3
"""The lines below hold a record's offset and drift."""
BINS = 48
"""Four to a half-width in a full window. More would cost time, and fewer would blur the peak."""
_BIN_EDGES = np.arange(BINS + 1)
HALF_WIDTHS_PER_SIDE = 6.0
"""There a mode's power is 1/37 of its peak's, so a wider window would add mostly background."""
LINES_PER_SIDE = 12
"""The least, so that a sharp peak has well over twice as many lines as a fit has terms."""
WIDEST_SIDE = 0.4
"""Of the pole's frequency. Over more, a broad mode's background is no longer simple."""
REACH_IN_GAPS = 1.1
"""A window ends just past the next pole: beyond come others, which the fit has no terms for."""
LEAST_GAP_HALF_WIDTHS = 2
"""However near the next pole is, a window keeps the width of a whole peak."""
RECENTRING_SHIFT, RESIZING_CHANGE = 0.25, 0.1
"""In half-spans, how far a pole's frequency or width moves before it is worth a new window."""
SAME_PEAK_HALF_WIDTHS = 0.7
"""Nearer fits are one mode. More would merge close modes, and less would count one twice."""
PROMISING_CLARITY = 0.25
"""A fit that stays below this is following noise. It would never settle, and with each further
step its place would owe more to rounding."""
MOST_CORRELATION = 0.9
"""Of neighbouring residuals. It caps the widening at 4.4 times, which at 1 would be endless."""
DISTANT_POLE_RATIO = 3
"""To the highest pole: far enough above it to be a smooth background in its window."""


@dataclass(frozen=True, eq=False)
class Lines:
    """Unaveraged spectra. Real responses are magnitudes whose phase was not kept."""

    frequencies_hz: Floats
    responses: NDArray[np.inexact]
    """Shape (responses, lines)."""
    reference: NDArray[np.complexfloating] | None = None
    """The excitation's spectrum, or None where the responses are all that is known."""
    is_steady: bool = False
    """Whether the record was cut from random vibration that goes on before and after it."""
    hum_hz: tuple[float, ...] = ()
    """Where hum was taken out, and perhaps a mode with it."""
    is_output_only: bool = False
    """Whether the excitation is unknown, so that only the phase between responses says anything."""
    usable: Mask | None = None
    """The lines that hold the structure's response and not a tone's remains. None means all."""
    tones: Tones = NO_TONES
    unevenness: float = 1.0
    """Gusts make an ambient record worth only one part in so many of its length."""
    is_quiet: bool = False
    """Whether every channel is far below its usual level, which then excuses a poor record."""

    @property
    def has_phase(self) -> bool:
        """Whether the phase against the excitation is known."""
        return np.iscomplexobj(self.responses) and not self.is_output_only

    @property
    def is_ambient(self) -> bool:
        """Whether it is the response to unknown random excitation, and so itself random."""
        return self.is_steady and not self.has_phase

    @cached_property
    def powers(self) -> Floats:
        """The excitation's squared magnitude (or 1), then each response's."""
        powers = np.empty((len(self.responses) + 1, self.frequencies_hz.size))
        powers[0] = 1 if self.reference is None else np.abs(self.reference)
        powers[1:] = np.abs(self.responses)
        return np.square(powers, out=powers)

    @cached_property
    def against_excitation(self) -> Complexes:
        """What a fit with phase sums over its bins, as rows.

        They are the excitation's conjugate (or 1) times: the excitation, that and the frequency,
        one, and then each response.
        """
        products = np.empty((len(self.responses) + 3, self.frequencies_hz.size), np.complex128)
        products[0] = self.powers[0]
        products[1] = self.powers[0] * self.frequencies_hz
        products[2] = 1 if self.reference is None else self.reference.conj()
        np.multiply(self.responses, products[2], out=products[3:])
        return products

    @cached_property
    def response_power(self) -> Floats:
        """Of all the responses together."""
        return np.asarray(self.powers[1:].sum(axis=0))

    @cached_property
    def _usable_powers(self) -> Floats:
        return self.powers if self.usable is None else self.powers * self.usable.astype(np.float64)

    def sums_between(self, edges: Indices) -> Floats:
        """The `powers` of the usable lines from each of these rising lines to the next."""
        powers = self._usable_powers[:, : edges[-1]]
        sums, is_filled = np.zeros((len(powers), len(edges) - 1)), edges[1:] > edges[:-1]
        sums[:, is_filled] = np.add.reduceat(powers, edges[:-1][is_filled], axis=1)
        return sums

    def usable_between(self, first: int, end: int) -> tuple[Floats, NDArray[np.inexact]]:
        """The frequencies and responses of those lines."""
        frequencies_hz, responses = self.frequencies_hz[first:end], self.responses[:, first:end]
        if self.usable is None:
            return frequencies_hz, responses
        usable = self.usable[first:end]
        return frequencies_hz[usable], responses.compress(usable, axis=1)

    def spacing_hz(self, at_hz: Floats) -> Floats:
        above = self.frequencies_hz[1:-1].searchsorted(at_hz) + 1
        return self.frequencies_hz[above] - self.frequencies_hz[above - 1]


@dataclass(frozen=True, eq=False)
class Windows:
    """The lines around each pole, pooled into the same number of bins so that all fit at once."""

    centres_hz: Floats
    half_widths_hz: Floats
    """Of the poles that they were made for."""
    half_spans_hz: Floats
    spacings_hz: Floats
    edges: Indices
    """Shape (poles, BINS + 1). Bins past the end of a short window are empty."""
    usable: Mask | None

    @classmethod
    def around(cls, lines: Lines, poles_hz: Complexes) -> "Windows":
        centres, widths = poles_hz.real, np.abs(poles_hz.imag)
        spacings = lines.spacing_hz(centres)
        least = LINES_PER_SIDE * spacings
        half_spans = np.minimum(HALF_WIDTHS_PER_SIDE * widths, WIDEST_SIDE * centres)
        half_spans = np.maximum(half_spans, least)
        gaps = np.maximum(np.abs(centres[1:] - centres[:-1]), LEAST_GAP_HALF_WIDTHS * widths[1:])
        limits = np.full(len(centres) + 1, np.inf)
        limits[1:-1] = REACH_IN_GAPS * gaps
        below, above = np.maximum(np.minimum(half_spans, [limits[:-1], limits[1:]]), least)
        first, end = lines.frequencies_hz[:-1].searchsorted([centres - below, centres + above])
        counts = (end - first)[:, None]
        offsets = np.minimum(_BIN_EDGES * np.maximum(counts, BINS) // BINS, counts)
        return cls(centres, widths, half_spans, spacings, first[:, None] + offsets, lines.usable)

    @cached_property
    def counts(self) -> Indices:
        """Of the usable lines in each bin."""
        if self.usable is None:
            return self.edges[:, 1:] - self.edges[:, :-1]
        return np.diff(np.cumulative_sum(self.usable, include_initial=True)[self.edges])

    @cached_property
    def is_filled(self) -> Mask:
        return self.counts > 0

    def are_left_by(self, poles_hz: Complexes) -> Mask:
        shifts_hz = np.abs(poles_hz.real - self.centres_hz)
        growths_hz = np.abs(np.abs(poles_hz.imag) - self.half_widths_hz)
        is_shifted = shifts_hz > RECENTRING_SHIFT * self.half_spans_hz
        return np.asarray(is_shifted | (growths_hz > RESIZING_CHANGE * self.half_spans_hz))

    def sum(self, values: NDArray[T]) -> NDArray[T]:
        """Sum values of shape (..., lines) by bin, to shape (..., poles, BINS)."""
        usable = values if self.usable is None else values * self.usable
        sums = np.add.reduceat(usable, self.edges.ravel(), axis=-1)
        binned: NDArray[T] = sums.reshape(*values.shape[:-1], -1, BINS + 1)[..., :-1]
        binned *= self.is_filled
        return binned


@dataclass(frozen=True, eq=False)
class PoleFits:
    """One fit per window. A fit is only a mode if its `clarity` is at least 1."""

    poles_hz: Complexes
    uncertainties_hz: Floats
    residues: Floats
    """Shape (poles, responses): peak magnitude times half-width, so free of damping."""
    floors: Floats
    """The smallest residues that would stand out from the noise in each window."""

    noises: Floats
    """The RMS per line of what is not the mode, in the units of the peak."""
    misfits: Floats
    """The part of the residual that is smooth, and so not noise, relative to the peak."""
    is_smooth: Mask
    """Whether `noises` are the structure's own behaviour, which only a fit with phase can tell."""

    @classmethod
    def none(cls) -> "PoleFits":
        empty, sizes = np.zeros(0), np.zeros((0, 1))
        return cls(empty.astype(np.complex128), empty, sizes, sizes, sizes, empty, sizes < 0)

    @cached_property
    def clarity(self) -> Floats:
        ratios = self.residues / self.floors
        return np.asarray(np.sqrt(np.vecdot(ratios, ratios)))

    def take(self, chosen: Indices | Mask) -> "PoleFits":
        return PoleFits(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def joined(self, other: "PoleFits") -> "PoleFits":
        names = [field.name for field in fields(self)]
        return PoleFits(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


def correlated_widening(correlations: Floats) -> Floats:
    """How much a fit's uncertainty grows when neighbouring residuals are alike, not independent."""
    correlations = np.minimum(np.maximum(correlations, 0), MOST_CORRELATION)
    return np.asarray(np.sqrt((1 + correlations) / (1 - correlations)))


def with_neighbours(poles_hz: Complexes) -> Complexes:
    """Each of the rising poles with the one below and the one above: shape (poles, 3).

    Beyond the ends stand a mirror image and a distant pole, for whatever lies outside the band.
    """
    padded = np.concatenate([-poles_hz[:1].conj(), poles_hz, DISTANT_POLE_RATIO * poles_hz[-1:]])
    return np.array([poles_hz, padded[:-2], padded[2:]]).T

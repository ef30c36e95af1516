"""Band-limited noise, flattened at the reference against the shaker's colouring."""

import math
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.drive.player import Samples

_BAND_RATIO = math.sqrt(2)
_FEWEST_LINES = 100
_FLAT_DB = 2.0
_MOST_CORRECTION_DB = 12.0
_MOST_PASSES = 4
_LONGEST_WINDOW_S = 30.0
"""The limits wait for its transform, so a longer one could let the feedback grow stale."""


class NoiseDrive:
    kind: Literal["noise", "sine"] = "noise"
    crest_factor = 3.0
    response_crest_factor = 6.5  # Gaussian noise passes this about once in 10^10 samples.

    def __init__(self, band_hz: tuple[float, float], is_flattened: bool) -> None:
        low_hz, high_hz = self.band_hz = self.measuring_band_hz = band_hz
        self.averaging_s = max(3000 / (high_hz - low_hz), 1.0)
        self._is_flattened = is_flattened

    def begin(self, sample_rate_hz: float) -> tuple["Noise", "Equaliser | None"]:
        noise = Noise(self.band_hz, sample_rate_hz, np.random.default_rng())
        if not self._is_flattened:
            return noise, None
        return noise, Equaliser(noise, self.band_hz, self.averaging_s)


class Noise:
    """Band-limited noise that never repeats: overlapping frames with random phases.

    Every frame has exactly the wanted spectrum, so the level of a short record scatters less
    than that of filtered white noise.
    """

    def __init__(
        self, band_hz: tuple[float, float], sample_rate_hz: float, rng: np.random.Generator
    ) -> None:
        low_hz, high_hz = band_hz
        frame_s = max(3 / low_hz, 30 / (high_hz - low_hz))  # Keeps the band's edges sharp.
        self._frame = 2 ** math.ceil(math.log2(frame_s * sample_rate_hz))
        self.lag_s = self._frame / sample_rate_hz
        self._lines = np.arange(math.ceil(low_hz * self.lag_s), int(high_hz * self.lag_s) + 1)
        # Half-overlapped, the squares of this window add up to one.
        self._window = np.sin(np.pi * (np.arange(self._frame) + 0.5) / self._frame)
        self._rng = rng
        self._ready = np.empty(0)
        self._tail = np.zeros(self._frame // 2)
        self.shape(np.array(band_hz), np.ones(2))

    def shape(self, frequencies_hz: Samples, densities: Samples) -> None:
        """Follow these relative power densities from the next frame on, at the same RMS."""
        powers = interpolate_density(self._lines / self.lag_s, frequencies_hz, densities)
        self._amplitudes = self._frame * np.sqrt(powers / (2 * powers.sum()))

    def take(self, sample_count: int) -> Samples:
        while len(self._ready) < sample_count:
            self._ready = np.concatenate([self._ready, self._next_half_frame()])
        block, self._ready = np.split(self._ready, [sample_count])
        return block

    def _next_half_frame(self) -> Samples:
        phases = self._rng.uniform(0, math.tau, len(self._lines))
        spectrum = np.zeros(self._frame // 2 + 1, dtype=complex)
        spectrum[self._lines] = self._amplitudes * np.exp(1j * phases)
        head, tail = np.split(np.fft.irfft(spectrum) * self._window, 2)
        overlapped: Samples = head + self._tail
        self._tail = tail
        return overlapped


def interpolate_density(at_hz: Samples, frequencies_hz: Samples, densities: Samples) -> Samples:
    """Join the points by straight lines on logarithmic axes, and hold the two ends."""
    joined: Samples = np.exp(np.interp(np.log(at_hz), np.log(frequencies_hz), np.log(densities)))
    return joined


class Equaliser:
    """Shapes noise by the reference's median density in bands half an octave wide.

    A structure's modes put narrow peaks and notches into the reference, which a wide band's
    median does not see. After a few passes the shape is frozen, so it follows no mode that moves.
    """

    def __init__(self, noise: Noise, band_hz: tuple[float, float], window_s: float) -> None:
        self._noise = noise
        low_hz, high_hz = band_hz
        narrowest_hz = _FEWEST_LINES / min(window_s, _LONGEST_WINDOW_S)
        edges_hz = [high_hz]
        while (
            edge_hz := min(edges_hz[-1] / _BAND_RATIO, edges_hz[-1] - narrowest_hz)
        ) > low_hz + narrowest_hz / 2:
            edges_hz.append(edge_hz)
        self._edges_hz = np.array([low_hz, *reversed(edges_hz)])
        self._centres_hz = (self._edges_hz[:-1] + self._edges_hz[1:]) / 2
        self._densities = np.ones(len(self._centres_hz))
        self._passes_left = _MOST_PASSES

    def adapt(self, reference: NDArray[np.float32], sample_rate_hz: float) -> float | None:
        """Reshape the noise, and return the factor by which that will change the reference's RMS.

        Returns None, and changes nothing, once the spectrum is as flat as it can be made.
        """
        if not self._passes_left:
            return None
        reference = reference[-round(_LONGEST_WINDOW_S * sample_rate_hz) :]
        lines_hz = np.fft.rfftfreq(len(reference), 1 / sample_rate_hz).astype(np.float64)
        powers = np.abs(np.fft.rfft(reference.astype(np.float64))) ** 2
        edges = np.searchsorted(lines_hz, self._edges_hz)
        medians = np.array([np.median(powers[start:stop]) for start, stop in pairwise(edges)])

        wanted_db = 10 * np.log10(self._densities / medians)
        wanted_db = (wanted_db - np.median(wanted_db)).clip(
            -_MOST_CORRECTION_DB, _MOST_CORRECTION_DB
        )
        densities = 10 ** (wanted_db / 10)
        if np.ptp(10 * np.log10(densities / self._densities)) <= 2 * _FLAT_DB:
            self._passes_left = 0
            return None

        band = slice(edges[0], edges[-1])
        old, new = (
            interpolate_density(lines_hz[band], self._centres_hz, shape)
            for shape in (self._densities, densities)
        )
        changes = (new / new.mean()) / (old / old.mean())
        self._densities = densities
        self._passes_left -= 1
        self._noise.shape(self._centres_hz, densities)
        return math.sqrt(np.average(changes, weights=powers[band]))

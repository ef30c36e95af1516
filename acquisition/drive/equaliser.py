"""Flattens the noise at the reference against the shaker's colouring."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.drive.signals import Noise, interpolate_density

_BAND_RATIO = math.sqrt(2)
_FEWEST_LINES = 100
_FLAT_DB = 2.0
_MOST_CORRECTION_DB = 12.0
_MOST_PASSES = 4
_LONGEST_WINDOW_S = 30.0
"""The limits wait for its transform, so a longer one could let the feedback grow stale."""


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

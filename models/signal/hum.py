"""Take mains hum out of a spectrum, where it would otherwise pass for an undamped mode."""

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats, Mask

MAINS_TOLERANCE = 0.004
"""How far the mains may be from 50 or 60 Hz, relatively."""
MAINS_WANDER = 2e-4
"""The relative half-width that drift of the mains gives a line in a long record."""
SPIKE_RATIO = 12.0
"""Of a line's power to its neighbours', above which it may be a tone."""
WIDEST_TONE_LINES = 0.12
_HARMONICS_HZ = np.unique(np.outer([50.0, 60.0], np.arange(1, 41)))
_SIDE_LINES = np.array([-8, -7, -6, -5, -4, -3, 3, 4, 5, 6, 7, 8])


def is_mains(frequencies_hz: Floats, within_hz: Floats) -> Mask:
    distances_hz = np.abs(frequencies_hz[:, None] - _HARMONICS_HZ).min(axis=1)
    return np.asarray(distances_hz < within_hz + MAINS_TOLERANCE / 4 * frequencies_hz)


def remove_hum(spectra: NDArray[np.complex64], spacing_hz: float) -> tuple[float, ...]:
    """Subtract steady tones at the mains' harmonics, in place, and return their frequencies.

    `spectra` has shape (channels, lines), unwindowed and starting at 0 Hz.
    """
    nominal = _HARMONICS_HZ / spacing_hz
    reaches = 1 + MAINS_TOLERANCE * nominal
    inside = (nominal - reaches > 9) & (nominal + reaches < spectra.shape[1] - 10)
    spans = [
        slice(int(a), int(b) + 2) for a, b in zip(nominal - reaches, nominal + reaches, strict=True)
    ]
    spans = [span for span, kept in zip(spans, inside, strict=True) if kept]
    found_hz = set()
    for spectrum in spectra if spans else ():
        sizes = np.abs(spectrum)
        tops = np.array([span.start + sizes[span].argmax() for span in spans])
        sides = np.median(sizes[tops[:, None] + _SIDE_LINES], axis=1)
        for index in np.flatnonzero(sizes[tops] > np.sqrt(SPIKE_RATIO) * sides):
            top, centre = int(tops[index]), nominal[inside][index]
            if _subtract_tone(spectrum, top, centre):
                found_hz.add(top * spacing_hz)
    return tuple(sorted(found_hz))


def _subtract_tone(spectrum: NDArray[np.complex64], top: int, nominal: float) -> bool:
    """A tone's lines are a / (line - pole) with a real pole; a mode's pole is not real."""
    offsets = np.arange(-3, 4)
    near = spectrum[top + offsets].astype(np.complex128)
    scale = abs(near[3]) + 1e-300
    # With a background, near * (offset - pole) = constant + slope * offset: linear in all three.
    design = np.column_stack([near / scale, np.ones(7), offsets])
    pole, constant, slope = np.linalg.lstsq(design, near / scale * offsets)[0]
    is_steady = abs(pole.imag) < max(WIDEST_TONE_LINES, MAINS_WANDER * top)
    if not is_steady or abs(top + pole.real - nominal) > 0.25 + MAINS_TOLERANCE * nominal:
        return False
    distances = np.arange(len(spectrum)) - top - pole
    spectrum -= scale * (constant + slope * pole) / (distances + 1e-9j)
    # What is left under the tone itself is mostly the error of this fit.
    reach = 1 + int(3 * MAINS_WANDER * top)
    first, last = max(top - reach - 1, 0), min(top + reach + 1, len(spectrum) - 1)
    spectrum[first : last + 1] = np.linspace(spectrum[first], spectrum[last], last - first + 1)
    return True

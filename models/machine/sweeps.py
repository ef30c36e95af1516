"""Tones that sweep through a spectrum, as in a run-up, and so make no spikes."""

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.machine.spikes import TINY, Survey

MOMENTS = 16
"""A block of so many lines is turned into as many moments of the record."""
MOST_BLOCKS = 400
BURST_RATIO = 30.0
"""Over a block's median. Chance gives this in about one block in a thousand."""
ENDS_RATIO = 0.8
"""Of the power at the ends to that of the whole record under a window, which hides them."""
VALLEY_SHARE, KNOCK_SHARE = 0.01, 0.5
GLIDE_BLOCKS, GLIDE_MOMENTS = 4, 3
"""The most by which one loud block of a sweep lies from the next."""
_TO_MOMENTS = np.fft.ifft(np.eye(MOMENTS)).astype(np.complex64)
"""For so few lines, a product with this matrix is faster than the FFT."""


def count_swept_blocks(
    spectra: NDArray[np.inexact], survey: Survey, usable: Mask | None, has_machine: bool
) -> int:
    """How many blocks of the lowest lines a tone passes through."""
    blocks = min(spectra.shape[1] // MOMENTS, MOST_BLOCKS)
    if not (blocks and survey.has_phase):
        return 0
    end = blocks * MOMENTS
    lowest, total = spectra[:, :end], survey.total[:end]
    if usable is not None:
        lowest, total = lowest * usable[:end], total * usable[:end]
    cells = np.abs(lowest.reshape(len(spectra), blocks, MOMENTS) @ _TO_MOMENTS) ** 2
    powers = (survey.weights @ cells.reshape(len(spectra), end)).reshape(blocks, MOMENTS)
    if not has_machine:
        return _count_gliding(powers[:, 1:])
    windowed = total.reshape(blocks, MOMENTS).mean(axis=1)
    return _count_gliding(powers[:, 1:]) + _count_at_ends(powers[:, 0], windowed)


def _count_gliding(powers: Floats) -> int:
    """A sweep is loud a little later in each block than in the last, and a knock in all at once."""
    ratios = powers / (np.sort(powers)[:, MOMENTS // 2 - 1, None] + TINY)
    if ratios.max() <= BURST_RATIO:
        return 0
    ratios /= np.maximum(np.sort(ratios.T)[:, len(ratios) // 2], 1)
    loud = np.flatnonzero((ratios > BURST_RATIO).any(axis=1))
    moments = powers[loud].argmax(axis=1)
    steps = moments[1:] - moments[:-1]
    is_glide = (loud[1:] - loud[:-1] <= GLIDE_BLOCKS) & (np.abs(steps) <= GLIDE_MOMENTS)
    return abs(int(steps[is_glide].sum()))


def _count_at_ends(at_ends: Floats, windowed: Floats) -> int:
    """The first moment holds both ends of the record, so no glide shows in it."""
    is_loud = at_ends > ENDS_RATIO * windowed
    # The jump between the ends fills the valleys, and a knock fills the peaks as well.
    is_peak = windowed > VALLEY_SHARE * windowed.max()
    count = int(np.count_nonzero(is_loud & is_peak))
    return count if count < KNOCK_SHARE * np.count_nonzero(is_peak) else 0

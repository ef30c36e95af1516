"""A natural frequency by the complex exponential method, that is, Prony's (thesis, section 3.1)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltwatch.models.arrays import Floats
from boltwatch.models.bands import lines_within
from boltwatch.records.record import FrequencyRecord

_MOST_POLES = 4
"""Fitted to one mode. The spare ones take up noise and the neighbours' tails."""
_SAMPLES_PER_POLE = 8
_FEWEST_LINES = 6
_FITTED_SHARE = 0.25
"""Of the impulse response. The rest is mostly noise, and bent by the estimate's window."""


def identify_frequency_hz(curve: FrequencyRecord, band_hz: Floats) -> float:
    """The undamped frequency of the strongest mode in a band, or NaN if it has too few lines."""
    lines = lines_within(curve, band_hz)
    measured_hz, values = curve.frequencies_hz[lines], curve.values[:, lines]
    if len(measured_hz) < _FEWEST_LINES:
        return np.nan
    if not np.iscomplexobj(values):
        values = values**2  # Its transform is a correlation, which has the same poles.
    grid_hz, step_hz = np.linspace(measured_hz[0], measured_hz[-1], len(measured_hz), retstep=True)
    impulses = np.fft.ifft([np.interp(grid_hz, measured_hz, row) for row in values])
    count = max(round(_FITTED_SHARE * len(grid_hz)), _FEWEST_LINES // 2)
    order = min(max(count // _SAMPLES_PER_POLE, 1), _MOST_POLES)
    # The first sample holds whatever is constant across the band. A file that counts a lag as
    # positive phase has its impulse response reversed in time, and conjugated.
    forward, backward = impulses[:, 1 : count + 1], impulses[:, : -count - 1 : -1].conj()
    root = _strongest_root(max(forward, backward, key=np.linalg.norm), order)
    if root == 0:
        return np.nan

    width_hz = step_hz * len(grid_hz)
    damped_hz = grid_hz[0] + width_hz * (np.angle(root) / (2 * np.pi) % 1)
    return float(np.hypot(damped_hz, width_hz * np.log(abs(root)) / (2 * np.pi)))


def _strongest_root(impulses: np.ndarray, order: int) -> complex:
    """Predict each sample from those before it, and rank the predictor's roots by their energy."""
    windows = sliding_window_view(impulses, order + 1, axis=1).reshape(-1, order + 1)
    weights = np.linalg.lstsq(windows[:, :-1], -windows[:, -1])[0]
    roots = np.roots([1, *weights[::-1]])
    # A growing exponential is counted from its end, so that nothing overflows.
    steps = np.arange(impulses.shape[1])[:, None] - (impulses.shape[1] - 1) * (abs(roots) > 1)
    exponentials = roots**steps
    matches = np.linalg.norm(impulses @ exponentials.conj(), axis=0)
    return complex(roots[np.argmax(matches / np.linalg.norm(exponentials, axis=0))])

"""Exported responses as other programs read them, and how far they are from a simulated truth."""

import numpy as np
import pyuff
from scipy.io import loadmat


def _uff(path):
    _, response, coherence = pyuff.UFF(str(path)).read_sets()
    return response["x"], response["data"], coherence["data"]


def _arrays(found):
    return [found[name].ravel() for name in ("frequencies_hz", "values", "coherence")]


def _npz(path):
    with np.load(path) as found:
        return _arrays(found)


def _csv(path):
    grid_hz, magnitude, phase_deg, coherence = np.loadtxt(path, delimiter=",", skiprows=1).T
    return grid_hz, magnitude * np.exp(1j * np.radians(phase_deg)), coherence


READERS = {"uff": _uff, "mat": lambda path: _arrays(loadmat(path)), "csv": _csv, "npz": _npz}
"""Each gives the frequencies, the values and the coherence of a file with one response."""


def true_response(rig, frequencies_hz):
    """The tip's velocity over the base's acceleration, by modal superposition."""
    modes, s = rig.true_modes(), 2j * np.pi * frequencies_hz[..., None]
    resonances = modes.shares[0] * s / ((s - modes.poles) * (s - modes.poles.conj()))
    return 1 / s[..., 0] - resonances.sum(axis=-1)


def _peak_lines(rig, frequencies_hz, values):
    near = np.abs(frequencies_hz / rig.true_modes().frequencies_hz[:, None] - 1) < 0.02
    return (np.abs(values) * near).argmax(axis=1)


def peak_errors_db(rig, frequencies_hz, values):
    """Each mode's highest line, over the true height of its peak."""
    around_hz = rig.true_modes().frequencies_hz * np.linspace(0.995, 1.005, 501)[:, None]
    true_heights = np.abs(true_response(rig, around_hz)).max(axis=0)
    return 20 * np.log10(np.abs(values[_peak_lines(rig, frequencies_hz, values)]) / true_heights)


def phase_errors_deg(rig, frequencies_hz, values):
    lines = _peak_lines(rig, frequencies_hz, values)
    return np.angle(values[lines] / true_response(rig, frequencies_hz[lines]), deg=True)

"""Ring-downs as laboratories bring them, and how far a backbone is from the truth."""

import numpy as np
from scipy.signal import lfilter

import boltwatch as bw
from benchmarks.backbone.oscillators import LAWS, Law, ring

PEAK = 20.0
CASES = (
    "plain",
    "far mode",
    "near mode",
    "near nonlinear mode",
    "hum and offset",
    "cut short",
    "clipped",
    "sine switched off",
    "noise switched off",
    "three hits",
)


def make(law_name, case, seed, noise=3e-4, derivative=1):
    """A record with `noise` times the peak as its RMS noise, and its linear frequency."""
    rng = np.random.default_rng(seed)
    law, frequency_hz = LAWS[law_name], rng.uniform(55, 140)
    rate_hz = rng.choice([1000, 2048, 5120, 12800])
    step = 2 * np.pi * frequency_hz / rate_hz
    angles = np.arange(0, 1.1 * ring(law).x[-1], step)
    signal = np.nan_to_num(ring(law)(angles)[:, derivative])
    before = np.zeros(rng.integers(rate_hz))
    side = rng.choice([-1, 1])
    match case:
        case "far mode":
            signal += 10 * _linear(angles, rng.choice([0.4, 0.7, 1.45, 2.7]), 0.004)
        case "near mode":
            signal += 3 * _linear(angles, 1 + side * max(0.08, 3 * law.viscous), 0.004)
        case "near nonlinear mode":
            other = ring(Law(0.003, cubic=-0.02, drag=0.004))((1 + side * 0.12) * angles)
            signal += 3 * np.nan_to_num(other[:, 1])
        case "cut short":
            signal = signal[: np.flatnonzero(abs(signal) > 0.25)[-1]]
        case "sine switched off":
            before = -np.sin(law.backbone(np.ones(1))[0] * step * np.arange(-2 * rate_hz, 0))
        case "noise switched off":
            # Played backwards from the same state, a linear mode's random motion joins the decay.
            pole = np.exp(step * (1j - law.viscous))
            kicks = rng.normal(0, 0.8 * np.sqrt(2 * law.viscous * step), 3 * rate_hz)
            before = lfilter([1], [1, -pole], kicks, zi=[pole])[0].imag[::-1]
        case "three hits":
            before = np.append(before, 0.5 * _linear(angles, 1, law.viscous))
            signal = np.append(signal, 0.3 * _linear(angles, 1, law.viscous))
    signal = np.append(before, signal)
    if case == "hum and offset":
        turns = 2 * np.pi * 50.02 * np.arange(len(signal)) / rate_hz
        signal += 2 + 0.05 * np.sin(turns) + 0.02 * np.sin(3 * turns + 1)
    signal += rng.normal(0, noise, len(signal))
    signal = signal.clip(-0.6, 0.6) if case == "clipped" else signal
    unit = ("m", "m/s", "m/s2")[derivative]
    return bw.Record.from_array(PEAK * signal, rate_hz, units=unit), frequency_hz


def _linear(angles, ratio, damping_ratio):
    return np.exp(-damping_ratio * ratio * angles) * np.sin(ratio * angles)


def truth(law_name, frequency_hz, amplitudes, derivative=1):
    """The frequencies in Hz and the damping ratios at these amplitudes of a record."""
    speeds = 1.0
    for _ in range(4):
        speeds, ratios = LAWS[law_name].backbone(amplitudes / PEAK / speeds**derivative)
    return frequency_hz * speeds, ratios

"""Ring-downs whose law, neighbour, sampling and noise are all drawn at random.

The envelope and the phase are integrated from the law, so the truth is exact.
"""

import numpy as np
from scipy.integrate import solve_ivp

import boltwatch as bw

SHAPES = {
    "power": lambda sizes, n: sizes**n,
    "logarithm": lambda sizes, n: np.log1p(30 * n * sizes) / np.log1p(30 * n),
    "saturating": lambda sizes, n: np.tanh(3 * n * sizes),
    "step": lambda sizes, n: sizes**2 / (sizes**2 + (0.15 * n) ** 2),
    "onset": lambda sizes, n: np.maximum(1 - 0.1 * n / sizes, 0) ** 1.5,
}


def draw(seed):
    """A record of no stated unit, a frequency to ask for, the law, and a few words on them."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    linear_hz, least_ratio, peak = between(8, 2000), between(0.0005, 0.02), between(0.01, 300)
    name, power = rng.choice(list(SHAPES)), between(0.5, 2)
    shift, rise = rng.choice([-1, -1, 1]) * between(0.002, 0.04), between(0.2, 3)

    def law(amplitudes):
        shares = SHAPES[name](amplitudes / peak, power)
        return linear_hz * (1 + shift * shares), least_ratio * (1 + rise * shares)

    def slopes(_, state):
        frequency_hz, ratio = law(peak * np.exp(state[0]))
        return 2 * np.pi * frequency_hz * np.array([-ratio, np.sqrt(1 - ratio**2)])

    rate_hz = round(linear_hz * between(8, 100))
    length_s = between(4.5, 12) / (2 * np.pi * linear_hz * least_ratio)
    times_s = np.arange(int(length_s * rate_hz)) / rate_hz
    start = [0, rng.uniform(0, 2 * np.pi)]
    logs, phases = solve_ivp(slopes, (0, length_s), start, t_eval=times_s, rtol=1e-10, atol=1e-10).y
    apart = max(between(0.04, 2), 2 * abs(shift), 5 * least_ratio)
    other_hz = linear_hz * (1 + apart) ** rng.choice([-1, 1])
    other_size, other_ratio = between(0.1, 2), least_ratio * between(0.5, 3)
    other = np.exp(2 * np.pi * other_hz * (1j - other_ratio) * times_s + 1j * rng.uniform(0, 7))
    signal = np.exp(logs) * np.cos(phases) + other_size * other.real
    signal = np.append(np.zeros(int(rng.choice([0, 0.02, 0.2]) * len(signal))), signal)
    noise = between(1e-4, 3e-3)
    signal += rng.choice([0, 0.05, 1]) + rng.normal(0, noise, len(signal))
    words = (
        f"{name} law, shift {shift:.1%}, damping {least_ratio:.2%} times {1 + rise:.1f}, "
        f"{other_size:.1f} at {other_hz / linear_hz:.2f} times the frequency, noise {noise:.2%}, "
        f"{rate_hz / linear_hz:.0f} samples a cycle"
    )
    asked_hz = linear_hz * (1 + rng.uniform(-1, 1) * min(apart / 5, 0.03))
    return bw.Record.from_array(peak * signal, rate_hz), asked_hz, law, words

"""The hyperparameters of a `GridGp` that maximise its marginal likelihood (equation 3.10).

The searches nest, dearest outermost: frequency scale, level scale, then the ratio of noise to
signal. Given those, the best noise variance is known in closed form.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.gaussian_process.grid import (
    GridGp,
    Hyperparameters,
    Spectrum,
    frequency_spectrum,
    level_spectrum,
)

_SIGNAL_TO_NOISE_BOUNDS = (1e-3, 1e8)
_LONGEST_SCALE_OF_SPAN = 30.0
_GRID_STEP = 1.5
"""Of the natural logarithm, in the coarse search that keeps the fine one off a local peak."""
_LEAST_VARIANCE = 1e-20


class _Trial(NamedTuple):
    """Trials compare by their first field."""

    log_likelihood: float
    signal_variance: float
    noise_variance: float


def fit_grid_gp(
    frequencies_hz: Floats, levels: Floats, curves: Floats, shortest_level_scale: float = 1.0
) -> GridGp:
    """Fit `curves`, shape (responses, curves, lines), each measured at one of `levels`."""
    offsets = curves.mean(axis=(1, 2))[:, None]
    centred = curves - offsets[:, None]
    total_square = float((centred**2).sum())
    longest_level_scale = max(_LONGEST_SCALE_OF_SPAN * np.ptp(levels), shortest_level_scale)

    @cache
    def along_levels(scale: float) -> tuple[Spectrum, Floats]:
        spectrum = level_spectrum(levels, scale)
        return spectrum, spectrum.vectors.T @ centred

    def try_frequency_scale(scale_hz: float) -> tuple[_Trial, float]:
        lines = frequency_spectrum(frequencies_hz, scale_hz)

        def try_level_scale(scale: float) -> _Trial:
            spectrum, projections = along_levels(scale)
            squares = ((projections @ lines.vectors) ** 2).sum(axis=0)
            eigenvalues = np.outer(spectrum.values, lines.values)
            return _best_variances(eigenvalues, squares, total_square, curves.shape)

        return _maximise(try_level_scale, shortest_level_scale, longest_level_scale)

    best_at = cache(try_frequency_scale)
    _, scale_hz = _maximise(lambda scale: best_at(scale)[0], *_scale_bounds_hz(frequencies_hz))
    best, level_scale = best_at(scale_hz)
    spectrum, projections = along_levels(level_scale)
    return GridGp(
        frequencies_hz=frequencies_hz,
        levels=levels,
        hyperparameters=Hyperparameters(
            best.signal_variance, best.noise_variance, scale_hz, level_scale
        ),
        log_likelihood=best.log_likelihood,
        offsets=offsets,
        level_values=spectrum.values,
        level_vectors=spectrum.vectors,
        projections=projections,
    )


def _scale_bounds_hz(frequencies_hz: Floats) -> tuple[float, float]:
    if len(frequencies_hz) == 1:
        return 1.0, 1.0
    return float(np.diff(frequencies_hz).min()) / 3, float(np.ptp(frequencies_hz))


def _best_variances(
    eigenvalues: Floats, squares: Floats, total_square: float, shape: tuple[int, ...]
) -> _Trial:
    """`squares` holds the data's energy along each eigenvector; the rest of it is pure noise."""
    responses, count = shape[0], int(np.prod(shape))
    remainder = max(total_square - float(squares.sum()), 0)

    def try_ratio(signal_to_noise: float) -> _Trial:
        relative = 1 + signal_to_noise * eigenvalues
        noise = max((remainder + float((squares / relative).sum())) / count, _LEAST_VARIANCE)
        log_determinant = count * np.log(noise) + responses * np.log(relative).sum()
        log_likelihood = -0.5 * (count * (1 + np.log(2 * np.pi)) + log_determinant)
        return _Trial(float(log_likelihood), signal_to_noise * noise, noise)

    return _maximise(try_ratio, *_SIGNAL_TO_NOISE_BOUNDS)[0]


def _maximise(attempt: Callable[[float], _Trial], low: float, high: float) -> tuple[_Trial, float]:
    """The best trial between two positive bounds, and where it is."""
    from scipy.optimize import minimize_scalar

    trials: list[tuple[_Trial, float]] = []

    def loss(logarithm: float) -> float:
        value = float(np.exp(logarithm))
        trials.append((attempt(value), value))
        return -trials[-1][0].log_likelihood

    steps = int(np.ceil(np.log(high / low) / _GRID_STEP))
    grid = np.linspace(np.log(low), np.log(high), steps + 1)
    best = int(np.argmin([loss(logarithm) for logarithm in grid]))
    if steps:
        bounds = grid[max(best - 1, 0)], grid[min(best + 1, steps)]
        minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-3})
    return max(trials)

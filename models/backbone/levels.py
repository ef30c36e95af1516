"""One line of a backbone from steady vibration at one level: a stepped sine, or noise."""

import numpy as np
from scipy.optimize import least_squares

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.backbone.line import SEARCH_RATIO, BackboneLine
from boltwatch.models.errors import InvalidMeasurementError

_PEAK_PROMINENCE = np.log(np.sqrt(2))
_FITTED_OF_PEAK = 0.25
_FEWEST_LINES = 7
_FEWEST_LINES_IN_PEAK = 2
_LARGEST_DAMPING_ERROR = 0.1
_SLOPE_PENALTY = 1e-4
"""Where a controller holds the response itself, nothing else says how the pole follows it."""
_BAND_HALF_WIDTHS = 5.0


def sine_line(
    frequencies_hz: Floats, values: Complexes | Floats, levels_rms: Floats, frequency_hz: float
) -> BackboneLine:
    """At the top of the resonance nearest to `frequency_hz`, in one frequency response.

    Each line of a nonlinear mode has its own amplitude, which bends the peak and spoils its
    half-power width. So the fitted pole is a straight line in the amplitude.
    """
    from scipy.signal import find_peaks

    is_measured = np.isfinite(values) & (values != 0) & (levels_rms > 0)
    grid_hz, values = frequencies_hz[is_measured], values[is_measured]
    sizes = np.abs(values)
    peaks, facts = find_peaks(np.log(sizes), prominence=_PEAK_PROMINENCE)
    distances = np.abs(grid_hz[peaks] / frequency_hz - 1)
    if not (distances < SEARCH_RATIO).any():
        raise InvalidMeasurementError(
            f"no resonance lies within {100 * SEARCH_RATIO:g} % of {frequency_hz:g} Hz"
        )
    top = peaks[nearest := distances.argmin()]
    low = np.flatnonzero(sizes < _FITTED_OF_PEAK * sizes[top])
    first = max(low[low < top].max(initial=0), facts["left_bases"][nearest])
    last = min(low[low > top].min(initial=len(sizes)), facts["right_bases"][nearest])
    near = slice(first, last + 1)
    is_high = sizes[near] > sizes[top] / np.sqrt(2)
    if len(is_high) < _FEWEST_LINES or is_high.sum() < _FEWEST_LINES_IN_PEAK:
        raise InvalidMeasurementError(
            f"its lines are too far apart to show the peak at {grid_hz[top]:.5g} Hz"
        )

    amplitudes = np.sqrt(2) * sizes * levels_rms[is_measured]
    width_hz = float(np.gradient(grid_hz[near])[is_high].sum() / 2)
    pole, error = _fit_pole(
        (grid_hz[near] - grid_hz[top]) / width_hz,
        values[near] / values[top],
        amplitudes[near] / amplitudes[top] - 1,
    )
    pole_hz = pole * width_hz + 1j * grid_hz[top]
    if not error.real < _LARGEST_DAMPING_ERROR * -pole.real:
        raise InvalidMeasurementError(
            f"the peak at {grid_hz[top]:.5g} Hz is too noisy or too unlike one mode's to measure"
        )
    return BackboneLine(
        amplitude=float(amplitudes[top]),
        frequency_hz=float(abs(pole_hz)),
        uncertainty_hz=error.imag * width_hz,
        damping_ratio=float(-pole_hz.real / abs(pole_hz)),
        damping_uncertainty=float(error.real * width_hz / abs(pole_hz)),
    )


def _fit_pole(
    offsets: Floats, values: Complexes | Floats, excesses: Floats
) -> tuple[complex, complex]:
    """The pole where `excesses` is 0, and its parts' errors, in the unit of `offsets`."""
    has_phase = np.iscomplexobj(values)

    def misfits(unknowns: Floats) -> Floats:
        pole, slope, residue, background = np.ascontiguousarray(unknowns).view(complex)
        model = background + residue / (1j * offsets - pole - slope * excesses)
        if has_phase:
            return np.append(model - values, _SLOPE_PENALTY * slope).view(float)
        # Magnitudes cannot tell a neighbour's share from a leaning peak, nor any phase.
        fixed = [residue.imag, background.real, background.imag]
        return np.append(np.abs(model) - values, [*fixed, *(_SLOPE_PENALTY * unknowns[2:4])])

    fit = least_squares(misfits, [-1.0, 0, 0, 0, 1, 0, 0, 0], method="lm")
    variance = 2 * fit.cost / max(len(fit.fun) - len(fit.x) - 2, 1)
    errors = np.sqrt(variance * (np.linalg.pinv(fit.jac)[:2] ** 2).sum(axis=1))
    return complex(*fit.x[:2]), complex(*errors)


def modal_rms(samples: Floats, rate_hz: float, frequency_hz: float, damping_ratio: float) -> float:
    """Under random vibration: the power near the peak, with what a lone mode has beyond."""
    half_width_hz = damping_ratio * frequency_hz
    reach_hz = max(_BAND_HALF_WIDTHS * half_width_hz, 4 * rate_hz / len(samples))
    powers = 2 * np.abs(np.fft.rfft(samples - samples.mean(), norm="forward")) ** 2
    is_near = np.abs(np.fft.rfftfreq(len(samples), 1 / rate_hz) - frequency_hz) < reach_hz
    return float(np.sqrt(powers[is_near].sum() / (2 / np.pi * np.arctan(reach_hz / half_width_hz))))

"""The lines of a backbone, from a stretch in which the structure is taken to ring freely."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from scipy.ndimage import uniform_filter1d

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.backbone.baseband import HOPS_PER_WINDOW, Baseband
from boltwatch.models.backbone.components import Component, Decomposition, decompose
from boltwatch.models.backbone.line import SEARCH_RATIO, BackboneLine

FREQUENCY_ERROR, DAMPING_ERROR = 0.00014, 0.025
"""The largest relative standard errors of a line: over 3.5 of them make 0.05 % and 10 %."""
ROUGH_FREQUENCY_ERROR = 0.001
_SHORTEST_RUN = 3
_BRIDGED_EXCESS = 1.7
_EDGE_VALUES = 1
"""At the start a polynomial has data on one side only, and errs by more than it shows."""
_MODEL_ERROR = 0.005
"""Of the damping: what a smooth law hides of a real joint's."""
_TRACE_RATIO = 0.05
"""What is so much fainter than a mode, and cannot be measured, only patches up that mode's fit."""
_LEAST_SEPARATION = 0.5
"""In half-widths of the mode's peak."""
_LEAST_SWING = 0.15
_LEAST_DECAY = 0.1
"""In nepers. What falls by less is steady."""
_LEAST_CLARITY = 30.0
"""Of a mode's energy, as an RMS, over the noise."""
_FAINTEST_MODE = 0.002
"""Of the strongest component. Anything fainter may be a trace of that one."""
_LOWEST_OF_FLOOR = 3.0
_LINES_PER_DECADE = 20
_FEWEST_LINES = 10
_MISFIT_OF_NOISE, _MISFIT_OF_AMPLITUDE = 2.0, 0.002
"""Forcing, clipping or a second blow leaves more than either at the start."""


@dataclass(frozen=True)
class Decay:
    lines: list[BackboneLine]
    """From the largest amplitude down, however uncertain."""
    is_free: bool = False
    """Whether its beginning fits as well as its end."""
    outlasts_stretch: bool = False
    steady_hz: float | None = None
    """With no lines: the frequency of something nearby that does not decay."""

    def trusted_lines(self, frequency_error: float = ROUGH_FREQUENCY_ERROR) -> list[BackboneLine]:
        """The longest run from one good line to another, with none far worse between them.

        A good line among bad ones is so by chance.
        """

        def excess(line: BackboneLine) -> float:
            return max(
                line.uncertainty_hz / (frequency_error * line.frequency_hz),
                line.damping_uncertainty / (DAMPING_ERROR * max(line.damping_ratio, 1e-12)),
            )

        longest: list[BackboneLine] = []
        for _, group in groupby(self.lines, lambda line: excess(line) < _BRIDGED_EXCESS):
            run = list(group)
            good = [place for place, line in enumerate(run) if excess(line) < 1]
            if len(good) >= _SHORTEST_RUN:
                longest = max(longest, run[good[0] : good[-1] + 1], key=len)
        return longest


def measure_decay(band: Baseband, frequency_hz: float, derivative: float) -> Decay:
    """Of the decaying mode nearest to `frequency_hz`.

    `derivative` is that of the displacement which the signal measures: 2 for an acceleration.
    """
    scale = float(np.abs(band.values).max())
    fit = decompose(band.values / scale, band.least_noise / scale)
    clear = _clear_components(fit, band, frequency_hz)
    decaying = [index for index in clear if _decays(fit.components[index], fit.floor)]
    if not decaying:
        steady_hz = _frequency_hz(fit.components[clear[0]], band) if clear else None
        return Decay([], outlasts_stretch=True, steady_hz=steady_hz)
    largest = max(fit.components[index].size for index in decaying)
    for index in decaying:
        decay = _measure_mode(fit, index, band, scale, derivative)
        if decay.trusted_lines() or fit.components[index].size > _TRACE_RATIO * largest:
            break
    return decay


def _measure_mode(
    fit: Decomposition, index: int, band: Baseband, scale: float, derivative: float
) -> Decay:
    # The degree that fits best hides a bias. One more shows it, and another one measures the rest.
    fit, finer = (
        fit.with_degrees([c.degree + more * (n == index) for n, c in enumerate(fit.components)])
        for more in (1, 2)
    )
    mode = fit.components[index]
    logs, poles = _unwindowed(mode, band, derivative)
    variances = _local_variances(fit, mode, band)
    errors = np.hypot(
        _pole_errors(fit, index, variances) / band.step_s,
        # Damping that changes within a cycle leaves the natural frequency ill defined.
        np.gradient(poles.real, band.step_s) / np.abs(poles) / 4,
    )
    rate_errors = np.hypot(errors, _MODEL_ERROR * poles.real)
    biases = _unwindowed(finer.components[index], band, derivative)[1] - poles
    sizes = np.abs(mode.values)
    lines = _lines(
        band.times_s,
        logs + np.log(scale),
        poles,
        np.hypot(rate_errors, biases.real) + 1j * np.hypot(errors, biases.imag),
        count=int((np.minimum.accumulate(sizes) > _LOWEST_OF_FLOOR * fit.floor).sum()),
    )
    allowed = max(_MISFIT_OF_NOISE * band.least_noise / scale, _MISFIT_OF_AMPLITUDE * sizes[0]) ** 2
    is_falling = (poles.real[sizes > 0.5 * sizes[0]] < 0).all()
    is_free = bool(is_falling and variances[: max(len(sizes) // 8, 1)].max() < allowed)
    decay = Decay(lines, is_free, outlasts_stretch=bool(sizes[-1] > 3 * fit.floor))
    if _overlaps_another(fit, mode) or _undulates(decay.trusted_lines()):
        return replace(decay, lines=[replace(n, damping_uncertainty=np.inf) for n in lines])
    return decay


def _overlaps_another(fit: Decomposition, mode: Component) -> bool:
    """Two decays at one frequency are one motion that is not a free decay."""
    return any(
        abs((other.mean_pole - mode.mean_pole).imag) < -_LEAST_SEPARATION * mode.mean_pole.real
        for other in fit.components
        if other is not mode and other.size > _TRACE_RATIO * mode.size and _decays(other, fit.floor)
    )


def _undulates(lines: list[BackboneLine]) -> bool:
    """A joint's damping may have one peak or dip. More are a beat with something unresolved."""
    turns: list[float] = []
    for value in np.log([line.damping_ratio for line in lines]):
        if len(turns) > 1 and (value - turns[-1]) * (turns[-1] - turns[-2]) > 0:
            turns[-1] = value
        elif not turns or abs(value - turns[-1]) > _LEAST_SWING:
            turns.append(value)
    return len(turns) > 3


def _frequency_hz(component: Component, band: Baseband) -> float:
    return band.centre_hz + component.mean_pole.imag / (2 * np.pi * band.step_s)


def _clear_components(fit: Decomposition, band: Baseband, frequency_hz: float) -> list[int]:
    """Those near the frequency that stand out of the noise, nearest first."""
    sizes = [each.size for each in fit.components]
    least = max(_LEAST_CLARITY * fit.floor, _FAINTEST_MODE * max(sizes))
    distances = [abs(_frequency_hz(each, band) / frequency_hz - 1) for each in fit.components]
    nearest = sorted(range(len(sizes)), key=distances.__getitem__)
    return [n for n in nearest if distances[n] < SEARCH_RATIO and sizes[n] > least]


def _decays(component: Component, floor: float) -> bool:
    """Whether it fades, and lasts long enough to be more than a click."""
    sizes = np.abs(component.values)
    lasts = (sizes > max(floor, 0.03 * sizes.max())).sum() > HOPS_PER_WINDOW
    return bool(lasts and sizes[-1] < np.exp(-_LEAST_DECAY) * sizes[0])


def _unwindowed(mode: Component, band: Baseband, derivative: float) -> tuple[Floats, Complexes]:
    """The logarithm of the amplitude and the pole in 1/s, as they were before the window."""
    rates = mode.poles / band.step_s
    bounded = rates * np.minimum(1, 3 / (np.abs(mode.poles) + 1e-30))
    blur = np.log(band.gains(bounded)) + band.spread_s2 / 2 * _slope(rates, band)
    poles = rates - _slope(blur, band) + 2j * np.pi * band.centre_hz
    # Damping takes away the action, which is frequency times displacement squared. So a
    # frequency that changes moves the envelope by itself (Feldman's FREEVIB).
    poles -= (derivative - 0.5) * _slope(poles, band).imag / poles.imag
    return (mode.logs - blur).real, poles


def _slope(values: Complexes, band: Baseband) -> Complexes:
    return np.asarray(np.gradient(values, band.step_s, edge_order=2))


def _local_variances(fit: Decomposition, mode: Component, band: Baseband) -> Floats:
    """Of white noise with the residual's density, near the mode and near each moment."""
    count = len(fit.signal)
    length = int(np.clip(count // 30, 1, 4 * HOPS_PER_WINDOW))
    near = uniform_filter1d(fit.residual * np.exp(-1j * mode.logs.imag), length)
    powers = np.abs(near) ** 2 * np.hypot(length, band.noise_gain)
    spare = max(1 - fit.unknowns * band.noise_gain / count, 0.1)
    local = uniform_filter1d(powers, max(count // 5, 4 * HOPS_PER_WINDOW))
    return np.asarray(np.maximum(local, min(fit.noise_variance, powers.mean())) / spare)


def _pole_errors(fit: Decomposition, index: int, variances: Floats) -> Floats:
    """The standard error of the pole's real part, and equally of its imaginary part."""
    jacobian, slopes = fit.jacobian, fit.components[index].slopes
    scales = np.linalg.norm(jacobian, axis=0) + 1e-100
    first = sum(len(each.coefficients) for each in fit.components[:index])
    inverse = (np.linalg.pinv(jacobian / scales) / scales[:, None])[first : first + slopes.shape[1]]
    covariance = ((inverse * variances) @ inverse.conj().T).real
    return np.asarray(np.sqrt(np.abs(((slopes @ covariance) * slopes).sum(axis=1)) / 2))


def _lines(
    times_s: Floats, logs: Floats, poles: Complexes, errors: Complexes, count: int
) -> list[BackboneLine]:
    """At round amplitudes, so that two backbones have lines to compare."""
    if count < _EDGE_VALUES + 3:
        return []
    kept = slice(_EDGE_VALUES, count)
    decades = np.minimum.accumulate(logs[kept]) / np.log(10)
    span = max(decades[0] - decades[-1], 0.01)
    per_decade = _LINES_PER_DECADE * int(np.ceil(_FEWEST_LINES / _LINES_PER_DECADE / span))
    steps = np.arange(np.floor(decades[0] * per_decade), decades[-1] * per_decade, -1) / per_decade
    at = [np.interp(-steps, -decades, each[kept]) for each in (times_s, poles, errors)]
    return [
        BackboneLine(
            amplitude=float(10**step),
            frequency_hz=float(abs(pole) / (2 * np.pi)),
            uncertainty_hz=float(error.imag / (2 * np.pi)),
            damping_ratio=float(-pole.real / abs(pole)),
            damping_uncertainty=float(error.real / abs(pole)),
            time_s=float(time_s),
        )
        for step, time_s, pole, error in zip(steps, *at, strict=True)
    ]

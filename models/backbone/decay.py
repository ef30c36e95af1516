"""The lines of a backbone, from a stretch in which the structure is taken to ring freely."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.backbone.baseband import HOPS_PER_WINDOW, Baseband
from boltwatch.models.backbone.components import Component, Decomposition, decompose
from boltwatch.models.backbone.line import SEARCH_RATIO, BackboneLine
from boltwatch.models.backbone.local_fits import LocalFits, LoneMode

FREQUENCY_ERROR, DAMPING_ERROR = 0.00016, 0.025
"""The largest relative standard errors of a line: over three of them make 0.05 % and 10 %."""
_SHORTEST_RUN = 3
_BRIDGED_EXCESS = 1.5
_EDGE_VALUES, _PATCHED_EDGE_VALUES = 2, 4
"""At the start a fit has data on one side only, and a patch may hide the end of the forcing."""
_MODEL_ERROR = 0.005
"""Of the damping: what a smooth law hides of a real joint's."""
_TRACE_RATIO = 0.05
"""What is so much fainter than a mode, and close to it, is no mode of its own."""
_REACH, _WEAK_REACH = 1.2, 6.0
"""In half-widths of a peak: how near a part of a mode lies."""
_WEAK_RATIO, _BENT_DEGREE = 0.2, 3
_CLEARLY_MORE = 1.2
_SLOWEST_START = 0.25
"""Of the fastest decay in the upper half of the amplitudes. Anything slower is still forced."""
_FEWEST_VALUES, _MOMENTS = 10, 100
_WANTED_SHARE = 0.2
"""Of the largest errors: a local fit need be no more precise."""
_LEAST_SWING = 0.05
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
    mode_hz: float | None = None
    steady_hz: float | None = None
    """With no lines: the frequency of something nearby that does not decay."""

    def trusted_lines(self) -> list[BackboneLine]:
        """The longest run from one good line to another, with none far worse between them.

        A good line among bad ones is so by chance.
        """

        def excess(line: BackboneLine) -> float:
            return max(
                line.uncertainty_hz / (FREQUENCY_ERROR * line.frequency_hz),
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
    decaying = [each for each in clear if _decays(each, fit.floor)]
    if not decaying:
        steady_hz = _frequency_hz(clear[0], band) if clear else None
        return Decay([], outlasts_stretch=True, steady_hz=steady_hz)
    decay = _measure_mode(fit, decaying[0], band, scale, derivative)
    return replace(decay, mode_hz=_frequency_hz(decaying[0], band))


def _measure_mode(
    fit: Decomposition, mode: Component, band: Baseband, scale: float, derivative: float
) -> Decay:
    """What is weak and close to the mode is taken for part of it, unless the two then beat."""
    families = dict.fromkeys(
        tuple(each for each in fit.components if each is mode or _is_part(each, mode, weak_ratio))
        for weak_ratio in (_WEAK_RATIO, 0)
    )
    merged, *others = (_measure_family(fit, each, band, scale, derivative) for each in families)
    for other in others:
        if len(other.trusted_lines()) > _CLEARLY_MORE * len(merged.trusted_lines()):
            return other
    return merged


def _is_part(part: Component, mode: Component, weak_ratio: float) -> bool:
    """Where a polynomial misses a sharp turn of the mode's law, other components patch it."""
    if part.size >= mode.size or (part.degree == 0 and not _decays(part, 0)):
        return False
    sizes = np.abs(mode.values)
    swept, pole = mode.poles.imag[sizes >= 0.03 * sizes.max()], part.mean_pole
    distance = max(swept.min() - pole.imag, pole.imag - swept.max())
    may_patch = mode.degree >= _BENT_DEGREE and part.size < weak_ratio * mode.size
    reach = _WEAK_REACH if may_patch else _REACH
    return bool(distance < max(reach * abs(mode.mean_pole.real), _REACH * abs(pole.real)))


def _measure_family(
    fit: Decomposition,
    family: tuple[Component, ...],
    band: Baseband,
    scale: float,
    derivative: float,
) -> Decay:
    model = np.sum([each.values for each in family], axis=0)
    sizes = np.abs(model)
    nothing = Decay([], outlasts_stretch=bool(sizes[-1] > _LOWEST_OF_FLOOR * fit.floor))
    sizes = sizes[np.minimum.accumulate(sizes) > _LOWEST_OF_FLOOR * fit.floor]
    moments = _moments(sizes, _EDGE_VALUES if len(family) == 1 else _PATCHED_EDGE_VALUES)
    if len(moments) < _SHORTEST_RUN:
        return nothing
    rates = -np.gradient(np.log(sizes))[moments]
    early = rates[sizes[moments] > 0.5 * sizes[moments[0]]]
    if early.min() < _SLOWEST_START * early.max():
        return nothing

    carrier = max(family, key=lambda each: each.size).mean_pole.imag * np.arange(len(model))
    own = (model + fit.residual) * np.exp(-1j * carrier)
    logs = np.log(np.abs(own) + 1e-30) + 1j * (np.unwrap(np.angle(own)) + carrier)
    doubts = fit.doubts([each for each in fit.components if each not in family])
    clear = slice(len(sizes))
    lone = LoneMode(
        logs[clear], sizes, doubts[clear] / model[clear, None], fit.noise_variance, band.noise_gain
    )
    turn_rad = 2 * np.pi * band.centre_hz * band.step_s
    allowed = np.minimum(FREQUENCY_ERROR * turn_rad, DAMPING_ERROR * rates)
    local = lone.fit(moments, _WANTED_SHARE * allowed)
    stirred = rates * _ambient_size(np.abs(own), fit.floor) / sizes[moments]
    local = replace(local, errors=np.hypot(local.errors, stirred))
    levels, poles, errors = _unwindowed(local, band, derivative)
    lines = _lines(band.times_s[moments], levels + np.log(scale), poles, errors)
    if _undulates(lines):
        return nothing
    misfit = max(_MISFIT_OF_NOISE * band.least_noise / scale, _MISFIT_OF_AMPLITUDE * sizes[0])
    return replace(nothing, lines=lines, is_free=_early_variance(fit, model, band) < misfit**2)


def _moments(sizes: Floats, first: int) -> NDArray[np.int_]:
    """Places on an envelope, evenly spread over the logarithm of its size."""
    if len(sizes) < _FEWEST_VALUES:
        return np.empty(0, int)
    fall = -np.log(np.minimum.accumulate(sizes))
    places = np.searchsorted(fall, np.linspace(fall[first], fall[-1], _MOMENTS))
    return np.unique(places.clip(first, len(sizes) - 1))


def _ambient_size(envelope: Floats, floor: float) -> float:
    """A free decay never grows again. If it does, something else keeps the mode at this size."""
    smooth = uniform_filter1d(envelope, 2 * HOPS_PER_WINDOW)
    grown = np.flatnonzero(smooth > 2 * np.minimum.accumulate(smooth) + floor)
    if not len(grown):
        return 0.0
    return float(np.sqrt(max(np.median(smooth[grown[0] :]) ** 2 - floor**2, 0)))


def _undulates(lines: list[BackboneLine]) -> bool:
    """A joint's damping may have one peak or dip. More are a beat with something unresolved."""
    turns: list[float] = []
    for line in lines:
        if not line.damping_uncertainty < 4 * DAMPING_ERROR * line.damping_ratio:
            continue
        value = np.log(line.damping_ratio)
        swing = _LEAST_SWING + 3 * line.damping_uncertainty / line.damping_ratio
        if len(turns) > 1 and (value - turns[-1]) * (turns[-1] - turns[-2]) > 0:
            turns[-1] = value
        elif not turns or abs(value - turns[-1]) > swing:
            turns.append(value)
    return len(turns) > 3


def _frequency_hz(component: Component, band: Baseband) -> float:
    return band.centre_hz + component.mean_pole.imag / (2 * np.pi * band.step_s)


def _clear_components(fit: Decomposition, band: Baseband, frequency_hz: float) -> list[Component]:
    """Those near the frequency that stand out of the noise and by themselves, nearest first."""

    def distance(component: Component) -> float:
        return abs(_frequency_hz(component, band) / frequency_hz - 1)

    least = max(_LEAST_CLARITY * fit.floor, _FAINTEST_MODE * max(c.size for c in fit.components))
    return [
        each
        for each in sorted(fit.components, key=distance)
        if distance(each) < SEARCH_RATIO
        and each.size > least
        and not any(_is_part(each, other, _TRACE_RATIO) for other in fit.components)
    ]


def _decays(component: Component, floor: float) -> bool:
    """Whether it fades, and lasts long enough to be more than a click."""
    sizes = np.abs(component.values)
    lasts = (sizes > max(floor, 0.03 * sizes.max())).sum() > HOPS_PER_WINDOW
    return bool(lasts and sizes[-1] < np.exp(-_LEAST_DECAY) * sizes[0])


def _unwindowed(
    local: LocalFits, band: Baseband, derivative: float
) -> tuple[Floats, Complexes, Complexes]:
    """The amplitude's logarithm, the pole in 1/s and its parts' errors, without the window."""
    logs, rates, slopes, bends = local.derivatives / band.step_s ** np.arange(4)[:, None]
    bounded = rates * np.minimum(1, 3 / (np.abs(rates) * band.step_s + 1e-30))
    gains, nudge = band.gains(bounded), 1e-4 / band.step_s
    delays_s = (band.gains(bounded + nudge) / gains - 1) / nudge
    logs = logs - np.log(gains) - band.spread_s2 / 2 * slopes
    poles = rates - delays_s * slopes - band.spread_s2 / 2 * bends + 2j * np.pi * band.centre_hz
    # Damping takes away the action, which is frequency times displacement squared. So a
    # frequency that changes moves the envelope by itself (Feldman's FREEVIB).
    poles -= (derivative - 0.5) * slopes.imag / poles.imag
    # Damping that changes within a cycle leaves the natural frequency ill defined.
    errors = np.hypot(local.errors / band.step_s, slopes.real / np.abs(poles) / 4)
    return logs.real, poles, np.hypot(errors, _MODEL_ERROR * poles.real) + 1j * errors


def _early_variance(fit: Decomposition, model: Complexes, band: Baseband) -> float:
    """Of white noise with the density that the residual has near the mode, at the start."""
    count = len(fit.signal)
    length = int(np.clip(count // 30, 1, 4 * HOPS_PER_WINDOW))
    near = uniform_filter1d(fit.residual * np.exp(-1j * np.angle(model)), length)
    powers = np.abs(near) ** 2 * np.hypot(length, band.noise_gain)
    spare = max(1 - fit.unknowns * band.noise_gain / count, 0.1)
    local = uniform_filter1d(powers, max(count // 5, 4 * HOPS_PER_WINDOW))
    return float(local[: max(count // 8, 1)].max() / spare)


def _lines(
    times_s: Floats, logs: Floats, poles: Complexes, errors: Complexes
) -> list[BackboneLine]:
    """At round amplitudes, so that two backbones have lines to compare."""
    decades = np.minimum.accumulate(logs) / np.log(10)
    span = max(decades[0] - decades[-1], 0.01)
    per_decade = _LINES_PER_DECADE * int(np.ceil(_FEWEST_LINES / _LINES_PER_DECADE / span))
    steps = np.arange(np.floor(decades[0] * per_decade), decades[-1] * per_decade, -1) / per_decade
    at = [np.interp(-steps, -decades, each) for each in (times_s, poles, errors)]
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

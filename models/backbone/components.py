"""A complex signal as a sum of components whose poles follow their own amplitudes.

Each is ``exp(integral of pole dt)``, and its pole is a polynomial in the logarithm of its
amplitude. A linear mode and mains hum have the degree 0. All are fitted together by least squares,
so a near neighbour can be subtracted, and no filter smears the decay. Time is in samples.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legvander
from scipy.integrate import cumulative_trapezoid
from scipy.linalg import lstsq, qr

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.records.summits import find_summits

_MOST_COMPONENTS = 7
_HIGHEST_DEGREE = 12
_DEGREES_PER_ROUND = 3
_COEFFICIENT_COST = 4.0
"""In noise variances. A coefficient that fits only noise gains 1 on average."""
_COMPONENT_COST = 15.0
_LEAST_NOISE = 3e-5
"""Of the signal's peak. What is smaller is not worth fitting."""
_LEAST_DECAY = 0.05
_PEAK_PROMINENCE = np.log(2.5)
_NARROWEST_MASK = 8
_ROUNDS, _STEPS, _HALVINGS = 6, 12, 6
_PENCIL_COLUMNS = 40
_NOISE_BAND = 0.1
"""In cycles per sample, either side of 0: there the noise is flat."""


@dataclass(frozen=True, eq=False)
class Component:
    slopes: Floats
    """What each coefficient adds to the pole: (samples, coefficients)."""
    basis: Floats
    """The same for the logarithm of the signal."""
    coefficients: Complexes

    @classmethod
    def through(cls, logs: Complexes, degree: int, floor: float) -> Self:
        """The one that is nearest to these logarithms. Its pole stands still below `floor`."""
        decay = np.minimum(np.maximum.accumulate(-logs.real), -np.log(floor))
        if decay[-1] - decay[0] < _LEAST_DECAY:
            decay = np.arange(float(len(logs)))
        poles = legvander(2 * (decay - decay[0]) / (decay[-1] - decay[0]) - 1, degree) / len(logs)
        slopes = np.column_stack([np.zeros(len(logs)), poles])
        basis = cumulative_trapezoid(slopes, axis=0, initial=0)
        basis[:, 0] = 1
        weights = np.exp(np.clip(logs.real - logs.real.max(), -30, 0))
        return cls(slopes, basis, _solve(basis * weights[:, None], logs * weights))

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 2

    @property
    def logs(self) -> Complexes:
        return self.basis @ self.coefficients

    @property
    def poles(self) -> Complexes:
        return self.slopes @ self.coefficients

    @property
    def values(self) -> Complexes:
        logs = self.logs
        return np.asarray(np.exp(np.clip(logs.real, -100, 20) + 1j * logs.imag))

    @property
    def jacobian(self) -> Complexes:
        return self.values[:, None] * self.basis

    @property
    def size(self) -> float:
        """The root of its energy."""
        return float(np.linalg.norm(self.values))

    @property
    def mean_pole(self) -> complex:
        return complex(np.average(self.poles, weights=np.abs(self.values)))


class Decomposition:
    """A signal whose peak is about 1, and the components that have been fitted to it."""

    def __init__(
        self, signal: Complexes, least_noise: float, components: Sequence[Component] = ()
    ) -> None:
        self.signal = signal
        self._least_noise = max(least_noise, _LEAST_NOISE)
        self.components = list(components)
        self.residual: Complexes = signal - sum(each.values for each in components)
        self.misfit = float(np.vdot(self.residual, self.residual).real)

    def into(self, components: Sequence[Component]) -> "Decomposition":
        return Decomposition(self.signal, self._least_noise, components)

    @property
    def jacobian(self) -> Complexes:
        return np.hstack([each.jacobian for each in self.components])

    @property
    def unknowns(self) -> int:
        return sum(len(each.coefficients) for each in self.components)

    @cached_property
    def noise_variance(self) -> float:
        """Of the white noise that has the residual's median density.

        A fit to few samples takes in the noise near it, so the signal's own floor bounds this.
        """
        count = 4 * len(self.signal)
        powers = np.abs(np.fft.fft(self.residual, count)) ** 2 / len(self.signal)
        median = np.median(powers[np.abs(np.fft.fftfreq(count)) < _NOISE_BAND])
        return max(float(median / np.log(2)), self._least_noise**2)

    @property
    def floor(self) -> float:
        return float(np.sqrt(self.noise_variance))

    def doubts(self, components: Sequence[Component]) -> Complexes:
        """Independent errors of these components' sum, each of one standard error: (samples, n)."""
        jacobian = self.jacobian / (np.linalg.norm(self.jacobian, axis=0) + 1e-100)
        _, strengths, directions = np.linalg.svd(jacobian, full_matrices=False)
        spreads = directions.conj().T * self.floor / np.maximum(strengths, 1e-10)
        total = np.zeros((len(jacobian), len(strengths)), complex)
        for component in components:
            columns = [each is component for each in self.components for _ in each.coefficients]
            own = jacobian[:, columns] @ spreads[columns]
            # One that is not determined at all can still be wrong only by about its own size.
            total += own / max(1, float(np.linalg.norm(own)) / component.size)
        return total

    def is_better_than(self, other: "Decomposition") -> bool:
        extra = _COEFFICIENT_COST * (self.unknowns - other.unknowns)
        extra += _COMPONENT_COST * (len(self.components) - len(other.components))
        return other.misfit - self.misfit > extra * min(self.noise_variance, other.noise_variance)

    def polished(self) -> "Decomposition":
        """By Gauss and Newton's method."""
        fit, small = self, 0.05 * self.noise_variance
        edges = np.cumsum([len(each.coefficients) for each in self.components])[:-1]
        for _ in range(_STEPS):
            steps = np.split(_solve(fit.jacobian, fit.residual), edges)
            for halving in range(_HALVINGS):
                moved = [
                    Component(each.slopes, each.basis, each.coefficients + step / 3**halving)
                    for each, step in zip(fit.components, steps, strict=True)
                ]
                if (trial := self.into(moved)).misfit < fit.misfit:
                    break
            else:
                break
            gain, fit = fit.misfit - trial.misfit, trial
            if gain < max(small, 1e-4 * fit.misfit):
                break
        return fit

    def with_degrees(self, degrees: Sequence[int]) -> "Decomposition":
        floor = self.floor
        pairs = zip(self.components, degrees, strict=True)
        components = [Component.through(each.logs, degree, floor) for each, degree in pairs]
        return self.into(components).polished()

    def settled(self, fixed: int | None = None) -> "Decomposition":
        """With the degrees that the signal bears out, except for the `fixed` component's."""
        fit = self.polished()
        for _ in range(_ROUNDS):
            degrees = [
                each.degree if index == fixed else fit._best_degree(index)
                for index, each in enumerate(fit.components)
            ]
            trial = fit.with_degrees(degrees)
            is_same = degrees == [each.degree for each in fit.components]
            if not trial.is_better_than(fit):
                break
            is_done, fit = is_same and trial.misfit > 0.9 * fit.misfit, trial
            if is_done:
                break
        return fit

    def _best_degree(self, index: int) -> int:
        """To first order, one factorisation gives the misfit at every degree."""
        own = self.components[index]
        room = len(self.signal) // 3 - self.unknowns
        highest = min(own.degree + max(min(_DEGREES_PER_ROUND, room), 0), _HIGHEST_DEGREE)
        wider = Component.through(own.logs, highest, self.floor)
        others = [each.jacobian for each in self.components if each is not own]
        target = self.residual + own.values * own.logs
        columns = np.column_stack([*others, own.values[:, None] * wider.basis, target])
        if columns.shape[1] > len(target) or not highest:
            return own.degree
        gains = np.abs(qr(columns, mode="r")[0][: columns.shape[1] - 1, -1][-highest:]) ** 2
        # While the misfit is large, it is no more a sign of this law than of a missing neighbour.
        cost = _COEFFICIENT_COST * max(self.noise_variance, 0.003 * self.misfit)
        return int(np.append(0, np.cumsum(gains - cost)).argmax())


def decompose(signal: Complexes, least_noise: float) -> Decomposition:
    """Add components for as long as each explains more than noise would."""
    fit = Decomposition(signal, least_noise)
    for count in range(1, min(_MOST_COMPONENTS, max(len(signal) // 8, 1)) + 1):
        best = fit.into([*fit.components, _strongest(fit)]).settled()
        # Modes that overlap are found only together, and sweeping ones only one by one.
        linear = fit.into(_exponentials(signal, count))
        if linear.misfit < 2 * fit.misfit or count == 2:
            best = linear if (linear := linear.settled()).is_better_than(best) else best
        if fit.components and not best.is_better_than(fit):
            break
        fit = best
    return _untangled(fit)


def _untangled(fit: Decomposition) -> Decomposition:
    """A component that was fitted before its neighbour may have taken on that one's law."""
    for index in range(len(fit.components)):
        degrees = [each.degree for each in fit.components]
        if degrees[index] > 0 and len(degrees) > 1:
            degrees[index] = 0
            plain = fit.with_degrees(degrees).settled(fixed=index)
            trial = plain.settled()
            fit = trial if trial.is_better_than(fit) else fit
    return fit


def _strongest(fit: Decomposition) -> Component:
    """A first guess at what makes the residual's highest peak, from the phase of its band."""
    count = len(fit.signal)
    spectrum = np.fft.fft(fit.residual, 4 * count)
    top = int(np.abs(spectrum).argmax())
    spectrum = np.roll(spectrum, 2 * count - top)
    mask = _mask_of_peak(np.abs(spectrum), noise=fit.floor * np.sqrt(count))
    band = np.fft.ifft(np.fft.ifftshift(mask * spectrum))[:count]
    sizes = np.abs(band) + 1e-30
    least = max(2 * fit.floor * np.sqrt(np.mean(mask**2)), 0.02 * sizes.max())
    faded = np.flatnonzero((sizes < least) & (np.arange(count) > sizes.argmax() + 3))
    weights = sizes * (np.arange(count) < faded.min(initial=count))

    step_rad = 2 * np.pi * ((top / (4 * count) + 0.5) % 1 - 0.5)
    logs = np.log(sizes) + 1j * (np.unwrap(np.angle(band)) + step_rad * np.arange(count))
    line = np.polyfit(np.arange(count), logs, 1, w=weights + 1e-9 * sizes.max())
    guess = np.polyval(line, np.arange(count)).astype(complex)
    misses = np.abs(guess - logs) * weights / sizes.max()
    if misses.max() < 0.5:
        return Component.through(guess, 0, least)
    form = Component.through(guess, _DEGREES_PER_ROUND, least)
    return replace(form, coefficients=_solve(form.basis * weights[:, None], logs * weights))


def _mask_of_peak(sizes: Floats, noise: float) -> Floats:
    """Passes the peak in the middle, up to where it fades or half way to the next."""
    offsets, levels = np.arange(len(sizes)) - len(sizes) // 2, np.log(sizes + 1e-30)
    least = np.where(levels >= np.log(3 * noise), _PEAK_PROMINENCE, np.inf)
    others = offsets[[summit.top for summit in find_summits(levels, least)]]
    bounds = np.append(others / 2, 2 * offsets[sizes < max(sizes.max() / 30, noise)])
    below = -bounds[bounds < 0].max(initial=offsets[0])
    above = bounds[bounds > 0].min(initial=offsets[-1])
    reaches = np.where(offsets < 0, below, above).clip(min=_NARROWEST_MASK)
    return np.asarray(np.exp(-((offsets / reaches) ** 4)))


def _exponentials(signal: Complexes, count: int) -> list[Component]:
    """The best plain exponentials, by the matrix pencil."""
    columns = min(_PENCIL_COLUMNS, len(signal) // 2)
    hankel = sliding_window_view(signal, columns)
    space = np.linalg.eigh(hankel.T @ hankel.conj())[1][:, -count:]
    poles = np.log(np.linalg.eigvals(_solve(space[:-1], space[1:])) + 1e-30)
    logs = np.outer(np.arange(len(signal)), np.clip(poles.real, -2, 0) + 1j * poles.imag)
    logs += np.log(_solve(np.exp(logs), signal) + 1e-30)
    return [Component.through(each, 0, _LEAST_NOISE) for each in logs.T]


def _solve(matrix: Floats | Complexes, target: Complexes) -> Complexes:
    scales = np.linalg.norm(matrix, axis=0) + 1e-100
    solution = lstsq(matrix / scales, target, 1e-10, check_finite=False, lapack_driver="gelsy")[0]
    return np.asarray((solution.T / scales).T)

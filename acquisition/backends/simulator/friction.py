"""Microslip within a record: an Iwan joint in each mode, averaged over a cycle.

An Iwan joint is many Jenkins elements, each a spring behind a slider. The sliders' strengths here
fall off exponentially, so that the energy lost in a cycle first grows as the amplitude cubed.
Random vibration keeps the weakest sliders moving, and `joint` counts those as a linear spring and
damper. These are the others, which a mode reaches when it swings beyond such vibration's peaks.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.joint import Array

ComplexArray = NDArray[np.complex128]

STEP_SAMPLES = 64
"""The poles follow the amplitudes this often."""
_MACROSLIP_LEVEL_RMS = 200.0
"""At the amplitude that goes with this level, all but 1/e of the sliders slip."""
_ORDERS = (3, 5)
_HIGHEST_HARMONIC_RAD = 0.9 * np.pi
_LOOP_POINTS = 256
_SWINGS = np.append(0, np.geomspace(1e-4, 1e3, 200))


def _loop_harmonics() -> ComplexArray:
    """Of the force that slipping takes away, over the stuck springs': (orders, `_SWINGS`).

    By Masing's rule, each branch of a loop is the first loading curve, doubled in size.
    """
    swings = _SWINGS[1:, None]
    travels = swings * (1 - np.cos(2 * np.pi * np.arange(_LOOP_POINTS // 2) / _LOOP_POINTS))
    unloading = swings - travels + np.expm1(-swings) - 2 * np.expm1(-travels / 2)
    harmonics = np.fft.rfft(np.hstack([unloading, -unloading]) / swings, norm="forward")
    return np.vstack([np.zeros_like(harmonics[:1]), 2 * harmonics]).T


_HARMONICS = _loop_harmonics()


@dataclass(frozen=True, eq=False)
class Microslip:
    """The joints of a bank of one-pole filters. Every array has the shape (modes,)."""

    poles: ComplexArray
    """Of the filters, while these sliders stick."""
    peaks_per_level: Array
    """The size of each state that random vibration of 1 m/s2 all but never passes."""
    slips_per_level: Array
    """The share by which each m/s2 of such vibration raises a mode's flexibility."""
    level_rms: float
    derivative: int
    """Of the displacement, that the states stand for: 1 is velocity and 2 acceleration."""

    @property
    def sticking_sizes(self) -> Array:
        return self.level_rms * self.peaks_per_level

    def run(
        self, states: ComplexArray, sizes: Array, done: int, loads: Array
    ) -> tuple[ComplexArray, ComplexArray, Array]:
        """Step through `loads`, of shape (modes, samples), from `done` samples into a step.

        `sizes` are those of the states when that step began. Returns the states at every sample
        with their harmonics, the last states without, and the sizes for the next call.
        """
        slipping = self.slips_per_level * _MACROSLIP_LEVEL_RMS
        shares = slipping / (1 + slipping)
        sticking = self.sticking_sizes
        swing_per_size = (1 + slipping) / (_MACROSLIP_LEVEL_RMS * self.peaks_per_level)
        exponents = np.log(self.poles)

        history = np.empty(loads.shape, complex)
        edges = [0, *range(STEP_SAMPLES - done, loads.shape[1] + 1, STEP_SAMPLES)]
        lengths = np.diff(edges, append=loads.shape[1])
        swings = np.empty((len(states), len(edges)))
        for step, (start, length) in enumerate(zip(edges, lengths.tolist(), strict=True)):
            sizes = np.abs(states) if step else sizes
            swings[:, step] = swing = (sizes - sticking) * swing_per_size
            if length:
                stiffnesses = 1 - shares * np.interp(swing, _SWINGS, _HARMONICS[1])
                poles = np.exp(exponents * np.sqrt(stiffnesses))
                powers = poles[:, None].repeat(length, axis=1).cumprod(axis=1)
                charges = (loads[:, start : start + length] / powers).cumsum(axis=1)
                history[:, start : start + length] = moved = powers * (states[:, None] + charges)
                states = moved[:, -1]

        for mode in np.flatnonzero((swings * shares[:, None] > 0).any(axis=1)):
            orders = [n for n in _ORDERS if n * exponents[mode].imag < _HIGHEST_HARMONIC_RAD]
            self._distort(history[mode], shares[mode], swings[mode], lengths, orders)
        return history, states, sizes

    def _distort(
        self, states: ComplexArray, share: float, swings: Array, lengths: Array, orders: list[int]
    ) -> None:
        """Add the motion that the loop's harmonics force, far above the mode's own frequency."""
        # A state is the displacement but for a quarter turn: an impulse leaves it real.
        turns = -1j * np.exp(1j * np.angle(states))
        forces = np.zeros_like(states)
        for order in orders:
            gain = share * order**self.derivative / (1 - order**2)
            harmonic = np.interp(swings, _SWINGS, gain * _HARMONICS[order]).repeat(lengths)
            forces += harmonic * turns ** (order - 1)
        states *= 1 + forces

"""Oscillators that are integrated step by step, and their backbones from theory.

Time is in radians of the linear mode, and each starts from rest at a displacement of 1. They share
nothing with the simulator or the estimator.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ellipk, gamma

_STEPS_PER_CYCLE = 64
_SLIDERS = ((np.arange(400) + 0.5) / 400) ** 2 * 1.2
_SLIDER_SHARES = np.diff((np.arange(401) / 400) ** 2)


@dataclass(frozen=True)
class Law:
    viscous: float
    cubic: float = 0.0
    drag: float = 0.0
    """The damping ratio at amplitude 1 of a force that goes as speed to the power `exponent`."""
    exponent: float = 2.0
    iwan: float = 0.0
    """The share of the stiffness that is in Jenkins elements."""

    @property
    def _drag_factor(self) -> float:
        n = self.exponent
        return self.drag * math.sqrt(math.pi) * float(gamma(n / 2 + 1.5) / gamma(n / 2 + 1))

    def backbone(self, sizes):
        """The frequency and the damping ratio at which the first harmonic has these sizes."""
        peaks = sizes * (1 + self.cubic * sizes**2 / (32 + 24 * self.cubic * sizes**2))
        stiff = 1 + self.cubic * peaks**2
        duffing = np.pi * np.sqrt(stiff) / (2 * ellipk(self.cubic * peaks**2 / (2 * stiff)))
        angles = np.arccos(1 - 2 * np.minimum(_SLIDERS / sizes[:, None], 1))
        stuck = (angles - np.sin(2 * angles) / 2) / np.pi @ _SLIDER_SHARES
        loss = np.sin(angles) ** 2 / np.pi @ _SLIDER_SHARES
        speeds = duffing * np.sqrt(1 - self.iwan * (1 - stuck))
        rates = self.viscous + self.drag * (sizes * speeds) ** (self.exponent - 1)
        return speeds, (rates + self.iwan * loss / (2 * speeds)) / speeds


@cache
def ring(law: Law, fall: float = 3000.0) -> CubicSpline:
    """Displacement, velocity and acceleration until the motion is `fall` times smaller."""
    step, factor = 2 * math.pi / _STEPS_PER_CYCLE, law._drag_factor
    stretches, last = _SLIDERS.clip(max=1), 1.0

    def acceleration(x, v):
        force = (1 - law.iwan) * x + law.cubic * x**3 + 2 * law.viscous * v
        if law.iwan:
            moved = np.minimum(np.maximum(stretches + (x - last), -_SLIDERS), _SLIDERS)
            force += law.iwan * float(moved @ _SLIDER_SHARES)
        return -force - factor * math.copysign(abs(v) ** law.exponent, v)

    x, v, rows = 1.0, 0.0, []
    sticks_at = 1.5 * factor if law.exponent == 0 else 0
    while math.hypot(v, a := acceleration(x, v)) > max(1 / fall, sticks_at):
        rows.append((x, v, a))
        b = acceleration(x + step / 2 * v, v + step / 2 * a)
        c = acceleration(x + step / 2 * (v + step / 2 * a), v + step / 2 * b)
        d = acceleration(x + step * (v + step / 2 * b), v + step * c)
        x, v = x + step * (v + step / 6 * (a + b + c)), v + step / 6 * (a + 2 * b + 2 * c + d)
        if law.iwan:
            stretches, last = np.clip(stretches + (x - last), -_SLIDERS, _SLIDERS), x
    return CubicSpline(step * np.arange(len(rows)), rows, extrapolate=False)


LAWS = {
    "linear": Law(0.005),
    "hardening": Law(0.004, cubic=0.1),
    "softening": Law(0.002, cubic=-0.04),
    "quadratic": Law(0.003, drag=0.01),
    "Coulomb": Law(0.002, drag=0.0002, exponent=0),
    "power 1.5": Law(0.002, drag=0.006, exponent=1.5),
    "Iwan": Law(0.004, iwan=0.06),
    "heavy": Law(0.04, drag=0.01),
}

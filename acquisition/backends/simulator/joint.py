"""How a bolt's torque, its seating and the level of vibration make its contact flexible.

Each bolt is three springs between the beams: across them, in rotation and along them. The
flexibilities have no dimensions (see `structure`) and were fitted to the published frequencies.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.state import TIGHT_NM, SimulatorState

Array = NDArray[np.float64]

NOMINAL_LEVEL_RMS = 4.0
"""The base acceleration, in m/s2, at which the published frequencies were measured."""

LOSS_FACTOR = 0.065
"""Of the strain energy in the bolts' contacts. It makes a looser joint more damped."""

# The bolt and the metal around it, whatever the torque.
_SEATING = 109.9e-6 * np.array([1, 100, 10])
# Rough surfaces stiffen almost in proportion to the load on them.
_CONTACT = 4.280e-6 * np.array([1, 30, 30])
_CONTACT_EXPONENT = 0.876
# The rim of a contact slips, the more so when shaken hard or loose.
_SLIP_PER_CONTACT = 0.326
_SLIP_EXPONENT = 0.5
_FINGER_TIGHT_NM = 0.01
# Duralumin expands more than the steel bolt through it.
_PRELOAD_PER_KELVIN = 0.005

# Standard deviations of logarithms, between assemblies.
_SEATING_SCATTER = 0.011
_PRELOAD_SCATTER = 0.10


def seating_flexibilities(assembly: int) -> Array:
    """The part that does not depend on torque: shape (9,), three springs for each bolt."""
    flexibilities: Array = _SEATING * _assembly_factors(assembly)[:, 1:]
    return flexibilities.ravel()


def contact_flexibilities(state: SimulatorState, level_rms: float, warming_k: Array) -> Array:
    """The part that does, in series with the seating, given each bolt's warming: shape (9,)."""
    stuck = np.outer(_looseness(state, warming_k) ** _CONTACT_EXPONENT, _CONTACT).ravel()
    return stuck + level_rms * slip_flexibilities(state, warming_k)


def slip_flexibilities(state: SimulatorState, warming_k: Array) -> Array:
    """What each m/s2 of the level adds to the contacts' flexibilities: shape (9,)."""
    slip = _SLIP_PER_CONTACT / NOMINAL_LEVEL_RMS * _looseness(state, warming_k) ** _SLIP_EXPONENT
    return np.outer(slip, _CONTACT).ravel()


def _looseness(state: SimulatorState, warming_k: Array) -> Array:
    torques_nm = np.maximum(state.torques_nm, _FINGER_TIGHT_NM)
    preloads = _assembly_factors(state.assembly)[:, 0] * np.exp(_PRELOAD_PER_KELVIN * warming_k)
    return TIGHT_NM / (torques_nm * preloads)


@lru_cache(maxsize=64)
def _assembly_factors(assembly: int) -> Array:
    """For each bolt: the preload that a torque gives, then its three seating flexibilities."""
    if assembly == 0:
        return np.ones((3, 4))
    scatter = [_PRELOAD_SCATTER, *[_SEATING_SCATTER] * 3]
    return np.exp(np.random.default_rng(assembly).normal(0, scatter, size=(3, 4)))

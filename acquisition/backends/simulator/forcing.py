"""What moves a structure that has no shaker: its surroundings, or a machine that stands on it.

Each force is given over the structure's mass, in m/s2, and acts at one of
`structure.FORCE_POSITIONS`. Forces are made a stretch at a time, and run on without a jump.
"""

import math
from typing import Protocol

import numpy as np

from boltwatch.acquisition.backends.simulator.joint import Array
from boltwatch.acquisition.backends.simulator.motion import ModalFilter
from boltwatch.acquisition.backends.simulator.state import RATED_SPEED_RPM, SimulatorState
from boltwatch.acquisition.backends.simulator.wander import Wander

ALIAS_FREE_RATIO = 0.45

_AMBIENT_CORNERS = np.array([0.6, 0.15, 0.03])
"""Each force is flat up to this share of the band's top, and falls as 1/f above."""
_GUSTS = {"scatter": 0.25, "memory_s": 30.0}

# A pump with seven blades: unbalance, misalignment and its tail, and the blades' passing.
_ORDERS = {1: 1, 2: 0.4, 3: 0.15, 4: 0.08, 5: 0.04, 6: 0.05, 8: 0.04}
_ORDERS |= {7: 0.6, 14: 0.25, 21: 0.1, 28: 0.05, 35: 0.02}
_FLOW_SHARE = 0.3
"""The RMS of the flow's two forces together, over the machine's level."""
_FLOW_CORNERS = np.array([0.4, 0.1])
_LOAD = {"scatter": 0.1, "memory_s": 30.0}
_SLIP = {"scatter": 0.001, "memory_s": 5.0}

_RATTLING_NM = 0.15
"""At the rated speed, the unbalance lifts a foot whose loosest bolt has less torque than this."""
_KNOCK_CORNER_ORDER = 10
_KNOCK_OF_UNBALANCE = 0.5
_HALF_ORDER_SHARE = 0.4
"""The foot lands hard and soft by turns, which repeats only every second revolution."""

_HALF_ORDERS = np.arange(257) / 2
_TABLE_SIZE = 8192
_TABLE_TURNS = np.linspace(0, 2, _TABLE_SIZE + 1)


class Forcing(Protocol):
    def densities(self, frequencies_hz: Array) -> Array:
        """Of each force's broadband part at the nominal level, in (m/s2)^2/Hz: (forces, lines)."""

    def stretch(self, sample_count: int, state: SimulatorState) -> Array:
        """The next samples, shape (forces, samples)."""


class AmbientForcing:
    """Three independent forces of different colours. They gust together, and each by itself."""

    def __init__(
        self, level_rms: float, top_hz: float, sample_rate_hz: float, rng: np.random.Generator
    ) -> None:
        self._each_rms = level_rms / math.sqrt(len(_AMBIENT_CORNERS))
        self._corners_hz = _AMBIENT_CORNERS * top_hz
        self._sample_rate_hz = sample_rate_hz
        self._noise = _LowPassNoise(len(_AMBIENT_CORNERS), sample_rate_hz, rng)
        self._gusts = Wander(1 + len(_AMBIENT_CORNERS), rng=rng, **_GUSTS)
        self._levels_rms = self._gust(math.inf)

    def densities(self, frequencies_hz: Array) -> Array:
        return self._each_rms**2 * self._noise.densities(self._corners_hz, frequencies_hz)

    def stretch(self, sample_count: int, state: SimulatorState) -> Array:
        before, self._levels_rms = self._levels_rms, self._gust(sample_count / self._sample_rate_hz)
        noise = self._noise.draw(self._corners_hz, sample_count)
        return noise * _ramp(before, self._levels_rms, sample_count)

    def _gust(self, duration_s: float) -> Array:
        factors = self._gusts.advance(duration_s)
        levels_rms: Array = self._each_rms * factors[0] * factors[1:]
        return levels_rms


class MachineForcing:
    """A shaft's orders at the middle position, and the noise of a flow on either side of it.

    All grow with the square of the speed, and the flow's corners rise in proportion to it.
    """

    def __init__(
        self,
        level_rms: float,
        top_hz: float,
        sample_rate_hz: float,
        rng: np.random.Generator,
        *,
        has_bolts: bool = True,
    ) -> None:
        self._flow_rms = level_rms * _FLOW_SHARE / math.sqrt(len(_FLOW_CORNERS))
        self._corners_hz = _FLOW_CORNERS * top_hz
        self._sample_rate_hz = sample_rate_hz
        self._noise = _LowPassNoise(len(_FLOW_CORNERS), sample_rate_hz, rng)

        sizes = np.array([_ORDERS.get(order, 0.0) for order in _HALF_ORDERS.tolist()])
        unbalance = level_rms * math.sqrt(2 * (1 - _FLOW_SHARE**2) / (sizes @ sizes))
        # Any phases will do that do not line the orders up into a pulse.
        self._orders = unbalance * sizes * np.exp(1j * _HALF_ORDERS**2)
        knock = np.where(_HALF_ORDERS % 1, _HALF_ORDER_SHARE, 1) * (_HALF_ORDERS > 0)
        knock = knock / (1 + 1j * _HALF_ORDERS / _KNOCK_CORNER_ORDER) ** 2
        self._knock = has_bolts * unbalance * _KNOCK_OF_UNBALANCE * knock

        self._slip = Wander(1, rng=rng, **_SLIP)
        self._loads = Wander(len(_FLOW_CORNERS) + len(_HALF_ORDERS), rng=rng, **_LOAD)
        self._turns = rng.uniform(0, 2)
        self._last: tuple[Array, Array, Array] | None = None

    def densities(self, frequencies_hz: Array) -> Array:
        flow = self._flow_rms**2 * self._noise.densities(self._corners_hz, frequencies_hz)
        return np.insert(flow, 1, 0, axis=0)

    def stretch(self, sample_count: int, state: SimulatorState) -> Array:
        first_hz, first_flow_rms, first_table = self._last or self._run_on(math.inf, state)
        self._last = self._run_on(sample_count / self._sample_rate_hz, state)
        last_hz, last_flow_rms, last_table = self._last

        steps = _ramp(first_hz, last_hz, sample_count)[0] / self._sample_rate_hz
        turns = self._turns + np.cumsum(steps)
        turns -= 2 * np.floor(turns / 2)
        self._turns = turns[-1]
        first, last = (np.interp(turns, _TABLE_TURNS, each) for each in (first_table, last_table))
        shaft = first + (last - first) * (np.arange(sample_count) / sample_count)

        corners_hz = self._corners_hz * max(state.speed_rpm / RATED_SPEED_RPM, 0.01)
        flow = self._noise.draw(corners_hz, sample_count)
        flow *= _ramp(first_flow_rms, last_flow_rms, sample_count)
        return np.array([flow[0], shaft, flow[1]])

    def _run_on(self, duration_s: float, state: SimulatorState) -> tuple[Array, Array, Array]:
        """The shaft's speed in Hz, the flow's levels, and the force over two revolutions."""
        shaft_hz = state.speed_rpm / 60 * self._slip.advance(duration_s)
        flow_loads, order_loads = np.split(self._loads.advance(duration_s), [len(_FLOW_CORNERS)])
        strength = (state.speed_rpm / RATED_SPEED_RPM) ** 2
        lift = max(strength - min(state.torques_nm) / _RATTLING_NM, 0)
        amplitudes = (strength * self._orders + lift * self._knock) * order_loads
        amplitudes[_HALF_ORDERS * shaft_hz > ALIAS_FREE_RATIO * self._sample_rate_hz] = 0
        table = np.fft.irfft(amplitudes, _TABLE_SIZE) * (_TABLE_SIZE / 2)
        return shaft_hz, strength * self._flow_rms * flow_loads, np.append(table, table[0])


class _LowPassNoise:
    """Independent noises of unit variance, each through one real pole."""

    def __init__(self, count: int, sample_rate_hz: float, rng: np.random.Generator) -> None:
        self._sample_rate_hz = sample_rate_hz
        self._rng = rng
        self._states = np.zeros((count, 1), dtype=complex)
        self._corners_hz = np.empty(0)
        self._filters: list[ModalFilter] = []

    def densities(self, corners_hz: Array, frequencies_hz: Array) -> Array:
        poles = self._poles(corners_hz)
        delays = np.exp(-2j * np.pi * frequencies_hz / self._sample_rate_hz)
        gains: Array = (1 - poles**2) / np.abs(1 - poles * delays) ** 2
        return gains * 2 / self._sample_rate_hz

    def draw(self, corners_hz: Array, sample_count: int) -> Array:
        if not np.array_equal(corners_hz, self._corners_hz):
            self._corners_hz = corners_hz
            self._filters = [
                ModalFilter(pole + 0j, np.sqrt(1 - pole**2)[None] + 0j, np.zeros(1))
                for pole in self._poles(corners_hz)
            ]
        noise = self._rng.standard_normal((len(corners_hz), sample_count))
        for row, low_pass in enumerate(self._filters):
            noise[row], self._states[row] = low_pass.run(self._states[row], noise[row])
        return noise

    def _poles(self, corners_hz: Array) -> Array:
        return np.exp(-2 * np.pi * corners_hz[:, None] / self._sample_rate_hz)


def _ramp(first: Array, last: Array, sample_count: int) -> Array:
    """Straight lines, shape (values, samples)."""
    return first[:, None] + (last - first)[:, None] * (np.arange(sample_count) / sample_count)

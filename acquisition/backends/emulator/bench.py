"""Everything outside the chassis: the shaker, the structure and the sensors, in volts."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.emulator.wiring import wired_sensors, wired_thermometers
from boltwatch.acquisition.backends.ni.sensors import Vibrometer
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.backends.simulator.thermometers import (
    OPEN_CIRCUIT_C,
    SimulatedThermometers,
)

_CLIP_V = 5.1
_OPEN_INPUT_NOISE_V = 50e-6
# On a real NI-9234 a cold IEPE sensor was seen to fall from 4.86 V to 6.6 mV in about 3 s.
_POWER_ON_STEP_V = 4.86
_POWER_ON_TIME_CONSTANT_S = 0.45


class Bench:
    """Turns the voltage on the amplifier into the voltage on each input."""

    def __init__(self, design: RigDesign, state: SimulatorState) -> None:
        self.sensors = wired_sensors(design)
        self.thermometers = wired_thermometers(design)
        self._thermometers = SimulatedThermometers(design, self._felt_by_thermometers)
        self._design = design
        self._rate_hz = 25600.0
        self._rig = SimulatedRig(design, self._rate_hz, state)
        self._noise = np.random.default_rng(design.seed)
        self._rows = {sensor.channel: row for row, sensor in enumerate(self.sensors)}

    @property
    def state(self) -> SimulatorState:
        return self._rig.state

    @property
    def live_state(self) -> SimulatorState:
        return self._rig.live_state

    def adjust(self, state: SimulatorState) -> None:
        self._design.check(state)
        self._rig.adjust(state)

    def sample_at(self, rate_hz: float) -> None:
        if rate_hz != self._rate_hz:
            self._rig = SimulatedRig(self._design, rate_hz, self.state)
            self._rate_hz = rate_hz
        self._rig.catch_up()

    def temperatures_c(self, channels: Sequence[str]) -> list[float]:
        """An input with nothing wired to it is an open circuit."""
        readings_c = self._thermometers.read()
        wired_c = {each.channel: readings_c[each.name] for each in self.thermometers}
        return [wired_c.get(channel, OPEN_CIRCUIT_C) for channel in channels]

    def measure(
        self, drive_v: NDArray[np.float64], is_powered: Mapping[str, bool], first_sample: int
    ) -> NDArray[np.float64]:
        """Return volts, with a row for each channel of `is_powered`, which says if IEPE is on."""
        motion = self._rig.respond(drive_v)
        volts = np.empty((len(is_powered), drive_v.size))
        for index, (channel, powered) in enumerate(is_powered.items()):
            row = self._rows.get(channel)
            if row is None or not (powered or isinstance(self.sensors[row], Vibrometer)):
                volts[index] = self._noise.normal(0, _OPEN_INPUT_NOISE_V, drive_v.size)
                continue
            volts[index] = motion[row] / self.sensors[row].si_per_v
            if powered:
                times_s = (first_sample + np.arange(drive_v.size)) / self._rate_hz
                volts[index] += _POWER_ON_STEP_V * np.exp(-times_s / _POWER_ON_TIME_CONSTANT_S)
        return volts.clip(-_CLIP_V, _CLIP_V)

    def _felt_by_thermometers(self) -> SimulatorState:
        """The live state moves only with the signal, and a fault does not wait for that."""
        fault = self.state.thermometer_fault
        return self.live_state.model_copy(update={"thermometer_fault": fault})

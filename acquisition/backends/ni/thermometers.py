"""A rig's thermometers: one task, read on demand, over a connection of its own.

So a slow conversion holds up no other call, and a failure breaks no other link.
"""

import math

import nidaqmx
import numpy as np
from nidaqmx.constants import (
    CJCSource,
    ExcitationSource,
    ResistanceConfiguration,
    RTDType,
    TemperatureUnits,
    ThermocoupleType,
)
from nidaqmx.stream_readers import AnalogMultiChannelReader

from boltwatch.acquisition.backends.ni.driver import Driver, discard
from boltwatch.acquisition.backends.ni.errors import driver_errors
from boltwatch.acquisition.backends.ni.sensors import RTD_CURRENT_A, Rtd, Thermocouple
from boltwatch.acquisition.backends.ni.settings import NiSettings

_TIMEOUT_S = 10.0  # A full NI-9213 converts for 1 s.
_EXPECTED_C = {"min_val": -50.0, "max_val": 150.0}
"""Within every type's table. The modules have one range each, whatever is expected."""
_PT100_OHM = 100.0
_TOP_OF_TYPE_T_C = 399.0
"""Its table ends at a plausible temperature, where the driver may put an open circuit."""


class NiThermometers:
    def __init__(self, settings: NiSettings) -> None:
        self._settings = settings
        self._driver: Driver | None = None
        self._task: nidaqmx.Task | None = None

    def read(self) -> dict[str, float]:
        sensors = self._settings.thermometers
        readings_c = np.empty((len(sensors), 1))
        reader = AnalogMultiChannelReader((self._task or self._open()).in_stream)
        reader.verify_array_shape = False
        with driver_errors("read the thermometers", is_streaming=True):
            reader.read_many_sample(readings_c, 1, _TIMEOUT_S)
        return {
            sensor.name: math.nan if _is_off_its_table(sensor, reading_c) else reading_c
            for sensor, reading_c in zip(sensors, readings_c[:, 0].tolist(), strict=True)
        }

    def close(self) -> None:
        task, driver, self._task, self._driver = self._task, self._driver, None, None
        if task is not None:
            discard(task)
        if driver is not None:
            driver.close()

    def _open(self) -> nidaqmx.Task:
        self._driver = driver = Driver(self._settings)
        driver.clear_own("thermometers")
        with driver_errors("set up the thermometers"):
            self._task = task = driver.new_task("thermometers")
            for sensor in self._settings.thermometers:
                _add_thermometer(task, sensor)
            task.start()  # Or each read would reserve and release the modules.
        return task


def _is_off_its_table(sensor: Thermocouple | Rtd, reading_c: float) -> bool:
    return isinstance(sensor, Thermocouple) and sensor.type == "T" and reading_c > _TOP_OF_TYPE_T_C


def _add_thermometer(task: nidaqmx.Task, sensor: Thermocouple | Rtd) -> None:
    """None of the driver's defaults for the type, the cold junction or the current will do."""
    if isinstance(sensor, Thermocouple):
        task.ai_channels.add_ai_thrmcpl_chan(
            sensor.channel,
            **_EXPECTED_C,
            units=TemperatureUnits.DEG_C,
            thermocouple_type=ThermocoupleType[sensor.type],
            cjc_source=CJCSource.BUILT_IN,
        )
    else:
        task.ai_channels.add_ai_rtd_chan(
            sensor.channel,
            **_EXPECTED_C,
            units=TemperatureUnits.DEG_C,
            rtd_type=RTDType[f"PT_{sensor.curve}"],
            resistance_config=ResistanceConfiguration(sensor.wires),
            current_excit_source=ExcitationSource.INTERNAL,
            current_excit_val=RTD_CURRENT_A,
            r_0=_PT100_OHM,
        )

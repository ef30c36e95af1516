"""Which modules the emulated chassis holds, and what is wired to them."""

import math
from collections.abc import Sequence

from boltwatch.acquisition.backends.ni.sensors import (
    INPUT_RANGE_V,
    Accelerometer,
    ForceSensor,
    Rtd,
    Sensor,
    Thermocouple,
    VibrationSensor,
    Vibrometer,
    module_of,
)
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.records.units import STANDARD_GRAVITY

CHASSIS = "cDAQ1"
OUTPUT_MODULE = "cDAQ1Mod2"
OUTPUT_CHANNEL = f"{OUTPUT_MODULE}/ao0"
CHANNELS_PER_MODULE = 4


def wired_sensors(design: RigDesign) -> tuple[VibrationSensor, ...]:
    """The rig's channels in order, each scaled to clip where the input does."""
    sensors: list[VibrationSensor] = []
    for index, channel in enumerate(SimulatedRig(design).channels):
        assert channel.full_scale is not None
        module, terminal = divmod(index, CHANNELS_PER_MODULE)
        slot = module + 2 if module else 1  # The output is in slot 2.
        wire = f"{CHASSIS}Mod{slot}/ai{terminal}"
        si_per_v = channel.full_scale / INPUT_RANGE_V
        if channel.unit == "m/s2":
            sensitivity = _nominal(1000 * STANDARD_GRAVITY / si_per_v)
            sensors.append(
                Accelerometer(name=channel.name, channel=wire, sensitivity_mv_per_g=sensitivity)
            )
        elif channel.unit == "N":
            sensitivity = _nominal(1000 / si_per_v)
            sensors.append(
                ForceSensor(
                    name=channel.name, channel=wire, hammer=True, sensitivity_mv_per_n=sensitivity
                )
            )
        else:
            scale = _nominal(1000 * si_per_v)
            sensors.append(Vibrometer(name=channel.name, channel=wire, scale_mm_per_s_per_v=scale))
    return tuple(sensors)


def wired_thermometers(design: RigDesign) -> tuple[Thermocouple | Rtd, ...]:
    """In the slots after the sensors': an RTD on the beam, and thermocouples elsewhere."""
    slot = 2 + math.ceil((design.channel_count + design.has_hammer) / CHANNELS_PER_MODULE)
    possible = (
        Thermocouple(name="air", channel=f"{CHASSIS}Mod{slot}/ai0", type="K"),
        Thermocouple(name="clamp", channel=f"{CHASSIS}Mod{slot}/ai1", type="K"),
        Rtd(name="beam", channel=f"{CHASSIS}Mod{slot + 1}/ai0", wires=4),
    )
    return tuple(each for each in possible if each.name in design.thermometers)


def fitted_modules(sensors: Sequence[Sensor]) -> dict[str, tuple[str, list[str]]]:
    """Each device's name, with its product type and its physical channels."""

    def channels(module: str, prefix: str) -> list[str]:
        return [f"{module}/{prefix}{number}" for number in range(CHANNELS_PER_MODULE)]

    modules = {
        CHASSIS: ("cDAQ-9134", []),
        OUTPUT_MODULE: ("NI 9263", channels(OUTPUT_MODULE, "ao")),
    }
    for sensor in sensors:
        module = module_of(sensor.channel)
        modules[module] = (f"NI {sensor.models[0]}", channels(module, "ai"))
    return dict(sorted(modules.items()))


def emulated_ni_settings(address: str, design: RigDesign) -> NiSettings:
    """What a user would write to drive the emulator at `address` as if it were real."""
    sensors = (*wired_sensors(design), *wired_thermometers(design))
    return NiSettings(address=address, output_channel=OUTPUT_CHANNEL, sensors=sensors)


def _nominal(value: float) -> float:
    """Three digits, as on a data sheet."""
    return float(f"{value:.3g}")

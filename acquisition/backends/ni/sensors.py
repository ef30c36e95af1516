"""The sensors wired to the chassis, and how their volts become SI units."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, StringConstraints

from boltwatch.acquisition.settings import Settings
from boltwatch.records.record import Channel
from boltwatch.records.units import STANDARD_GRAVITY

INPUT_RANGE_V = 5.0
IEPE_CURRENT_A = 0.002
"""The only current that the NI-9234 supplies. The driver's default of 4 mA does not suit it."""
RTD_CURRENT_A = 0.001
"""The only current that the NI-9217 supplies."""
_COUPLING_CORNER_HZ = 0.5
LOWEST_DRIVE_HZ = 2.0
"""Here the AC coupling takes 3 %. Below, a sensor's own high-pass filter adds an unknown loss."""


def coupling_gain(frequency_hz: float) -> float:
    """The share of a sine that passes the input's AC coupling, a first-order filter."""
    return frequency_hz / math.hypot(frequency_hz, _COUPLING_CORNER_HZ)


def module_of(physical_channel: str) -> str:
    """Return ``cDAQ1Mod1`` for ``cDAQ1Mod1/ai0``."""
    return physical_channel.partition("/")[0]


def one_channel(prefix: Literal["ai", "ao"]) -> AfterValidator:
    """Accept a single physical channel, where the driver would also take a list or a range."""

    def check(text: str) -> str:
        name = text.strip().removeprefix("/")
        module, _, terminal = name.partition("/")
        is_terminal = terminal.lower().startswith(prefix) and terminal[2:].isdecimal()
        if not (module and is_terminal) or {",", ":"} & set(module):
            raise ValueError(f"{text!r} must name one channel, such as 'cDAQ1Mod1/{prefix}0'")
        return f"{module}/{prefix}{int(terminal[2:])}"

    return AfterValidator(check)


class _Sensor(Settings):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]
    channel: Annotated[str, one_channel("ai")]
    """The input that it is wired to, such as ``cDAQ1Mod1/ai0``."""


class _VibrationSensor(_Sensor):
    models: ClassVar = ("9234",)
    polarity: Literal[1, -1] = 1
    """-1 if it gives a negative voltage for motion in the positive direction."""
    delay_s: float = Field(0.0, ge=0, le=0.1)
    """How late its signal is, as from a digital decoder. Made up for to the nearest sample."""

    def _wiring(self) -> dict[str, str | float]:
        return {"channel": self.channel, "polarity": float(self.polarity), "delay_s": self.delay_s}


class Accelerometer(_VibrationSensor):
    """One axis of an accelerometer. List a triaxial one three times."""

    kind: Literal["accelerometer"] = "accelerometer"
    sensitivity_mv_per_g: float = Field(ge=0.01, le=100_000)
    """From its certificate. Multiply a value in mV/(m/s2) by 9.80665."""
    iepe: bool = True
    """Power it with 2 mA. Turn this off if it has its own conditioner."""

    @property
    def si_per_v(self) -> float:
        return 1000 * STANDARD_GRAVITY / self.sensitivity_mv_per_g

    def describe(self) -> Channel:
        calibration = self._wiring() | {
            "sensitivity_mv_per_g": self.sensitivity_mv_per_g,
            "iepe_current_a": IEPE_CURRENT_A if self.iepe else 0.0,
        }
        return Channel(self.name, "m/s2", INPUT_RANGE_V * self.si_per_v, calibration)


class Vibrometer(_VibrationSensor):
    """The velocity output of a laser vibrometer, which is never powered from the input."""

    kind: Literal["vibrometer"] = "vibrometer"
    scale_mm_per_s_per_v: float = Field(ge=0.001, le=100_000)
    """The range set on its front panel. Boltwatch cannot see a change of that range."""

    @property
    def si_per_v(self) -> float:
        return self.scale_mm_per_s_per_v / 1000

    def describe(self) -> Channel:
        calibration = self._wiring() | {"scale_mm_per_s_per_v": self.scale_mm_per_s_per_v}
        return Channel(self.name, "m/s", INPUT_RANGE_V * self.si_per_v, calibration)


class ForceSensor(_VibrationSensor):
    """A piezoelectric load cell, in a hammer's head or between a shaker and the structure."""

    kind: Literal["force"] = "force"
    hammer: bool
    """A hammer is read only in impact tests. A load cell that is listed first is the reference."""
    sensitivity_mv_per_n: float = Field(ge=0.001, le=100_000)
    """From its certificate. Divide a value in mV/lbf by 4.448."""
    iepe: bool = True
    """Power it with 2 mA. Turn this off if it has its own conditioner."""

    @property
    def si_per_v(self) -> float:
        return 1000 / self.sensitivity_mv_per_n

    def describe(self) -> Channel:
        calibration = self._wiring() | {
            "sensitivity_mv_per_n": self.sensitivity_mv_per_n,
            "iepe_current_a": IEPE_CURRENT_A if self.iepe else 0.0,
        }
        return Channel(self.name, "N", INPUT_RANGE_V * self.si_per_v, calibration)


class Thermocouple(_Sensor):
    """Its cold junction is measured by the module."""

    models: ClassVar = ("9211", "9213")
    kind: Literal["thermocouple"] = "thermocouple"
    type: Literal["E", "J", "K", "N", "T"]


class Rtd(_Sensor):
    """A platinum resistance thermometer of 100 ohms."""

    models: ClassVar = ("9217",)
    kind: Literal["rtd"] = "rtd"
    wires: Literal[3, 4]
    curve: Literal[3750, 3851, 3911, 3916, 3920, 3928] = 3851
    """Its temperature coefficient in millionths per kelvin. 3851 is that of IEC 60751."""


VibrationSensor = Accelerometer | Vibrometer | ForceSensor
Sensor = Annotated[VibrationSensor | Thermocouple | Rtd, Field(discriminator="kind")]

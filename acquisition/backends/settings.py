"""The `device` table of a rig: one class for each `kind`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from boltwatch.acquisition.backends.ni.settings import MAX_SENSORS, NiSettings
from boltwatch.acquisition.backends.replay.device import ReplaySettings
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.settings import Settings


class Simulation(Settings):
    """What the two kinds of simulated rig share."""

    thermometer: bool = False
    """Gives the rig one in the air, unless its design has any."""
    design: RigDesign = Field(RigDesign(), validate_default=True)
    state: SimulatorState = SimulatorState()
    """The condition that the rig starts in."""
    speed: float = Field(1.0, ge=0.1, le=10_000)
    """Simulated seconds per second."""
    tachometer: bool = False
    """Whether segments carry the machine's speed."""

    @field_validator("design")
    @classmethod
    def _fit_thermometer(cls, design: RigDesign, info: ValidationInfo) -> RigDesign:
        if info.data.get("thermometer") and not design.thermometers:
            return design.model_copy(update={"thermometers": ("air",)})
        return design

    @model_validator(mode="after")
    def _check_state(self) -> Self:
        self.design.check(self.state)
        if self.tachometer and self.design.forcing != "machine":
            raise ValueError('a tachometer needs a machine: set design.forcing = "machine"')
        return self


class SimulatedSettings(Simulation):
    """The simulated rig, inside the worker. Its time waits for a slow machine."""

    kind: Literal["simulated"] = "simulated"


class EmulatorSettings(Simulation):
    """The simulated rig behind an emulated cDAQ, driven by the NI backend."""

    kind: Literal["ni-emulator"] = "ni-emulator"
    speed: float = Field(1.0, ge=0.1, le=100)
    """Simulated seconds per second. Like hardware, the emulator does not wait."""
    clock_drift_ppm: float = Field(50.0, ge=-500, le=500)
    """How much faster the output's clock runs than the input's."""

    @model_validator(mode="after")
    def _check_sensor_count(self) -> Self:
        design = self.design
        count = design.channel_count + design.has_hammer + len(design.thermometers)
        if count > MAX_SENSORS:
            raise ValueError(
                f"a cDAQ rig can have {MAX_SENSORS} sensors, and this one has {count} with its "
                "hammer and thermometers: lower design.response_channels"
            )
        return self


def _simulated_by_default(table: Any) -> Any:
    return {"kind": "simulated"} | table if isinstance(table, dict) else table


DeviceSettings = Annotated[
    SimulatedSettings | EmulatorSettings | NiSettings | ReplaySettings,
    Field(discriminator="kind"),
    BeforeValidator(_simulated_by_default),
]

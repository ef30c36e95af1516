"""What a simulated rig is built of, and what can be changed while it runs."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from boltwatch.acquisition.settings import Settings
from boltwatch.records.errors import BadInputError

Fault = Literal[
    "none",
    "dead_sensor",
    "clipped_sensor",
    "noisy_sensor",
    "gain_change",
    "mains_hum",
    "dropped_samples",
    "lost_device",
    "fallen_accelerometer",
]
Place = Literal["air", "clamp", "beam"]
ForcingKind = Literal["shaker", "ambient", "machine"]
BoltTorque = Annotated[float, Field(ge=0, le=3)]
SensorGain = Annotated[float, Field(ge=0.1, le=10)]

HAMMER = "hammer"
"""The name of its channel."""
TIGHT_NM = 0.8
RATED_SPEED_RPM = 1480.0
MAX_SPEED_RPM = 6000.0
MAX_RESPONSE_CHANNELS = 63
MAX_CRACK_DEPTH_RATIO = 0.6
"""The crack's flexibility is known only to this share of the thickness."""
MAX_LOST_MASS_RATIO = 0.03
"""A point cannot lose more than the beam around it weighs."""
_FORCING_RMS = 1.0


class SimulatorState(Settings):
    """The condition of the structure and its sensors."""

    torque_nm: BoltTorque = TIGHT_NM
    """Torque of both outer bolts. The centre bolt stays at 0.8 N m."""
    bolt_torques_nm: tuple[BoltTorque, BoltTorque, BoltTorque] | None = None
    """Torque of each bolt, from the clamp outwards. When set, it overrides `torque_nm`."""
    temperature_c: float = Field(default=20.0, ge=-60, le=150)
    """Of the air, and of the structure but for `clamp_warming_k`."""
    clamp_warming_k: float = Field(default=0.0, ge=-50, le=50)
    """How much warmer than the air the clamp is. It fades along the beam."""
    speed_rpm: float = Field(default=RATED_SPEED_RPM, ge=0, le=MAX_SPEED_RPM)
    """Of the machine, on a rig that has one. 0 is off."""
    sensor_gains: tuple[SensorGain, ...] | None = Field(None, max_length=MAX_RESPONSE_CHANNELS + 1)
    """What each channel reads, over the truth. Unset, all are 1."""
    assembly: int = Field(default=0, ge=0, le=1_000_000)
    """Each number is one reassembly of the joint, always the same one. 0 is the nominal joint."""
    fault: Fault = "none"
    fault_channel: int = Field(default=1, ge=0, le=MAX_RESPONSE_CHANNELS)
    """The channel that a sensor fault affects: 0 is the base and 1 the tip."""
    thermometer_fault: Literal["none", "open", "stuck", "lost_module"] = "none"
    """Of the first thermometer, or of all their modules."""
    crack_position_mm: float = Field(default=0.0, ge=0)
    """Distance of the crack from the clamp."""
    crack_depth_mm: float = Field(default=0.0, ge=0)
    """0 means no crack."""
    clamp_weakening: float = Field(default=0.0, ge=0, le=0.1)
    """The clamp's rotational flexibility over the beam's, L/EI. 0.001 lowers the modes 0.2 %."""
    added_mass_g: float = Field(default=0.0, ge=-1e6, le=1e6)
    """A point mass that is added or, if negative, lost."""
    mass_position_mm: float | None = Field(default=None, ge=0)
    """Distance of that mass from the clamp. Unset, it is at the tip."""
    hammer_point: int = Field(default=3, ge=1, le=3)
    """Where the hammer strikes: 1, 2 and 3 are at 23, 67 and 94 % of the length."""
    hammer_blows: int = Field(default=0, ge=0, le=1_000_000_000)
    """Each change of this number strikes one blow."""

    @property
    def torques_nm(self) -> tuple[float, float, float]:
        """The torque that each bolt really has, from the clamp outwards."""
        return self.bolt_torques_nm or (self.torque_nm, TIGHT_NM, self.torque_nm)

    def changed(self, **changes: Any) -> Self:
        """A copy with some fields changed. Raises pydantic's `ValidationError`."""
        if "torque_nm" in changes:
            changes.setdefault("bolt_torques_nm", None)
        if changes.get("fault", "none") is None:
            changes["fault"] = "none"
        return self.model_validate(self.model_dump() | changes)


class Beam(Settings):
    """A structure's size and material, in SI units."""

    length_m: float
    width_m: float
    thickness_m: float
    youngs_modulus_pa: float
    density_kg_m3: float
    conductivity_w_m_k: float

    @property
    def mass_kg(self) -> float:
        """The mass of a plain beam of this size."""
        return self.density_kg_m3 * self.length_m * self.width_m * self.thickness_m


_BEAMS = {
    "lap-joint": Beam(
        length_m=0.2744,
        width_m=0.03,
        thickness_m=0.002,
        youngs_modulus_pa=73e9,
        density_kg_m3=2790,
        conductivity_w_m_k=130,
    ),
    "cantilever": Beam(
        length_m=1.0,
        width_m=0.05,
        thickness_m=0.005,
        youngs_modulus_pa=200e9,
        density_kg_m3=7850,
        conductivity_w_m_k=50,
    ),
}


class RigDesign(Settings):
    """The structure and its instruments, fixed for a run."""

    structure: Literal["lap-joint", "cantilever"] = "lap-joint"
    """Two duralumin beams lapped with three bolts, or one uniform steel beam with no joint."""
    forcing: ForcingKind = "shaker"
    """What moves it. Without a shaker, the responses are accelerometers and have no reference."""
    forcing_rms: float = Field(default=_FORCING_RMS, ge=0.001, le=100)
    """Ambient forces, or the machine's at 1480 rpm, over the structure's mass, in m/s2."""
    seed: int = Field(default=0, ge=0)
    """Fixes the noise, and the drive of the records that the rig makes by itself."""
    length_mm: float | None = Field(default=None, ge=50, le=20_000)
    """From clamp to tip. Unset, it is 274.4 for the lap joint and 1000 for the cantilever."""
    width_mm: float | None = Field(default=None, ge=1, le=2_000)
    """Unset, it is 30 for the lap joint and 50 for the cantilever."""
    thickness_mm: float | None = Field(default=None, ge=0.2, le=200)
    """Unset, it is 2 for the lap joint and 5 for the cantilever."""
    joint_position_ratio: float | None = Field(default=None, ge=0.2, le=0.8)
    """The centre bolt's distance from the clamp, over the length. Unset, it is as published."""
    damping_ratio: float = Field(default=0.001, ge=0.0001, le=0.1)
    """The material's damping of every mode. The air and the joint add to it."""
    microslip: bool = True
    """Whether the joint's friction follows each mode's amplitude within a record. Without it, the
    structure is linear at any one level."""
    mode_count: int | None = Field(default=None, ge=1, le=12)
    """How many modes the rig's band holds. Unset, 6 for the lap joint and 8 for the cantilever."""
    response_channels: int = Field(default=1, ge=1, le=MAX_RESPONSE_CHANNELS)
    """Vibrometers or accelerometers, evenly spaced from the tip towards the clamp."""
    hammer: Literal["none", "automatic", "manual"] = "none"
    """An automatic one strikes whenever the shaker is still and the structure has come to rest."""
    thermometers: tuple[Place, ...] = ()
    """Where there is one, which is also its name."""
    signal_to_noise_db: float = Field(default=35.0, ge=0, le=140)
    """At `forcing_rms`; or on a shaker, at 4 m/s2 and above. Below that the noise stays."""
    gain_drift_ratio: float = Field(default=0.01, ge=0, le=0.2)
    """The standard deviation that each sensor's gain drifts by, over weeks."""
    ambient_rms: float | None = Field(default=None, ge=0, le=100)
    """The floor's own white vibration in the band, in m/s2. Unset, 2 % of `forcing_rms`; or on a
    shaker, none unless the rig listens."""

    @model_validator(mode="after")
    def _check_forcing(self) -> Self:
        # By its value, so that a dump, which states every key, can be read back.
        if self.has_shaker and self.forcing_rms != _FORCING_RMS:
            raise ValueError("forcing_rms does nothing on a shaker: set excitation.levels_rms")
        return self

    @property
    def has_shaker(self) -> bool:
        return self.forcing == "shaker"

    @property
    def has_hammer(self) -> bool:
        return self.hammer != "none"

    @property
    def channel_count(self) -> int:
        """The responses, and on a shaker the base."""
        return self.response_channels + self.has_shaker

    @property
    def faults(self) -> list[Fault]:
        """Those that this rig can have. Only the base's accelerometer can fall."""
        return [f for f in get_args(Fault) if self.has_shaker or f != "fallen_accelerometer"]

    @property
    def beam(self) -> Beam:
        sizes_mm = {
            "length_m": self.length_mm,
            "width_m": self.width_mm,
            "thickness_m": self.thickness_mm,
        }
        given = {name: size / 1000 for name, size in sizes_mm.items() if size is not None}
        return _BEAMS[self.structure].model_copy(update=given)

    def check(self, state: SimulatorState) -> None:
        """Raise `BadInputError` if the state is impossible on this rig."""
        beam = self.beam
        mass_g = 1000 * beam.mass_kg
        bounds = {
            "fault_channel": (0 if self.has_shaker else 1, self.response_channels),
            "crack_position_mm": (0, 1000 * beam.length_m),
            "crack_depth_mm": (0, 1000 * beam.thickness_m * MAX_CRACK_DEPTH_RATIO),
            "added_mass_g": (-MAX_LOST_MASS_RATIO * mass_g, mass_g),
            "mass_position_mm": (0, 1000 * beam.length_m),
        }
        for name, (lowest, highest) in bounds.items():
            value = getattr(state, name)
            if value is not None and not lowest <= value <= round(highest, 9):
                raise BadInputError(
                    f"{name} must be from {lowest:.4g} to {highest:.4g} on this rig, not {value:g}"
                )
        if state.sensor_gains is not None and len(state.sensor_gains) != self.channel_count:
            raise BadInputError(
                f"sensor_gains needs one gain for each of this rig's {self.channel_count} "
                f"channel(s), not {len(state.sensor_gains)}"
            )
        if state.thermometer_fault != "none" and not self.thermometers:
            raise BadInputError("thermometer_fault needs a thermometer, and this rig has none")
        if state.speed_rpm != RATED_SPEED_RPM and self.forcing != "machine":
            raise BadInputError("speed_rpm needs a machine, and this rig has none")
        if state.hammer_blows and not self.has_hammer:
            raise BadInputError("hammer_blows needs a hammer, and this rig has none")
        if state.fault not in self.faults:
            raise BadInputError(f"the fault {state.fault} needs a shaker, and this rig has none")

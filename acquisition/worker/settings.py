"""One rig's `acquisition` table."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from boltwatch.acquisition.backends.ni.sensors import LOWEST_DRIVE_HZ, coupling_gain
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.settings import DeviceSettings, SimulatedSettings, Simulation
from boltwatch.acquisition.backends.simulator.state import HAMMER
from boltwatch.acquisition.drive.limits import (
    DEFAULT_DISPLACEMENT_MM,
    LONGEST_STILLNESS_S,
    Limits,
    motion_per_mm,
)
from boltwatch.acquisition.drive.route import survey_times_s
from boltwatch.acquisition.programmes.impact import ImpactTest
from boltwatch.acquisition.programmes.interface import PassDrive, Programme
from boltwatch.acquisition.programmes.passes import Passes
from boltwatch.acquisition.programmes.schedule import choose_programme
from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.acquisition.settings import Settings
from boltwatch.records.record import MAX_VALUES

_PASSBAND_RATIO = 0.45
_MAX_BLOCK_S = 0.5
_READING_SURVEY_S = 1.5
_DISPLACEMENT_LINES = 50_000
_TYPICAL_CORRECTIONS = 1
_MOST_CORRECTIONS = 4
_LISTENING_AMBIENT_RMS = 2.0
_TYPICAL_MODES_PER_OCTAVE, _MOST_MODES_PER_OCTAVE = 0.5, 2.0

LevelUnit = Literal["m/s2", "m/s", "N"]
_UNITS: dict[str, LevelUnit] = {"accelerometer": "m/s2", "vibrometer": "m/s", "force": "N"}


class AcquisitionSettings(Settings):
    """How a rig is shaken and read. The default is the simulated lap joint."""

    excitation: Excitation = Excitation()
    device: DeviceSettings = Field(default=SimulatedSettings(), validate_default=True)
    sample_rate_hz: float = Field(25600.0, ge=10, le=204_800)
    """The rate to ask for. Records carry the rate that the device granted."""
    segment_s: float = Field(2.5, ge=0.1, le=3600)
    limits: Limits = Limits()
    max_unsupervised_s: float = Field(10.0, ge=2, le=31 * 86400)
    """The shaker ramps down when nothing has been heard from the service for this long."""
    resume_after_restart: bool = False
    """Let hardware that was shaking start again by itself when the service restarts."""
    drive_queue_s: float = Field(1.0, ge=0.3, le=10)
    """Drive queued ahead: the longest stall of the writes, and the wait before a ramp."""
    max_feedback_age_s: float = Field(0.5, ge=0.3, le=10)
    """The drive is cut when the newest sample that the limits have seen is this old."""
    spool_budget_mb: float = Field(500.0, ge=1, le=1_000_000)
    """Disk for segments that the service has not taken yet. Beyond it, the oldest are dropped."""

    @property
    def is_hardware(self) -> bool:
        return isinstance(self.device, NiSettings)

    @property
    def is_simulated(self) -> bool:
        return isinstance(self.device, Simulation)

    @property
    def shakes(self) -> bool:
        return self.excitation.kind not in ("listen", "impact") and self.device.kind != "replay"

    @property
    def waits_for_hits(self) -> bool:
        return self.excitation.kind == "impact" and self.device.kind != "replay"

    @property
    def takes_passes(self) -> bool:
        return self.shakes and self.excitation.has_passes

    @property
    def has_shaker(self) -> bool:
        """Whether the first sensor is a shaker's reference, whatever test is run."""
        if isinstance(self.device, Simulation):
            return self.device.design.has_shaker
        return isinstance(self.device, NiSettings) and self.device.output_channel is not None

    @property
    def level_unit(self) -> LevelUnit:
        """Of the shaker's reference, and so of `excitation.levels_rms`."""
        return _UNITS[self.device.reference.kind] if isinstance(self.device, NiSettings) else "m/s2"

    @property
    def hammer(self) -> str | None:
        """The name of the hammer's channel, if there is one."""
        if isinstance(self.device, Simulation):
            return HAMMER if self.device.design.has_hammer else None
        return self.device.hammer if isinstance(self.device, NiSettings) else None

    @property
    def programme(self) -> Programme:
        if self.waits_for_hits:
            return ImpactTest(self.excitation, self.segment_s)
        return choose_programme(self.excitation, shakes=self.shakes)

    @property
    def band_is_the_rigs(self) -> bool:
        """Whether the drive takes the band of a simulated structure's modes."""
        excitation = self.excitation
        has_band = excitation.kind == "noise" or excitation.has_passes
        is_stated = excitation.band_hz or excitation.frequencies_hz
        return self.is_simulated and has_band and not is_stated

    @property
    def speed(self) -> float:
        """Seconds of signal per second."""
        return 1.0 if isinstance(self.device, NiSettings) else self.device.speed

    @property
    def time_can_wait(self) -> bool:
        """Whether the device makes its signal on demand, so that being late loses nothing."""
        return self.device.kind in ("simulated", "replay")

    @property
    def input_gain(self) -> float:
        """The least share of the driven motion that the input passes."""
        drive = self.programme.drive
        return coupling_gain(drive.band_hz[0]) if drive and self.is_hardware else 1.0

    @property
    def limits_in_force(self) -> Limits:
        """A sine moves the table many times further than noise of the same level and band."""
        if self.is_hardware and self.takes_passes and not self.limits.displacement_peak_mm:
            return self.limits.model_copy(update={"displacement_peak_mm": DEFAULT_DISPLACEMENT_MM})
        return self.limits

    @property
    def block_s(self) -> float:
        """Signal per read or write. NI advises about ten calls a second."""
        return min(0.1 * self.speed, _MAX_BLOCK_S)

    @property
    def queue_s(self) -> float:
        """The length of the drive's queue, in signal time."""
        return 3 * self.block_s if self.time_can_wait else self.drive_queue_s * self.speed

    @property
    def ramp_down_s(self) -> float:
        """The real time from a stop to 0 V."""
        return (self.queue_s + self.excitation.ramp_s) / self.speed

    @property
    def segment_interval_s(self) -> float:
        """The mean signal time from one segment to the next, pauses included."""
        excitation = self.excitation
        if isinstance(passes := self.programme, Passes):
            rest_s = excitation.rest_s / len(excitation.levels_rms) / excitation.segments_per_level
            return rest_s + self._pass_s(passes, _TYPICAL_MODES_PER_OCTAVE)
        if excitation.is_continuous:
            return self.segment_s
        pause_s = excitation.rest_s / len(excitation.levels_rms)
        pause_s += _TYPICAL_CORRECTIONS * self.correction_s
        return self.segment_s + pause_s / excitation.segments_per_level

    @property
    def longest_silence_s(self) -> float:
        """The longest real time between two segments of a running rig."""
        if isinstance(passes := self.programme, Passes):
            pass_s = self._pass_s(passes, _MOST_MODES_PER_OCTAVE)
            return (self.excitation.rest_s + pass_s) / self.speed
        silence_s = self.segment_s
        if not self.excitation.is_continuous:
            silence_s += self.excitation.rest_s + _MOST_CORRECTIONS * self.correction_s
        return silence_s / self.speed

    def _pass_s(self, passes: Passes, modes_per_octave: float) -> float:
        return passes.duration_s(self.queue_s + 2 * self.block_s, modes_per_octave)

    @property
    def correction_s(self) -> float:
        """The signal time to change the level and measure it. A pass's time includes this."""
        drive = self.programme.drive
        if isinstance(drive, PassDrive | None):
            return 0
        return self.queue_s + self.excitation.ramp_s + drive.averaging_s

    def with_rig_band(self) -> Self:
        """Fill in the band of a simulated structure's modes, where the settings name none."""
        if not (isinstance(self.device, Simulation) and self.band_is_the_rigs):
            return self
        from boltwatch.acquisition.backends.simulator.rig import SimulatedRig

        band_hz = SimulatedRig(self.device.design, self.sample_rate_hz).band_hz
        excitation = self.excitation.model_copy(update={"band_hz": band_hz})
        return self.model_copy(update={"excitation": excitation})

    @field_validator("device")
    @classmethod
    def _give_a_listener_something_to_hear(
        cls, device: DeviceSettings, info: ValidationInfo
    ) -> DeviceSettings:
        listens = "excitation" in info.data and info.data["excitation"].kind == "listen"
        if not isinstance(device, Simulation):
            return device
        if "excitation" in info.data and info.data["excitation"].kind == "impact":
            if "hammer" in device.design.model_fields_set:
                return device
            design = device.design.model_copy(update={"hammer": "automatic"})
            return device.model_copy(update={"design": design})
        if not device.design.has_shaker and "excitation" in info.data and not listens:
            raise ValueError(
                f'a rig with design.forcing = "{device.design.forcing}" has no shaker: '
                'set excitation.kind = "listen" or "impact"'
            )
        if listens and device.design.has_shaker and device.design.ambient_rms is None:
            design = device.design.model_copy(update={"ambient_rms": _LISTENING_AMBIENT_RMS})
            return device.model_copy(update={"design": design})
        return device

    @model_validator(mode="after")
    def _check_rates(self) -> Self:
        drive, passband_hz = self.programme.drive, _PASSBAND_RATIO * self.sample_rate_hz
        if drive and not self.band_is_the_rigs and drive.band_hz[1] > passband_hz:
            raise ValueError(
                f"the excitation reaches {drive.band_hz[1]:g} Hz, but sample_rate_hz = "
                f"{self.sample_rate_hz:g} carries only {passband_hz:g} Hz: lower the excitation's "
                "band_hz or frequency_hz, or raise the rate"
            )
        match self.device:
            case NiSettings():
                channel_count = len(self.device.vibration_sensors)
            case Simulation():
                channel_count = self.device.design.channel_count
            case _:
                channel_count = 1
        if channel_count * self.segment_s * self.sample_rate_hz > MAX_VALUES:
            raise ValueError(
                f"a segment would hold over {MAX_VALUES} samples: lower segment_s or sample_rate_hz"
            )
        if isinstance(drive, PassDrive):
            survey_s = sum(survey_times_s(drive.band_hz[0]))
            if channel_count * survey_s * self.sample_rate_hz > MAX_VALUES:
                raise ValueError(
                    f"the survey of {survey_s:.0f} s before each pass would hold over "
                    f"{MAX_VALUES} samples: lower sample_rate_hz"
                )
        return self

    @model_validator(mode="after")
    def _check_impacts(self) -> Self:
        if not self.waits_for_hits:
            return self
        if self.is_simulated and not self.hammer:
            raise ValueError('nothing can hit this simulated rig: set design.hammer = "automatic"')
        if (self.excitation.pre_trigger_s or 0) > self.segment_s / 4:
            raise ValueError("excitation.pre_trigger_s may be a quarter of segment_s at most")
        return self

    @model_validator(mode="after")
    def _check_replay(self) -> Self:
        if self.device.kind == "replay" and self.excitation.rest_s:
            raise ValueError("a replay plays without a pause: leave out excitation.rest_s")
        return self

    @model_validator(mode="after")
    def _check_displacement(self) -> Self:
        """A pass lowers its level to keep the limit. Other drives cannot, and so are refused."""
        limit_mm = self.limits.displacement_peak_mm
        if not (limit_mm and (drive := self.with_rig_band().programme.drive)):
            return self
        per_mm = motion_per_mm(self.level_unit, np.linspace(*drive.band_hz, _DISPLACEMENT_LINES))
        if per_mm is None:
            raise ValueError("limits.displacement_peak_mm needs a reference that measures motion")
        level = max(self.excitation.levels_rms)
        peak_mm = drive.crest_factor * level * np.sqrt(np.mean(per_mm**-2))
        if peak_mm > limit_mm and not self.takes_passes:
            raise ValueError(
                f"a level of {level:g} from {drive.band_hz[0]:g} Hz would move the reference by "
                f"{peak_mm:.2g} mm, and limits.displacement_peak_mm is {limit_mm:g}: lower the "
                "level, or raise the frequency"
            )
        return self

    @model_validator(mode="after")
    def _check_hardware_limits(self) -> Self:
        if not (isinstance(self.device, NiSettings) and (drive := self.programme.drive)):
            return self
        if self.device.output_channel is None:
            raise ValueError('set device.output_channel, or excitation.kind = "listen"')
        needed = ("drive_peak_v", "reference_peak", "response_peak")
        if missing := [f"limits.{name}" for name in needed if not getattr(self.limits, name)]:
            raise ValueError(f"a real shaker needs its limits: set {', '.join(missing)}")
        is_force = self.device.reference.kind == "force"
        if is_force and "levels_rms" not in self.excitation.model_fields_set:
            raise ValueError(
                f"the reference {self.device.reference.name!r} measures force, so the default "
                "level does not suit it: set excitation.levels_rms, in N like limits.reference_peak"
            )
        if (lowest_hz := drive.band_hz[0]) < LOWEST_DRIVE_HZ:
            raise ValueError(
                f"the excitation reaches down to {lowest_hz:g} Hz, where the input's AC coupling "
                "hides motion from the limits: raise the excitation's band_hz or frequency_hz to "
                f"{LOWEST_DRIVE_HZ:g} Hz or more"
            )
        if self.takes_passes and not self.resume_after_restart:
            still_s = survey_times_s(lowest_hz)[1] + self.queue_s + _READING_SURVEY_S
            if still_s > LONGEST_STILLNESS_S:
                raise ValueError(
                    f"the shaker would lie still for {still_s:.0f} s after each survey, and might "
                    "be taken to be off: lower drive_queue_s"
                )
        return self

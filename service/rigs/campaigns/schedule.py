"""A plan that its rig has accepted, as a row of steps. No reconfiguration changes it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product, takewhile
from typing import Self

from pydantic import BaseModel

from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.acquisition.programmes.settings import MOST_HITS, Excitation
from boltwatch.acquisition.worker.on_demand import OrderedTest
from boltwatch.acquisition.worker.settings import AcquisitionSettings

_SAMPLE_BYTES = 4


class Instruments(BaseModel, frozen=True):
    """What all of a campaign's records must share, if one baseline is to learn from them."""

    is_real: bool
    sample_rate_hz: float
    channels: tuple[str, ...]
    level_unit: str

    @classmethod
    def of(cls, rig: AcquisitionSettings) -> Self:
        channels: list[str] = []
        if isinstance(rig.device, NiSettings):
            channels = [sensor.name for sensor in rig.device.vibration_sensors]
        elif isinstance(rig.device, Simulation):
            channels = [str(number + 1) for number in range(rig.device.design.channel_count)]
        return cls(
            is_real=rig.is_hardware,
            sample_rate_hz=rig.sample_rate_hz,
            channels=tuple(channels),
            level_unit=rig.level_unit,
        )

    def __str__(self) -> str:
        kind = "real" if self.is_real else "simulated"
        channels = f"the {kind} channels {', '.join(self.channels)}"
        return f"{channels} at {self.sample_rate_hz:g} Hz, with levels in {self.level_unit}"


class ScheduledTest(BaseModel, frozen=True):
    name: str
    excitation: Excitation
    segment_s: float
    levels_rms: tuple[float, ...]
    """Empty for one that drives no shaker."""
    repeats: int
    lead_in_s: float
    """The real time that a step is expected to take beside its records."""
    record_s: float
    longest_record_s: float

    @property
    def shakes(self) -> bool:
        return bool(self.levels_rms)

    @property
    def waits_for_hits(self) -> bool:
        return self.excitation.kind == "impact"

    @property
    def step_count(self) -> int:
        return len(self.levels_rms) or 1


@dataclass(frozen=True)
class Step:
    """One test at one level, on the joint in one state."""

    setting: int
    """Rises each time that the bolts are set."""
    assembly: str
    torque_nm: float
    test: ScheduledTest
    level_rms: float | None
    level_unit: str

    @property
    def duration_s(self) -> float:
        return self.test.lead_in_s + self.test.repeats * self.test.record_s

    def follows_freely(self, last: "Step") -> bool:
        """Whether nobody has to come to the rig, or leave it, in between."""
        is_hands_off = self.test.shakes and last.test.shakes
        return self.setting == last.setting and is_hands_off

    def order(self, kept: int = 0) -> OrderedTest:
        """For the records that it lacks."""
        own: dict[str, object] = {"levels_rms": (self.level_rms,)} if self.level_rms else {}
        if self.test.waits_for_hits:
            own["hits"] = min(self.test.repeats - kept, MOST_HITS)
        return OrderedTest.new(self.test.excitation.model_copy(update=own), self.test.segment_s)

    def __str__(self) -> str:
        level = f" at {self.level_rms:g} {self.level_unit} RMS" if self.level_rms else ""
        return f"assembly {self.assembly}, {self.torque_nm:g} N m, {self.test.name}{level}"


class Schedule(BaseModel, frozen=True):
    digest: str
    """Of the plan as it was written, less comments and layout."""
    assemblies: tuple[str, ...]
    torques_nm: tuple[float, ...]
    healthy_from_nm: float
    retries: int
    tests: tuple[ScheduledTest, ...]
    instruments: Instruments

    @property
    def setting_count(self) -> int:
        return len(self.assemblies) * len(self.torques_nm)

    @property
    def step_count(self) -> int:
        return self.setting_count * sum(test.step_count for test in self.tests)

    @property
    def record_count(self) -> int:
        return self.setting_count * sum(test.step_count * test.repeats for test in self.tests)

    @property
    def size_bytes(self) -> float:
        """Of its time records, beside which a pass's frequency response is nothing."""
        timed = [test for test in self.tests if not test.excitation.has_passes]
        setting_s = sum(test.step_count * test.repeats * test.segment_s for test in timed)
        samples_per_s = len(self.instruments.channels) * self.instruments.sample_rate_hz
        return self.setting_count * setting_s * samples_per_s * _SAMPLE_BYTES

    @cached_property
    def steps(self) -> list[Step]:
        return [
            Step(setting, assembly, torque_nm, test, level_rms, self.instruments.level_unit)
            for setting, (assembly, torque_nm) in enumerate(
                product(self.assemblies, self.torques_nm)
            )
            for test in self.tests
            for level_rms in test.levels_rms or [None]
        ]

    def run_from(self, index: int) -> list[Step]:
        """The steps that one word of a person sets going."""
        first, *later = self.steps[index:]
        return [first, *takewhile(lambda step: step.follows_freely(first), later)]


@lru_cache(maxsize=16)
def stored_schedule(plan_json: str) -> Schedule:
    return Schedule.model_validate_json(plan_json)

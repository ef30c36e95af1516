"""A campaign's plan as people write it, and the checks that it must pass on its rig."""

import hashlib
import json
import math
import tomllib
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, ValidationError, field_validator, model_validator

from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.acquisition.settings import Settings
from boltwatch.acquisition.worker.on_demand import OrderedTest
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.errors import BadInputError, naming
from boltwatch.service.config.schema import MAX_TAKE_SEGMENTS
from boltwatch.service.errors import describe_invalid
from boltwatch.service.housekeeping.space import GB
from boltwatch.service.rigs.campaigns.schedule import Instruments, Schedule, ScheduledTest

MAX_PLAN_CHARACTERS = 50_000
MAX_STEPS = 10_000
MAX_RECORDS = 100_000
_MAX_ASSEMBLIES = 100
_MOST_OF_THE_STORE = 0.5
_NOT_FOR_A_TEST = {
    "segments_per_level": "repeats says how many records a step takes",
    "hits": "repeats says how many hits a step takes",
    "rest_s": "a campaign rests only for work on the joint",
    "ramp_s": "a test ramps as the rig is configured to",
}
_CORRECTIONS_TO_LEVEL = 5
"""The usual number from silence, with the probes and the flattening."""

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]
_Repeats = Annotated[int, Field(ge=1, le=MAX_TAKE_SEGMENTS, strict=True)]
_Torque = Annotated[float, Field(ge=0, le=1e6, strict=True)]


class PlannedTest(Excitation):
    name: _Name | None = None
    """Of its folder and its manifest. By default, its kind."""
    repeats: _Repeats | None = None
    segment_s: float | None = None


class Plan(Settings):
    assemblies: tuple[_Name, ...] = Field(("1",), min_length=1, max_length=_MAX_ASSEMBLIES)
    """How many, or their names. The joint is taken apart between them."""
    torques_nm: tuple[_Torque, ...] = Field(min_length=1, max_length=100)
    """In the order in which each assembly goes through them."""
    healthy_from_nm: _Torque | None = None
    """The lowest torque that counts as tight. By default, only the highest does."""
    levels_rms: tuple[PositiveFloat, ...] | None = Field(None, min_length=1, max_length=32)
    """For each test that shakes, and names none of its own."""
    repeats: _Repeats = 4
    """Records at each step."""
    retries: int = Field(3, ge=0, le=100, strict=True)
    """Bad records that a step repeats before it asks."""
    tests: tuple[PlannedTest, ...] = Field(min_length=1, max_length=16)

    @field_validator("assemblies", mode="before")
    @classmethod
    def _number_them(cls, given: Any) -> Any:
        if type(given) is not int:
            return given
        if not 1 <= given <= _MAX_ASSEMBLIES:
            raise ValueError(f"it must be from 1 to {_MAX_ASSEMBLIES}, or a list of names")
        return [str(number + 1) for number in range(given)]

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        test_names = [test.name or test.kind for test in self.tests]
        for key, names in {"assemblies": self.assemblies, "tests": test_names}.items():
            name, count = Counter(map(str.casefold, names)).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{key}: {count} are called {name!r}: give each its own name")
        if (self.healthy_from_nm or 0) > max(self.torques_nm):
            raise ValueError("healthy_from_nm: it is above every torque, so nothing would be tight")
        return self


def read_plan(text: str, rig: AcquisitionSettings, store_bytes: float = math.inf) -> Schedule:
    """Raises `BadInputError`, naming the key, unless the rig can be ordered to do all of it."""
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"))
        plan = Plan.model_validate(_with_the_rigs_signal(document, rig.excitation))
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"the plan is not TOML: {error}") from error
    except RecursionError:
        raise BadInputError("the plan is nested too deeply") from None
    except ValidationError as error:
        raise BadInputError(describe_invalid(error.errors())) from None
    _check_torques(plan, rig)
    tests = []
    for index, test in enumerate(plan.tests):
        with naming(f"tests[{index}]"):
            tests.append(_scheduled(test, plan, rig))
    schedule = Schedule(
        digest=hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:16],
        assemblies=plan.assemblies,
        torques_nm=plan.torques_nm,
        healthy_from_nm=max(plan.torques_nm)
        if plan.healthy_from_nm is None
        else plan.healthy_from_nm,
        retries=plan.retries,
        tests=tuple(tests),
        instruments=Instruments.of(rig),
    )
    if schedule.step_count > MAX_STEPS or schedule.record_count > MAX_RECORDS:
        raise BadInputError(
            f"the plan has {schedule.step_count:,} steps and {schedule.record_count:,} records, "
            f"and the limits are {MAX_STEPS:,} and {MAX_RECORDS:,}: divide it"
        )
    if schedule.size_bytes > (room_bytes := _MOST_OF_THE_STORE * store_bytes):
        raise BadInputError(
            f"the records would take {schedule.size_bytes / GB:.2g} GB and push out the rigs' "
            f"history, as a campaign has room for {room_bytes / GB:.2g} GB: divide the plan, or "
            "raise storage.budget_gb"
        )
    return schedule


def _with_the_rigs_signal(document: dict[str, Any], own: Excitation) -> dict[str, Any]:
    """A test of the rig's own kind keeps its band and so on, which were chosen for that shaker."""
    tests = document.get("tests", [{}])
    if not (isinstance(tests, list) and all(isinstance(test, dict) for test in tests)):
        raise BadInputError("tests: begin each one with [[tests]]")
    signal = own.model_dump(exclude={"levels_rms", *_NOT_FOR_A_TEST}, exclude_defaults=True)
    filled = []
    for index, test in enumerate(tests):
        if key := min(test.keys() & _NOT_FOR_A_TEST.keys(), default=None):
            raise BadInputError(f"tests[{index}].{key}: leave it out, as {_NOT_FOR_A_TEST[key]}")
        inherited = dict(signal) if test.get("kind", own.kind) == own.kind else {}
        if test.keys() & {"band_hz", "frequencies_hz"}:
            inherited |= {"band_hz": None, "frequencies_hz": None}
        filled.append(inherited | test)
    return document | {"tests": filled}


def _check_torques(plan: Plan, rig: AcquisitionSettings) -> None:
    if isinstance(rig.device, Simulation):
        try:
            rig.device.state.changed(torque_nm=max(plan.torques_nm))
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise BadInputError(f"torques_nm: {problem} on a simulated rig, in N m") from None


def _scheduled(test: PlannedTest, plan: Plan, rig: AcquisitionSettings) -> ScheduledTest:
    stated = test.model_dump(include=set(Excitation.model_fields), exclude_unset=True)
    if test.direction == "both":
        raise BadInputError('direction: list one test "up" and one "down", to tell them apart')
    own_levels = rig.excitation.levels_rms if test.kind == rig.excitation.kind else None
    levels_rms = stated.get("levels_rms") or plan.levels_rms or own_levels
    excitation = Excitation.model_validate(stated)
    if not rig.model_copy(update={"excitation": excitation}).shakes:
        levels_rms = ()
    elif levels_rms is None:
        raise BadInputError("give levels_rms: the rig's own are for another kind of excitation")
    else:
        excitation = excitation.model_copy(update={"levels_rms": (max(levels_rms),)})
    segment_s = rig.segment_s if test.segment_s is None else test.segment_s
    settings = check_test(OrderedTest.new(excitation, segment_s), rig)
    lead_in_s = settings.device.settle_s if isinstance(settings.device, NiSettings) else 0.0
    if settings.shakes:
        lead_in_s += _CORRECTIONS_TO_LEVEL * settings.correction_s
    elif "levels_rms" in stated:
        raise BadInputError(f'leave out levels_rms: "{test.kind}" drives no shaker')
    return ScheduledTest(
        name=test.name or test.kind,
        excitation=excitation,
        segment_s=segment_s,
        levels_rms=levels_rms,
        repeats=test.repeats or plan.repeats,
        lead_in_s=lead_in_s / settings.speed + settings.ramp_down_s,
        record_s=settings.segment_interval_s / settings.speed,
        longest_record_s=settings.longest_silence_s,
    )


def check_test(test: OrderedTest, rig: AcquisitionSettings) -> AcquisitionSettings:
    """The rig's settings for the test, unless the worker would refuse it or be sure to abort."""
    settings = test.on(rig)
    if (drive := settings.programme.drive) and (limit := rig.limits.reference_peak):
        level_rms = max(test.excitation.levels_rms)
        if (peak := drive.crest_factor * level_rms) > limit:
            raise BadInputError(
                f"levels_rms: {level_rms:g} has peaks of {peak:.3g} or more, and the rig's "
                f"limits.reference_peak is {limit:g}"
            )
    return settings

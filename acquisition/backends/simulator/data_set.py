"""A labelled data set from the simulated lap joint: a folder of records and their manifest."""

import math
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import (
    MAX_SPEED_RPM,
    TIGHT_NM,
    RigDesign,
    SimulatorState,
)
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.acquisition.files.writers.tables import Cell, write_csv
from boltwatch.acquisition.settings import Settings
from boltwatch.records.errors import BadInputError

MAX_RECORDS = 100_000
MAX_VALUES_PER_RECORD = 20_000_000

_OUTER_BOLTS = (1, 3)
_DAY_S, _RECORDS_PER_DAY = 86400, 24
_BYTES_PER_VALUE = {"tdms": 4, "wav": 4, "npz": 4, "csv": 20, "uff": 21}


class DataSetPlan(Settings):
    """Each assembly is recorded tight, and then at each lower torque in turn."""

    assemblies: int = Field(ge=1, le=MAX_RECORDS)
    tight_records: int = Field(ge=1, le=MAX_RECORDS)
    """For each assembly and level."""
    loose_records: int = Field(ge=0, le=MAX_RECORDS)
    """For each assembly, level, torque and pattern."""
    torque_nm: tuple[Annotated[float, Field(ge=0, lt=TIGHT_NM)], ...]
    healthy_from_nm: float = Field(ge=0, le=TIGHT_NM)
    level_rms: tuple[Annotated[float, Field(ge=0.1, le=50)], ...] = Field(min_length=1)
    speed_rpm: tuple[Annotated[float, Field(gt=0, le=MAX_SPEED_RPM)], ...] = ()
    """A machine takes these in turn, each for one record at every level."""
    temperature_swing_k: float = Field(ge=0, le=60)
    patterns: bool
    """Whether each bolt is also loosened alone."""
    duration_s: float = Field(ge=0.1, le=600)
    sample_rate_hz: float = Field(ge=4500, le=204_800)
    file_format: Literal["tdms", "wav", "npz", "csv", "uff"]

    @property
    def loosened_bolts(self) -> list[tuple[int, ...]]:
        return [_OUTER_BOLTS, (1,), (2,), (3,)] if self.patterns else [_OUTER_BOLTS]

    @property
    def record_count(self) -> int:
        loose = self.loose_records * len(self.torque_nm) * len(self.loosened_bolts)
        return self.assemblies * len(self.level_rms) * (self.tight_records + loose)


def write_data_set(
    plan: DataSetPlan, design: RigDesign, folder: Path, progress: Callable[[int, int], None]
) -> Path:
    """Fill a new or empty folder, and return the manifest, which is written last."""
    _check_room(plan, design, folder)
    rig = SimulatedRig(design, plan.sample_rate_hz)
    (folder / "records").mkdir(parents=True)
    rows: list[list[Cell]] = []
    for number, (assembly, bolts, torque_nm, level_rms) in enumerate(_conditions(plan)):
        phase = 2 * math.pi * number / _RECORDS_PER_DAY
        temperature_c = round(20 + plan.temperature_swing_k * math.sin(phase), 1)
        torques_nm = [torque_nm if bolt in bolts else TIGHT_NM for bolt in (1, 2, 3)]
        rig.adjust(
            SimulatorState().changed(
                bolt_torques_nm=torques_nm, assembly=assembly, temperature_c=temperature_c
            )
        )
        turn = number // len(plan.level_rms)
        speeds_rpm = [plan.speed_rpm[turn % len(plan.speed_rpm)]] if plan.speed_rpm else []
        if speeds_rpm:
            rig.adjust(rig.state.changed(speed_rpm=speeds_rpm[0]))
        name = f"records/{number + 1:05}.{plan.file_format}"
        write_record(rig.record(plan.duration_s, level_rms), folder / name)
        rig.pass_time(_DAY_S / _RECORDS_PER_DAY - plan.duration_s)
        is_healthy = torque_nm >= plan.healthy_from_nm
        rows.append(
            [
                name,
                "healthy" if is_healthy else "damaged",
                # One bolt alone moves the modes differently, and would spoil the calibration.
                torque_nm if bolts == _OUTER_BOLTS else None,
                f"A{assembly}",
                temperature_c,
                *([level_rms] if plan.level_rms[1:] else []),
                *speeds_rpm,
                *([None if is_healthy else _pattern(bolts)] if plan.patterns else []),
            ]
        )
        progress(number + 1, plan.record_count)
    headings = ["file", "state", "torque [Nm]", "assembly", "temperature [degC]"]
    headings += ["level [m/s2]"] * (len(plan.level_rms) > 1)
    headings += ["speed_rpm"] * bool(plan.speed_rpm) + ["pattern"] * plan.patterns
    manifest = folder / "manifest.csv"
    write_csv(manifest, headings, rows)
    return manifest


def _conditions(plan: DataSetPlan) -> Iterator[tuple[int, tuple[int, ...], float, float]]:
    """Each record's assembly, loosened bolts, their torque, and level, in the order measured."""
    steps: list[tuple[tuple[int, ...], float, int]] = [(_OUTER_BOLTS, TIGHT_NM, plan.tight_records)]
    for bolts in plan.loosened_bolts:
        steps += [(bolts, torque_nm, plan.loose_records) for torque_nm in plan.torque_nm]
    for assembly in range(1, plan.assemblies + 1):
        for bolts, torque_nm, count in steps:
            for level_rms in plan.level_rms * count:
                yield assembly, bolts, torque_nm, level_rms


def _pattern(bolts: tuple[int, ...]) -> str:
    return f"bolt {bolts[0]}" if len(bolts) == 1 else "outer bolts"


def _check_room(plan: DataSetPlan, design: RigDesign, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInputError(f"{folder} is already in use: name a new or empty folder")
    if plan.record_count > MAX_RECORDS:
        raise BadInputError(f"that is {plan.record_count:,} records; the limit is {MAX_RECORDS:,}")
    values = round(plan.duration_s * plan.sample_rate_hz) * design.channel_count
    if values > MAX_VALUES_PER_RECORD:
        raise BadInputError(
            f"a record would hold {values:,} values; the limit is {MAX_VALUES_PER_RECORD:,}"
        )
    needed = plan.record_count * values * _BYTES_PER_VALUE[plan.file_format]
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(nearest).free
    if needed > free:
        raise BadInputError(
            f"the data set needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free"
        )

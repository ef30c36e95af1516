"""Inspections of the joint, and the conditions that the baseline has yet to learn."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Self, get_args

import numpy as np
from fastapi import APIRouter
from pydantic import model_validator

from boltwatch.models.baseline import LEVEL_MARGIN
from boltwatch.models.temperature.model import THERMOMETER_ERROR_K
from boltwatch.service.api.parameters import Body, Note, Responder, TheRig, Viewer, require_role
from boltwatch.service.rigs.inspections import Found, Inspection, record_inspection
from boltwatch.service.rigs.offer import offered_segments
from boltwatch.service.store.baselines import BaselineVersion, read_version
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.rig_state import InspectionOutcome, read_state
from boltwatch.service.store.takes import Take, rig_takes
from boltwatch.service.store.trends import Trend, hours_with_data, read_trend

_YEAR = timedelta(days=365)
_DAYS_PER_MONTH = 30
_SPEED_MARGIN = 1.05

Ends = tuple[float, float]

router = APIRouter(prefix="/rigs/{rig}", tags=["baselines"])


class InspectionRequest(Body):
    found: Found
    learn: bool = False
    """Make a tight take of the segments on offer, and retrain. Only for an operator."""
    note: Note | None = None

    @model_validator(mode="after")
    def _learns_only_what_is_tight(self) -> Self:
        if self.learn and self.found != "tight":
            raise ValueError("only a joint that was found tight can be learned")
        return self


class Offer(Stored):
    """The kept segments that would be learned if the joint were found tight now."""

    segments: int
    changed: int
    """How many of them the baseline called changed."""
    since: datetime | None
    temperatures_c: Ends | None


class Inspections(Stored):
    outcomes: dict[InspectionOutcome, int]
    watched_days: float
    """Counting each hour in which a segment was scored."""
    false_alarms_per_month: float | None
    """Those that an inspection showed to be false. Null until there has been one of any outcome."""
    offer: Offer


class Range(Stored):
    covered: Ends | None
    """By the tight records of the active baseline."""
    met: Ends | None
    """In the last year."""
    is_exceeded: bool
    """Whether the rig has been well beyond what is covered."""


class Coverage(Stored):
    temperature_c: Range
    level_rms: Range
    speed_rpm: Range


@router.post("/inspections", status_code=201)
def add_inspection(caller: Responder, rig: TheRig, request: InspectionRequest) -> Inspection:
    """Say how the bolts were found. Record this before any retightening."""
    if request.learn:
        require_role(caller, "learning from an inspection", "operator")
    with rig.edit() as edit:
        return record_inspection(
            edit, request.found, caller.name, request.note, learn=request.learn
        )


@router.get("/inspections")
def read_inspections(_: Viewer, rig: TheRig) -> Inspections:
    """What they have found so far, and what the next one could teach. The logbook lists them."""
    with rig.database.read() as connection:
        state = read_state(connection, rig.id)
        kept = offered_segments(connection, rig.id, state)
        days = hours_with_data(connection, rig.id) / 24
    outcomes = dict.fromkeys(get_args(InspectionOutcome), 0) | state.inspections
    months = days / _DAYS_PER_MONTH if state.inspections else 0
    return Inspections(
        outcomes=outcomes,
        watched_days=days,
        false_alarms_per_month=outcomes["false_alarm"] / months if months else None,
        offer=Offer(
            segments=len(kept),
            changed=sum(each.verdict == "changed" for each in kept),
            since=kept[0].recording.time if kept else None,
            temperatures_c=_ends(each.recording.temperature_c for each in kept),
        ),
    )


@router.get("/coverage")
def read_coverage(_: Viewer, rig: TheRig) -> Coverage:
    """The conditions that the active baseline was trained on, beside those that the rig has met."""
    now = rig.clock()
    with rig.database.read() as connection:
        number = read_state(connection, rig.id).baseline
        version = read_version(connection, rig.id, number) if number else None
        summary, since = version and version.summary, now - _YEAR
        renewed = version and _when_renewed(rig_takes(connection, rig.id), version)
        since = max(since, renewed or since)
        trend = read_trend(connection, rig.id, since, now, _YEAR // timedelta(hours=1))

    def compare(name: str, field: str, ratio: float = 1, margin: float = 0) -> Range:
        covered, met = getattr(summary, field, None), _met(trend, name, since == renewed)
        is_exceeded = False
        if covered and met:
            is_exceeded = (
                met[0] < covered[0] / ratio - margin or met[1] > covered[1] * ratio + margin
            )
        return Range(covered=covered, met=met, is_exceeded=is_exceeded)

    return Coverage(
        temperature_c=compare("temperature_c", "temperatures_c", margin=THERMOMETER_ERROR_K),
        level_rms=compare("level_rms", "levels_rms", LEVEL_MARGIN),
        speed_rpm=compare("speed_rpm", "speeds_rpm", _SPEED_MARGIN),
    )


def _when_renewed(takes: Sequence[Take], version: BaselineVersion) -> datetime | None:
    """When the baseline's structure replaced another, whose levels may have had another unit."""
    structure = next((take.structure for take in takes if take.id in version.takes), 0)
    return min(
        (t.created_at for t in takes if structure and t.structure == structure), default=None
    )


def _met(trend: Trend, name: str, is_renewed: bool) -> Ends | None:
    if name not in trend.names:
        return None
    # The first bucket may reach back to the earlier structure.
    cells = slice(int(is_renewed), None), trend.names.index(name)
    values = np.append(trend.minimum[cells], trend.maximum[cells])
    # A machine at rest is not judged, so there is nothing to cover.
    return _ends(values[values > 0 if name == "speed_rpm" else np.isfinite(values)].tolist())


def _ends(values: Iterable[float | None]) -> Ends | None:
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else None

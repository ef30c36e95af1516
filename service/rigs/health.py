"""A rig's state in one word, with the reason. Only fresh, judged data can make it healthy."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from boltwatch.service.alarms.wording import describe_change, describe_shifts, sentence
from boltwatch.service.config.asset import Asset
from boltwatch.service.rigs.commissioning import why_it_cannot_be_commissioned
from boltwatch.service.rigs.reading import Reading
from boltwatch.service.rigs.rig import Rig, in_batches
from boltwatch.service.rigs.shaker import Acquisition
from boltwatch.service.rigs.silence import describe_silence
from boltwatch.service.store.alarms import Alarm, open_alarms_of_rigs
from boltwatch.service.store.jobs import Training, unfinished_jobs
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.results import Result, results_by_id
from boltwatch.service.store.rig_state import Maintenance, RigState, read_states
from boltwatch.service.store.takes import Take, takes_by_id

HealthState = Literal[
    "alarm", "fault", "stale", "warning", "stopped", "commissioning", "idle", "healthy"
]
"""Worst first."""
_STATES = get_args(HealthState)
_SOON_S = 30


class Health(Stored, Asset):
    rig: str
    state: HealthState = "stale"
    reason: str = ""
    device: str | None
    """The kind of device; null for a rig that takes uploads only."""
    last_data_at: datetime | None
    stale_after_s: float
    latest: Result | None
    baseline: int | None
    assembly: str | None
    alarms: list[Alarm]
    """Those not yet back to normal."""
    acquisition: Acquisition | None
    take: Take | None
    """The take that is collecting."""
    campaign: int | None
    """The id of the campaign that has the rig."""
    training: bool
    training_error: str | None
    """Why the last training gave no baseline, until another is made or activated."""
    held_back: str | None
    """Why the newest baseline has not taken over, until another is made or activated."""
    maintenance: Maintenance | None
    retired: bool = False
    is_judged: bool = Field(default=False, exclude=True)
    """Whether `latest` speaks of the joint as it is now."""

    def as_reading(self) -> Reading:
        return Reading(self.model_dump_json(), self.state, self.is_judged)


def worst_first(health: Health) -> tuple[object, ...]:
    """Sorts by state, then by the most urgent alarm. A rig in maintenance is in someone's hands."""
    urgency = min((alarm.urgency for alarm in health.alarms), default=(True, True, 1))
    return _STATES.index(health.state), health.maintenance is not None, urgency, health.rig


def health_of(rigs: Sequence[Rig]) -> Iterator[Health]:
    for batch in in_batches(rigs):
        yield from _health_of_batch(batch)


def _health_of_batch(rigs: Sequence[Rig]) -> list[Health]:
    database, now = rigs[0].database, rigs[0].clock()
    rig_ids = [rig.id for rig in rigs]
    with database.read() as connection:
        states = read_states(connection, rig_ids)
        alarms = open_alarms_of_rigs(connection, rig_ids)
        jobs = unfinished_jobs(connection, rig_ids)
        results = results_by_id(connection, [s.latest_result_id or 0 for s in states.values()])
        take_ids = [state.collecting_take for state in states.values() if state.collecting_take]
        takes = takes_by_id(connection, take_ids)
    training = {
        job.rig_id for job in jobs if isinstance(job.task, Training) and job.status != "collecting"
    }

    def describe(rig: Rig, state: RigState) -> Health:
        acquisition = rig.settings.acquisition
        health = Health(
            rig=rig.name,
            **rig.settings.asset_fields(),
            device=acquisition.device.kind if acquisition else None,
            last_data_at=state.position.time if state.position else None,
            stale_after_s=rig.stale_after.total_seconds(),
            latest=results.get(state.latest_result_id or 0),
            baseline=state.baseline,
            assembly=state.assembly,
            alarms=[alarm.at(rig.settings) for alarm in alarms[rig.id]],
            acquisition=Acquisition.of(state.shaker) if acquisition else None,
            take=takes.get(state.collecting_take or 0),
            campaign=state.campaign.id if state.campaign else None,
            training=rig.id in training,
            training_error=state.training_error,
            held_back=state.held_back,
            maintenance=state.maintenance,
            retired=rig.settings.retired,
        )
        trouble = _shaker_trouble(rig, health) or _campaign_at_work(state)
        trouble = trouble or _data_trouble(rig, state, health, now)
        health.state, health.reason = _judge(rig, state, health, trouble, now)
        if not trouble and health.state != "commissioning" and (latest := health.latest):
            health.is_judged = latest.is_judged and rig.is_fresh(latest.time, now)
        return health

    return [describe(rig, states[rig.id]) for rig in rigs]


def _judge(
    rig: Rig,
    state: RigState,
    health: Health,
    trouble: tuple[HealthState, str] | None,
    now: datetime,
) -> tuple[HealthState, str]:
    active = {alarm.kind: alarm for alarm in health.alarms if alarm.active}
    latest = health.latest
    if joint := active.get("joint"):
        return "alarm", _alarm_reason(joint, state, latest, trouble[1] if trouble else None)
    if trouble:
        return trouble
    if latest is None or latest.baseline is None:
        obstacle = why_it_cannot_be_commissioned(rig.settings)
        return "commissioning", sentence(obstacle) if obstacle else _commissioning_step(
            state, health
        )
    if state.evidence.level != "quiet":
        if latest.verdict == "changed":
            return "warning", f"Evidence of a change is mounting. {describe_change(latest)}"
        why = _why_no_evidence(state, latest) or ""
        return "warning", f"Some recent segments differed from the baseline. {why}".strip()
    if latest.verdict == "healthy" and not rig.is_fresh(latest.time, now):  # It waits for hits.
        when = f"{latest.time:%Y-%m-%d %H:%M:%S} UTC"
        return "idle", f"Nothing has been measured since {when}, when the joint looked tight."
    if latest.verdict == "idle":
        return "idle", _describe_idleness(latest)
    if latest.verdict == "changed":
        # The next segment settles it, but that of a burst or an upload may be days away.
        acquisition = rig.settings.acquisition
        is_next_soon = acquisition is not None and acquisition.longest_silence_s <= _SOON_S
        is_next_soon &= not (health.acquisition and health.acquisition.hits)
        reason = f"One segment differs, too little for an alarm. {describe_change(latest)}"
        return "healthy" if is_next_soon else "warning", reason
    if conditions := active.get("conditions"):
        return "warning", _conditions_reason(conditions, latest)
    remarks = ["the structure responds as it did when it was tight", *latest.notes]
    return "healthy", " ".join(map(sentence, remarks))


def _alarm_reason(joint: Alarm, state: RigState, latest: Result | None, trouble: str | None) -> str:
    shifts = state.lasting.shifts if state.evidence.level != "alarm" else []
    if latest and shifts and not (trouble or _why_no_evidence(state, latest)):
        if any(shift.is_showing for shift in shifts):
            return describe_shifts(shifts, latest)
        return (
            f"When the alarm was raised: {joint.message} More segments must show that it has gone."
        )
    if latest and latest.verdict == "changed":
        return " ".join(filter(None, [describe_change(latest), trouble]))
    if trouble := trouble or _why_no_evidence(state, latest):
        return f"When the alarm was raised: {joint.message} {trouble}"
    return "The latest segment looks tight; more are needed to clear the alarm."


def _conditions_reason(conditions: Alarm, latest: Result) -> str:
    """The latest result's notes are more recent than the alarm's message."""
    remarks = latest.notes if latest.cause == "weather" and latest.notes else [conditions.message]
    return " ".join(map(sentence, ["the joint shows no loosening", *remarks]))


def _why_no_evidence(state: RigState, latest: Result | None) -> str | None:
    if latest and latest.verdict == "idle":
        return _describe_idleness(latest)
    if latest and latest.repeated:
        return "The latest segment is a copy of an earlier one."
    if state.unseen_suspects:
        what = ", ".join(sorted(state.unseen_suspects))
        return f"The latest segment does not show {what}, so it is no evidence of health."
    return None


def _describe_idleness(latest: Result) -> str:
    return f"{sentence(latest.reason or 'the machine is off')} Nothing is judged meanwhile."


def _shaker_trouble(rig: Rig, health: Health) -> tuple[HealthState, str] | None:
    if rig.settings.retired:
        return "stopped", "The rig is retired, and is no longer watched."
    if failure := rig.database.write_failure:
        return "fault", sentence(f"nothing is being stored: {failure}")
    acquisition = health.acquisition
    if acquisition and acquisition.aborted:
        return "fault", sentence(f"aborted: {acquisition.reason or 'reset it to go on'}")
    for alarm in health.alarms:
        if alarm.active and alarm.kind in ("baseline", "device"):
            return "fault", sentence(alarm.message)
    if acquisition and not acquisition.run:
        if acquisition.pending and acquisition.phase:
            return "stopped", "Told to stop; the worker has not confirmed it yet."
        if health.campaign and not acquisition.reason:
            return "stopped", "A campaign has the rig, and waits for a person."
        return "stopped", sentence(acquisition.reason or "the rig is stopped")
    return None


def _campaign_at_work(state: RigState) -> tuple[HealthState, str] | None:
    if state.campaign is None:
        return None
    return "commissioning", f"The campaign {state.campaign.name} is recording. Nothing is judged."


def _data_trouble(
    rig: Rig, state: RigState, health: Health, now: datetime
) -> tuple[HealthState, str] | None:
    active = {alarm.kind: alarm for alarm in health.alarms if alarm.active}
    latest = health.latest
    if silence := describe_silence(rig, state, now):
        if health.baseline is None and "stale" not in active:
            return None
        return "stale", silence
    if latest and latest.verdict == "invalid":
        return "fault", sentence(f"the latest segment is unusable: {latest.reason}")
    if "sensor" in active:
        return "fault", sentence(active["sensor"].message)
    return None


def _commissioning_step(state: RigState, health: Health) -> str:
    if take := health.take:
        is_off = health.latest is not None and health.latest.verdict == "idle"
        pause = " It goes on when the machine runs." if is_off else ""
        return f"Recording the joint: {take.collected} of {take.wanted} segments.{pause}"
    if health.training:
        return "Learning what tight looks like."
    if state.baseline is not None:
        return "Waiting for the first segment under the new baseline."
    if state.held_back:
        return state.held_back
    if state.training_error:
        return sentence(f"commissioning failed: {state.training_error}")
    return "Waiting for an operator to declare the joint tight."

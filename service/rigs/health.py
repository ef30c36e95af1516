"""A rig's state in one word, with the reason. Only fresh, valid data can make it healthy."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from service.alarms.alarm import Alarm
from service.alarms.wording import describe_change, sentence
from service.rigs.acquisition_status import Acquisition
from service.rigs.rig import Rig
from service.store.alarms import open_alarms_of_rigs
from service.store.jobs import Training, unfinished_jobs
from service.store.paging import Stored
from service.store.results import Result, results_by_id
from service.store.rig_state import Maintenance, RigState, read_states
from service.store.takes import Take, takes_by_id

HealthState = Literal["alarm", "fault", "stale", "warning", "stopped", "commissioning", "healthy"]
"""Worst first."""


class Health(Stored):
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
    training: bool
    maintenance: Maintenance | None


def health_of(rigs: Sequence[Rig]) -> list[Health]:
    """The same few queries serve one rig or all of them."""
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
            device=acquisition.device.kind if acquisition else None,
            last_data_at=state.position.time if state.position else None,
            stale_after_s=rig.stale_after.total_seconds(),
            latest=results.get(state.latest_result_id or 0),
            baseline=state.baseline,
            assembly=state.assembly,
            alarms=alarms[rig.id],
            acquisition=Acquisition.of(state.shaker) if acquisition else None,
            take=takes.get(state.collecting_take or 0),
            training=rig.id in training,
            maintenance=state.maintenance,
        )
        health.state, health.reason = _judge(rig, state, health, now)
        return health

    return [describe(rig, states[rig.id]) for rig in rigs]


def _judge(rig: Rig, state: RigState, health: Health, now: datetime) -> tuple[HealthState, str]:
    active = {alarm.kind: alarm for alarm in health.alarms if alarm.active}
    trouble = _shaker_trouble(rig, health) or _data_trouble(rig, health, now)
    latest = health.latest
    if joint := active.get("joint"):
        return "alarm", _alarm_reason(joint, latest, trouble[1] if trouble else None)
    if trouble:
        return trouble
    if latest is None or latest.baseline is None:
        return "commissioning", _commissioning_step(state, health)
    if state.evidence.level != "quiet":
        if latest.verdict == "changed":
            return "warning", f"Evidence of a change is mounting. {describe_change(latest)}"
        return "warning", "Some recent segments differed from the baseline."
    if latest.verdict == "changed":
        # A live rig's next segment settles it in seconds. The next upload may be days away.
        reason = f"One segment differs, too little for an alarm. {describe_change(latest)}"
        return "healthy" if health.acquisition else "warning", reason
    remarks = ["the structure responds as it did when it was tight", *latest.notes]
    return "healthy", " ".join(map(sentence, remarks))


def _alarm_reason(joint: Alarm, latest: Result | None, trouble: str | None) -> str:
    if latest and latest.verdict == "changed":
        return " ".join(filter(None, [describe_change(latest), trouble]))
    if trouble:
        return f"When the alarm was raised: {joint.message} {trouble}"
    return "The latest segment looks tight; more are needed to clear the alarm."


def _shaker_trouble(rig: Rig, health: Health) -> tuple[HealthState, str] | None:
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
        return "stopped", sentence(acquisition.reason or "the rig is stopped")
    return None


def _data_trouble(rig: Rig, health: Health, now: datetime) -> tuple[HealthState, str] | None:
    active = {alarm.kind: alarm for alarm in health.alarms if alarm.active}
    last_data_at, latest = health.last_data_at, health.latest
    if last_data_at is None or not rig.is_fresh(last_data_at, now):
        if health.baseline is None and "stale" not in active:
            return None
        return "stale", describe_silence(last_data_at)
    if latest and latest.verdict == "invalid":
        return "fault", sentence(f"the latest segment is unusable: {latest.reason}")
    if "sensor" in active:
        return "fault", sentence(active["sensor"].message)
    return None


def describe_silence(last_data_at: datetime | None) -> str:
    if last_data_at is None:
        return "No data has arrived yet."
    return f"No fresh data: the newest is from {last_data_at:%Y-%m-%d %H:%M:%S} UTC."


def _commissioning_step(state: RigState, health: Health) -> str:
    if take := health.take:
        return f"Recording the joint: {take.collected} of {take.wanted} segments."
    if health.training:
        return "Learning what tight looks like."
    if state.baseline is not None:
        return "Waiting for the first segment under the new baseline."
    if state.training_error:
        return sentence(f"commissioning failed: {state.training_error}")
    return "Waiting for an operator to declare the joint tight."

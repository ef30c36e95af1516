"""Each way in which a rig can fall silent, for its health and its `stale` alarm alike."""

from datetime import datetime, timedelta

from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.rig_state import RigState

_COPIES_TO_ALARM = 3
_AGE_OF_REPORT = timedelta(seconds=10)
"""The one in the store is renewed only every few seconds."""
_DELIVERY_OF_PASS = timedelta(seconds=30)
"""The report that a pass has ended overtakes its record."""


def describe_silence(rig: Rig, state: RigState, now: datetime) -> str | None:
    """None while the rig is giving news."""
    if copies := describe_copies(state):
        return copies
    reported_at = state.shaker.reported_at
    if not _is_patient(rig, state):
        if state.position is None:
            return "No data has arrived yet."
        last_data_at = state.position.time
        if not rig.is_fresh(
            last_data_at, max(now - time_in_pass(state, now), min(last_data_at, now))
        ):
            return f"No fresh data: the newest is from {last_data_at:%Y-%m-%d %H:%M:%S} UTC."
    if is_worker_silent(rig, state, now):
        return f"The worker has not reported since {reported_at:%Y-%m-%d %H:%M:%S} UTC."
    return None


def time_in_pass(state: RigState, now: datetime) -> timedelta:
    """A pass is waited for however long it takes. One that keeps starting again is not."""
    report, last_pass = state.shaker.report, state.shaker.last_pass
    times = [timedelta(0)]
    if report and report.sine_pass:
        times.append(timedelta(seconds=report.sine_pass.elapsed_s) + _AGE_OF_REPORT)
    if last_pass and abs(now - last_pass[1]) <= _DELIVERY_OF_PASS:
        times.append(now - last_pass[0])
    return max(times)


def _is_patient(rig: Rig, state: RigState) -> bool:
    """Hits come when a person has time, unless the rig is told how often they are due."""
    report, settings = state.shaker.report, rig.settings
    is_struck = settings.acquisition is not None and settings.acquisition.waits_for_hits
    are_due = is_struck and settings.alarms.stale_after_s is not None
    return report is not None and report.phase == "waiting" and not are_due


def describe_copies(state: RigState) -> str | None:
    if state.copies_in_a_row < _COPIES_TO_ALARM:
        return None
    return "No new data: the latest segments are copies of earlier ones, so the logger seems stuck."


def is_worker_silent(rig: Rig, state: RigState, now: datetime) -> bool:
    if (reported_at := state.shaker.reported_at) is None:
        return False
    signs_of_life = [reported_at, state.position.time] if state.position else [reported_at]
    return all(abs(now - time) > rig.worker_patience for time in signs_of_life)

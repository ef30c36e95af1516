"""What must happen when nothing happens: data goes stale, and maintenance expires."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from boltwatch.models.errors import UnreadableBaselineError
from boltwatch.service.clock import Clock
from boltwatch.service.rigs.maintenance import end_maintenance
from boltwatch.service.rigs.rig import Rig, RigEdit, in_batches
from boltwatch.service.rigs.shaker import ShakerControl, halt
from boltwatch.service.rigs.silence import (
    describe_silence,
    is_worker_silent,
    time_in_pass,
)
from boltwatch.service.store.alarms import Kind, is_hold_over, open_alarms_of_rigs
from boltwatch.service.store.database import Database
from boltwatch.service.store.rig_state import OpenCampaign, RigState, read_states

_STARTING_ALLOWANCE = timedelta(seconds=120)
_BOOTING_ALLOWANCE = timedelta(seconds=30)
_LONGEST_CAMPAIGN_PAUSE = timedelta(days=1)
_TELL_OF_SILENCE: tuple[Kind, ...] = ("stale", "device")


def check_baseline(rig: Rig) -> None:
    """Load the active baseline, so that a damaged one is known before any segment comes."""
    try:
        if (version := rig.read_state().baseline) is not None:
            rig.baseline(version)
    except UnreadableBaselineError as error:
        with rig.edit() as edit:
            edit.alarms.raise_alarm("baseline", str(error), "high")


class Watch:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    def look(self, rigs: Mapping[Rig, ShakerControl | None]) -> None:
        """Read everything, but lock only the rigs where something is due."""
        for batch in in_batches(list(rigs)):
            self._look_at(batch, rigs)

    def _look_at(self, rigs: Sequence[Rig], controls: Mapping[Rig, ShakerControl | None]) -> None:
        now, rig_ids = self._clock(), [rig.id for rig in rigs]
        with self._database.read() as connection:
            states = read_states(connection, rig_ids)
            alarms = open_alarms_of_rigs(connection, rig_ids)
        for rig in rigs:
            state, control = states[rig.id], controls[rig]
            rig.watched_since = min(rig.watched_since, now)
            if control and control.is_start_unheard(state.shaker, state.shaker.report, now):
                control.withdraw_unheard_start()
            is_known = any(one.kind in _TELL_OF_SILENCE and one.active for one in alarms[rig.id])
            is_newly_silent = not is_known and self._overdue(rig, state, now)
            if is_newly_silent or _is_maintenance_over(state, now) or _is_test_late(state, now):
                with rig.edit() as edit:
                    self._attend(edit)

    def _attend(self, edit: RigEdit) -> None:
        state = edit.state
        if _is_maintenance_over(state, edit.now):
            end_maintenance(edit, None)
        if _is_test_late(state, edit.now):
            halt(edit, "no record of the campaign's test came in time, so the rig was stopped")
        is_known = any(map(edit.alarms.is_active, _TELL_OF_SILENCE))
        if not is_known and (silence := self._overdue(edit.rig, state, edit.now)):
            edit.alarms.raise_alarm("stale", silence)

    def _overdue(self, rig: Rig, state: RigState, now: datetime) -> str | None:
        """The rig's silence in words, if it has lasted longer than a start or a restart takes."""
        if state.campaign and not state.retired:
            return _describe_neglect(state, state.campaign, now)
        shaker = state.shaker
        last_data_at = state.position.time if state.position else None
        if rig.settings.acquisition is None:
            expects_data = last_data_at is not None and state.baseline is not None
        else:
            expects_data = shaker.run
        if state.retired or not (expects_data and (silence := describe_silence(rig, state, now))):
            return None
        waiting_since = max(rig.watched_since, min(shaker.changed_at or rig.watched_since, now))
        patience = rig.stale_after + time_in_pass(state, now)
        if is_worker_silent(rig, state, now):
            patience = min(patience, rig.worker_patience)
        if rig.settings.acquisition and shaker.report and shaker.report.phase == "starting":
            # Settling and finding the level take a while, but only so long.
            waiting_since = max(waiting_since, min(last_data_at or waiting_since, now))
            patience += _STARTING_ALLOWANCE + patience
        elif rig.settings.acquisition and (last_data_at is None or last_data_at < waiting_since):
            patience += _BOOTING_ALLOWANCE
        return silence if now - waiting_since > patience else None


def _is_test_late(state: RigState, now: datetime) -> bool:
    """Only its records end a test, so without them the shaker would never stop."""
    campaign = state.campaign
    if not (state.shaker.test and campaign and campaign.patience_s):
        return False
    return (
        abs(now - campaign.moved_at) - time_in_pass(state, now)
    ).total_seconds() > campaign.patience_s


def _describe_neglect(state: RigState, campaign: OpenCampaign, now: datetime) -> str | None:
    """A campaign that is forgotten must not keep a joint unmonitored for ever."""
    if state.baseline is None or now - campaign.moved_at <= _LONGEST_CAMPAIGN_PAUSE:
        return None
    return (
        f"The campaign {campaign.name} has stood still since {campaign.moved_at:%Y-%m-%d %H:%M} "
        "UTC, and the joint is not monitored. Go on with it, or abandon it."
    )


def _is_maintenance_over(state: RigState, now: datetime) -> bool:
    maintenance = state.maintenance
    return maintenance is not None and is_hold_over(maintenance.began_at, maintenance.until, now)

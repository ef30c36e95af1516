"""Everything that a period's report says, read from the store as of one moment."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from boltwatch.service.config.schema import RigSettings
from boltwatch.service.report.drift import LOOK_BACK, Drift, find_drift
from boltwatch.service.report.episodes import Episode, left_loose, read_episodes
from boltwatch.service.report.period import Period
from boltwatch.service.report.watching import Watching, read_outages, read_watching
from boltwatch.service.store.alarms import Alarm, read_alarm
from boltwatch.service.store.database import Database
from boltwatch.service.store.events import Event, events_between
from boltwatch.service.store.rig_state import stored_rigs
from boltwatch.service.store.spells import Span, first_run_at, thinned_until

MOST_IN_FULL = 50
"""Standing alarms that are given with their advice."""
_WORK = ("retightening", "reassembly")
_EVER = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Findings:
    """Rigs go by their present names."""

    period: Period
    made_at: datetime
    settings: Mapping[str, RigSettings]
    watching: dict[str, Watching]
    retired: set[str]
    """Those of `watching` that had gone by the period's end, and so need no more attention."""
    recorded_since: datetime
    """When the record of watching begins, if that is after the period's start."""
    outages: list[Span]
    episodes: list[Episode]
    standing: list[tuple[Episode, Alarm]]
    logbook: list[Event]
    """Inspections and work on the joints, oldest first."""
    left_loose: list[Event]
    """Also from before the period."""
    drifts: dict[str, Drift]
    thinned: dict[str, datetime]
    """The logs of which housekeeping has dropped entries from the period, and up to when."""


def gather(
    database: Database, settings: Mapping[str, RigSettings], period: Period, now: datetime
) -> Findings:
    with database.snapshot() as connection:
        names = {rig_id: name for name, rig_id in stored_rigs(connection).items()}
        watching = read_watching(connection, period)
        recorded_since = min(max(first_run_at(connection) or now, period.start), period.end)
        outages = read_outages(connection, recorded_since, period.end)
        episodes = read_episodes(connection, period, now)
        gravest = sorted((one for one in episodes if not one.cleared_at), key=lambda e: e.gravity)
        standing = [(one, read_alarm(connection, one.id)) for one in gravest[:MOST_IN_FULL]]
        kinds = [*_WORK, "inspection", "baseline.activated"]
        history = events_between(connection, kinds, _EVER, period.last)
        thinned = {log: thinned_until(connection, log) for log in ("alarms", "audit")}

    by_name = {names[rig_id]: one for rig_id, one in watching.items()}
    retired = {name for name, one in by_name.items() if one.spans[-1][1] < period.end}
    since = max(period.start, period.end - LOOK_BACK)
    # What came before work, or under another baseline, is no guide to what comes after.
    renewed = {event.rig: event.time for event in history if event.kind != "inspection"}
    drifts = {}
    with database.read() as connection:
        for rig_id, name in names.items():
            if name in retired:
                continue
            limit_nm = settings[name].alarms.torque_limit_nm if name in settings else None
            start = max(since, renewed.get(name, since))
            if drift := find_drift(connection, rig_id, start, period.end, limit_nm):
                drifts[name] = drift
    checks = [event for event in history if event.kind != "baseline.activated"]
    remaining = by_name.keys() - retired
    loose = [one for one in left_loose(checks) if one.time >= period.start or one.rig in remaining]
    return Findings(
        period=period,
        made_at=now,
        settings=settings,
        watching=by_name,
        retired=retired,
        recorded_since=recorded_since,
        outages=outages,
        episodes=episodes,
        standing=[
            (one, alarm.at(settings.get(one.rig or "")).model_copy(update={"active": True}))
            for one, alarm in standing
        ],
        logbook=[event for event in checks if event.time >= period.start],
        left_loose=loose,
        drifts=dict(sorted(drifts.items(), key=lambda item: item[1].gravity)),
        thinned={log: time for log, time in thinned.items() if time and time >= period.start},
    )

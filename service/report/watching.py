"""How much of a period each rig was watched, and when the service was down."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from sqlalchemy import Connection

from boltwatch.service.report.period import Period
from boltwatch.service.store.rig_state import read_states
from boltwatch.service.store.spells import (
    Span,
    Standing,
    configured_spans,
    overlap_s,
    running_spans,
    written_s,
)

PARTS = (*get_args(Standing), "silent")
ENOUGH_RATIO = 0.9


@dataclass(frozen=True)
class Watching:
    seconds: dict[str, float]
    """By the names in `PARTS`, which together make up all the time that the rig was configured."""
    spans: list[Span]

    def share(self, part: str) -> float:
        return self.seconds[part] / sum(self.seconds.values())

    @property
    def is_too_little(self) -> bool:
        """Idle time and maintenance are nobody's fault, unless there was nothing else."""
        due_s = sum(s for part, s in self.seconds.items() if part not in ("idle", "maintenance"))
        return self.seconds["watched"] <= 0 or self.seconds["watched"] < ENOUGH_RATIO * due_s

    @property
    def chief_hindrance(self) -> str:
        return max(PARTS[1:], key=self.seconds.__getitem__)


def read_watching(connection: Connection, period: Period) -> dict[int, Watching]:
    """By rig, for those that were configured at some time in the period."""
    configured = configured_spans(connection, period.span)
    written = written_s(connection, period.span)
    found = {}
    for rig_id, state in read_states(connection, list(configured)).items():
        if whole_s := sum(overlap_s(span, period.span) for span in configured[rig_id]):
            unwritten = state.meter.unwritten_s(connection, period.span)
            seconds = {
                standing: written[rig_id].get(standing, 0.0) + unwritten[standing]
                for standing in get_args(Standing)
            }
            seconds["silent"] = max(whole_s - sum(seconds.values()), 0.0)
            found[rig_id] = Watching(seconds, configured[rig_id])
    return found


def all_together(each: Mapping[str, Watching]) -> Watching | None:
    seconds = {part: sum(one.seconds[part] for one in each.values()) for part in PARTS}
    return Watching(seconds, []) if each else None


def read_outages(connection: Connection, since: datetime, until: datetime) -> list[Span]:
    outages = []
    for start, end in [*running_spans(connection, (since, until)), (until, until)]:
        if start > since:
            outages.append((since, start))
        since = end
    return outages

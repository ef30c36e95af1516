"""The report as one HTML file, which needs no network and runs no script."""

from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version
from math import floor
from typing import get_args

import numpy as np

from boltwatch.records.names import name_order
from boltwatch.report.templates import templates_of
from boltwatch.service.durations import describe_duration
from boltwatch.service.report import drift
from boltwatch.service.report.episodes import Tally
from boltwatch.service.report.findings import Findings
from boltwatch.service.report.watching import ENOUGH_RATIO, PARTS, all_together
from boltwatch.service.store.alarms import Kind

MOST_LISTED = 1000
_SKETCH_WIDTH, _SKETCH_HEIGHT = 120, 28
_NONE = "\N{EN DASH}"


def render(findings: Findings) -> str:
    zone, episodes, watching = findings.period.zone, findings.episodes, findings.watching

    def when(time: datetime) -> str:
        local = time.astimezone(zone)
        comes_twice = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
        return f"{local:%Y-%m-%d %H:%M}" + (f" {local:%Z}" if comes_twice else "")

    def place(rig: str) -> tuple[object, ...]:
        location = getattr(findings.settings.get(rig), "location", None)
        return location is None, name_order(location or ""), name_order(rig)

    templates = templates_of("boltwatch.service.report")
    templates.filters |= {
        "when": when,
        "day": lambda time_s: datetime.fromtimestamp(time_s, UTC).astimezone(zone).date(),
        "offset": lambda time: "UTC{:.3}:{}".format(
            text := f"{time.astimezone(zone):%z}", text[3:]
        ),
        "duration": lambda time_s: _NONE if time_s is None else describe_duration(time_s),
        "percent": _percent,
        "sketch": _sketch,
    }
    by_kind = {kind: [one for one in episodes if one.kind == kind] for kind in get_args(Kind)}
    gravest = sorted(episodes, key=lambda one: one.gravity)
    inspections = [event for event in findings.logbook if event.kind == "inspection"]
    return templates.get_template("page.html").render(
        **vars(findings),
        version=version("boltwatch"),
        parts=PARTS,
        rigs=sorted(watching, key=place),
        plant=all_together(watching),
        neglected=sorted(
            (
                rig
                for rig in watching
                if watching[rig].is_too_little and rig not in findings.retired
            ),
            key=lambda rig: watching[rig].share("watched"),
        ),
        down_s=sum((end - start).total_seconds() for start, end in findings.outages),
        total=Tally.of(episodes),
        tallies={kind: Tally.of(some) for kind, some in by_kind.items() if some},
        raised_at_rig=Counter(one.rig for one in episodes if not one.is_carried_in),
        listed=sorted(gravest[:MOST_LISTED], key=lambda one: one.raised_at),
        unseen=[one for one in by_kind["joint"] if one.cleared_at and one.is_waiting],
        outcomes=Counter(event.details["outcome"] for event in inspections),
        missed=[event for event in inspections if event.details["outcome"] == "missed"],
        most_listed=MOST_LISTED,
        enough_ratio=ENOUGH_RATIO,
        rules=drift,
    )


def _percent(ratio: float) -> str:
    """Rounded down, so that 100 means all of it."""
    tenths = floor(1000 * ratio + 1e-9)
    return f"{tenths / 10:.1f}" if tenths else "<0.1" if ratio > 1e-9 else _NONE


def _sketch(trend: drift.Drift) -> dict[str, str]:
    """The points of a small plot that starts from zero, and the height of its limit."""
    top = 1.05 * max(float(trend.means.max()), trend.limit or 0.0) or 1.0
    across = _SKETCH_WIDTH * (trend.times_s - trend.times_s[0]) / max(np.ptp(trend.times_s), 1.0)
    down = _SKETCH_HEIGHT * (1 - trend.means / top)
    return {
        "points": " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True)),
        "limit": f"{_SKETCH_HEIGHT * (1 - trend.limit / top):.1f}" if trend.limit else "",
        "box": f"0 0 {_SKETCH_WIDTH} {_SKETCH_HEIGHT}",
    }

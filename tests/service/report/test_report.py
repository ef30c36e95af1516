"""Scripted histories, whose answers are worked out by hand."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import func, select

from boltwatch.models.assessment import Assessment
from boltwatch.service.config.schema import Config
from boltwatch.service.report.episodes import Tally
from boltwatch.service.report.findings import gather
from boltwatch.service.report.period import parse_period
from boltwatch.service.rigs.examination import Examination
from boltwatch.service.store.spells import Meter, written_s
from boltwatch.service.store.tables import spells
from boltwatch.service.store.trends import add_to_rollups, trend_point
from tests.service.bench import RIG
from tests.service.housekeeping.test_budget import drop_all

DAY = datetime(2026, 3, 1, tzinfo=UTC)
BENCH = {"name": "bench", "commissioning_segments": 30, "alarms": {"stale_after_s": 240}}


def at(time):
    hours, minutes = map(int, time.split(":"))
    return DAY + timedelta(hours=hours, minutes=minutes)


def run_until(bench, time):
    """The service runs, and nothing arrives."""
    while (left_s := (at(time) - bench.clock()).total_seconds()) > 0:
        bench.clock.advance(min(left_s, 30))
        bench.plant.pulse.beat()


def send_at(bench, time, row=None):
    run_until(bench, time)
    named = {"sequence": int(time.replace(":", ""))}
    bench.client.post(f"{RIG}/segments", json=row or bench.row(), params=named).raise_for_status()


def restart_at(bench, time, *rigs):
    bench.clock.now = at(time)
    bench.config = Config.model_validate(dict(bench.config) | {"rigs": rigs})
    bench.restart()


def findings(bench, since, until):
    period = parse_period(f"2026-03-01 {since} to 2026-03-01 {until}", "UTC", bench.clock())
    settings = {rig.name: rig for rig in bench.plant.config.rigs}
    return gather(bench.plant.database, settings, period, bench.clock())


def minutes(bench, since, until):
    return {
        rig: {part: round(seconds / 60, 6) for part, seconds in one.seconds.items() if seconds}
        for rig, one in findings(bench, since, until).watching.items()
    }


def text_of(bench, period):
    page = bench.client.get("/api/v1/report", params={"period": period}).raise_for_status().text
    return " ".join(re.sub("<[^>]*>", " ", page.partition("<body>")[2]).split())


def test_each_minute_is_booked_where_it_belongs_also_after_housekeeping(
    database_url, make_bench, monkeypatch
):
    shaker = {"name": "shaker", "worker": "remote", "acquisition": {}}
    bench = make_bench(database_url=database_url, rigs=[BENCH, shaker]).commission()
    send_at(bench, "12:13")  # Fresh for four minutes, of which two lie after 12:15.
    row = bench.row()
    send_at(bench, "12:18", row)  # 1 silent; watched until the copy.
    send_at(bench, "12:20", row)  # 2 watched; unusable.
    assert bench.health()["latest"]["repeated"]
    send_at(bench, "12:21", {"unrelated": 1.0})  # 1 unusable, and on.
    with monkeypatch.context() as patch:
        resting = Assessment(verdict="idle", reason="the machine is off")
        patch.setattr(
            "boltwatch.service.rigs.pipeline.examine_and_draw",
            lambda *_: Examination(resting, False, None),
        )
        send_at(bench, "12:23")  # 2 unusable; idle.
    send_at(bench, "12:26")  # 3 idle; watched.
    run_until(bench, "12:28")  # 2 watched.
    bench.client.put(f"{RIG}/maintenance", json={"duration_s": 3600}).raise_for_status()
    bench.post("/api/v1/rigs/shaker/acquisition", action="stop")
    send_at(bench, "12:32")
    run_until(bench, "12:33")  # 5 in maintenance, of which two lie before 12:30.
    bench.client.delete(f"{RIG}/maintenance").raise_for_status()
    send_at(bench, "12:35")  # 2 watched.
    run_until(bench, "12:36")  # 1 watched.
    restart_at(bench, "12:38", BENCH, {"name": "new"})  # 2 down, though the verdict is fresh.
    run_until(bench, "12:47")  # 1 watched, and 6 silent until 12:45.

    def check():
        assert minutes(bench, "12:15", "12:45") == {
            "bench": {"watched": 10, "idle": 3, "maintenance": 5, "unusable": 3, "silent": 9},
            "shaker": {"commissioning": 13, "stopped": 8, "silent": 2},
            "new": {"commissioning": 7},
        }
        assert minutes(bench, "12:15", "12:30") == {
            "bench": {"watched": 6, "idle": 3, "maintenance": 2, "unusable": 3, "silent": 1},
            "shaker": {"commissioning": 13, "stopped": 2},
        }
        assert minutes(bench, "12:45", "23:00") == {
            "bench": {"silent": 2},
            "new": {"commissioning": 2},
        }
        assert findings(bench, "12:15", "12:45").outages == [(at("12:36"), at("12:38"))]
        text = text_of(bench, "2026-03-01 12:15 to 2026-03-01 12:45")
        assert "bench 33.3 10.0 16.6 \N{EN DASH} \N{EN DASH} 10.0 30.0" in text
        assert "new Added 2026-03-01 12:38" in text and "shaker Retired 2026-03-01 12:38" in text

    check()
    drop_all(bench)
    check()
    assert "record of watching begins at 2026-03-01 12:00" in text_of(bench, "today")
    assert "no rig is known to have been watched" in text_of(bench, "yesterday")


def test_a_flickering_rig_makes_few_rows_and_a_clock_set_back_counts_nothing_twice(make_bench):
    meter, random = Meter(), np.random.default_rng(1)
    standings = random.choice(["watched", "unusable"], 720)  # One for every 5 s of an hour.
    with make_bench().plant.database.write() as connection:
        for step in [*range(400), 390, 395, *range(399, 721)]:
            meter.count(connection, 1, DAY + timedelta(seconds=5 * step))
            meter.standing = standings[step % 720]
        for first in range(0, 720, 180):
            span = tuple(DAY + timedelta(seconds=5 * step) for step in (first, first + 180))
            parts = written_s(connection, span)[1], meter.unwritten_s(connection, span)
            expected_s = 5 * (standings[first : first + 180] == "watched").sum()
            assert sum(part.get("watched", 0) for part in parts) == expected_s
        assert connection.scalar(select(func.count()).where(spells.c.counted_us > 0)) <= 16


def test_alarms_are_counted_as_they_stood_at_the_periods_ends(bench):
    script = [
        ("12:01", "raise", "shaker"),
        ("12:02", "clear", "shaker"),  # All before the period, from 13:00 to 14:00.
        ("12:50", "raise", "sensor"),
        ("13:05", "acknowledge", "sensor"),
        ("13:10", "clear", "sensor"),
        ("13:20", "raise", "joint"),
        ("13:24", "acknowledge", "joint"),
        ("13:30", "worsen", "joint"),
        ("13:50", "acknowledge", "joint"),  # The first time counts.
        ("13:51", "raise", "thermometer"),
        ("13:52", "clear", "thermometer"),
        ("13:55", "raise", "device"),
        ("14:00", "raise", "baseline"),  # Of the next period.
        ("14:05", "acknowledge", "device"),
        ("14:30", "clear", "joint"),
    ]
    for time, step, kind in script:
        bench.clock.now = at(time)
        with bench.plant.alarms("bench") as panel:
            if step == "acknowledge":
                panel.acknowledge(panel.standing(kind).id, "night", None)
            elif step == "clear":
                panel.clear(kind)
            else:
                panel.raise_alarm(kind, "It moved.", "critical" if step == "worsen" else "high")

    found = findings(bench, "13:00", "14:00")
    assert Tally.of(found.episodes) == Tally(
        raised=3,
        carried_in=1,
        standing=2,
        acknowledged=2,
        median_response_s=7 * 60,
        longest_response_s=10 * 60,
    )
    assert [(one.kind, one.is_waiting) for one, _ in found.standing] == [
        ("joint", False),
        ("device", True),
    ]
    text = text_of(bench, "2026-03-01 13:00 to 2026-03-01 14:00")
    assert "Look for loose bolts" in text and "10 min, by night, once the period was over" in text
    assert "has dropped" not in text

    restart_at(bench, "14:40", {"name": "bench", "retired": True}, {"name": "other"})
    assert Tally.of(findings(bench, "14:00", "15:00").episodes).acknowledged == 0
    assert "Baseline, high 40 min Closed, not cleared" in text_of(bench, "today")

    drop_all(bench, "alarms")
    assert "dropped ended alarms from up to 2026-03-01 14:40" in text_of(bench, "today")


def test_trends_are_listed_gravest_first_and_begin_anew_after_work(database_url, make_bench):
    courses = {
        "steady": lambda day: (0.4, 100),
        "rising": lambda day: (0.3 + 0.03 * day, None),
        "falling": lambda day: (0.4, 100 - day),
        "low": lambda day: (0.4, 55),
        "mended": lambda day: (0.4, 100 - day),
    }
    rigs = [{"name": name, "alarms": {"torque_limit_nm": 60}} for name in courses]
    bench, random = make_bench(database_url=database_url, rigs=rigs), np.random.default_rng(1)
    with bench.plant.database.write() as connection:
        for name, course in courses.items():
            for day in range(20):
                score, torque_nm = course(day)
                values = {"score": score, "torque_nm": torque_nm and random.normal(torque_nm, 0.1)}
                # A rig's rollups widen as it gains series.
                point = trend_point(values, ["speed_rpm"] * (day > 9))
                time = at("12:30") + timedelta(days=day)
                add_to_rollups(connection, bench.plant.rigs[name].id, time, point)
    bench.clock.advance(19.5 * 86400)
    bench.post("/api/v1/rigs/mended/events", kind="retightening")
    bench.clock.advance(60)

    period = parse_period("2026-03", "UTC", bench.clock())
    settings = {rig.name: rig for rig in bench.config.rigs}
    drifts = gather(bench.plant.database, settings, period, bench.clock()).drifts
    assert [(name, drift.finding) for name, drift in drifts.items()] == [
        ("low", "torque_low"),
        ("falling", "torque_falling"),
        ("rising", "score_rising"),
    ]
    assert drifts["falling"].forecast.remaining_s / 86400 == pytest.approx(21, abs=0.5)
    assert "reaches 60 N m around 2026-04-10" in text_of(bench, "2026-03")


def test_a_loose_joint_needs_attention_until_it_is_mended_and_a_retired_rig_needs_none(make_bench):
    rigs = [{"name": name} for name in ("loose", "mended", "gone")]
    bench = make_bench(rigs=rigs)
    for rig in rigs:
        bench.post(f"/api/v1/rigs/{rig['name']}/inspections", found="loose")
    bench.post("/api/v1/rigs/mended/events", kind="retightening")
    restart_at(bench, "13:30", *rigs[:2], {"name": "gone", "retired": True})
    bench.clock.now = at("14:00")

    def attention(until):
        text = text_of(bench, f"2026-03-01 13:00 to 2026-03-01 {until}")
        return text.partition("Needs attention")[2].partition("Alarms and inspections")[0]

    assert attention("13:15").count("Found loose, and no retightening") == 2
    assert "Watched too little: 3" in attention("13:15")
    assert "loose Found loose, and no retightening" in attention("14:00")
    assert "Watched too little: 2" in attention("14:00") and "gone" not in attention("14:00")

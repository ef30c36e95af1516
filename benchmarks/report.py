"""Times `boltwatch report` on 200 rigs with a scripted history of two months.

    python -m benchmarks.report [REPORT.html]

Set BOLTWATCH_TEST_POSTGRESQL to time PostgreSQL as well. The store holds all that a report reads:
hourly trends as wide as those of six modes, spells, alarms and the logbook. It holds no results.
"""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import delete, insert

from boltwatch.service.store.rig_state import RigState, save_state
from boltwatch.service.store.spells import Spell
from boltwatch.service.store.tables import alarms, events, rollups, spells
from boltwatch.service.store.trends import HOUR_S, SERIES, statistics_of
from tests.service.bench import TOKEN
from tests.service.dashboard.served import ServedBench
from tests.service.stores import postgresql_database

RIGS, HOURS, FURTHER_SERIES = 200, 24 * 59, 18
START = datetime(2026, 2, 1, tzinfo=UTC)
OUTAGE_H = (1000, 1003)
ADDED_H = {199: 1100}
RUDE = '<script>alert(1)</script> =1+1 "&" {{ 7 * 7 }}'
PLACES = ("Boiler house", "Cooling towers", "Crusher line", "Hall 1", "Hall 2", "Water works")
MACHINES = ("pump", "fan", "mill", "gearbox", "compressor")
MESSAGES = {
    "joint": "Mode 3 (512 Hz) fell 1.02 %: this looks like lost stiffness.",
    "sensor": "The signal is unusable: channel 'foot' is flat.",
    "stale": "No data has arrived yet.",
    "thermometer": "The thermometer's circuit is open.",
}


def hour(count):
    return START + timedelta(hours=float(count))


def settings(number):
    machine = MACHINES[number % len(MACHINES)]
    return {
        "name": f"{machine}-{number}",
        "description": RUDE if number == 7 else f"{machine.capitalize()} {number}, drive-end foot",
        "location": PLACES[number % len(PLACES)],
        "asset_id": f"{machine[0].upper()}-{1000 + number}",
        "target_torque_nm": 120,
        "instructions": "Isolate it, then check all four bolts. Call 4410." if number % 2 else None,
        "alarms": {"torque_limit_nm": 70},
    }


def trend_rows(number, random):
    late = np.clip(np.arange(HOURS) / HOURS - 0.5, 0, None) * 2
    points = random.normal(0, 1e-4, (HOURS, len(SERIES) + FURTHER_SERIES))
    points[:, SERIES.index("score")] = (
        random.normal(0.35, 0.05, HOURS) + late * (number % 90 == 5) / 2
    )
    fall_nm = {11: 25, 42: 56, 120: 14}.get(number, 0)
    points[:, SERIES.index("torque_nm")] = random.normal(120, 2, HOURS) - fall_nm * late
    return [
        {"rig_id": number, "width_s": HOUR_S, "start": hour(count), "statistics": one.tobytes()}
        for count, one in enumerate(statistics_of(points))
    ]


def spell_rows(number, random):
    """A third of the machines start or stop about every hour, and one sensor flickers."""
    odds = {"watched": 300, "unusable": 2, "maintenance": 1, "stopped": 1, None: 2}
    odds |= {"idle": 150} if number % 3 == 0 else {}
    odds |= {50: {"unusable": 200}, 101: {None: 120}, 160: {"stopped": 400}}.get(number, {})
    kinds = random.choice(list(odds), 2 * HOURS, p=np.array([*odds.values()]) / sum(odds.values()))
    runs = []
    for count, kind in enumerate(kinds):
        if kind and count / 2 >= ADDED_H.get(number, 0) and count // 2 not in range(*OUTAGE_H):
            spell = Spell(start=hour(count / 2), end=hour(count / 2 + 0.5), counted_us=1800 * 10**6)
            if not (runs and runs[-1][0] == kind and runs[-1][1].absorb(spell)):
                runs.append((kind, spell))
    return [{"rig_id": number, "kind": kind} | dict(spell) for kind, spell in runs]


def write_alarm(connection, number, kind, raised_h, random, stands=False):
    seen_h = raised_h + random.exponential(0.3)
    is_seen = random.random() < (0.6 if stands else 0.97)
    state = ("acknowledged" if is_seen else "unacknowledged") if stands else "normal"
    row = {"rig_id": number, "kind": kind, "state": state, "message": MESSAGES[kind]}
    row |= {"open": stands, "active": stands, "announced": stands, "raised_at": hour(raised_h)}
    row |= {"priority": {"joint": "high", "thermometer": "low"}.get(kind, "medium")}
    row |= {} if stands else {"cleared_at": hour(seen_h + 2)}
    row |= {"acknowledged_at": hour(seen_h), "acknowledged_by": "shift-b"} if is_seen else {}
    alarm_id = connection.scalar(insert(alarms).returning(alarms.c.id), row)
    log = [(0, "alarm.acknowledged", {"alarm": alarm_id})] if is_seen else []
    if kind == "joint" and not stands:
        is_loose = random.random() < 0.8
        found, outcome = ("loose", "true_alarm") if is_loose else ("tight", "false_alarm")
        log.append((1, "inspection", {"found": found, "outcome": outcome}))
        log += [(1.5, "retightening", {"torque_nm": 120})] * is_loose
    for later_h, name, details in log:
        note = RUDE if alarm_id % 4 == 0 and name == "inspection" else None
        event = {"rig_id": number, "time": hour(seen_h + later_h), "kind": name, "note": note}
        connection.execute(insert(events), event | {"actor": "shift-b", "details": details})


def write_history(database):
    random = np.random.default_rng(1)
    with database.write() as connection:
        connection.execute(delete(spells))
        for start, end in ((0, OUTAGE_H[0]), (OUTAGE_H[1], HOURS)):
            connection.execute(
                insert(spells).values(kind="running", start=hour(start), end=hour(end))
            )
    for number in range(1, RIGS + 1):
        first_h = ADDED_H.get(number, 0)
        trends, runs = trend_rows(number, random)[first_h:], spell_rows(number, random)
        with database.write() as connection:
            save_state(connection, number, RigState())  # So that it adds no time of its own.
            connection.execute(insert(rollups), trends)
            connection.execute(insert(spells), runs)
            enrolment = {"rig_id": number, "kind": "configured", "start": hour(first_h)}
            connection.execute(insert(spells), enrolment)
            for kind in random.choice(list(MESSAGES), random.poisson(1.5)):
                write_alarm(connection, number, kind, random.uniform(first_h, HOURS - 9), random)
            if standing := {7: "joint", 42: "joint", 50: "sensor", 101: "stale"}.get(number):
                write_alarm(connection, number, standing, HOURS - 30, random, stands=True)


def measure(label, database_url, out):
    rigs = [settings(number) for number in range(1, RIGS + 1)]
    with TemporaryDirectory() as folder, ServedBench(Path(folder), rigs, database_url) as bench:
        write_history(bench.plant.database)
        bench.clock.now = hour(HOURS)
        command = [sys.executable, "-m", "boltwatch.service", "report", "March 2026"]
        command += ["--zone", "Europe/Berlin", "--url", bench.url]
        command += ["--out", out or Path(folder, "report.html")]
        times_s = []
        for _ in range(3):
            began_s = time.perf_counter()
            environment = os.environ | {"BOLTWATCH_TOKEN": TOKEN}
            subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
            times_s.append(time.perf_counter() - began_s)
        print(f"{label}: {', '.join(f'{each:.1f}' for each in times_s)} s", flush=True)


if __name__ == "__main__":
    path = sys.argv[1] if sys.argv[1:] else None
    measure("SQLite", None, path)
    if os.environ.get("BOLTWATCH_TEST_POSTGRESQL"):
        with postgresql_database() as url:
            measure("PostgreSQL", url, path)

"""Reads from a SQLite store of ten million results, a year of one rig. It needs 8 GB of disk."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np

from benchmarks.speed.rig import activate_everywhere, calibrated_baseline, records, serve
from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.service.store.tables import to_microseconds

ROWS = int(os.environ.get("ROWS", 10_000_000))
YEAR = timedelta(days=365)
TABLES = '[storage]\nbudget_gb = 100\n[[rigs]]\nname = "bench"'
COUNT = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :count)"


def multiply_the_one_result(database, now):
    """Copy it, and its rollups, over the past year."""
    start_us, span_us = to_microseconds(now - YEAR), YEAR // timedelta(microseconds=1)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        connection.execute(
            f"""{COUNT}
            INSERT INTO results (rig_id, time, stream, sequence, trend_point, document, packed)
            SELECT rig_id, :start + i * :step, 'copy', i, trend_point, document, packed
            FROM n, (SELECT * FROM results WHERE id = 1)""",
            {"count": ROWS, "start": start_us, "step": span_us // ROWS},
        )
        connection.execute("CREATE TEMP TABLE one AS SELECT * FROM rollups")
        for width_s in (60, 3600):
            step = width_s * 10**6
            connection.execute(
                f"""{COUNT} INSERT OR IGNORE INTO rollups
                SELECT rig_id, width_s, :start + i * :step, statistics
                FROM n, one WHERE width_s = {width_s}""",
                {"count": span_us // step, "start": start_us // step * step, "step": step},
            )
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL")


def report(service, name, path, parameters, count):
    times_ms = []
    for _ in range(count):
        query, began_s = parameters(), time.perf_counter()
        service.client.get(f"/api/v1/rigs/bench/{path}", params=query).raise_for_status()
        times_ms.append(1000 * (time.perf_counter() - began_s))
    median, p99 = np.percentile(times_ms, [50, 99])
    print(f"{name}: median {median:.1f} ms, p99 {p99:.1f} ms")


def run(folder):
    with serve(folder, TABLES) as service:
        activate_everywhere(service, calibrated_baseline(), ["bench"])
        body, headers = encode_record(records(1, seed=100)[0]), {"Content-Type": MEDIA_TYPE}
        service.client.post("/api/v1/rigs/bench/segments", content=body, headers=headers)
    now, random = datetime.now(UTC), np.random.default_rng(0)
    multiply_the_one_result(folder / "boltwatch-data/boltwatch.db", now)

    def anywhere():
        return {"until": (now - random.uniform() * YEAR).isoformat()}

    with serve(folder, TABLES) as service:
        report(service, f"Health, {ROWS:,} results", "health", dict, 1000)
        report(service, "A page of 100, anywhere", "results", anywhere, 1000)
        report(service, "A page of 1,000", "results", lambda: anywhere() | {"limit": 1000}, 200)
        for days in (365, 12, 1, 0.2):
            span = {"since": (now - timedelta(days=days)).isoformat()}
            report(service, f"Trend of {days} days", "trend", span.copy, 30)

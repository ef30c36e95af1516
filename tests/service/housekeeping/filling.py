"""Fills a bench's store quickly, and gives it a budget below any that users may set."""

from datetime import timedelta

import numpy as np
from sqlalchemy import insert

from boltwatch.models.assessment import Assessment
from boltwatch.records.record import Channel, Segment, TimeRecord
from boltwatch.service.store.recordings import keep_recording
from boltwatch.service.store.results import Result
from boltwatch.service.store.tables import results
from boltwatch.service.store.trends import trend_point
from tests.service.bench import RIG

MB = 10**6


def set_budget(bench, megabytes, **others):
    changes = {"budget_gb": megabytes / 1000, "min_free_gb": 0} | others
    storage = bench.plant.config.storage.model_copy(update=changes)  # Below what a file may set.
    bench.plant.reloader.config = bench.plant.config.model_copy(update={"storage": storage})


def tidy(bench, megabytes):
    set_budget(bench, megabytes)
    bench.plant.housekeeper.tidy()


def holdings(bench):
    return {holding["kind"]: holding for holding in bench.get("/api/v1/storage")["kinds"]}


def rows(bench, kind):
    return holdings(bench)[kind]["rows"]


def disk_alarm(bench):
    alarms = bench.get("/api/v1/alarms")["items"]
    return next((one for one in alarms if one["kind"] == "disk" and one["active"]), None)


def trended(bench, since, points=1):
    """How many results the trend counts from `since` to now."""
    return sum(bench.get(f"{RIG}/trend", since=since.isoformat(), points=points)["counts"])


def add_results(bench, count, stream="bulk", rig="bench", size_bytes=1200):
    """Uncompressed rows of a known length, a microsecond apart. None is in a rollup."""
    assessment = Assessment.invalid("x" * size_bytes)
    result = Result(**dict(assessment), time=bench.clock(), stream=stream, sequence=0, baseline=1)
    row = {
        "rig_id": bench.plant.rig(rig).id,
        "stream": stream,
        "trend_point": trend_point(assessment.series(), []).tobytes(),
        "document": result.model_dump_json(exclude={"id"}),
    }
    added = [
        row | {"sequence": n, "time": bench.clock() + timedelta(microseconds=n + 1)}
        for n in range(count)
    ]
    with bench.plant.database.write() as connection:
        connection.execute(insert(results), added)
    bench.clock.advance(1)


def add_recordings(bench, count, kept_for, take=None):
    """Each takes 0.1 MB."""
    samples = np.random.default_rng(0).normal(size=(1, 25_000)).astype(np.float32)
    record = TimeRecord((Channel("tip"),), samples, 25_600.0)
    bench.clock.advance(1)
    with bench.plant.rig("bench").edit() as edit:
        for sequence in range(count):
            segment = Segment(f"raw-{edit.now:%H%M%S}", sequence, edit.now, record)
            keep_recording(edit.connection, edit.rig.id, segment, kept_for, take)

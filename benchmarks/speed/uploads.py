"""A plant's remote workers in real time, and the health of the most rigs that a service takes.

PostgreSQL is measured too if `BOLTWATCH_TEST_POSTGRESQL` names a server, as for the tests.
"""

import asyncio
import os
import time
from collections import Counter
from contextlib import closing, nullcontext
from statistics import median

import numpy as np
import psutil

from benchmarks.speed.remote_workers import SEGMENT_S, Workers
from benchmarks.speed.rig import activate_everywhere, calibrated_baseline, records, serve
from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.service.config.schema import sqlite_url
from boltwatch.service.store.database import Database
from boltwatch.service.store.results import add_result, results_by_id
from boltwatch.service.store.rig_state import read_state, save_state, stored_rigs
from tests.service.stores import postgresql_database

JOINING_S = float(os.environ.get("JOINING_S", 30))
"""Not timed. Each rig's first segment is kept whole, as one is every hour from then on."""
DURATION_S = float(os.environ.get("DURATION_S", 60))
LISTED_RIGS = int(os.environ.get("LISTED_RIGS", 5000))


def rig_names(count):
    return [f"rig-{number}" for number in range(count)]


def serve_remote_rigs(folder, names, database_url=None, keys=""):
    tables = "".join(
        f'[[rigs]]\nname = "{name}"\nworker = "remote"\nacquisition = {{}}\n{keys}\n'
        for name in names
    )
    return serve(folder, tables, f'database_url = "{database_url}"' if database_url else "")


def cpu_s(process):
    """Of the service, of the workers, and of all else, such as the database's server."""
    machine = psutil.cpu_times()
    ours = [sum(process.cpu_times()[:2]), time.process_time()]
    return np.array([*ours, machine.user + machine.system - sum(ours)])


async def cores_used(workers, process):
    running = asyncio.create_task(workers.run(JOINING_S, DURATION_S))
    await asyncio.sleep(JOINING_S)
    before_s = cpu_s(process)
    await asyncio.sleep(DURATION_S)
    shares = (cpu_s(process) - before_s) / DURATION_S
    await running
    return shares


def time_uploads(service, names, bodies):
    workers, process = Workers(service, names, bodies), service.family()[0]
    own, generator, others = asyncio.run(cores_used(workers, process))
    states = Counter(rig["state"] for rig in service.get("/rigs")["items"])
    for kind, what in (
        ("Uploads", "uploads"),
        ("Reports", "reports, beyond their wait"),
        ("Stops", "stops, until the worker has them"),
    ):
        latencies_ms = 1000 * np.array(workers.latencies_s[kind] or [np.nan])
        middle, p99 = np.percentile(latencies_ms, [50, 99])
        print(
            f"  {len(workers.latencies_s[kind]):,} {what}: median {middle:.0f} ms, p99 {p99:.0f} ms"
        )
    print(
        f"  The service used {process.memory_info().rss / 1e6:.0f} MB and {own:.0%} of a core, "
        f"or {1000 * own * SEGMENT_S / len(names):.1f} ms for an upload and its reports.\n"
        f"  The workers used {generator:.0%}, and the rest of the machine {others:.0%}."
    )
    expected = Counter(healthy=len(names) - len(workers.stopped_s), stopped=len(workers.stopped_s))
    if workers.unsent or states != expected:
        print(f"  IT FELL BEHIND: {workers.unsent} segments were not sent, and rigs are {states}")


def copy_first_rig(url):
    """Give every rig the state and the latest result of the first."""
    with closing(Database(url)) as database, database.write() as connection:
        first, *others = sorted(stored_rigs(connection).values())
        state = read_state(connection, first)
        [result] = results_by_id(connection, [state.latest_result_id]).values()
        for rig_id in others:
            state.latest_result_id = add_result(connection, rig_id, result, []).id
            save_state(connection, rig_id, state)


def time_listing(folder, baseline, bodies):
    names, url = rig_names(LISTED_RIGS), sqlite_url(folder / "listed.db")
    with serve_remote_rigs(folder, names, url, "alarms.stale_after_s = 3600") as service:
        activate_everywhere(service, baseline, names[:1])
        for body in bodies:
            path, headers = f"/api/v1/rigs/{names[0]}/segments", {"Content-Type": MEDIA_TYPE}
            service.client.post(path, content=body, headers=headers).raise_for_status()
        copy_first_rig(url)
        times_s = []
        for _ in range(9):
            began_s = time.perf_counter()
            reply = service.client.get("/api/v1/rigs").raise_for_status()
            times_s.append(time.perf_counter() - began_s)
        assert [rig["state"] for rig in reply.json()["items"]] == ["healthy"] * len(names)
    print(
        f"GET /rigs, {len(names):,} rigs with a result each, on SQLite: "
        f"median {1000 * median(times_s):.0f} ms for {len(reply.content) / 1e6:.1f} MB"
    )


def run(folder):
    baseline = calibrated_baseline()
    segments = int((JOINING_S + DURATION_S) / SEGMENT_S) + 1
    bodies = [encode_record(record) for record in records(segments, seed=100)]
    stores = {"SQLite": (nullcontext, (250, 300, 500))}
    if os.environ.get("BOLTWATCH_TEST_POSTGRESQL"):
        stores["PostgreSQL"] = postgresql_database, (200, 300)
    for store, (database, counts) in stores.items():
        for rigs in [int(os.environ["RIGS"])] if "RIGS" in os.environ else counts:
            print(f"{rigs} rigs on {store}")
            names, place = rig_names(rigs), folder / f"{store}-{rigs}"
            with database() as url, serve_remote_rigs(place, names, url) as service:
                activate_everywhere(service, baseline, names)
                time_uploads(service, names, bodies)
    time_listing(folder, baseline, bodies)

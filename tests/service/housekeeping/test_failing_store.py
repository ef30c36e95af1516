"""A full disk, a locked database, a growing log and a long purge."""

import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import anyio
import pytest
from sqlalchemy import event

from boltwatch.service.backup.archive import back_up
from boltwatch.service.store.database import Database, StoreUnavailableError
from tests.service.bench import RIG, TOKEN
from tests.service.housekeeping.filling import (
    MB,
    add_recordings,
    add_results,
    disk_alarm,
    rows,
    set_budget,
    tidy,
    trended,
)
from tests.service.processes import wait_for


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def upload_until_refused(bench):
    """Return how many were stored, and the refusal."""
    for stored in range(2000):
        if (reply := bench.upload(stream="logger", sequence=stored)).status_code != 201:
            return stored, reply
    raise AssertionError("the store never filled")


def assert_clear_fault(bench, cause):
    health, readiness = bench.health(), bench.client.get("/readyz")
    assert (health["state"], readiness.status_code) == ("fault", 503)
    assert cause in health["reason"]
    assert cause in readiness.json()["detail"]


def assert_recovers(bench, began, stored):
    bench.wait(1)
    assert bench.client.get("/readyz").status_code == 200
    assert bench.upload(stream="logger", sequence=stored).status_code == 201
    assert bench.health()["state"] == "healthy"
    assert rows(bench, "results") == trended(bench, began) == stored + 2


def test_a_full_disk_is_foretold_stays_a_fault_and_loses_nothing(small_disk, make_bench):
    bench = make_bench(storage={"min_free_gb": 0.003})
    began, filler = bench.clock(), small_disk / "filler"
    bench.commission()
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 2 * MB))
    bench.plant.housekeeper.tidy()
    assert bench.messages() == [("alarm.raised", "disk")]

    with suppress(OSError), filler.open("ab", buffering=0) as stream:
        while True:
            stream.write(bytes(4096))
    stored, refusal = upload_until_refused(bench)
    assert (refusal.status_code, "retry-after" in refusal.headers) == (503, True)
    for _ in range(20):
        bench.plant.housekeeper.tidy()
        with suppress(StoreUnavailableError):
            bench.wait(1)
    assert_clear_fault(bench, "disk is full")

    filler.unlink()
    assert_recovers(bench, began, stored)
    bench.plant.housekeeper.tidy()
    assert disk_alarm(bench) is None


def test_a_store_that_cannot_grow_refuses_whole_segments_and_recovers(make_bench):
    bench = make_bench()
    began, engine, most_pages = bench.clock(), bench.plant.database.engine, [1]
    bench.commission()

    @event.listens_for(engine, "checkout")
    def limit(connection, *_):  # SQLite takes a limit below its size as its size.
        connection.execute(f"PRAGMA max_page_count = {most_pages[0]}")

    stored, refusal = upload_until_refused(bench)
    assert refusal.status_code == 503
    assert_clear_fault(bench, "disk is full")
    most_pages[0] = 10**9
    assert_recovers(bench, began, stored)


def test_a_locked_database_is_a_fault_until_it_is_released(database_url, make_bench, monkeypatch):
    monkeypatch.setattr("boltwatch.service.store.database.LOCK_TIMEOUT_S", 0.5)
    bench = make_bench(database_url=database_url)
    began = bench.clock()
    bench.commission()
    with closing(Database(bench.config.store_url)) as other, other.write() as connection:
        if database_url:
            connection.exec_driver_sql("LOCK TABLE rigs, events IN EXCLUSIVE MODE")
        assert bench.upload(stream="logger", sequence=0).status_code == 503
        with suppress(StoreUnavailableError):
            bench.wait(1)
        assert_clear_fault(bench, "lock")
    assert_recovers(bench, began, 0)


def log_bytes_after(bench, commits):
    """Each commit adds 0.1 MB."""
    for _ in range(commits):
        add_recordings(bench, 1, "routine")
    return bench.plant.housekeeper.space().log_bytes


@pytest.mark.parametrize("path", ["/api/v1/stream", f"{RIG}/results/export", f"{RIG}/recordings/1"])
def test_a_client_that_stops_reading_does_not_grow_the_log(make_bench, path):
    bench, sizes = make_bench(), []
    add_recordings(bench, 1, "alarm")
    add_results(bench, 500)
    scope = {"type": "http", "method": "GET", "path": path, "query_string": b""}
    scope["headers"] = [(b"authorization", f"Bearer {TOKEN}".encode())]

    async def stall():
        async def send(message):
            if message["type"] == "http.response.start":
                assert message["status"] == 200
                return
            sizes.append(log_bytes_after(bench, 100))
            leaving.cancel()
            await anyio.sleep_forever()

        with anyio.CancelScope() as leaving:
            await bench.app(scope, anyio.sleep_forever, send)

    anyio.run(stall)
    assert sizes[0] < 5 * MB


def test_another_program_that_holds_the_log_is_named_and_the_log_shrinks_after(make_bench):
    bench = make_bench()
    with closing(sqlite3.connect(bench.config.data_dir / "boltwatch.db")) as reader:
        reader.executescript("BEGIN; SELECT * FROM rigs")
        add_recordings(bench, 340, "routine")
        tidy(bench, 60)
        assert "holding a transaction" in disk_alarm(bench)["message"]
    assert log_bytes_after(bench, 3) <= 16 * 2**20
    tidy(bench, 60)
    assert disk_alarm(bench) is None


@pytest.mark.slow
def test_a_long_purge_and_a_backup_do_not_stop_recording(make_bench, tmp_path):
    bench = make_bench().commission()
    add_results(bench, 105_000, size_bytes=1)
    set_budget(bench, 3)
    replies = {}

    def record():
        """Once in each stage of the purge, so that a slow machine has no more to do."""
        with bench.plant.database.read() as connection:
            stage = connection.exec_driver_sql("SELECT min(id) FROM results").scalar() // 5000
        if stage not in replies:
            replies[stage] = bench.upload().raise_for_status().json()
        return purge.done() and backup.done()

    with ThreadPoolExecutor() as pool, closing(Database(bench.config.store_url)) as other:
        purge = pool.submit(lambda: [bench.plant.housekeeper.tidy() for _ in range(4)])
        backup = pool.submit(back_up, other, tmp_path / "backup.zip", bench.clock())
        wait_for(record, 150)
    purge.result(), backup.result()

    assert (
        sum(drop["details"].get("results", 0) for drop in bench.get("/api/v1/storage")["drops"])
        > 100_000
    )
    assert len(replies) > 5, "segments were stored all through the purge"
    assert bench.get(f"{RIG}/results", limit=len(replies))["items"] == [*replies.values()][::-1]

"""The first release's database and backup open whole, and the service carries on from them."""

import io
import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, NullPool, create_engine, func, insert, make_url, select

from tests.formats.frozen import VERSION_1, assert_kept, boltwatch, read_json
from tests.service.bench import Bench, FakeClock

STORE = VERSION_1 / "store"
REPLIES, FACTS = read_json("store/replies.json"), read_json("store/facts.json")
API, SHAKER, ROWS = "/api/v1", "/api/v1/rigs/shaker", "/api/v1/rigs/rows"
NOT_STORED = {"advice"}
HEALTH_STORED = ("latest", "last_data_at", "baseline", "assembly", "alarms", "maintenance")


def load_version_1(file, url):
    """Fill PostgreSQL as the first release would have, using none of today's tables."""
    source = create_engine(f"sqlite:///{file}", poolclass=NullPool)
    target = create_engine(make_url(url).set(drivername="postgresql+psycopg"), poolclass=NullPool)
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", "boltwatch.service.store:migrations")
        command.upgrade(config, "1")
        old_tables, new_tables = MetaData(), MetaData()
        old_tables.reflect(old)
        new_tables.reflect(new)
        for table in new_tables.sorted_tables:
            if table.name != "alembic_version":
                rows = old.execute(select(old_tables.tables[table.name])).mappings().all()
                assert rows, f"{table.name} is empty"
                new.execute(insert(table), [dict(row) for row in rows])
            if "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                new.execute(select(func.setval(sequence, func.max(table.c.id))))


@pytest.fixture(params=["database", "backup"])
def origin(request):
    return request.param


@pytest.fixture
def old(origin, database_url, tmp_path):
    """The service on the old store, at the moment when that was frozen."""
    data_dir, config = tmp_path / "data", (STORE / "boltwatch.toml").read_text(encoding="utf-8")
    data_dir.mkdir()
    if origin == "backup":
        location = f'database_url = "{database_url}"\n' if database_url else ""
        (tmp_path / "boltwatch.toml").write_text(f'data_dir = "data"\n{location}{config}')
        boltwatch("restore", STORE / "backup.zip", "--config", tmp_path / "boltwatch.toml")
    elif database_url:
        load_version_1(shutil.copy(STORE / "boltwatch.db", tmp_path), database_url)
    else:
        shutil.copy(STORE / "boltwatch.db", data_dir)
    clock = FakeClock()
    clock.now = datetime.fromisoformat(FACTS["time"])
    with closing(Bench(data_dir, database_url, clock, **tomllib.loads(config))) as bench:
        yield bench


def bearer(name):
    return {"Authorization": f"Bearer {FACTS['tokens'][name]}"}


def without_newer_items(now, then):
    """A restore or an upgrade may add to a log."""
    if not (then and "items" in then and all("id" in item for item in then["items"])):
        return now
    last_id = max((item["id"] for item in then["items"]), default=0)
    return now | {"items": [item for item in now["items"] if item["id"] <= last_id]}


def assert_replies_kept(old, origin):
    for path, then in REPLIES.items():
        now = old.client.get(path).raise_for_status().json()
        if path.endswith("/health"):
            then = {key: then[key] for key in HEALTH_STORED}
        if path.endswith("/acquisition") and origin == "backup":
            then = {"run": False}
        assert_kept(without_newer_items(now, then), then, path, but=NOT_STORED)


def assert_records_kept(old, stored):
    query = "SELECT name, recordings.id, record FROM recordings JOIN rigs ON rigs.id = rig_id"
    for rig, number, record in stored.execute(query).fetchall():
        reply = old.client.get(f"{API}/rigs/{rig}/recordings/{number}?format=npz")
        with np.load(io.BytesIO(reply.content)) as now, np.load(io.BytesIO(record)) as then:
            headers = [json.loads(each["header"].item()) for each in (now, then)]
            assert_kept(*headers, but={"boltwatch_record"})
            for name in set(then) - {"header"}:
                np.testing.assert_array_equal(now[name], then[name], strict=True)


def test_every_value_is_kept(old, origin, tmp_path):
    assert_replies_kept(old, origin)
    with closing(sqlite3.connect(shutil.copy(STORE / "boltwatch.db", tmp_path))) as stored:
        assert_records_kept(old, stored)


def test_a_simulator_stays_as_a_person_left_it(old):
    simulator = old.plant.post("shaker").simulator.read()
    assert (simulator.state.torque_nm, simulator.adjusted_by_hand) == (0.7, True)


def test_the_service_carries_on(old):
    def upload(name, sequence):
        old.clock.advance(2.5)
        return old.client.post(
            f"{SHAKER}/segments",
            params={"stream": "9a41c6", "sequence": sequence, "temperature_c": 22},
            content=(STORE / f"next-{name}.npz").read_bytes(),
            headers=bearer("controller") | {"Content-Type": "application/vnd.boltwatch.record"},
        )

    callers = {name: old.client.get(f"{API}/me", headers=bearer(name)) for name in FACTS["tokens"]}
    assert callers.pop("revoked").status_code == 401
    roles = {name: reply.json()["role"] for name, reply in callers.items()}
    assert roles == {"screen": "viewer", "day-shift": "operator", "controller": "worker"}

    assert upload("loose", 18).status_code == 409  # Other data has that name.
    assert upload("loose", 19).json()["verdict"] == "changed"
    assert upload("tight", 20).json()["verdict"] == "healthy"
    health = old.get(f"{SHAKER}/health")
    (alarm,) = [alarm for alarm in health["alarms"] if alarm["kind"] == "joint"]
    assert (health["state"], alarm["id"], alarm["state"]) == ("alarm", 2, "acknowledged")

    row = {"f1_hz": 20.0, "f2_hz": 125.3, "f3_hz": 351.0}
    dropped = {"stream": "logger", "sequence": 12, "time": "2026-03-01T12:00:32.5Z"}
    assert old.client.post(f"{ROWS}/segments", json=row, params=dropped).status_code == 202
    result = old.client.post(f"{ROWS}/segments", json=row, headers=bearer("controller")).json()
    assert (result["verdict"], result["baseline"]) == ("healthy", 2)
    assert result["torque"]["estimate_nm"] == pytest.approx(0.8, abs=0.02)

    old.post(f"{ROWS}/baselines/retrain")
    old.run_jobs()
    assert {job["status"] for job in old.get(f"{ROWS}/jobs")["items"]} == {"done"}
    assert old.get(f"{ROWS}/health")["baseline"] == 3


def test_takes_are_sorted_as_the_first_release_had_used_them(database_url, tmp_path):
    """The frozen store is altered: take 1 is of an earlier structure, take 3 was omitted, and a
    training waits with take 5, which is discarded.
    """
    (tmp_path / "data").mkdir()
    file = shutil.copyfile(STORE / "boltwatch.db", tmp_path / "data" / "boltwatch.db")
    with closing(sqlite3.connect(file)) as stored, stored:
        stored.execute("UPDATE baselines SET takes = '[2, 4]' WHERE version = 2")
        stored.execute("UPDATE recordings SET temperature_c = 20 + id % 2 WHERE take = 2")
        task = "json_set(task, '$.takes', json('[5]'))"
        stored.execute(f"UPDATE jobs SET status = 'queued', task = {task} WHERE id = 2")
    if database_url:
        load_version_1(file, database_url)
    config = tomllib.loads((STORE / "boltwatch.toml").read_text(encoding="utf-8"))
    with closing(Bench(file.parent, database_url, **config)) as bench:
        takes = bench.get(f"{ROWS}/takes")["items"][::-1]
        assert bench.get(f"{SHAKER}/takes/6")["use"] == "in_use"
        assert [job["id"] for job in bench.get(f"{ROWS}/jobs")["items"] if job["cancelled"]] == [2]
    uses = ["other_structure", "in_use", "questioned", "in_use", "left_out"]
    assert [take["use"] for take in takes] == uses
    assert (takes[1]["temperatures_c"], takes[1]["usable"]) == ([20, 21], 3)

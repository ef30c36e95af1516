"""A report's answer is kept back while the rig runs steadily, and a stop takes its place."""

import threading
import time
from contextlib import suppress

import pytest
from sqlalchemy import event, text

from boltwatch.acquisition.worker.messages import WorkerReport
from boltwatch.service.rigs.shaker import halt
from boltwatch.service.store import bell
from tests.service.bench import RIG
from tests.waiting import wait_for

RIGS = [{"name": "bench", "acquisition": {}, "worker": "remote"}]
RUNNING = {"worker_id": "w", "revision": 1, "phase": "running"}


def report(bench, **fields):
    """The orders, the answer that is kept back if any, and what ends the wait."""
    line, sent, ends = bench.plant.switchboard.line("bench"), WorkerReport(**RUNNING | fields), []
    orders = line.check_in(sent).result(30)
    return orders, line.hold(sent, orders, ends.append), ends


def wait_for_orders(bench):
    _, held, [end] = wait_for(lambda: (outcome := report(bench))[1] and outcome)
    assert not held.done()
    return held, end


def stop(bench):
    bench.post(f"{RIG}/acquisition", action="stop")


@pytest.fixture
def alone(make_bench):
    return make_bench(rigs=RIGS)


@pytest.fixture
def replicas(make_bench, postgresql_url, monkeypatch):
    """The first listens, until its connection fails. Clearing `is_alive` silences that."""
    monkeypatch.setattr(bell, "TRUSTED_S", 60)  # The machine may be busy.
    one, other = (make_bench(rigs=RIGS, database_url=postgresql_url) for _ in range(2))
    database, has_ended = one.plant.database, threading.Event()
    one.is_alive, one.is_silent = threading.Event(), threading.Event()
    one.is_alive.set()

    def keep_going():
        if not one.is_alive.is_set():
            one.is_silent.set()
        return one.is_alive.wait() and not has_ended.is_set()

    def listen():
        with suppress(database.engine.dialect.loaded_dbapi.OperationalError):
            database.bell.listen(database.engine, keep_going)

    one.listener = threading.Thread(target=listen)
    one.listener.start()
    yield one, other
    has_ended.set()
    one.is_alive.set()
    one.listener.join()


def test_with_nothing_new_the_wait_ends_in_the_same_orders(alone):
    held, end = wait_for_orders(alone)
    end()
    assert held.result(0).run


def test_a_stop_ends_the_wait_before_the_store_has_heard_of_it(alone):
    held, _ = wait_for_orders(alone)
    alone.plant.switchboard.line("bench").stop("someone")
    assert not held.result(0).run


def test_so_does_any_halt_that_is_stored(alone):
    held, _ = wait_for_orders(alone)
    with alone.plant.rig("bench").edit() as edit:
        halt(edit, "for a reason")
    assert not held.result(30).run


def test_other_changes_end_the_wait_but_come_only_with_a_report_that_is_checked(alone):
    held, _ = wait_for_orders(alone)
    alone.client.patch(f"{RIG}/simulator", json={"torque_nm": 0.3})
    assert held.result(30).revision == 1
    assert report(alone)[0].revision == 2


@pytest.mark.parametrize(
    "fields", [{"phase": "starting"}, {"phase": "waiting"}, {"revision": 0}, {"has_test": True}]
)
def test_a_rig_that_is_not_running_steadily_is_answered_at_once(alone, fields):
    assert [report(alone, **fields)[1] for _ in range(3)] == [None] * 3


def test_the_wait_is_asked_for_over_rest_and_is_bounded(alone):
    token = alone.post("/api/v1/tokens", name="bench", role="worker")["token"]
    request = {"json": RUNNING, "headers": {"Authorization": f"Bearer {token}"}}
    wait_for_orders(alone)

    began_s = time.monotonic()
    assert alone.client.post(f"{RIG}/worker?wait_s=0.1", **request).json()["run"]
    assert time.monotonic() - began_s > 0.09
    assert alone.client.post(f"{RIG}/worker?wait_s=2", **request).status_code == 422


def test_a_stop_at_another_replica_ends_a_wait_that_read_nothing(replicas):
    one, other = replicas
    wait_for_orders(one)
    statements = []
    event.listen(one.plant.database.engine, "before_execute", lambda *_: statements.append(1))

    held, _ = wait_for_orders(one)
    assert not statements
    stop(other)
    assert not held.result(30).run


def test_a_replica_whose_connection_falls_silent_reads_the_store_again(replicas, monkeypatch):
    one, other = replicas
    held, end = wait_for_orders(one)
    one.is_alive.clear()
    assert one.is_silent.wait(30)
    stop(other)
    later_s = time.monotonic() + bell.TRUSTED_S
    monkeypatch.setattr(bell, "time", type("Clock", (), {"monotonic": lambda: later_s}))

    end()
    assert not held.result(30).run
    assert not report(one)[0].run


def test_a_replica_whose_connection_is_cut_keeps_no_answer_back(replicas):
    one, other = replicas
    held, _ = wait_for_orders(one)
    cut = text(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND query = 'SELECT 1'"
    )
    with other.plant.database.read() as connection:
        connection.execute(cut)
    one.listener.join(30)

    assert held.result(30).run
    assert report(one)[1] is None
    stop(other)
    assert not report(one)[0].run

import threading
from contextlib import closing, contextmanager
from datetime import datetime

import pytest

from boltwatch.service.delivery.sender import LONGEST_WAIT_S, PATIENCE
from boltwatch.service.store.database import StoreUnavailableError
from tests.service.bench import Bench
from tests.service.delivery.mocks import (
    Mock,
    clear_alarm,
    delivery_alarm,
    keep_trying,
    log_of,
    raise_alarm,
    send_due,
    target_row,
)
from tests.service.processes import wait_for


def wait_of(delivery):
    times = [datetime.fromisoformat(delivery[key]) for key in ("next_attempt_at", "attempted_at")]
    return (times[0] - times[1]).total_seconds()


def test_a_restart_keeps_the_state_the_order_and_the_ids(mock, hooked):
    """Grafana's users have reported a queued all-clear that was never sent."""
    mock.answer = lambda _: 503
    raise_alarm(hooked)
    hooked.post(f"/api/v1/alarms/{hooked.alarm('device')['id']}/acknowledge")
    raise_alarm(hooked, "sensor")
    clear_alarm(hooked, "sensor")
    send_due(hooked)
    before = hooked.health()["alarms"]

    hooked.restart()  # The clock stands still, so the retry is not yet due.
    mock.answer = lambda _: 200
    send_due(hooked)

    assert hooked.health()["alarms"] == before
    assert before[0]["state"] == "acknowledged"
    assert mock.types()[1:] == [
        "alarm.raised",
        "alarm.acknowledged",
        "alarm.raised",
        "alarm.cleared",
    ]
    assert mock.ids()[0] == mock.ids()[1]
    assert mock.ids()[1:] == [
        delivery["message_id"] for delivery in log_of(hooked, status="delivered")
    ]


def test_waits_double_up_to_a_limit_and_never_end(mock, make_bench):
    bench = make_bench(targets=[mock.target()])
    mock.answer = lambda _: 503
    raise_alarm(bench)
    for attempts in range(1, 15):
        send_due(bench)
        send_due(bench)
        delivery = log_of(bench)[0]
        assert (delivery["status"], delivery["attempts"]) == ("pending", attempts)
        assert 0.8 <= wait_of(delivery) / min(2 ** (attempts - 1), LONGEST_WAIT_S) <= 1
        bench.clock.advance(86400)
    mock.answer = lambda _: 200
    send_due(bench)
    assert log_of(bench)[0]["status"] == "delivered"


@pytest.mark.parametrize(("asked", "wait_s"), [("90", 90), ("9" * 400, 3600)])
def test_retry_after_is_heeded_within_reason(mock, make_bench, asked, wait_s):
    bench = make_bench(targets=[mock.target()])
    mock.answer = lambda _: (429, "", {"Retry-After": asked})
    raise_alarm(bench)
    send_due(bench)
    assert wait_of(log_of(bench)[0]) == wait_s


@pytest.mark.parametrize("jump_s", [-400 * 86400, -3600, 400 * 86400])
def test_a_clock_that_jumps_strands_nothing(mock, make_bench, jump_s):
    bench = make_bench(targets=[mock.target()])
    mock.answer = lambda _: 503
    raise_alarm(bench)
    send_due(bench)
    bench.clock.advance(jump_s)
    clear_alarm(bench)
    mock.answer = lambda _: 200
    send_due(bench)
    assert mock.types() == ["alarm.raised", "alarm.raised", "alarm.cleared"]


def test_a_failing_target_raises_one_alarm_that_the_others_hear_of(mock, make_bench, database_url):
    with Mock(lambda _: 503) as dead:
        bench = make_bench(database_url=database_url, targets=[dead.target("dead"), mock.target()])
        raise_alarm(bench)
        keep_trying(bench, PATIENCE - 1)
        assert delivery_alarm(bench) is None
        keep_trying(bench, 4)
        assert "'dead'" in delivery_alarm(bench)["message"]
        dead.answer = lambda _: 200
        keep_trying(bench, 2)

    assert delivery_alarm(bench) is None
    news = [("alarm.raised", "device"), ("alarm.raised", "delivery"), ("alarm.cleared", "delivery")]
    assert [(one["type"], one["data"]["kind"]) for one in mock.documents()] == news
    assert dead.ids()[-3:] == mock.ids()


def test_the_delivery_alarms_own_messages_do_not_keep_it_alive(mock, make_bench):
    bench = make_bench(targets=[mock.target()])
    mock.answer = lambda _: 503
    raise_alarm(bench)
    keep_trying(bench, PATIENCE)
    assert bench.post("/api/v1/targets/hook/dismiss") == {"messages": 2}
    keep_trying(bench, 2 * PATIENCE)
    assert delivery_alarm(bench) is None
    assert [one["status"] for one in log_of(bench)] == ["dismissed", "dismissed", "pending"]


def test_a_refused_message_is_set_aside_loudly_and_can_be_replayed(mock, hooked):
    mock.answer = lambda one: (400, "too odd", {}) if one["data"]["kind"] == "device" else 200
    raise_alarm(hooked)
    raise_alarm(hooked, "sensor")
    keep_trying(hooked, PATIENCE + 1)

    refused, *later = log_of(hooked)
    assert (refused["status"], refused["outcome"]) == ("failed", "400 Bad Request: too odd")
    assert [one["status"] for one in later] == ["delivered", "delivered"]
    assert "set aside" in delivery_alarm(hooked)["message"]

    mock.answer = lambda _: 200
    assert hooked.post("/api/v1/targets/hook/replay") == {"messages": 1}
    send_due(hooked)
    assert mock.ids()[-1] == refused["message_id"]
    assert delivery_alarm(hooked) is None


def test_messages_for_a_target_that_was_removed_are_not_forgotten(mock, make_bench):
    raise_alarm(make_bench(targets=[mock.target("old")]))
    bench = make_bench(targets=[])
    send_due(bench)
    assert "'old', which is no longer configured" in delivery_alarm(bench)["message"]
    assert target_row(bench) == {
        "name": "old",
        "kind": None,
        "state": "removed",
        "pending": 1,
        "failed": 0,
        "oldest_at": "2026-03-01T12:00:00Z",
        "recipients_behind": [],
        "last_error": None,
    }
    assert bench.client.post("/api/v1/deliveries/1/replay").status_code == 409
    assert bench.post("/api/v1/deliveries/1/dismiss")["status"] == "dismissed"
    send_due(bench)
    assert delivery_alarm(bench) is None
    assert bench.get("/api/v1/targets")["items"] == []


def test_a_targets_row_gives_its_state_backlog_and_last_error(mock, hooked):
    def row():
        return tuple(map(target_row(hooked).get, ("state", "pending", "failed", "last_error")))

    assert row() == ("idle", 0, 0, None)
    mock.answer = lambda one: (400, "too odd", {}) if one["data"]["kind"] == "device" else 200
    raise_alarm(hooked)
    assert row() == ("sending", 1, 0, None)
    send_due(hooked)
    assert row() == ("retrying", 1, 0, "400 Bad Request: too odd")
    keep_trying(hooked, PATIENCE)
    assert row() == ("failing", 0, 1, "400 Bad Request: too odd")
    hooked.post("/api/v1/targets/hook/dismiss")
    assert row() == ("idle", 0, 0, None)


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize(
    "path", ["targets/hook/replay", "deliveries/1/replay", "targets/hook/test"]
)
def test_trying_again_does_not_clear_the_alarm_but_getting_through_does(
    mock, make_bench, status, path
):
    bench = make_bench(targets=[mock.target()])
    mock.answer = lambda _: status
    raise_alarm(bench)
    keep_trying(bench, PATIENCE)
    bench.post(f"/api/v1/{path}")
    bench.plant.look_around()
    send_due(bench)
    assert delivery_alarm(bench)
    assert ("alarm.cleared", "delivery") not in bench.messages()

    mock.answer = lambda _: 200
    bench.post("/api/v1/targets/hook/replay")
    send_due(bench)
    assert delivery_alarm(bench) is None


def test_a_test_message_wakes_the_queue_and_a_replay_repeats_the_id(mock, hooked):
    mock.answer = lambda _: 503
    raise_alarm(hooked)
    send_due(hooked)
    mock.answer = lambda _: 200
    test = hooked.post("/api/v1/targets/hook/test")
    send_due(hooked)
    hooked.post(f"/api/v1/deliveries/{test['id']}/replay")
    send_due(hooked)

    assert mock.types()[1:] == ["alarm.raised", "delivery.test", "delivery.test"]
    assert mock.ids()[2:] == [test["message_id"]] * 2
    audit = [event["kind"] for event in hooked.get("/api/v1/audit")["items"]]
    assert audit == ["delivery.replayed", "delivery.tested"]
    refusals = {
        "targets/nobody/test": 404,
        "deliveries/99/replay": 404,
        "deliveries/1/dismiss": 409,
    }
    for path, status in refusals.items():
        assert hooked.client.post(f"/api/v1/{path}").status_code == status


def test_a_store_that_cannot_be_written_does_not_repeat_a_message(mock, make_bench, monkeypatch):
    bench = make_bench(targets=[mock.target()])
    raise_alarm(bench)
    write, failures = bench.plant.database.write, [StoreUnavailableError("disk is full")] * 3

    @contextmanager
    def write_at_last(**options):
        if failures:
            raise failures.pop()
        with write(**options) as connection:
            yield connection

    monkeypatch.setattr(bench.plant.database, "write", write_at_last)
    for _ in range(3):
        with pytest.raises(StoreUnavailableError):
            send_due(bench)
    send_due(bench)
    assert (len(mock.posts), log_of(bench)[0]["status"], failures) == (1, "delivered", [])


def test_a_hanging_target_delays_neither_another_nor_the_end(mock, make_bench, database_url):
    with Mock(lambda _: "hang") as stuck:
        targets = [stuck.target("stuck", timeout_s=30), mock.target()]
        bench = make_bench(database_url=database_url, targets=targets)
        with bench.plant.dispatcher.running():
            raise_alarm(bench)
            wait_for(lambda: stuck.posts)
            clear_alarm(bench)
            wait_for(lambda: len(mock.posts) == 2)
        assert [one["attempts"] for one in log_of(bench, target="stuck")] == [0, 0]
    wait_for(lambda: not any("delivery" in thread.name for thread in threading.enumerate()))


def test_replicas_send_each_message_once_and_in_order(mock, postgresql_url, tmp_path):
    def replica(name):
        return closing(Bench(tmp_path / name, postgresql_url, targets=[mock.target()]))

    with replica("a") as first, replica("b") as second:
        may_answer = threading.Event()
        mock.answer = lambda _: may_answer.wait(60) and 200
        for _ in range(10):
            raise_alarm(first)
            clear_alarm(second)
        with first.plant.dispatcher.running():
            wait_for(lambda: mock.posts)
            send_due(second)
            assert len(mock.posts) == 1
            with second.plant.dispatcher.running():
                may_answer.set()
                wait_for(lambda: not log_of(first, status="pending"))
        assert mock.ids() == [delivery["message_id"] for delivery in log_of(first)]
        assert len(mock.posts) == 20

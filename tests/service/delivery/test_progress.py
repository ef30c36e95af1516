"""A sender's loop shows progress for as long as the store works, and every wait ends."""

import socket
import threading
import time

import pytest

from boltwatch.service.delivery.webhook import WebhookTransport
from boltwatch.service.errors import RefusalError
from boltwatch.service.store.database import StoreUnavailableError
from tests.service.bench import SECRET
from tests.service.delivery.mocks import clear_alarm, log_of, raise_alarm
from tests.service.processes import wait_for


def has_stepped_since(loop, start_s):
    return loop.stalled_s() < time.monotonic() - start_s


def test_progress_shows_in_the_middle_of_a_backlog(mock, make_bench):
    bench = make_bench(targets=[mock.target(timeout_s=30)])
    mock.answer = lambda one: "hang" if one["type"] == "alarm.cleared" else 200
    raise_alarm(bench)
    clear_alarm(bench)
    [loop], start_s = bench.plant.dispatcher.loops, time.monotonic()
    with bench.plant.dispatcher.running():
        wait_for(lambda: len(mock.posts) == 2)
        assert has_stepped_since(loop, start_s)
        mock.released.set()
    assert loop.name == "delivery to hook"


def test_a_dead_target_is_no_stall_but_a_dead_store_is(mock, make_bench, monkeypatch):
    bench = make_bench(targets=[mock.target()])
    mock.answer = lambda _: 503
    raise_alarm(bench)
    [loop], reads = bench.plant.dispatcher.loops, threading.Semaphore(0)

    def refuse():
        reads.release()
        raise StoreUnavailableError("it is gone")

    with bench.plant.dispatcher.running():
        wait_for(lambda: log_of(bench)[0]["attempts"])
        start_s = time.monotonic()
        wait_for(lambda: has_stepped_since(loop, start_s))

        monkeypatch.setattr(bench.plant.database, "read", refuse)
        assert reads.acquire(timeout=60)
        start_s = time.monotonic()
        assert reads.acquire(timeout=60)
        assert reads.acquire(timeout=60)
        assert time.monotonic() - start_s < loop.stalled_s()


def test_the_check_of_a_chats_url_has_a_deadline(make_bench, monkeypatch):
    monkeypatch.setattr("boltwatch.service.delivery.chat._FIRST_START_UP_S", 0.001)
    with pytest.raises(RefusalError, match="target 'chat': Apprise did not check the url within"):
        make_bench(targets=[{"name": "chat", "url": "ntfy://127.0.0.1:9/bolts?mode=private"}])


def test_a_slow_look_up_ends_at_the_deadline_and_sends_nothing_late(mock, monkeypatch):
    resolve, may_resolve = socket.getaddrinfo, threading.Event()

    def resolve_slowly(*arguments, **options):
        assert may_resolve.wait(30), "the attempt waited for its look-up"
        return resolve(*arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_slowly)
    answer = WebhookTransport(mock.url, [SECRET], 0.2).send("msg_1", "{}")
    may_resolve.set()
    wait_for(lambda: not any(thread.name == "webhook" for thread in threading.enumerate()))
    assert (answer.reason, mock.posts) == ("no whole answer within 0.2 s", [])

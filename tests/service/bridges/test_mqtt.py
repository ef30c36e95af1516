import subprocess
from contextlib import ExitStack
from datetime import datetime

import psutil
import pytest
import trustme

from boltwatch.service.bridges.mqtt import messages, publisher
from tests.service.bridges.parts import Mosquitto, Station, Subscriber, run_until, update
from tests.service.processes import free_port
from tests.waiting import wait_for

TOPIC = "boltwatch/a/health"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def watcher(broker):
    with Subscriber(broker) as watcher:
        yield watcher


@pytest.fixture
def start():
    def start(url, states, name="one", store="store", **table):
        station = Station(name, store, states, url=url, **table)
        stack.callback(station.die)
        return station

    with ExitStack() as stack:
        yield start


def test_each_name_has_its_own_topic_and_a_message_that_expires(broker, watcher, start):
    names = {"a+b": "a%2Bb", "a%2Bb": "a%252Bb", "#": "%23", "泵 1": "泵 1", "one": "one"}
    station = start(broker.url, dict.fromkeys(names, "healthy"), rig_connections=2)
    run_until(lambda: all(map(watcher.state, names.values())), station)

    held = broker.retained()
    for name, level in names.items():
        body = held[f"boltwatch/{level}/health"]
        assert (body["rig"], body["quality"], body["publisher"]) == (name, "good", "one")
        began, ends = (datetime.fromisoformat(body[key]) for key in ("time", "valid_until"))
        assert (ends - began).total_seconds() == 30
        assert 0 < watcher.expiry_s[f"boltwatch/{level}/health"] <= 30
    assert held["boltwatch/one/status"]["state"] == "online"


def test_a_message_is_renewed_before_it_expires(broker, watcher, start):
    station = start(broker.url, {"a": "healthy"})
    run_until(lambda: watcher.state("a"), station)
    station.skipped_s += messages.RENEWAL_S
    run_until(lambda: len(watcher.states("a")) > 1, station)
    assert set(watcher.states("a")) == {"healthy"}


def test_nothing_reads_healthy_after_a_death_even_if_the_broker_restarts(
    broker, watcher, start, monkeypatch
):
    monkeypatch.setattr(publisher, "VALID_S", 2)
    station = start(broker.url, {"a": "healthy", "b": "healthy"}, rig_connections=1)
    run_until(lambda: watcher.state("a") and watcher.state("b"), station)
    station.die()
    wait_for(lambda: watcher.state("a") == "unknown")
    wait_for(lambda: watcher.latest["boltwatch/one/status"]["state"] == "offline")

    broker.restart(remembers=True)
    wait_for(lambda: "boltwatch/b/health" not in broker.retained())
    will = broker.retained()[TOPIC]
    assert (will["state"], will["quality"], will["alarms"]) == ("unknown", "bad", None)


@pytest.mark.parametrize("remembers", [True, False])
def test_a_broker_restart_loses_no_final_state(broker, watcher, start, remembers):
    states = dict.fromkeys("abcd", "healthy")
    station = start(broker.url, states, rig_connections=2)
    run_until(lambda: all(map(watcher.state, states)), station)
    broker.restart(remembers=remembers)
    run_until(lambda: station.publisher.trouble, station)
    for state in ("warning", "alarm"):
        states |= {"a": state, "c": state}
        station.board.take(update(states))
    with Subscriber(broker) as late:
        run_until(lambda: {rig: late.state(rig) for rig in states} == states, station)
        assert "warning" not in late.states("a")
    station.skipped_s += 5
    run_until(lambda: station.publisher.trouble is None, station)


def test_a_broker_that_limits_connections_still_gets_every_state(tmp_path, start):
    port, states = free_port(), dict.fromkeys("abcd", "healthy")
    limited = f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_connections 3"
    with Mosquitto(tmp_path, limited) as broker, Subscriber(broker) as watcher:
        station = start(f"mqtt://127.0.0.1:{port}", states)
        run_until(lambda: "rig_connections" in (station.publisher.trouble or ""), station)
        station.board.take(update(dict.fromkeys(states, "alarm")))
        run_until(lambda: set(map(watcher.state, states)) == {"alarm"}, station)


def test_a_stalled_broker_piles_nothing_up_and_then_gets_the_last_word(broker, watcher, start):
    station = start(broker.url, {"a": "healthy"})
    run_until(lambda: watcher.state("a"), station)
    psutil.Process(broker.process.pid).suspend()
    for state in [*["warning", "stale"] * 4, "alarm"]:
        station.board.take(update({"a": state}))
        station.step()
    psutil.Process(broker.process.pid).resume()
    run_until(lambda: watcher.state("a") == "alarm", station)
    assert watcher.states("a") in (["healthy", "alarm"], ["healthy", "warning", "alarm"])


def test_the_topic_of_a_rig_that_has_gone_says_so_and_then_expires(broker, watcher, start):
    station = start(broker.url, dict.fromkeys("abc", "healthy"), rig_connections=1)
    run_until(lambda: all(map(watcher.state, "abc")), station)
    station.board.take(update(dict.fromkeys("bd", "healthy")))
    station.skipped_s += messages.RENEWAL_S
    run_until(lambda: watcher.state("d") and "a" not in station.publisher._of_rig, station)
    station.die()
    wait_for(lambda: watcher.state("b") == "unknown")

    held = broker.retained()
    for topic in (TOPIC, "boltwatch/c/health"):
        assert (held[topic]["state"], held[topic]["quality"]) == ("unknown", "bad")
        assert "renamed or retired" in held[topic]["reason"]
        assert watcher.expiry_s[topic] <= 30
    assert 30 < watcher.expiry_s["boltwatch/b/health"] <= 24 * 3600


def test_one_replica_speaks_until_it_loses_the_store_or_dies(broker, watcher, start):
    def speaker():
        return watcher.state("a") == "healthy" and watcher.latest[TOPIC]["publisher"]

    one = start(broker.url, {"a": "healthy"})
    run_until(speaker, one)
    two = start(broker.url, {"a": "healthy", "retired": "healthy"}, name="two")
    run_until(lambda: two.publisher.trouble is None and two.skipped_s > 3, one, two)
    assert {body["publisher"] for topic, body in watcher.heard if topic == TOPIC} == {"one"}
    assert watcher.states("retired") == []

    one.board.take(update({"a": "healthy"}, "The store is down."))
    run_until(lambda: speaker() == "two", one, two)
    one.board.take(update({"a": "healthy"}))
    two.die()
    run_until(lambda: speaker() == "one", one)


@pytest.mark.parametrize("store", ["earlier", "the later"])
def test_another_service_never_takes_a_rigs_topic(broker, watcher, start, store):
    one = start(broker.url, {"a": "alarm"})
    run_until(lambda: watcher.state("a"), one)
    two = start(broker.url, {"a": "healthy", "b": "healthy"}, name="two", store=store)
    run_until(lambda: watcher.state("b"), one, two)
    assert one.publisher.trouble is None
    assert f"another Boltwatch has published {TOPIC}" in two.publisher.trouble

    one.die()
    until_s = two.skipped_s + 2
    run_until(lambda: watcher.state("a") == "unknown" and two.skipped_s > until_s, two)
    assert "healthy" not in watcher.states("a")


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # Paho drops a socket whose TLS failed.
def test_tls_is_verified_and_each_refusal_is_named(tmp_path, start):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    pair = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    pair.write_to_path(pem := tmp_path / "pair.pem")
    (logins := tmp_path / "logins").write_text(
        "writer:p@ss word\nguest:p@ss word\nmute:p@ss word\n"
    )
    (rights := tmp_path / "rights").write_text(
        "user writer\ntopic boltwatch/#\nuser guest\ntopic read #\nuser mute\ntopic write #\n"
    )
    broker = Mosquitto(
        tmp_path,
        f"listener {port} 127.0.0.1\ncafile {ca_file}\ncertfile {pem}\nkeyfile {pem}\n"
        f"require_certificate true\npassword_file {logins}\nacl_file {rights}",
    )
    subprocess.run(["mosquitto_passwd", "-U", logins], check=True)
    good = {"ca_file": ca_file, "tls_certificate": pem, "tls_key": pem}

    def trouble(login="writer:p%40ss%20word", host="127.0.0.1", **changes):
        station = start(f"mqtts://{login}@{host}:{port}", {"a": "healthy"}, **good | changes)
        run_until(lambda: station.publisher.trouble != "it is starting", station)
        found = station.publisher.trouble
        station.publisher.leave()
        return found

    with broker:
        assert "not trusted" in trouble(ca_file=None)
        assert "mismatch" in trouble(host="localhost")
        assert "Not authorized" in trouble("writer:wrong")
        assert "refuses messages on boltwatch/one/status" in trouble("guest", password="p@ss word")
        assert "let it read boltwatch/+/status" in trouble("mute", password="p@ss word")
        assert trouble() is None
        assert broker.retained()[TOPIC]["state"] == "healthy"

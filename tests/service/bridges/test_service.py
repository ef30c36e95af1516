"""The bridges as parts of a service: their settings, their feed, their alarm and their end."""

import asyncio
import sys
import time
from contextlib import closing, suppress
from multiprocessing import Pipe

import pytest
from asyncua import Client
from pydantic import ValidationError

from boltwatch.service.bridges import board as boards
from boltwatch.service.bridges.board import Board, ServiceLine, Update
from boltwatch.service.config.schema import Config
from boltwatch.service.errors import RefusalError
from boltwatch.service.rigs import feed as feeds
from boltwatch.service.rigs.feed import HealthFeed
from tests.service.bench import Bench
from tests.service.bridges.parts import Mosquitto, Subscriber, update
from tests.service.outage import outage
from tests.service.processes import Service, free_port
from tests.waiting import children_named, is_at_work, wait_for

URL = "mqtt://me:hunter2@127.0.0.1"
LOGIN = {"username": "me", "password": "hunter2"}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"mqtt": {"url": "http://me:hunter2@127.0.0.1"}}, "mqtt: url must be mqtt://HOST"),
        ({"mqtt": {"url": f"{URL}/topic"}}, "nothing after it"),
        ({"mqtt": {"url": "mqtt://me:hunter2"}}, "url must be"),
        ({"mqtt": {"url": URL, "ca_file": "ca.pem"}}, "need a url that begins with mqtts"),
        ({"mqtt": {"url": "mqtts://127.0.0.1", "ca_file": "none"}}, "cannot use ca_file"),
        ({"mqtt": {"url": URL, "password": {"env": "NOT_SET"}}}, "mqtt: .* NOT_SET is not set"),
        ({"mqtt": {"url": URL, "prefix": "site/#"}}, r"no \+, #"),
        ({"opcua": {"host": "0.0.0.0"}}, "beyond this machine, also give tls_certificate"),
        ({"opcua": {"host": ""}}, "beyond this machine"),
        ({"opcua": LOGIN}, "go together: give tls_certificate, tls_key"),
        ({"opcua": LOGIN | {"tls_certificate": __file__, "tls_key": "k"}}, "cannot use tls_cert"),
    ],
)
def test_a_mistake_is_refused_by_name(make_bench, tables, message):
    with pytest.raises((RefusalError, ValidationError), match=message) as refusal:
        make_bench(**tables)
    assert refusal.type is ValidationError or "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("library", "table", "keys"), [("paho", "mqtt", {"url": URL}), ("asyncua", "opcua", {})]
)
def test_a_missing_library_names_the_extra(make_bench, monkeypatch, library, table, keys):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(RefusalError, match=f"needs Boltwatch's '{table}' extra"):
        make_bench(**{table: keys})


def test_a_large_plant_is_read_in_turns_but_an_alarm_or_a_new_name_at_once(make_bench, monkeypatch):
    def states():
        bench.clock.advance(0.5)
        return "".join(reading.state[0] for reading in feed.readings().values())

    monkeypatch.setattr(feeds, "_RIGS_A_TICK", 1)
    bench = make_bench(rigs=[{"name": name} for name in "abcd"])
    plant = bench.plant
    feed = HealthFeed(plant.database, lambda: plant.rigs, lambda: bench.clock().timestamp())
    assert states() == "cccc"
    with plant.alarms("d") as panel:
        panel.raise_alarm("joint", "It is loose.")
    assert states() == "ccca"
    plant.database.write_failure = "the disk is full"
    assert [states(), states()] == ["fcca", "ffca"]
    bench.clock.advance(60)
    plant.database.write_failure = None
    assert states() == "ccca"

    rigs = [{"name": "a"}, {"name": "c"}, {"name": "e", "renamed_from": "d"}, {"name": "f"}]
    config = Config.model_validate(dict(bench.config) | {"rigs": rigs})
    plant.reloader.reload("a test", config)
    assert (states(), list(feed.readings())) == ("ccac", list("acef"))
    assert '"rig":"e"' in feed.readings()["e"].document


def test_a_silent_service_blanks_the_board(monkeypatch):
    monkeypatch.setattr(boards.signal, "signal", lambda *_: None)
    monkeypatch.setattr(boards, "when_closed", lambda *_: None)
    ours, theirs = Pipe()
    with ours, theirs:
        line = ServiceLine(theirs, None, board := Board())
        ours.send(update({"a": "healthy"}))
        wait_for(lambda: line.attend("a trouble") and board.rigs)
        assert (ours.recv(), board.reading("a").state) == ("a trouble", "healthy")
        board.due.clear()
        ours.send(Update(time.monotonic() - 10.1, ("a",), {}))
        wait_for(lambda: line.attend(None) and board.reading("a") is None)
        assert list(board.due) == ["a"]


def test_lasting_trouble_of_any_replica_is_an_alarm_but_no_unreadiness(bench, tmp_path):
    def is_raised(seconds, *replicas):
        bench.clock.advance(seconds)
        for replica in replicas:
            replica.plant.look_around()
        alarms = bench.get("/api/v1/alarms")["items"]
        return [alarm["active"] for alarm in alarms if alarm["kind"] == "bridge"]

    tables = {"mqtt": {"url": URL}, "server": {"port": 8001}}
    with closing(
        Bench(bench.config.data_dir, bench.config.store_url, bench.clock, **tables)
    ) as two:
        bridge = two.plant.bridges.by_table["mqtt"]
        bridge.trouble = "the broker is away"
        assert is_raised(0, two) == is_raised(59, two, bench) == []
        assert is_raised(1, two, bench) == is_raised(600, two, bench) == [True]
        assert two.client.get("/readyz").status_code == 200
        assert 'boltwatch_bridge_up{bridge="mqtt"} 0.0' in two.client.get("/metrics").text
        assert is_raised(179, bench) == [True]
        assert is_raised(1, bench) == [False]
        assert any(is_raised(0, two))
        bridge.trouble = None
        assert not any(is_raised(0, two))


@pytest.mark.slow
def test_topics_follow_rest_an_outage_a_crash_of_the_bridge_and_a_clean_end(make_bench, tmp_path):
    def has(state, reason=""):
        body = watcher.latest.get("boltwatch/bench/health", {})
        return body.get("state") == state and reason in body["reason"] and body

    with Mosquitto(tmp_path) as broker, Subscriber(broker) as watcher:
        bench = make_bench(mqtt={"url": broker.url}).commission()
        with bench.plant.bridges.running():
            assert wait_for(lambda: has("healthy")).items() > bench.health().items()
            with outage(bench.plant.database):
                wait_for(lambda: has("unknown", "cannot read its database"))
            bench.upload(10, looseness=1)
            wait_for(lambda: has("alarm"))
            children_named("MQTT").pop().kill()
            wait_for(lambda: has("unknown", "lost its connection"))
            wait_for(lambda: has("alarm"))
        wait_for(lambda: has("unknown", "has stopped"))
        assert not children_named("MQTT")


@pytest.mark.slow
def test_a_killed_service_is_seen_on_every_topic_and_node(tmp_path):
    class Keeper(list):
        def datachange_notification(self, _node, value, data):
            self.append((value, data.monitored_item.Value.StatusCode.name))

    async def watch_it_die():
        client, heard = Client(f"opc.tcp://127.0.0.1:{opcua_port}", timeout=60), Keeper()
        await client.connect()
        subscription = await client.create_subscription(20, heard)
        await subscription.subscribe_data_change(client.get_node("ns=2;s=b/State"))
        await asyncio.to_thread(wait_for, lambda: heard)
        service.process.kill()
        await asyncio.to_thread(wait_for, lambda: len(heard) > 1, 20)
        with suppress(Exception):
            await client.disconnect()
        return heard

    port, opcua_port, path = free_port(), free_port(), tmp_path / "boltwatch.toml"
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as watcher:
        path.write_text(
            f"server.port = {port}\nopcua.port = {opcua_port}\n"
            'rigs = [{name="a"}, {name="b"}]\n'
            f'[mqtt]\nurl = "{broker.url}"\nrig_connections = 1\nusername="me"\npassword="hunter2"'
        )
        with Service("serve", "--config", path, port=port) as service:
            wait_for(lambda: service.output().count("it is working") == 2 and watcher.state("b"))
            family = service.family()
            heard = asyncio.run(watch_it_die())
            assert heard[:2] == [("commissioning", "Uncertain"), (None, "BadNoCommunication")]
            wait_for(lambda: watcher.state("a") == watcher.state("b") == "unknown")
            wait_for(lambda: not any(map(is_at_work, family)))
            assert "hunter2" not in service.output()

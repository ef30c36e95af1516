"""A real Mosquitto, a subscriber, and a publisher that the test steps by hand."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5

from boltwatch.service.bridges.board import Board, Update
from boltwatch.service.bridges.mqtt.publisher import Publisher
from boltwatch.service.bridges.mqtt.setup import Broker, MqttSetup
from boltwatch.service.config.bridges import MqttSettings
from boltwatch.service.rigs.reading import Reading
from tests.service.processes import free_port
from tests.waiting import wait_for


class Mosquitto:
    """`port` is open to all. `more` may add a second listener."""

    def __init__(self, folder, more=""):
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if self._program is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Mosquitto is not installed")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_dest none\n"
            f"persistence true\npersistence_location {folder}/\nmax_queued_messages 0\n"
            f"set_tcp_nodelay true\n{more}\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n"
        )

    def __enter__(self):
        self.process = subprocess.Popen([self._program, "-c", self._config])
        wait_for(self._answers)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def restart(self, *, remembers):
        (self.process.terminate if remembers else self.process.kill)()
        self.process.wait()
        self.__enter__()

    def retained(self):
        """What a subscriber that came now would be given."""
        with Subscriber(self) as late:
            return late.latest

    def _answers(self):
        assert self.process.poll() is None
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


class Subscriber:
    """Keeps each topic's messages. Entering waits until it has the retained ones."""

    def __init__(self, broker):
        self.heard, self.latest, self.expiry_s = [], {}, {}
        self._has_caught_up = False
        self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        self._client.on_message = self._keep
        self._client.connect("127.0.0.1", broker.port)

    def __enter__(self):
        self._client.subscribe("#")
        self._client.publish(f"mark/{id(self)}", "!")
        self._client.loop_start()
        wait_for(lambda: self._has_caught_up)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
        self._client.on_message = self._client = None  # Paho closes its sockets as it goes.

    def state(self, rig):
        return (self.latest.get(f"boltwatch/{rig}/health") or {}).get("state")

    def states(self, rig):
        topic = f"boltwatch/{rig}/health"
        return [body and body["state"] for where, body in self.heard if where == topic]

    def _keep(self, _client, _data, message):
        if message.topic.startswith("mark/"):
            self._has_caught_up |= message.topic == f"mark/{id(self)}"
            return
        body = json.loads(message.payload or "null")
        self.expiry_s[message.topic] = getattr(message.properties, "MessageExpiryInterval", None)
        self.heard.append((message.topic, body))
        self.latest[message.topic] = body


def update(states, failure=None):
    news = {
        rig: Reading(json.dumps({"rig": rig, "state": state}), state, state == "healthy")
        for rig, state in states.items()
    }
    return Update(time.monotonic(), tuple(states), news, failure)


class Station:
    """A publisher whose clock gains a quarter of a second at each step."""

    def __init__(self, name, store, states, **table):
        settings = MqttSettings(**table)
        broker = Broker.of(settings)
        setup = MqttSetup(broker, settings.prefix, name, settings.rig_connections, store)
        self.board, self.skipped_s = Board(), 0.0
        self.board.take(update(states))
        self.publisher = Publisher(setup, self.board, lambda: time.monotonic() + self.skipped_s)

    def step(self):
        self.skipped_s += 0.25
        self.publisher.step()

    def die(self):
        self.publisher._hang_up(with_wills=True)


def run_until(condition, *stations):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s, [one.publisher.trouble for one in stations]
        for station in stations:
            station.step()

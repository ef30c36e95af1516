"""Apprise has its own way to MQTT, for the messages that people read."""

import json
import subprocess

import pytest

from boltwatch.service.delivery.chat import ChatTransport
from boltwatch.service.errors import RefusalError
from tests.service.bridges.parts import Mosquitto


def test_without_the_extra_an_mqtt_target_is_refused_for_that(tmp_path, monkeypatch):
    (tmp_path / "paho.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RefusalError, match="mqtt:// needs Boltwatch's 'mqtt' extra"):
        ChatTransport("mqtt://127.0.0.1/alarms", 30)


@pytest.mark.slow
def test_with_it_a_message_arrives(tmp_path):
    data = {"summary": "A test", "message": "Hello.", "url": None}
    body = json.dumps({"type": "delivery.test", "timestamp": "2026-03-01T12:00:00Z", "data": data})
    with Mosquitto(tmp_path) as broker:
        answer = ChatTransport(f"{broker.url}/alarms?retain=yes&qos=1", 30).send("id", body)
        assert answer.verdict == "accepted"
        command = ["mosquitto_sub", "-L", f"{broker.url}/alarms", "-C", "1", "-W", "60"]
        assert b"Hello." in subprocess.check_output(command)

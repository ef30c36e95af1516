"""From shaker to webhook, through real processes and real sockets."""

import re
import socket

import pytest
from standardwebhooks import Webhook

from tests.service.bench import SECRET
from tests.service.processes import Command, Receiver, Service, demo, free_port
from tests.waiting import is_at_work, wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("device", "speed"), [("simulated", 60), ("ni-emulator", 15)])
def test_the_demo_commissions_alarms_signs_stops_and_resumes(tmp_path, device, speed):
    with Receiver() as receiver:
        options = ["--steady", "--device", device, "--speed", speed, "--data-dir", tmp_path]
        with demo(*options, "--webhook", receiver.url) as service:
            if device == "ni-emulator":  # Its signal is dear, and half as much shows the same.
                take = service.get("/rigs/demo/takes")["items"][0]
                service.send("DELETE", f"/rigs/demo/takes/{take['id']}")
                service.send("POST", "/rigs/demo/baselines", segments=30, torque_nm=0.8)
            service.rest_until_trained("demo")
            latest = service.wait_for_state("demo", "healthy")["latest"]
            assert latest["modes"][5]["frequency_hz"] == pytest.approx(1750, abs=2)

            service.send("PATCH", "/rigs/demo/simulator", torque_nm=0.3)
            service.wait_for_state("demo", "alarm")
            headers, body = wait_for(
                lambda: next((post for post in receiver.posts if b'"joint"' in post[1]), None)
            )
            message = Webhook(SECRET).verify(body, headers)
            assert (message["type"], message["data"]["rig"]) == ("alarm.raised", "demo")
            assert 0.25 < message["data"]["result"]["torque"]["estimate_nm"] < 0.7

            def estimate_nm():
                return service.get("/rigs/demo/health")["latest"]["torque"]["estimate_nm"]

            wait_for(lambda: estimate_nm() == pytest.approx(0.3, abs=0.05))
            results = service.get("/rigs/demo/results", limit=1000)["items"]
            assert "invalid" not in {result["verdict"] for result in results}

            wait_for(lambda: "alarm: Mode" in service.output())
            family = service.family()
            assert service.press_ctrl_c() == 0
            wait_for(lambda: not any(map(is_at_work, family)), 15)
            assert not re.search(r"Traceback|alarm\.raised|^\{", service.output(), re.MULTILINE)

        with demo(*options) as service:
            health = service.get("/rigs/demo/health")
            assert (health["state"], health["baseline"]) == ("alarm", 1)
            assert service.get("/rigs/demo/simulator")["torque_nm"] == 0.3

    if device == "simulated":
        with Command("demo", "--port", 0, "--data-dir", tmp_path, "--scenario", "machine") as other:
            wait_for(lambda: "holds the shaker demo" in other.output())


def test_the_machine_demo_bears_other_speeds_idles_and_alarms():
    with demo("--scenario", "machine", "--speed", 100) as service:
        service.rest_until_trained("demo")
        wait_for(lambda: "slows to 1200 rpm" in service.output())
        service.send("PATCH", "/rigs/demo/simulator", speed_rpm=0)
        service.wait_for_state("demo", "idle")
        service.send("PATCH", "/rigs/demo/simulator", speed_rpm=1750)
        service.wait_for_state("demo", "healthy")
        assert service.get("/alarms")["items"] == []

        service.send("PATCH", "/rigs/demo/simulator", torque_nm=0.1)
        service.wait_for_state("demo", "alarm")


def test_serve_shows_its_token_once_and_keeps_its_data_folder_to_itself(tmp_path):
    port, config = free_port(), tmp_path / "boltwatch.toml"
    config.write_text(f'[server]\nport = {port}\n[[rigs]]\nname = "bench"')
    with Service("serve", "--config", config, port=port, token=None) as service:
        token = re.search(r"bw_\S+", service.output())[0]
        assert service.client.get("/api/v1/rigs").status_code == 401
        assert service.client.get("/readyz").status_code == 200
        with Command("demo", "--port", 0, "--data-dir", tmp_path / "boltwatch-data") as rival:
            assert rival.process.wait(60) == 2
            assert "another Boltwatch" in rival.output()
    with Service("serve", "--config", config, port=port, token=None) as service:
        assert "bw_" not in service.output()
        service.client.headers["Authorization"] = f"Bearer {token}"
        assert service.get("/me")["role"] == "operator"
        service.ask_to_end()
        assert service.process.wait(60) == 0


def test_a_port_in_use_is_one_message_and_stores_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with Command("demo", "--port", port, "--data-dir", tmp_path / "data") as command:
            assert command.process.wait(60) == 2
            assert re.fullmatch(f"Error: cannot listen on 127.0.0.1:{port}: .*\n", command.output())
    assert not (tmp_path / "data").exists()

"""The service as an init system sees it, and the files in deploy/."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import trustme

from boltwatch.service.config.schema import Config
from boltwatch.service.operation.systemd import Notifier
from boltwatch.service.store.database import StoreUnavailableError
from tests.service.bench import TOKEN
from tests.service.processes import Command, free_port, wait_for

DEPLOY = Path(__file__).parents[3] / "deploy"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


@pytest.fixture
def systemd(tmp_path, monkeypatch):
    """Stands in for systemd's end of the socket. Calling it gives every assignment so far."""
    heard = []

    def listen():
        with suppress(BlockingIOError):
            while True:
                heard.extend(receiver.recv(4096).decode().splitlines())
        return heard

    name = f"boltwatch-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    monkeypatch.setenv("WATCHDOG_USEC", "1")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(f"\0{name}")
        receiver.setblocking(False)
        yield listen


@pytest.mark.slow
def test_no_token_is_printed_into_the_journal(tmp_path, systemd):
    config = tmp_path / "boltwatch.toml"
    config.write_text(f'server.port = {free_port()}\nrigs = [{{name = "bench"}}]')
    with Command("serve", "--config", config, token=None) as service:
        wait_for(lambda: "READY=1" in systemd())
        assert "Boltwatch is at" in service.output()
        assert "bw_" not in service.output()


@pytest.mark.slow
def test_the_service_serves_tls_reports_to_systemd_and_stops_as_a_group(tmp_path, systemd):
    authority, port = trustme.CA(), free_port()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "server.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "server.key")
    (tmp_path / "boltwatch.toml").write_text(
        f'server = {{port = {port}, tls_certificate = "server.pem", tls_key = "server.key"}}\n'
        'rigs = [{name = "bench", acquisition = {device = {kind = "simulated", speed = 5}}}]'
    )
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)

    def get(scheme, verify):
        url = f"{scheme}://127.0.0.1:{port}/api/v1/rigs/bench/acquisition"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return httpx.get(url, headers=headers, verify=verify, trust_env=False, timeout=30)

    with Command("serve", "--config", tmp_path / "boltwatch.toml") as service:
        wait_for(lambda: "READY=1" in systemd())
        assert get("https", trusting).status_code == 200
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            get("https", True)
        with pytest.raises(httpx.TransportError):
            get("http", False)
        wait_for(lambda: "WATCHDOG=1" in systemd() and not get("https", trusting).json()["pending"])

        systemd()
        os.killpg(service.process.pid, signal.SIGTERM)  # As KillMode=control-group does.
        wait_for(lambda: "STOPPING=1" in systemd())
        assert service.process.wait(60) == 0
        lines = [json.loads(line) for line in service.output().splitlines() if line.startswith("{")]
        assert any(line["message"].startswith("bench is") for line in lines)
        assert not any("exit status" in line["message"] for line in lines)


def test_the_watchdog_of_another_process_is_left_alone(systemd, monkeypatch):
    monkeypatch.setenv("WATCHDOG_PID", "1")
    notifier = Notifier()
    notifier.ready("Serving")
    notifier.alive()
    assert systemd() == ["READY=1", "STATUS=Serving"]


@pytest.mark.parametrize(
    ("error", "is_progress"), [(StoreUnavailableError("disk is full"), True), (KeyError(), False)]
)
def test_a_broken_watch_starves_the_watchdog_but_a_full_disk_does_not(
    make_bench, monkeypatch, error, is_progress
):
    def fail(_rigs):
        raise error

    plant = make_bench().plant
    plant._watched_s -= 3600
    assert not plant.is_making_progress()
    monkeypatch.setattr(plant.watch, "look", fail)
    with pytest.raises(type(error)):
        plant._keep_watch()
    assert plant.is_making_progress() == is_progress


def test_the_containers_configuration_is_valid():
    config = Config.model_validate(tomllib.loads((DEPLOY / "docker/boltwatch.toml").read_text()))
    assert f"EXPOSE {config.server.port}" in (DEPLOY / "docker/Dockerfile").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("drop_in", ["worker.conf", "local-driver.conf"])
def test_systemd_finds_no_fault_in_the_unit(tmp_path, drop_in):
    parts = ((DEPLOY / "systemd" / name).read_text() for name in ("boltwatch.service", drop_in))
    unit = tmp_path / "boltwatch.service"
    unit.write_text("".join(parts).replace("/opt/boltwatch/bin/boltwatch", sys.executable))
    report = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert report.returncode == 0
    assert "boltwatch.service" not in report.stderr

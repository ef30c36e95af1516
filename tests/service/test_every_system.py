"""What differs between operating systems, through the real commands. `.ci/windows` runs it too."""

import json
import socket
import struct

import pytest

from tests.service.processes import IS_WINDOWS, Command, demo

pytestmark = pytest.mark.slow

ABORT_ON_CLOSE = struct.pack("HH" if IS_WINDOWS else "ii", 1, 0)


def run(*arguments, status=0):
    with Command(*arguments) as command:
        assert command.process.wait(170) == status, command.output()
        return command.output()


def test_the_port_outlasts_200_reset_connections():
    with demo("--steady", "--speed", 0.1) as service:
        address = ("127.0.0.1", service.client.base_url.port)
        for _ in range(200):
            with socket.create_connection(address, timeout=60) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, ABORT_ON_CLOSE)
        assert "stopped" in run("stop", "--url", service.url)


def test_an_alarm_comes_through_a_stop_a_backup_and_a_restore(tmp_path):
    old, new, backup = (tmp_path / name for name in ("Prüfstand alt", "стенд", "backup.zip"))
    with demo("--steady", "--speed", 60, "--data-dir", old) as service:
        service.rest_until_trained("demo")
        service.wait_for_state("demo", "healthy")
        service.send("PATCH", "/rigs/demo/simulator", torque_nm=0.2)
        service.wait_for_state("demo", "alarm")
        run("stop", "--url", service.url)
        assert not service.get("/rigs/demo/acquisition")["pending"]
        run("backup", backup, "--data-dir", old)
        assert "another Boltwatch" in run("restore", backup, "--data-dir", old, status=2)
        results = service.get("/rigs/demo/results", limit=1000)["items"]
        assert service.press_ctrl_c() == 0

    run("restore", backup, "--data-dir", old, "--replace")
    run("restore", backup, "--data-dir", new)
    with demo("--steady", "--speed", 0.1, "--data-dir", new) as service:
        assert service.get("/rigs/demo/results", limit=1000)["items"][-1] == results[-1]
        assert "joint" in {alarm["kind"] for alarm in service.get("/alarms")["items"]}


def test_the_file_commands_work_in_a_folder_with_any_name(tmp_path):
    study, model = tmp_path / "Prüfung стенд 1", tmp_path / "Träger.model"
    few = ("--assemblies", 1, "--tight-records", 24, "--loose-records", 1, "--torque-nm", 0.2)
    run("simulate", study, *few, "--sample-rate-hz", 5120)
    tight, *_, loose = sorted((study / "records").iterdir())
    assert "5120" in run("inspect", tight).replace(",", "")
    run("train", study / "manifest.csv", "--out", model)
    lines = run("score", model, tight, loose, "--json").splitlines()[:2]
    assert [json.loads(line)["verdict"] for line in lines] == ["healthy", "changed"]
    for suffix in ("uff", "mat", "csv"):
        run("frf", tight, "--out", study / f"Übertragung.{suffix}")
        assert "Hz" in run("inspect", study / f"Übertragung.{suffix}")
    run("evaluate", study / "manifest.csv", "--out", study / "report.html")
    assert "Prüfung стенд 1" in (study / "report.html").read_text(encoding="utf-8")

import signal
from datetime import UTC, datetime

import httpx
import pytest
import trustme
from click.testing import CliRunner

from boltwatch.service.cli.main import main
from tests.service.bench import RIG, TOKEN
from tests.service.processes import Command, Service, free_port, posix_only
from tests.waiting import wait_for


@pytest.mark.parametrize("slip", [b'nmae = "fan"', b'name = "fan', b'location = "S\xfcd"'])
def test_a_slip_in_the_file_does_not_hinder_a_stop(make_terminal, tmp_path, monkeypatch, slip):
    run, ports = make_terminal(rigs=[{"name": "bench", "acquisition": {}}]), set()
    forward = staticmethod(lambda request: ports.add(request.url.port) or run.forward(request))
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", forward)
    (file := tmp_path / "edited.toml").write_bytes(b"[[rigs]]\n%b\n[server]\nport = 1" % slip)
    assert run.bench.get(f"{RIG}/acquisition")["run"]
    arguments = ["stop", "bench", "--config", str(file), "--wait-s", "0"]
    CliRunner().invoke(main, arguments, env={"BOLTWATCH_TOKEN": TOKEN})
    assert ports == {1} and not run.bench.get(f"{RIG}/acquisition")["run"]


def test_a_reload_says_what_it_did_and_what_it_left(make_terminal):
    run = make_terminal()
    assert "not started from a configuration file" in run("reload", status=2)
    run.bench.edit_file()
    assert "boltwatch.toml has nothing to apply" in run("reload")
    run.bench.edit_file(rigs=[{"name": "bench"}, {"name": "fan"}], server={"port": 9})
    assert run("reload", status=1).splitlines()[1:] == [
        "bench: commissioning_segments from 30 to 60.",
        "fan: Added, with no history.",
        "Not applied until a restart: server.port",
    ]
    run.bench.edit_file(rigs=[{"nmae": "fan"}])
    assert "rigs[0].nmae: unknown key" in run("reload", status=2)


@posix_only
@pytest.mark.slow
def test_sighup_reloads_and_a_bad_file_leaves_the_service_running(tmp_path):
    file, port = tmp_path / "boltwatch.toml", free_port()
    text = f'[server]\nport = {port}\n[[rigs]]\nname = "bench"\n[[rigs]]\nname = "fan"\n'
    file.write_text(text)
    with Service("serve", "--config", file, port=port) as service:
        for line, logged in (("retierd", "rigs[1].retierd: unknown key"), ("retired", "reloaded")):
            file.write_text(f"{text}{line} = true")
            service.process.send_signal(signal.SIGHUP)
            wait_for(lambda logged=logged: logged in service.output())
        (event,) = service.get("/audit")["items"]
        assert (event["kind"], event["rig"], event["actor"]) == ("rig.retired", "fan", "(SIGHUP)")


def test_a_rig_that_is_left_out_is_shown_and_its_alarm_is_closed_only_by_number(make_terminal):
    run = make_terminal()
    run.bench.commission().reload(rigs=[{"name": "fan"}]).raise_for_status()
    said = run("status", "--check", status=1)
    assert "bench, which is not watched: Rig is missing from the configuration." in said
    for target in ([], ["bench"]):
        assert "name it by its number" in run("acknowledge", *target, status=2)
    assert "The condition may remain" in run("acknowledge", run.bench.alarm("unwatched")["id"])
    assert run.bench.alarm("unwatched") is None


@pytest.mark.slow
def test_a_stop_gets_through_after_the_certificate_and_the_address_have_changed(tmp_path):
    def issue(**validity):
        certificate = trustme.CA().issue_cert("plant.test", **validity)
        certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")

    def configure(port):
        tls = 'tls_certificate = "server.pem"\ntls_key = "server.pem"'
        file.write_text(f'rigs = [{{name = "beam", acquisition = {{}}}}]\n[server]\n{tls}\n{port}')

    def run(command):
        done = CliRunner().invoke(main, [command, "--config", file], env={"BOLTWATCH_TOKEN": TOKEN})
        return done.exit_code, done.output.strip()

    file, port = tmp_path / "boltwatch.toml", f"port = {free_port()}"
    issue(not_after=datetime(2020, 1, 1, tzinfo=UTC))
    configure(port)
    with Command("serve", "--config", file) as service:
        wait_for(lambda: "Boltwatch is at" in service.output())
        issue()
        assert run("reload") == (1, "Not applied until a restart: server.tls_certificate")
        configure("port = eighty")
        assert run("stop")[0] == 0
    assert "KEY" not in (tmp_path / "boltwatch-data/service.address").read_text()
    assert "is not TOML" in run("stop")[1]

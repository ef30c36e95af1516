"""A stop needs nothing that can be down."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from click.testing import CliRunner

from boltwatch.service.cli.main import main
from tests.service.bench import RIG
from tests.service.outage import outage
from tests.service.processes import Service, free_port
from tests.service.rigs.test_shaker import HARDWARE
from tests.waiting import wait_for


class Remote:
    """A running shaker elsewhere, with stored tokens for its worker and for the shift."""

    def __init__(self, client):
        self.client, self.revision = client, 0
        self.tokens = {
            role: client.post("/api/v1/tokens", json={"name": name, "role": role}).json()["token"]
            for name, role in (("bench", "worker"), ("shift", "operator"), ("night", "responder"))
        }
        self.command("start")
        self.report("starting")
        self.report("running")

    def call(self, role, method, path, **body):
        headers = {"Authorization": f"Bearer {self.tokens[role]}"}
        return self.client.request(method, path, json=body or None, headers=headers)

    def command(self, action):
        return self.call("operator", "POST", f"{RIG}/acquisition", action=action)

    def stop(self):
        """Whether it is confirmed."""
        return not self.command("stop").raise_for_status().json()["pending"]

    def report(self, phase, **more):
        """Whether the orders are to run."""
        report = {"worker_id": "w", "phase": phase, "revision": self.revision} | more
        orders = self.call("worker", "POST", f"{RIG}/worker", **report).raise_for_status().json()
        self.revision = orders["revision"]
        return orders["run"]


@pytest.fixture
def bench(make_bench):
    return make_bench(rigs=[{"name": "bench", "acquisition": HARDWARE, "worker": "remote"}])


@pytest.fixture
def remote(bench, monkeypatch):
    monkeypatch.setattr("boltwatch.service.store.keyring._FRESH_S", 0)
    return Remote(bench.client)


def stops_logged(bench):
    return [event["actor"] for event in bench.get(f"{RIG}/events", kind="shaker.stopped")["items"]]


def test_a_responder_stops_with_the_store_down_but_never_starts_or_resets(bench, remote):
    def command(action):
        return remote.call("responder", "POST", f"{RIG}/acquisition", action=action)

    with outage(bench.plant.database):
        assert command("stop").json()["pending"]
        assert not remote.report("running") and not remote.report("stopped")
        assert not command("stop").json()["pending"]
    bench.wait(1)
    assert stops_logged(bench) == ["night"]
    assert [command(action).status_code for action in ("start", "reset")] == [403, 403]
    assert not remote.report("stopped")


def test_with_the_store_down_a_stop_is_taken_confirmed_and_recorded_later(bench, remote):
    with outage(bench.plant.database):
        (shaker,) = remote.call("operator", "GET", "/api/v1/shakers").json()["items"]
        assert (shaker["rig"], shaker["run"], shaker["phase"]) == ("bench", True, "running")
        assert not remote.stop()
        assert not remote.report("running")
        assert not remote.report("stopping") and not remote.stop()
        assert not remote.report("stopped") and remote.stop()
        assert remote.command("start").status_code == 503
    bench.wait(1)
    assert stops_logged(bench) == ["shift"]
    assert not remote.report("stopped")


def test_a_report_that_waits_on_a_stalled_store_is_answered_by_the_stop(bench, remote):
    bench.clock.advance(6)
    line = bench.plant.switchboard.line("bench")
    with ThreadPoolExecutor() as threads, outage(bench.plant.database, stalls=True):
        waiting = threads.submit(remote.report, "running", spooled_segments=7)
        wait_for(lambda: line.remembered_status().spooled_segments == 7)
        assert not remote.stop()
        assert waiting.result(30) is False


def test_a_stop_that_the_store_never_had_outlasts_a_restart(bench, remote):
    with outage(bench.plant.database):
        remote.command("stop")
    bench.restart()
    remote.client = bench.client
    assert not remote.report("running")
    assert (stops_logged(bench), bench.messages()) == (["shift"], [])
    remote.command("start").raise_for_status()
    bench.restart()
    assert stops_logged(bench) == ["shift"]


def test_a_start_that_was_held_up_does_not_undo_a_later_stop(bench, remote):
    line = bench.plant.switchboard.line("bench")
    asked_at = line.stop_count
    remote.command("stop")
    with pytest.raises(Exception, match="told to stop"):
        line.start("shift", asked_at)
    assert not remote.report("stopped")


def test_a_stop_is_logged_once_and_confirmed_only_at_0_v(bench, remote):
    assert not remote.stop() and not remote.report("running")
    remote.report("aborted", abort_id="x", may_hold_voltage=True)
    remote.report("aborted", abort_id="x", may_hold_voltage=True)
    assert not remote.stop()
    remote.report("aborted", abort_id="x")
    assert remote.stop()
    assert stops_logged(bench) == ["shift"]


def test_without_the_store_a_revoked_or_lesser_token_stops_nothing(bench, remote):
    bench.client.delete("/api/v1/tokens/shift").raise_for_status()
    with outage(bench.plant.database):
        assert remote.command("stop").status_code == 503
        assert remote.call("worker", "POST", f"{RIG}/acquisition", action="stop").status_code == 403
    assert remote.report("running")


@pytest.mark.slow
def test_a_service_that_starts_without_its_store_serves_stops_until_it_is_back(bench, remote):
    bench.close()
    folder, port = bench.config.data_dir, free_port()
    config = folder / "boltwatch.toml"
    rig = '{name = "bench", worker = "remote", acquisition = {}}'
    config.write_text(f'data_dir = "."\nserver.port = {port}\nrigs = [{rig}]')
    store = folder / "boltwatch.db"
    store.rename(folder / "aside")
    store.mkdir()
    with Service("serve", "--config", config, port=port) as service:
        remote.client = service.client
        assert service.client.get("/readyz").status_code == 503
        arguments = ["stop", "--url", service.url, "--wait-s", "0"]
        said = CliRunner().invoke(
            main, arguments, env={"BOLTWATCH_TOKEN": remote.tokens["operator"]}
        )
        assert said.exit_code == 1 and "bench has not confirmed the stop" in said.output
        assert not remote.report("running")

        psutil.Process(service.process.pid).suspend()
        store.rmdir()
        (folder / "aside").rename(store)
        psutil.Process(service.process.pid).resume()
        wait_for(lambda: "Boltwatch is at" in service.output())
        assert service.get("/audit")["items"][0]["kind"] == "shaker.stopped"
        name = service.ask_to_end()
        assert service.process.wait(60) == 0
        assert name in service.output()


def test_a_stop_that_the_store_has_reaches_the_worker_though_the_store_then_fails(bench, remote):
    remote.stop()
    bench.restart()
    remote.client = bench.client
    with outage(bench.plant.database):
        assert not remote.report("running")
    assert not remote.report("stopped") and remote.stop()
    remote.command("start").raise_for_status()
    assert remote.report("stopped")
    assert not list(bench.config.data_dir.glob("workers/*/stop.json"))

"""`boltwatch worker`, `start`, `stop` and `reset` against the real service, over a real socket."""

from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from boltwatch.service.cli.main import main
from tests.service.bench import TOKEN
from tests.service.processes import Command, Service, free_port
from tests.waiting import wait_for

RIG = "pump 7"
CONFIG = """
data_dir = "{data_dir}"
server.port = {port}
remote.url = "http://127.0.0.1:{port}"

[[rigs]]
name = "pump 7"
worker = "remote"
[rigs.acquisition]
sample_rate_hz = 5120
device = {{ speed = 25, thermometer = true }}
max_unsupervised_s = 120
"""


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def config(tmp_path, port):
    def write(data_dir):
        path = tmp_path / f"{data_dir}.toml"
        path.write_text(CONFIG.format(data_dir=data_dir, port=port))
        return path

    return write


@pytest.fixture
def serving(config, port):
    return lambda: Service("serve", "--config", config("service"), port=port)


@contextmanager
def working(service, config):
    token = service.send("POST", "/tokens", name=RIG, role="worker").json()["token"]
    with Command("worker", "--config", config("worker"), token=token) as worker:
        yield worker


def run(*arguments, token=TOKEN):
    result = CliRunner().invoke(main, list(map(str, arguments)), env={"BOLTWATCH_TOKEN": token})
    return result.exit_code, result.output.strip()


def acquisition(service):
    return service.get(f"/rigs/{RIG}/acquisition")


def results(service):
    return service.get(f"/rigs/{RIG}/results", limit=1000)["items"][::-1]


@pytest.mark.slow
def test_an_outage_loses_and_doubles_nothing(serving, config):
    with serving() as service, working(service, config) as worker:
        # With no baseline, only bad segments leave a result.
        service.send("PATCH", f"/rigs/{RIG}/simulator", fault="clipped_sensor", temperature_c=31)
        seen = len(wait_for(lambda: results(service)))
        service.process.kill()
        wait_for(lambda: "spooling" in worker.output())
        with serving() as restarted:
            wait_for(lambda: len(results(restarted)) > seen + 20)
            history = results(restarted)
            assert restarted.get(f"/rigs/{RIG}/events", kind="gap")["items"] == []

            assert worker.press_ctrl_c() == 0
            assert acquisition(restarted)["phase"] == "stopped"
            assert "Traceback" not in worker.output()

    first = history[0]["sequence"]
    assert [result["sequence"] for result in history] == list(range(first, first + len(history)))
    assert 20 < history[-1]["thermometers_c"]["air"] < 31.1


@pytest.mark.slow
def test_an_operator_stops_starts_and_resets(serving, config):
    with serving() as service:
        at = ("--url", service.url)
        status, said = run("stop", *at, "--wait-s", 0)
        assert status == 1 and "has not confirmed the stop" in said
        assert run("stop", "pump 8", *at)[0] == 2
        assert "401" in run("stop", *at, token="not the token")[1]

        with working(service, config):
            assert run("stop", "--config", config("worker")) == (0, "pump 7 is stopped")
            assert run("start", RIG, *at)[0] == 0
            wait_for(lambda: acquisition(service)["phase"] == "running")

            service.send("PATCH", f"/rigs/{RIG}/simulator", fault="fallen_accelerometer")
            wait_for(lambda: acquisition(service)["aborted"])
            wait_for(lambda: service.get(f"/rigs/{RIG}/events", kind="gap")["items"])
            status, said = run("start", *at)
            assert status == 2 and "reset the abort first: lost feedback" in said
            assert run("reset", *at) == (0, "pump 7 is stopped")


@pytest.mark.parametrize(
    ("arguments", "token", "message"),
    [
        (["stop", "--url", "http://127.0.0.1:{port}", "--wait-s", "0"], TOKEN, "cannot be reached"),
        (["stop", "--url", "http://127.0.0.1:{port}"], "", "set BOLTWATCH_TOKEN"),
        (["start", "--url", "127.0.0.1:{port}"], TOKEN, "must begin with http"),
        (["reset", "--url", "http://127.0.0.1:{port}", "--config", "x"], TOKEN, "not both"),
        (["worker", "--config", "{config}", "--rig", "pump 8"], TOKEN, "not one of the remote"),
        (["worker", "--config", "{config}"], "", "set BOLTWATCH_TOKEN"),
    ],
)
def test_a_mistake_gets_one_message(config, port, arguments, token, message):
    filled = [argument.format(port=port, config=config("worker")) for argument in arguments]
    status, said = run(*filled, token=token)
    assert status == 2 and message in said

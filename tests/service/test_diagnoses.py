"""A crack located and a bolt named by the running service, through real processes and sockets."""

from contextlib import contextmanager

import pytest

from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from tests.service.bench import SECRET
from tests.service.processes import Receiver, Service, free_port, wait_for

pytestmark = pytest.mark.slow

CANTILEVER = """
[rigs.acquisition]
sample_rate_hz = 2560
segment_s = 10
device = { kind = "simulated", speed = 200, design = { structure = "cantilever" } }
[rigs.training]
cantilever = { length_mm = 1000, thickness_mm = 5 }
"""
LAP_JOINT = """
[rigs.acquisition]
sample_rate_hz = 5120
device = { kind = "simulated", speed = 50 }
"""


@contextmanager
def commissioned(tmp_path, rig):
    port, config = free_port(), tmp_path / "boltwatch.toml"
    with Receiver() as receiver:
        config.write_text(
            f"[server]\nport = {port}\n"
            f'[[targets]]\nname = "hook"\nurl = "{receiver.url}"\nsecret = "{SECRET}"\n'
            f'[[rigs]]\nname = "rig"\ncommissioning_segments = 30\n{rig}'
        )
        with Service("serve", "--config", config, port=port) as service:
            service.send("POST", "/rigs/rig/baselines")
            service.rest_until_trained("rig")
            service.wait_for_state("rig", "healthy")
            yield service, receiver


def adjust(service, structure="lap-joint", **changes):
    """Change the rig, and return the first result that shows it: earlier ones are on their way."""
    service.send("PATCH", "/rigs/rig/simulator", **changes)
    design = RigDesign(structure=structure)
    true_hz = solve_modes(design, SimulatorState(**changes), 4.0).frequencies_hz[4:6]

    def shows_the_change():
        latest = service.get("/rigs/rig/health")["latest"]
        found_hz = [mode["frequency_hz"] for mode in latest["modes"][4:6]]
        return found_hz == pytest.approx(true_hz.tolist(), rel=1e-4) and latest

    return wait_for(shows_the_change)


def raised_results(receiver):
    raised = [one["data"] for one in receiver.messages() if one["type"] == "alarm.raised"]
    return [data["result"] for data in raised if data.get("result")]


def test_warming_is_no_weak_clamp_and_a_crack_is_located(tmp_path):
    with commissioned(tmp_path, CANTILEVER) as (service, receiver):
        warm = adjust(service, "cantilever", temperature_c=32)
        assert warm["verdict"] == "healthy"
        assert (warm["crack"]["position_mm"], warm["crack"]["weak_clamp"]) == (None, False)

        cracked = adjust(
            service, "cantilever", temperature_c=32, crack_position_mm=385, crack_depth_mm=1.5
        )
        assert cracked["verdict"] == "changed"
        crack = cracked["crack"]
        assert crack["position_mm"] == pytest.approx(385, abs=10)
        assert crack["depth_mm"] == pytest.approx(1.5, abs=0.2)
        assert not crack["weak_clamp"]
        reported = wait_for(lambda: raised_results(receiver))[0]["crack"]
        assert reported["position_mm"] == pytest.approx(385, abs=10)


def test_the_webhook_names_the_bolt_that_was_taught(tmp_path):
    def loosen(bolt, torque_nm):
        return adjust(service, bolt_torques_nm=[torque_nm if n == bolt else 0.8 for n in (1, 2, 3)])

    with commissioned(tmp_path, LAP_JOINT) as (service, receiver):
        for bolt in (1, 2, 3):
            loosen(bolt, 0.2)
            service.send("POST", "/rigs/rig/takes", pattern=f"bolt {bolt}", segments=6)
            wait_for(lambda: service.get("/rigs/rig/takes")["items"][0]["status"] == "complete")
        loosen(None, 0.8)
        service.send("POST", "/rigs/rig/baselines/retrain")
        service.rest_until_trained("rig", baseline=2)
        service.wait_for_state("rig", "healthy")

        loosen(1, 0.25)
        named = wait_for(
            lambda: [one["pattern"] for one in raised_results(receiver) if one["pattern"]]
        )
        assert named[0]["label"] == "bolt 1"

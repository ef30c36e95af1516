"""A rig with a thermocouple, from its configuration to that sensor's failure, on the emulator."""

import pytest

from tests.service.processes import Service, free_port
from tests.waiting import wait_for

pytestmark = pytest.mark.slow

CONFIG = """
data_dir = "data"
server.port = {port}

[[rigs]]
name = "beam"
commissioning_segments = 20

[rigs.acquisition]
sample_rate_hz = 5120
segment_s = 1.25
drive_queue_s = 2
max_feedback_age_s = 10
max_unsupervised_s = 120
device = {{ kind = "ni-emulator", speed = 5, design.thermometers = ["clamp"] }}
"""


def test_it_commissions_and_is_judged_throughout_each_failure(tmp_path):
    port, config = free_port(), tmp_path / "boltwatch.toml"
    config.write_text(CONFIG.format(port=port))

    def result_once(fault, is_awaited):
        def awaited():
            latest = service.get("/rigs/beam/health")["latest"]
            return latest and is_awaited(latest) and latest

        service.send("PATCH", "/rigs/beam/simulator", thermometer_fault=fault)
        return wait_for(awaited)

    def alarms():
        return {one["kind"]: one["active"] for one in service.get("/alarms")["items"]}

    with Service("serve", "--config", config, port=port) as service:
        service.send("POST", "/rigs/beam/baselines")
        service.wait_for_state("beam", "healthy")
        first = result_once("none", lambda result: result["temperature_c"])
        assert first["thermometers_c"] == pytest.approx({"clamp": 20}, abs=0.1)

        for fault, cause in [("open", "is open"), ("lost_module", "module is absent")]:
            result = result_once(fault, lambda result, cause=cause: cause in str(result["notes"]))
            assert (result["verdict"], result["temperature_c"]) == ("healthy", None)
        wait_for(lambda: alarms() == {"thermometer": True})

        last = result_once("none", lambda result: result["temperature_c"])
        wait_for(lambda: alarms() == {"thermometer": False})
        assert last["stream"] == first["stream"], "the acquisition was interrupted"
        assert service.press_ctrl_c() == 0
        assert "Traceback" not in service.output()

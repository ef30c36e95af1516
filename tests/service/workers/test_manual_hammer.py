"""The dashboard's Hit button, from the request through a real worker to the take."""

import pytest

from tests.service.processes import Service, free_port
from tests.waiting import wait_for

pytestmark = pytest.mark.slow

CONFIG = """
data_dir = "data"
server.port = {port}

[[rigs]]
name = "beam"

[rigs.acquisition]
sample_rate_hz = 5120
excitation = {{ kind = "impact", hits = 10 }}
device = {{ speed = 10, design = {{ hammer = "manual", damping_ratio = 0.02 }} }}
"""
RIG = "/rigs/beam"


def test_every_accepted_hit_goes_into_the_take(tmp_path):
    port, config = free_port(), tmp_path / "boltwatch.toml"
    config.write_text(CONFIG.format(port=port))

    def hits():
        hits = service.get(f"{RIG}/acquisition")["hits"]
        return hits and not hits["is_recording"] and hits

    def hit():
        before, blows = wait_for(hits), service.get(f"{RIG}/simulator")["hammer_blows"]
        service.send("PATCH", f"{RIG}/simulator", hammer_blows=blows + 1)
        return wait_for(lambda: (after := hits()) != before and after)

    with Service("serve", "--config", config, port=port) as service:
        service.send("POST", f"{RIG}/acquisition", action="start")
        wait_for(hits)
        service.send("POST", f"{RIG}/baselines")
        while hit()["accepted"] < 3:
            pass
        wait_for(lambda: service.get(f"{RIG}/health")["take"]["collected"] == 3, 20)

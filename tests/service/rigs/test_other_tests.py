"""Hits on a rig that a shaker commissioned."""

import numpy as np
import pytest

from boltwatch.acquisition.files.writers.records import write_record
from tests.models.structures import Structure
from tests.service.bench import RIG, Bench

pytestmark = pytest.mark.slow

TIGHT = Structure.plain()
LOOSE = TIGHT.shifted([0, -0.008, 0, 0])


@pytest.fixture
def upload(tmp_path):
    bench = Bench(tmp_path, rigs=[{"name": "bench", "commissioning_segments": 14}])
    rng = np.random.default_rng(0)

    def upload(make, count=1):
        for _ in range(count):
            write_record(make(rng), path := tmp_path / "record.npz")
            bench.clock.advance(4)
            bench.client.post(f"{RIG}/segments", content=path.read_bytes()).raise_for_status()
        return bench.health()

    bench.post(f"{RIG}/baselines")
    upload(TIGHT.shaken, 14)
    bench.run_jobs()
    yield upload
    bench.close()


def has_alarm(health):
    return any(alarm["kind"] == "joint" and alarm["active"] for alarm in health["alarms"])


def test_hits_raise_an_alarm_and_only_those_that_show_its_mode_clear_it(upload):
    health = upload(TIGHT.struck)
    assert (health["state"], health["latest"]["other_test"]) == ("healthy", True)
    assert has_alarm(upload(LOOSE.struck, 8))

    health = upload(LOOSE.without(1).struck, 25)
    assert health["latest"]["verdict"] == "healthy"
    assert has_alarm(health)
    assert not has_alarm(upload(TIGHT.struck, 25))


def test_hits_are_too_blunt_to_clear_an_alarm_of_the_shakers(upload):
    slightly_loose = TIGHT.shifted([0, -0.002, 0, 0])
    assert has_alarm(upload(slightly_loose.shaken, 12))

    health = upload(slightly_loose.struck, 25)
    assert health["latest"]["verdict"] == "healthy"
    assert has_alarm(health)
    assert not has_alarm(upload(TIGHT.shaken, 25))

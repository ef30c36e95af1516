import pytest

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.worker.messages import WorkerReport
from boltwatch.records.record import Segment
from tests.service.bench import RIG


@pytest.mark.parametrize(("fault", "baseline"), [("none", 1), ("noisy_sensor", None)])
def test_a_rig_whose_high_modes_are_lost_in_noise_is_not_commissioned(make_bench, fault, baseline):
    bench = make_bench(rigs=[{"name": "bench", "acquisition": {}}])
    report = WorkerReport(worker_id="first", revision=1, phase="running")
    bench.plant.switchboard.control("bench").check_in(report)
    bench.post(f"{RIG}/baselines", segments=12)
    simulated = SimulatedRig(RigDesign(), 5120.0, SimulatorState(fault=fault))
    for sequence in range(13):
        bench.clock.advance(2.5)
        segment = Segment("live", sequence, bench.clock(), simulated.record())
        bench.plant.post("bench").pipeline.submit(segment)
    bench.run_jobs()
    assert bench.health()["baseline"] == baseline
    assert ("only noise" in bench.health()["reason"]) == (baseline is None)

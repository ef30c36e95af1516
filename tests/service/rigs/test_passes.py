"""A rig whose segments are passes of a stepped sine."""

import io

import pytest
from scipy.io import loadmat

from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.programmes.pass_progress import PassProgress
from boltwatch.acquisition.worker.messages import WorkerReport
from boltwatch.records.record import Segment
from boltwatch.service.config.schema import RigSettings
from tests.acquisition.worker.test_session import records, running
from tests.service.bench import RIG, Bench

DESIGN = {"damping_ratio": 0.003, "microslip": False}
STEPS = {
    "excitation": {"kind": "stepped_sine", "band_hz": [1400, 1850], "direction": "both"},
    "sample_rate_hz": 5120,
}


@pytest.fixture
def bench(tmp_path, request):
    acquisition = getattr(request, "param", STEPS) | {"device": {"design": DESIGN}}
    rig = {"name": "bench", "commissioning_segments": 10, "acquisition": acquisition}
    bench = Bench(tmp_path, rigs=[rig])
    bench.post(f"{RIG}/acquisition", action="start")
    report(bench, 1, 1)
    report(bench, 1, 2)
    yield bench
    bench.close()


def report(bench, after_s, elapsed_s):
    bench.clock.advance(after_s)
    control = bench.plant.switchboard.control("bench")
    progress = PassProgress(elapsed_s=elapsed_s, frequency_hz=761.25, band_ratio=0.15)
    revision = control.read().revision
    control.check_in(
        WorkerReport(worker_id="w", revision=revision, phase="running", sine_pass=progress)
    )
    bench.plant.look_around()


def submit(bench, passes):
    for record in passes:
        report(bench, 300, 300)
        segment = Segment("run", int(bench.clock().timestamp()), bench.clock(), record)
        bench.plant.post("bench").pipeline.submit(segment)


@pytest.mark.slow
def test_passes_are_commissioned_shown_and_exported_and_a_loosening_alarms(bench):
    bench.post(f"{RIG}/baselines")
    with running({"design": DESIGN}, **STEPS) as (session, device):
        submit(bench, records(session, 11))
        bench.run_jobs()
        submit(bench, records(session, 2))
        health = bench.health()
        assert (health["state"], health["alarms"]) == ("healthy", [])
        assert health["latest"]["level_rms"] == pytest.approx(4, rel=0.03)
        assert len(health["latest"]["modes"]) == 2

        device.adjust(SimulatorState(torque_nm=0.3))  # The pass under way must not abort.
        submit(bench, loose := records(session, 3))
    assert bench.alarm("joint")["active"]
    shown_hz = bench.get(f"{RIG}/spectrum")["frequencies_hz"]
    assert shown_hz == pytest.approx(loose[-1].frequencies_hz, rel=1e-5)

    reply = bench.client.get(f"{RIG}/frequency-response", params={"format": "mat"})
    exported = loadmat(io.BytesIO(reply.raise_for_status().content))
    assert exported["level_rms"] == pytest.approx(4, rel=0.03)
    assert exported["distortion_ratio"].shape == exported["values"].shape


@pytest.mark.parametrize("has_data", [False, True])
def test_a_long_pass_is_waited_for_but_not_one_that_starts_again_nor_a_dead_worker(bench, has_data):
    if has_data:
        excitation = {"kind": "stepped_sine", "frequencies_hz": [200]}
        with running(excitation=excitation, sample_rate_hz=1024) as (session, _):
            submit(bench, records(session, 1))
    long_s = 5 * bench.health()["stale_after_s"]
    report(bench, long_s, long_s)
    health = bench.health()
    assert (health["state"], health["alarms"]) == ("commissioning", [])
    assert health["acquisition"]["sine_pass"]["text"] == "at 761.25 Hz, 15 % through the band"

    if has_data:
        bench.wait(61)
        assert "worker has not reported" in bench.alarm("stale")["message"]
    else:
        report(bench, 10, 5)
        assert bench.health()["alarms"] == []  # Its record may be on the way.
        report(bench, 31, 36)
        assert "No data" in bench.alarm("stale")["message"]


@pytest.mark.parametrize(("excitation", "segments"), [({}, 60), (STEPS["excitation"], 20)])
def test_fewer_passes_than_segments_commission_a_rig(excitation, segments):
    rig = RigSettings(name="beam", acquisition={"excitation": excitation})
    assert rig.commissioning_segments == segments


def test_patience_with_old_passes_is_none_with_a_dead_worker():
    rig = RigSettings(name="beam", acquisition=STEPS, alarms={"stale_after_s": 7200})
    assert rig.worker_patience_s == 30


@pytest.mark.parametrize(
    "bench", [{"excitation": {"kind": "sine", "frequency_hz": 80}}], indirect=True
)
def test_a_fixed_sine_says_that_it_cannot_be_commissioned_before_any_take(bench):
    reply = bench.client.post(f"{RIG}/baselines", json={})
    assert reply.status_code == 409 and "stepped_sine" in reply.text
    assert bench.health()["take"] is None
    assert "fixed sine cannot be commissioned" in bench.health()["reason"]

import pytest

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.programmes.hit_count import Hits
from boltwatch.acquisition.worker.messages import WorkerReport
from boltwatch.records.record import Segment
from tests.service.bench import RIG, Bench

DESIGN = {"hammer": "manual", "damping_ratio": 0.01, "mode_count": 3}
DAY_S = 86400


class Tester:
    """Stands in for the worker of a rig that waits for hits."""

    __test__ = False

    def __init__(self, bench):
        self.bench, self.count = bench, 0
        self.structure = SimulatedRig(RigDesign(**DESIGN), 2560)
        bench.post(f"{RIG}/acquisition", action="start")
        self.report()
        self.report()

    def report(self, after_s=1.0, **hits):
        self.bench.clock.advance(after_s)
        control = self.bench.plant.switchboard.control("bench")
        revision, hits = control.read().revision, Hits(wanted=3, **hits)
        control.check_in(WorkerReport(worker_id="w", revision=revision, phase="waiting", hits=hits))
        self.bench.plant.look_around()

    def hit(self, count=1):
        for _ in range(count):
            self.report(5)
            test, number = divmod(self.count, 3)
            segment = Segment(f"test{test}", number, self.bench.clock(), self.structure.hit(2))
            self.bench.plant.post("bench").pipeline.submit(segment)
            self.count += 1


@pytest.fixture
def tester(tmp_path, request):
    acquisition = {"excitation": {"kind": "impact", "hits": 3}, "device": {"design": DESIGN}}
    rig = {"name": "bench", "commissioning_segments": 12, "acquisition": acquisition}
    bench = Bench(tmp_path, rigs=[rig | getattr(request, "param", {})])
    yield Tester(bench)
    bench.close()


def test_a_waiting_rig_is_not_stale_nor_healthy_and_a_dead_worker_alarms(tester):
    bench = tester.bench
    tester.report(DAY_S, accepted=1, rejection="it was a double hit")
    assert (bench.health()["state"], bench.health()["alarms"]) == ("commissioning", [])
    assert bench.health()["acquisition"]["hits"]["text"] == (
        "waiting for hit 2 of 3; the last one was rejected because it was a double hit"
    )
    bench.post(f"{RIG}/baselines")
    tester.hit(12)  # Not one is wasted.
    bench.run_jobs()
    tester.hit()
    assert bench.health()["state"] == "healthy"

    last = bench.clock()
    tester.report(7 * DAY_S)
    health = bench.health()
    assert (health["state"], health["alarms"]) == ("idle", [])
    assert f"since {last:%Y-%m-%d %H:%M:%S}" in health["reason"]
    assert not bench.plant.feed.readings()["bench"].is_judged

    bench.wait(31)
    assert bench.health()["state"] == "stale"
    assert "worker has not reported" in bench.alarm("stale")["message"]
    tester.report()
    assert bench.health()["state"] == "idle"
    assert not bench.alarm("stale")["active"]


@pytest.mark.parametrize("tester", [{"alarms": {"stale_after_s": DAY_S}}], indirect=True)
def test_hits_that_are_due_and_do_not_come_raise_the_alarm(tester):
    tester.hit()
    tester.report(DAY_S - 60)
    assert not tester.bench.alarm("stale")
    tester.report(120)
    assert "No fresh data" in tester.bench.alarm("stale")["message"]


def test_every_hit_is_kept_and_the_spectrum_is_the_average_of_its_test(tester):
    def coherences():
        return tester.bench.get(f"{RIG}/spectrum")["coherences"]

    tester.hit(3)
    assert min(coherences()[0]) < 0.9 < 0.999 < max(coherences()[0])
    tester.hit()
    assert coherences() == []
    assert len(tester.bench.get(f"{RIG}/recordings")["items"]) == 4

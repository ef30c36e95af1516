"""What the monitor shows of shapes, kinds of evidence, idleness and a refused training."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from boltwatch.models.assessment import Assessment
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.training import train_baseline
from tests.service.bench import RIG
from tests.service.dashboard.browser import PHONE
from tests.service.dashboard.served import SIGNED_IN, ServedBench
from tests.service.shapes import activate_with_shapes, upload_with_shape

pytestmark = pytest.mark.slow


@pytest.fixture
def bench(tmp_path):
    served = ServedBench(tmp_path, [{"name": "bench", "commissioning_segments": 30}])
    try:
        yield served.commission()
    finally:
        served.shut_down()


def commission_again(bench):
    """`Bench.commission` would remember the altered training, and give it to other tests."""
    bench.post(f"{RIG}/baselines")
    bench.upload(30)
    bench.run_jobs()


def test_shapes_and_evidence_are_shown_until_the_machine_is_idle(bench, new_tab, monkeypatch):
    activate_with_shapes(bench, ("root", "joint", "tip"), (-0.99, 0.2, 1.0))
    findings = {"scores": {"frequencies": 0.25, "shapes": 3.5}, "changed_near": ("joint",)}
    upload_with_shape(bench, monkeypatch, (1.0, -0.2, -0.99), speed_rpm=1480.0, **findings)
    tab = new_tab(bench.url, viewport=PHONE).open(SIGNED_IN)

    shapes = tab.card("Mode shapes")
    expect(shapes).to_contain_text("4.2 % off")
    expect(shapes.get_by_role("listitem").filter(has_text="changed most")).to_contain_text("joint")
    # The largest entry has passed to the other end, which must not turn the shape over.
    tight, latest = (
        [float(point.split(",")[1]) for point in line.get_attribute("points").split()]
        for line in shapes.locator("polyline").all()
    )
    assert latest == pytest.approx(tight, abs=1)
    expect(tab.card("Diagnosis").locator(".moved")).to_have_text("Shapes3.50")
    expect(tab.card("Diagnosis")).to_contain_text("Speed1480 rpm")
    expect(tab.card("Modes")).to_contain_text("1.50 (1.00)")
    for title in ("Each kind of evidence", "Change of each shape", "Damping of each", "Speed"):
        expect(tab.plot(title)).to_be_visible()
    assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    idle = Assessment(verdict="idle", reason="the machine is off")
    monkeypatch.setattr("boltwatch.models.baseline.Baseline.judge", lambda *_: idle)
    bench.upload()
    tab.wait_for_state("Idle")
    expect(shapes).not_to_contain_text("% off")
    expect(tab.plot("Idle segments")).to_be_visible()


def test_a_refused_training_is_told_beside_the_old_baselines_verdict(bench, new_tab, monkeypatch):
    def refuse(*_):
        raise TrainingRefusedError("it flags 4 of its own 6 held-out records")

    monkeypatch.setattr("boltwatch.service.jobs.training.train_baseline", refuse)
    commission_again(bench)
    tab = new_tab(bench.url).open(SIGNED_IN)

    tab.wait_for_state("Healthy")
    expect(tab.card("Verdict")).to_contain_text("baseline 1 is still in use. It flags 4 of its own")
    assert len(bench.get(f"{RIG}/baselines")["items"]) == 1
    bench.post(f"{RIG}/baselines/1/activate")
    expect(tab.card("Verdict")).not_to_contain_text("still in use")


def test_what_training_chose_is_listed_and_is_no_warning(bench, new_tab, monkeypatch):
    def with_notes(*arguments):
        baseline = train_baseline(*arguments)
        notes = ("'base' is the reference", "the band ends at 2 kHz")
        return replace(baseline, summary=baseline.summary.model_copy(update={"notes": notes}))

    monkeypatch.setattr("boltwatch.service.jobs.training.train_baseline", with_notes)
    commission_again(bench)
    tab = new_tab(bench.url).open(SIGNED_IN)
    tab.follow("Baselines")

    remarks = tab.card("Versions").locator(".notice:not(.tone-warning) .remark")
    expect(remarks).to_have_text(["'base' is the reference.", "The band ends at 2 kHz."])

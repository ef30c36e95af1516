"""An operator's slips during a calibration, as the pages show and undo them."""

import pytest
from playwright.sync_api import expect

from tests.service.bench import RIG
from tests.service.dashboard.served import SIGNED_IN, ServedBench
from tests.service.rigs.test_takes import take, uses

pytestmark = pytest.mark.slow

RIGS = [{"name": "bench", "commissioning_segments": 30}]


def test_takes_are_questioned_relabelled_left_out_and_brought_back(tmp_path, new_tab):
    with ServedBench(tmp_path, RIGS) as bench:
        bench.commission(torque_nm=0.8)
        take(bench, healthy=True)
        take(bench, healthy=True, torque_nm=8)
        for torque_nm in (0.6, 0.4, 0.2):
            take(bench, 0.8 - torque_nm, torque_nm=torque_nm)
        tab = new_tab(bench.url).open(SIGNED_IN)
        page = tab.page

        def row(take_id):
            return page.get_by_role("row", name=f"Take {take_id}:")

        def step(title):
            return page.get_by_role("listitem", name=title, exact=True)

        tab.wait_for_text("Take 3 is questioned")
        tab.wait_for_text("Baseline 1 has not learned takes 2, 4, 5 and 6.")
        tab.follow("Show the takes")
        expect(row(3)).to_contain_text("Its 8 N·m is 10 times the tight 0.8 N·m.")
        row(3).get_by_role("button", name="Relabel…").click()
        tab.answer("Relabel", {"Torque (N·m)": 0.8})
        expect(row(3)).to_contain_text("In use")

        tab.follow("Calibration")
        expect(step("Commission the tight joint: done")).to_contain_text("Tight is 0.8 N·m")
        # A slow double click, whose second half meets the page as the first has left it.
        row(6).get_by_role("button", name="Leave out").click()
        expect(row(6)).to_contain_text("Left out")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        tab.press("Train…")
        tab.wait_for_text("It learns from 5 takes: 1 (tight, 0.8 N·m); 2 (tight); 3 (tight, 0.8")
        tab.press("Cancel")
        assert [take_id for take_id, use in uses(bench).items() if use != "in_use"] == [6]
        row(6).get_by_role("button", name="Bring back").click()
        expect(row(6)).to_contain_text("In use")

        bench.post(f"{RIG}/takes", torque_nm=0.1)
        bench.upload(2, looseness=0.7)
        tab.wait_for_text("Recording: 2 of 8")
        tab.press("Record retightening…")
        tab.wait_for_text("Take 7 is still recording")
        tab.answer("Record")
        row(7).get_by_role("button", name="Confirm…").click()
        tab.answer("The label is right")
        expect(row(7)).to_contain_text("In use")

        bench.post(f"{RIG}/baselines", keep_takes=False)
        tab.follow("Baselines")
        expect(tab.card("Versions")).to_contain_text("Recording: 0 of 30")
        tab.press("Cancel recording")
        tab.wait_for_text("It was cancelled")
        expect(page.get_by_text("failed")).to_have_count(0)


def test_commissioning_says_that_an_imported_calibration_cannot_be_kept(tmp_path, new_tab):
    with ServedBench(tmp_path, [*RIGS, {"name": "twin"}]) as bench:
        bench.commission(torque_nm=0.8)
        for torque_nm in (0.5, 0.2):
            take(bench, 0.8 - torque_nm, torque_nm=torque_nm)
        bench.post(f"{RIG}/baselines/retrain")
        bench.run_jobs()
        model = bench.client.get(f"{RIG}/baselines/2/file").content
        bench.client.post("/api/v1/rigs/twin/baselines/import", content=model)
        bench.post("/api/v1/rigs/twin/baselines/1/activate")
        tab = new_tab(bench.url).open(SIGNED_IN)
        tab.follow("twin")
        tab.follow("Baselines")
        tab.press("Commission…")
        tab.wait_for_text("The calibration of baseline 1 cannot be kept")

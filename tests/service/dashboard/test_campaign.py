import pytest
from playwright.sync_api import expect

from tests.service.campaigns.lab import CAMPAIGNS, PLAN, Lab
from tests.service.dashboard.served import SIGNED_IN, ServedBench
from tests.service.rigs.test_shaker import HARDWARE, command

pytestmark = pytest.mark.slow


def test_a_campaign_is_begun_led_and_abandoned_on_the_page(tmp_path, new_tab):
    (tmp_path / "my series.toml").write_text(PLAN, "utf-16")
    with ServedBench(tmp_path, [{"name": "bench", "acquisition": HARDWARE}]) as bench:
        lab, tab = Lab(bench, plan=None), new_tab(bench.url).open(SIGNED_IN)
        lab.path = f"{CAMPAIGNS}/1"
        tab.follow("Campaign")
        tab.page.get_by_label("Plan").set_input_files(tmp_path / "my series.toml")
        tab.press("Check the plan…")
        tab.wait_for_text("8 steps and 16 records")
        tab.wait_for_text("m/s² RMS")
        tab.answer("Begin")
        tab.wait_for_text("Waiting for the worker to confirm 0 V")
        lab.report("stopped")

        tab.press("Go on…")
        command(bench, "stop")
        lab.report("stopped")
        tab.press("Start the shaker")
        tab.wait_for_text("That answers an earlier prompt")
        tab.expect_problem("409")
        tab.press("Cancel")
        tab.wait_for_text("Paused.")
        tab.press("Go on…")
        tab.answer("Start the shaker")
        expect(tab.page.get_by_text("The shaker is stopped")).to_be_hidden()
        lab.measure()
        lab.report("stopped")
        tab.wait_for_text("Set the bolts of assembly 1 to 0.3")

        bench.go_away()  # Someone else might answer the prompt meanwhile.
        tab.wait_for_text("Keep clear of the rig until the next prompt")
        expect(tab.page.get_by_text("The shaker is stopped")).to_be_hidden()
        tab.page.wait_for_event("requestfailed")
        bench.serve()
        tab.wait_for_text("Set the bolts of assembly 1 to 0.3")
        tab.expect_problem("net::ERR_")

        tab.press("Abandon…")
        tab.answer("Abandon it")
        expect(tab.page.get_by_role("row", name="my-series")).to_contain_text("4 of 16")

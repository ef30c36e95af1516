"""An alarm that commissioning cannot hide, an inspection, and a baseline that is held back."""

import pytest
from playwright.sync_api import expect

from tests.service.bench import RIG
from tests.service.dashboard.browser import PHONE
from tests.service.dashboard.served import SIGNED_IN, ServedBench

pytestmark = pytest.mark.slow


def test_from_an_alarm_through_an_inspection_to_a_baseline_that_is_held_back(tmp_path, new_tab):
    with ServedBench(tmp_path, [{"name": "bench", "commissioning_segments": 30}]) as bench:
        bench.commission(torque_nm=0.8)
        bench.post(f"{RIG}/takes", pattern="bolt 3", segments=3)
        bench.upload(3, looseness=0.4)
        bench.post(f"{RIG}/events", kind="retightening")
        bench.upload(30, temperature_c=20)
        bench.upload(12, looseness=0.5, temperature_c=24)
        tab = new_tab(bench.url, viewport=PHONE).open(SIGNED_IN)
        page, dialog = tab.page, tab.page.get_by_role("dialog")
        tab.wait_for_state("Alarm")

        tab.follow("Baselines")
        expect(tab.card("Conditions")).to_contain_text("20 to 24 °C")
        tab.press("Commission…")
        tab.press("The joint is tight")
        expect(dialog).to_contain_text("A joint alarm stands")
        tab.allow_problem("409")
        tab.press("Cancel")

        tab.press("Record inspection…")  # A slip: the joint is as loose as in the pattern's take.
        dialog.get_by_label("What was done").select_option("tight")
        expect(dialog.get_by_label("kept segments as tight")).to_be_checked()
        tab.answer("Record")
        expect(tab.card("Inspections")).to_contain_text("False alarms: found tight1")
        bench.run_jobs()
        tab.wait_for_text("Baseline 2 was held back, so baseline 1 is still active.")
        tab.wait_for_text("It calls the loose take 2 ('bolt 3') healthy")
        expect(tab.card("Versions")).to_contain_text("Baseline 2 Held back")
        expect(page.get_by_text("Baseline 2 was trained")).to_be_hidden()
        expect(page.get_by_text("A retraining is due")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        tab.press("Activate…")
        expect(dialog).to_contain_text("It failed its examination.")
        tab.answer("Activate it anyway")
        expect(tab.card("Versions")).to_contain_text("Baseline 2 Active")
        expect(page.get_by_text("was held back")).to_be_hidden()

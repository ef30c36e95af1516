import pytest
from playwright.sync_api import expect

from tests.service.dashboard.served import SIGNED_IN, ServedBench

pytestmark = pytest.mark.slow


def test_an_open_page_follows_its_rig_through_a_renaming_and_a_retirement(tmp_path, new_tab):
    pump = {"name": "pump", "renamed_from": "bench"}
    with ServedBench(tmp_path, [{"name": "bench"}]) as bench:
        tab = new_tab(bench.url).open(SIGNED_IN)
        tab.page.goto(f"{bench.url}/#/rigs/bench/logbook")
        bench.reload(rigs=[pump, {"name": "fan"}]).raise_for_status()
        expect(tab.page.get_by_role("heading", name="pump", level=1)).to_be_visible()
        expect(tab.card("Logbook")).to_contain_text("Renamed from 'bench' to 'pump'")

        bench.reload(rigs=[pump | {"retired": True}, {"name": "fan"}]).raise_for_status()
        tab.wait_for_text("This rig is retired")
        expect(tab.card("Logbook")).to_contain_text("Rig retired")
        expect(tab.card("Results")).to_be_visible()
        tab.page.close()

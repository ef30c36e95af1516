"""What the shift sees: rigs by their own names and places, and only the buttons of its role."""

import re

import pytest
from playwright.sync_api import expect

from tests.service.dashboard.served import SIGNED_IN, ServedBench

pytestmark = pytest.mark.slow

RIGS = [
    {
        "name": "bench",
        "commissioning_segments": 30,
        "location": "Hall 2",
        "description": "<b>Feed</b> pump",
        "instructions": "Isolate it.",
    },
    {"name": "a-conveyor-drive-foot", "location": "Yard", "asset_id": "C-7"},
    {"name": "b-fan", "location": "Hall 2"},
    {"name": "c-crusher"},
]


@pytest.fixture
def bench(tmp_path):
    with ServedBench(tmp_path, RIGS) as served:
        served.commission().upload(8, looseness=1)
        yield served


def test_the_overview_ranks_groups_and_finds_rigs_and_keeps_their_names_whole(bench, new_tab):
    for rig, priority in (("a-conveyor-drive-foot", "high"), ("c-crusher", "critical")):
        with bench.plant.alarms(rig) as panel:
            for kind in ("joint", "thermometer", "sensor"):
                panel.raise_alarm(kind, "It moved.", priority if kind == "joint" else "low")
    bench.client.put("/api/v1/rigs/a-conveyor-drive-foot/maintenance").raise_for_status()
    bench.post("/api/v1/alarms/1/shelve")
    tab = new_tab(bench.url, viewport={"width": 1280, "height": 800}).open(SIGNED_IN)
    names = tab.page.locator("tbody a")
    expect(names).to_have_text(["c-crusher", "bench", "a-conveyor-drive-foot", "b-fan"])
    expect(tab.page.get_by_role("row", name="bench")).to_contain_text("Joint, high, shelved")
    assert names.nth(2).evaluate("link => link.getClientRects().length") == 1

    tab.press("By location")
    expect(tab.page.locator("tbody :is(th, a)")).to_have_text(
        ["No location", "c-crusher", "Hall 2", "bench", "b-fan", "Yard", "a-conveyor-drive-foot"]
    )
    for words, found in (("c-7", "a-conveyor-drive-foot"), ("<b>feed hall", "bench")):
        tab.page.get_by_label("Find a rig").fill(words)
        expect(names).to_have_text([found])
    tab.page.context.close()


def test_each_role_has_only_the_buttons_that_it_can_use(bench, new_tab):
    def sign_in(role):
        token = bench.post("/api/v1/tokens", name=role, role=role)["token"]
        tab = new_tab(bench.url).open(f"/#token={token}")
        tab.follow("bench")
        card = tab.page.get_by_role("list", name="Open alarms")
        expect(card).to_contain_text("Joint may be loose")
        expect(card).to_contain_text("Isolate it.")
        return tab, tab.page.locator("main button.button", has_text=re.compile("[a-z]"))

    for role, usable in (("viewer", []), ("responder", ["Record work…"])):
        tab, buttons = sign_in(role)
        expect(buttons).to_have_text(usable and [*usable, "Acknowledge…", "Shelve…"])
        for name, text in (("Takes", "assembly-1"), ("Calibration", "Return to service")):
            tab.follow(name)
            tab.wait_for_text(text)
            expect(buttons).to_have_text(usable)
    tab.press("Record work…")
    expect(tab.page.get_by_role("option", name="reassembled")).to_have_count(0)
    tab.page.get_by_label("What was done").select_option("tight")
    tab.answer("Record")
    assert bench.get("/api/v1/rigs/bench/inspections")["outcomes"]["false_alarm"] == 1

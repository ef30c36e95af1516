"""What the shift sees: rigs by their own names and places, and only the buttons of its role."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.service.bench import RIG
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


def test_filters_and_the_search_outlast_back_and_a_reload(bench, new_tab):
    tab = new_tab(bench.url).open(SIGNED_IN)
    tab.press("1 Alarm")
    tab.press("By location")
    tab.page.get_by_label("Find a rig").press_sequentially("hall 2")
    for name in ("bench", "Logbook"):
        tab.follow(name)
    tab.press("Gaps")
    tab.page.reload()
    tab.wait_for_text("Nothing of this kind has happened")

    tab.page.go_back()
    tab.page.go_back()
    expect(tab.page.get_by_label("Find a rig")).to_have_value("hall 2")
    expect(tab.page.locator("tbody :is(th, a)")).to_have_text(["Hall 2", "bench"])
    tab.open("/#/rigs?state=nonsense&order=nonsense")
    expect(tab.page.locator("tbody :is(th, a)")).to_have_count(len(RIGS))


def test_a_card_says_who_has_the_alarm_in_hand_and_why_and_that_it_has_ended(bench, new_tab):
    tab = new_tab(bench.url).open(SIGNED_IN)
    tab.follow("Alarms 1")
    for deed, note in (("Acknowledge", "On my way"), ("Shelve", "Parts ordered")):
        tab.press(f"{deed}…")
        expect(tab.page.get_by_role("dialog")).to_have_accessible_name(re.compile("bench Hall 2"))
        tab.answer(deed, {"Note": note})
    card = tab.page.get_by_role("list", name="Open alarms")
    expect(card).to_contain_text("Acknowledged by operator: “On my way”")
    expect(card).to_contain_text(re.compile("Shelved until .* by operator: “Parts ordered”"))

    bench.upload(30)
    expect(card).to_contain_text(re.compile("Joint alarm ended.*ended .* ago.*Shelved until"))


def test_ending_maintenance_sends_an_alarm_that_is_also_shelved(bench, new_tab):
    bench.client.put(f"{RIG}/maintenance").raise_for_status()
    bench.upload(30)
    bench.upload(8, looseness=1)
    bench.post(f"/api/v1/alarms/{bench.alarm('joint')['id']}/shelve")
    earlier = len(bench.messages())
    tab = new_tab(bench.url).open(SIGNED_IN)
    tab.follow("bench")
    tab.press("End maintenance")
    tab.wait_for_text("also takes it off the shelf")
    tab.answer("End it and send the alarm")
    tab.wait_for_text("The alarm is on its way")
    assert [kind for _, kind in bench.messages()[earlier:]] == ["joint"]
    assert bench.alarm("joint")["state"] == "unacknowledged"


def test_a_refusal_is_put_in_the_words_of_the_form(bench, new_tab):
    tab = new_tab(bench.url).open(SIGNED_IN)
    refusal = tab.page.get_by_role("alert")
    tab.follow("bench")
    tab.press("Record work…")
    tab.page.get_by_label("Tightened to").fill("0")
    tab.press("Record")
    expect(refusal).to_have_text("Tightened to (N·m): it should be greater than 0.")
    tab.page.get_by_label("What was done").select_option("note")
    tab.page.get_by_label("Note").fill("  ")
    tab.press("Record")
    expect(refusal).to_have_text("The note is empty.")
    tab.expect_problem("422")


def test_a_decimal_comma_is_understood_unless_it_may_mark_thousands(bench, new_tab):
    tab = new_tab(bench.url).open(SIGNED_IN)
    tab.follow("bench")
    tab.press("Record work…")
    field = tab.page.get_by_label("Tightened to")
    field.press_sequentially("1,200")
    tab.press("Record")
    tab.wait_for_text("Tightened to (N·m): write a positive number, such as 0.8 or 1200.")
    field.clear()
    field.press_sequentially("0,8")
    tab.answer("Record")
    events = bench.get(f"{RIG}/events", kind="retightening")["items"]
    assert [event["details"] for event in events] == [{"torque_nm": 0.8}]


def test_an_export_holds_its_last_minute_and_is_never_an_empty_file(bench, new_tab):
    def export(since, until):
        tab.page.get_by_label("From (").fill(f"2026-03-01T{since}")
        tab.page.get_by_label("To (").fill(f"2026-03-01T{until}")
        tab.press("Download results")

    tab = new_tab(bench.url, timezone_id="Europe/Berlin").open(SIGNED_IN)
    tab.follow("bench")
    tab.follow("Export")
    export("12:00", "12:59")
    expect(tab.page.get_by_role("alert")).to_have_text("There are no results in that span.")
    export("13:02", "13:00")
    tab.wait_for_text("To (CET): the span must not end before it begins.")
    tab.expect_problem("422")
    with tab.page.expect_download() as download:
        export("13:01", "13:01")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.DictReader(file))) == 9

    newest = tab.card("Recordings").get_by_role("row").nth(1)
    expect(newest).to_contain_text(re.compile(r"13:01:\d\d CETChanged\d.*Mode 6"))
    expect(newest.get_by_role("button")).to_have_text(["CSV", "NPZ"])
    expect(tab.card("Frequency response")).to_be_hidden()


def test_signing_out_reaches_every_tab(bench, new_tab):
    tab = new_tab(bench.url).open(SIGNED_IN)
    awake, away = tab.page.context.new_page(), tab.page.context.new_page()
    for page in (awake, away):
        page.goto(bench.url + SIGNED_IN)
        expect(page.get_by_role("link", name="bench")).to_be_visible()
    away.goto(f"{bench.url}/healthz")
    tab.press("operator Sign out")
    away.go_back()
    for page in (awake, away):
        expect(page.get_by_label("Token")).to_be_visible()

    tab.open(SIGNED_IN).page.reload()
    expect(tab.page.get_by_role("link", name="bench")).to_be_visible()

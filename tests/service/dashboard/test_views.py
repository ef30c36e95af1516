"""What the pages show, of a service in this process whose clock and data the tests set."""

import csv
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.service.bench import RIG, TOKEN
from tests.service.dashboard.browser import PHONE
from tests.service.dashboard.served import SIGNED_IN, ServedBench
from tests.service.processes import wait_for

pytestmark = pytest.mark.slow

RIGS = [
    {"name": "bench", "commissioning_segments": 30, "alarms": {"torque_limit_nm": 0.3}},
    {"name": "beam", "training": {"cantilever": {"length_mm": 1000}}},
]
MANY_RIGS = [*RIGS, *({"name": f"idle-{number}"} for number in range(198))]


@pytest.fixture
def bench(tmp_path, request):
    served = ServedBench(tmp_path, getattr(request, "param", RIGS))
    try:
        yield served.commission(torque_nm=0.8)
    finally:
        served.shut_down()


@pytest.fixture
def tab(bench, new_tab):
    return new_tab(bench.url, timezone_id="Europe/Berlin").open(SIGNED_IN)


@pytest.mark.parametrize("bench", [MANY_RIGS], ids=["200"], indirect=True)
def test_the_overview_puts_the_worst_of_200_rigs_first(bench, tab):
    rows = tab.page.locator("tbody tr")
    expect(rows).to_have_count(200)
    expect(rows.last).to_contain_text("Healthybench")
    expect(rows.nth(3).get_by_role("link")).to_have_text("idle-2")

    bench.upload(30, looseness=1)
    expect(rows.first).to_contain_text("Alarmbench")
    expect(rows.first).to_contain_text("Joint, high, new")
    tab.press("1 Alarm")
    expect(rows).to_have_count(1)
    tab.press("1 Alarm")
    tab.page.get_by_label("Find a rig").fill("IDLE-19")
    expect(rows).to_have_count(9)

    tab.follow("Alarms 1")
    tab.press("Shelve…")
    tab.answer("Shelve")
    tab.wait_for_text("Shelved until 2026-03-01 14:02:32 CET")
    tab.press("Unshelve")
    tab.wait_for_text("Not acknowledged")


def test_neither_old_data_nor_a_lost_connection_passes_for_healthy(bench, tab):
    tab.follow("bench")
    tab.wait_for_state("Healthy")

    bench.go_away()
    tab.wait_for_state("Unknown")
    tab.follow("Alarms")
    tab.wait_for_text("Which alarms are open now is not known")
    expect(tab.page.get_by_text("No alarm is open")).to_be_hidden()
    tab.page.go_back()
    expect(tab.page.get_by_role("alert")).to_have_text("No connection to the service.")
    tab.page.wait_for_event("requestfailed")  # Or the service may be back before the next try.

    bench.wait(3 * 3600)
    bench.serve()
    tab.wait_for_state("Stale")
    expect(tab.card("Verdict")).to_contain_text("Old data3 h ago2026-03-01 13:01:17 CET")
    expect(tab.page.get_by_role("alert")).to_be_hidden()
    tab.expect_problem("net::ERR_")


def test_the_alarm_of_a_renamed_rig_is_listed_counted_and_closed(bench, new_tab):
    bench.upload(30, looseness=1)
    bench.post(f"/api/v1/alarms/{bench.alarm('joint')['id']}/acknowledge")
    bench.reconfigure([{"name": "renamed"}])
    tab = new_tab(bench.url).open(SIGNED_IN)
    tab.follow("Alarms 2")
    listed = tab.page.get_by_role("list", name="Open alarms")
    expect(listed).to_contain_text("Rig is missing from the configuration · bench")
    expect(listed).to_contain_text("Joint may be loose · bench")
    expect(listed).to_contain_text("This rig is no longer in the configuration")
    expect(listed.get_by_role("link")).to_have_count(0)

    for left in (1, 0):
        listed.get_by_role("button", name="Close…").first.click()
        tab.answer("Close the alarm")
        expect(listed.get_by_role("listitem")).to_have_count(left)
    tab.wait_for_text("No alarm is open")
    expect(tab.card("Earlier alarms").get_by_role("cell", name="bench", exact=True)).to_have_count(
        2
    )
    expect(tab.card("Earlier alarms").get_by_role("link")).to_have_count(0)


def test_two_alarms_of_one_kind_are_shown_and_acknowledged_apart(bench, tab):
    for count, priority in enumerate(("critical", "high")):
        with bench.plant.alarms("bench") as panel:
            panel.clear("joint")
            panel.raise_alarm("joint", f"Episode {count}.", priority)
    expect(tab.page.get_by_role("row", name="bench")).to_contain_text(
        "Joint, high, newJoint, ended"
    )
    tab.follow("Alarms 2")
    cards = tab.page.get_by_role("list", name="Open alarms").get_by_role("listitem")
    expect(cards).to_have_text([re.compile("High.*Episode 1"), re.compile("Critical.*Episode 0")])

    cards.last.get_by_role("button", name="Acknowledge…").click()
    tab.wait_for_text("has ended, so it leaves the list")
    tab.answer("Acknowledge")
    expect(cards).to_have_text([re.compile("High.*Not acknowledged")])


def test_a_hidden_tab_gives_up_its_connection_and_catches_up_when_shown(bench, tab):
    set_hidden = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    tab.follow("bench")
    tab.wait_for_state("Healthy")
    assert bench.app.state.health_feed.streams > 0
    tab.page.evaluate(set_hidden, True)
    wait_for(lambda: bench.app.state.health_feed.streams == 0)
    bench.upload(30, looseness=1)
    tab.page.evaluate(set_hidden, False)
    tab.wait_for_state("Alarm")


def test_trends_show_events_and_gaps_and_zoom_by_mouse_and_keyboard(bench, tab):
    page, start = tab.page, bench.clock()
    bench.wait(600)
    gap = {"start": start.isoformat(), "end": (start + timedelta(seconds=600)).isoformat()}
    bench.client.post(f"{RIG}/gaps", json={"id": "a", "cause": "a power cut", **gap})
    bench.post(f"{RIG}/events", kind="retightening")
    last = bench.upload(20, looseness=1).json()

    tab.follow("bench")
    tab.wait_for_state("Alarm")
    tab.press("1 h")
    tab.wait_for_text("2026-03-01 12:12:0")
    tab.wait_for_text("grey stretches are gaps")
    expect(page.get_by_role("button", name="Retightening")).to_be_visible()

    score = tab.plot("Score")
    score.scroll_into_view_if_needed()
    box = score.bounding_box()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 40, steps=3)
    page.mouse.up()
    tab.wait_for_text("These plots show the past")
    expect(page.get_by_role("button", name="Retightening")).to_be_hidden()

    tab.press("1 min")
    tab.wait_for_text("2026-03-01 13:11:0")
    score.press("ArrowRight")
    caption = page.get_by_role("figure").filter(has=score)
    expect(caption).to_contain_text("2026-03-01 13:12:07 CET")
    shown = float(caption.locator(".legend b").inner_text())
    assert shown == pytest.approx(last["score"], abs=0.05)


def test_torque_is_calibrated_step_by_step(bench, tab):
    page = tab.page
    tab.follow("bench")
    tab.wait_for_text("Not calibrated")
    tab.follow("Calibration")
    tab.press("Begin…")
    tab.answer("Begin maintenance")
    page.get_by_label("Segments to record").fill("4")
    for torque_nm in (0.6, 0.4, 0.2):
        page.get_by_label("Torque (N·m)").fill(str(torque_nm))
        tab.press("Record take")
        wait_for(lambda: bench.health()["take"])
        bench.upload(4, looseness=0.8 - torque_nm)
        expect(page.get_by_role("cell", name=f"{torque_nm} N·m")).to_be_visible()
    tab.press("Record retightening…")
    tab.answer("Record")
    tab.press("Train…")
    tab.answer("Train")
    bench.run_jobs()
    tab.wait_for_text(re.compile(r"Baseline 2 was trained and is active\. 0 of \d+ held-out"))
    done = page.get_by_role("listitem", name=": done")
    expect(done).to_have_count(5)
    tab.card("Calibrate torque").get_by_role("button", name="End maintenance").click()
    tab.wait_for_text("The joint alarm has not cleared")
    assert not bench.messages()
    tab.answer("End it and send the alarm")
    expect(done).to_have_count(1)  # Or the next calibration would begin without maintenance.

    torque = bench.upload(looseness=0.4).json()["torque"]
    assert torque["estimate_nm"] == pytest.approx(0.4, abs=0.05)
    tab.follow("Monitor")
    expect(tab.plot("Torque")).to_be_visible()
    reading = re.compile(r"Torque(0\.[34]\d+) N·m([\d.]+) to ([\d.]+) \(95 %\)")
    expect(tab.card("Verdict")).to_contain_text(reading)
    shown = map(float, reading.search(tab.card("Verdict").text_content()).groups())
    expected = [torque[key] for key in ("estimate_nm", "low_nm", "high_nm")]
    assert list(shown) == pytest.approx(expected, abs=0.005)

    bench.upload(looseness=0.6)
    tab.wait_for_text("The estimate has reached it")


def test_baselines_are_compared_and_activated_and_results_exported(bench, tab, tmp_path):
    bench.post(f"{RIG}/baselines", activate=False, keep_takes=False)
    bench.upload(30, looseness=1)
    bench.run_jobs()
    tab.follow("bench")
    tab.follow("Baselines")
    mode = tab.card("The tight structure").get_by_role("row").last
    expect(mode).to_be_visible()
    difference = mode.get_by_role("cell").last.inner_text().replace("\N{MINUS SIGN}", "-")
    assert float(difference) == pytest.approx(-1, abs=0.01)
    tab.press("Activate…")
    tab.answer("Activate")
    assert bench.health()["baseline"] == 2

    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download").first.click()
    tab.press("Import…")
    tab.page.get_by_label("Model file").set_input_files(download.value.path())
    tab.answer("Import")
    tab.wait_for_text("Imported as baseline 3")

    tab.follow("Export")
    with tab.page.expect_download() as download:
        tab.press("Download results")
    assert download.value.suggested_filename == "bench-results.csv"
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.DictReader(file))) == 31


def test_a_cancelled_training_says_so_and_a_refusal_keeps_the_form(bench, tab):
    bench.post(f"{RIG}/baselines", keep_takes=False)
    tab.follow("bench")
    tab.follow("Baselines")
    tab.press("Retrain…")
    tab.page.get_by_label("Note").fill("typed with care")
    tab.press("Train")
    expect(tab.page.get_by_role("alert")).to_contain_text("A baseline is already being made")
    expect(tab.page.get_by_label("Note")).to_have_value("typed with care")
    tab.expect_problem("409")

    tab.press("Cancel")
    tab.press("Cancel recording")
    expect(tab.card("Versions")).to_contain_text("made no baseline. It was cancelled")


def test_a_wrong_token_is_refused_and_a_viewer_changes_nothing(bench, new_tab):
    tab = new_tab(bench.url).open("/#/rigs/bench")
    tab.page.get_by_label("Token").fill("wrong")
    tab.press("Sign in")
    tab.wait_for_text("That token is not valid")
    tab.expect_problem("401")

    token = bench.post("/api/v1/tokens", name="visitor", role="viewer")["token"]
    tab.page.get_by_label("Token").fill(token)
    tab.press("Sign in")
    tab.wait_for_state("Healthy")
    expect(tab.page.get_by_role("button", name="Maintenance…")).to_have_count(0)

    tab.press("visitor Sign out")
    expect(tab.page.get_by_label("Token")).to_be_visible()
    assert token not in tab.page.evaluate("JSON.stringify([sessionStorage, localStorage])")


@pytest.mark.parametrize("font_px", [16, 32])
def test_every_page_fits_a_phone(bench, new_tab, font_px):
    bench.post(f"{RIG}/takes", pattern="W" * 64, segments=4)
    bench.upload(30, looseness=1)
    bench.post(f"/api/v1/alarms/{bench.alarm('joint')['id']}/acknowledge", note="W" * 200)
    tab = new_tab(bench.url, viewport=PHONE, has_touch=True)
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("Page.setFontSizes", {"fontSizes": {"standard": font_px}})
    tab.open(SIGNED_IN)
    last_to_load = {
        "rigs": "worst first",
        "alarms": "No alarm has ended",
        "deliveries": "0 attempts",
        "report": "Time zone",
        "rigs/bench": "Shift of each mode",
        "rigs/beam": "Cantilever: nothing is marked",
        "rigs/bench/baselines": "Self-check",
        "rigs/bench/takes": "assembly-1",
        "rigs/bench/calibration": "Return to service",
        "rigs/bench/logbook": "Joint alarm raised",
        "rigs/bench/export": "Near an alarm",
    }
    for address, text in last_to_load.items():
        tab.open(f"/#/{address}").wait_for_text(text)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], address

    tab.open("/#/rigs/bench?at=2026-03-01T12:02:00Z")
    button = tab.page.get_by_role("button", name="Back to now")
    expect(button).to_be_in_viewport(ratio=1)

    expect(tab.page.locator("body")).to_have_css("font-size", f"{font_px * 14 // 16}px")
    tab.press("Maintenance…")
    title = tab.page.get_by_role("dialog").get_by_role("heading")
    title.scroll_into_view_if_needed()
    bar = tab.page.get_by_role("banner").bounding_box()
    assert title.bounding_box()["y"] >= bar["y"] + bar["height"]


def test_the_api_docs_sign_in_and_call_the_api(bench, new_tab):
    tab = new_tab(bench.url).open("/docs")
    tab.page.get_by_label("Token").fill(TOKEN)
    tab.press("Sign in")
    tab.page.get_by_text("Read Caller").last.click()
    tab.press("Try it out")
    tab.press("Execute")
    expect(tab.page.locator(".live-responses-table")).to_contain_text('"role": "operator"')


CRACK = {"position_mm": 250, "low_mm": None, "high_mm": None, "other_positions_mm": []}
LAP_JOINT, BEAM = {"structure": "lap-joint"}, {"structure": "cantilever", "length_mm": 1000}
DRAWINGS = [
    (LAP_JOINT, {"pattern": {"label": "bolt 2"}}, "Lap joint: bolt 2 marked loose"),
    (LAP_JOINT, {"pattern": {"label": "outer bolts"}}, "Lap joint: bolts 1, 3 marked loose"),
    ({}, {"pattern": {"label": "Bolts 1 and 6"}}, "Sketch of a joint: bolts 1, 6 marked loose"),
    ({}, {"pattern": {"label": "S14"}}, None),
    ({}, {"pattern": {"label": "bolt 2 replaced"}}, None),
    (LAP_JOINT, {"cause": "joint"}, "Lap joint: the change points to the joint"),
    (LAP_JOINT, {"cause": "joint", "verdict": "healthy"}, "Lap joint: nothing is marked"),
    (BEAM, {"crack": CRACK}, "Cantilever: a crack near 250 mm"),
]


def test_the_drawing_marks_only_what_the_result_names(tab):
    draw = """async ([setup, result]) => {
        const { Drawing } = await import("./static/rig/drawing.js");
        const { html, render } = await import("./static/ui/view.js");
        const holder = document.createElement("div");
        render(html`<${Drawing} setup=${setup} result=${result} />`, holder);
        return holder.querySelector("figcaption")?.textContent;
    }"""
    for setup, result, caption in DRAWINGS:
        assert tab.page.evaluate(draw, [setup, {"verdict": "changed"} | result]) == caption


def test_a_rows_named_feature_has_a_trend_of_its_own(bench, tab):
    bench.post(f"{RIG}/baselines", keep_takes=False)
    for step in range(40):
        bench.upload(row=bench.row() | {"<b>strain": 40 + step % 3})
        bench.run_jobs()
    tab.follow("bench")
    tab.press("1 h")
    expect(tab.plot("Feature <b>strain")).to_be_visible()

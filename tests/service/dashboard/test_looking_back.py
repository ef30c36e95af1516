"""The monitor at a time in the past: from an alarm, from a plot, and from an address."""

from datetime import datetime, timedelta
from io import BytesIO
from urllib.parse import parse_qsl

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from tests.service.bench import RIG, TOKEN
from tests.service.dashboard.browser import PHONE
from tests.service.dashboard.served import SIGNED_IN, ServedBench
from tests.service.housekeeping.filling import tidy
from tests.service.resonator import LOOSE_HZ, Resonator

pytestmark = pytest.mark.slow

DAY_S = 86400
RIGS = [{"name": "bench"}]


@pytest.fixture
def rig(tmp_path):
    with ServedBench(tmp_path, RIGS) as bench:
        yield Resonator(bench, sensors=3).commission()


def loosen(rig):
    """Tight for 100 s, then loose for as long. Returns the time of the first loose segment."""
    rig.send(40)
    onset = rig.send(third_hz=LOOSE_HZ)["time"]
    rig.send(39, LOOSE_HZ)
    return datetime.fromisoformat(onset)


def address_of(tab):
    return dict(parse_qsl(tab.page.evaluate("location.hash").partition("?")[2]))


def expect_third_mode(tab, start_of_hz):
    cells = tab.card("Modes").get_by_role("row").last.get_by_role("cell")
    expect(cells.nth(1)).to_contain_text(start_of_hz)


def levels_db_at(tab, hz):
    """The baseline's level and the moment's, as read off the spectrum while it shows mode 3."""
    plot = tab.plot("Magnitude")
    low_hz, high_hz = map(float, address_of(tab)["hz"].split("-"))
    over = plot.locator(".u-over")
    width = over.bounding_box()["width"]
    over.hover(position={"x": width * (hz - low_hz) / (high_hz - low_hz), "y": 40})
    caption = tab.page.get_by_role("figure").filter(has=plot)
    expect(caption).to_contain_text(f"{hz:.2f} Hz")
    return [float(text) for text in caption.locator(".legend b").all_inner_texts()]


def waterfall_peaks_hz(tab, *shares):
    """Where the waterfall is lightest, at these shares of its width."""
    low_hz, high_hz = map(float, address_of(tab)["hz"].split("-"))
    over = tab.plot("Waterfall").locator(".u-over")
    over.evaluate("element => element.scrollIntoView({block: 'center'})")
    lightness = imread(BytesIO(over.screenshot()))[..., :3].sum(axis=2)
    lightness[[0, 1, -2, -1]] = 0  # The page shows at the edges.
    rows_hz = np.linspace(high_hz, low_hz, len(lightness))
    return [rows_hz[lightness[:, int(share * lightness.shape[1])].argmax()] for share in shares]


def test_two_clicks_show_an_alarms_onset_after_a_restart_and_a_month(rig, new_tab):
    bench, onset = rig.bench, loosen(rig)
    bench.post(f"/api/v1/alarms/{bench.alarm('joint')['id']}/acknowledge")
    rig.send(40)
    bench.post(f"{RIG}/events", kind="reassembly")
    rig.commission(third_hz=391)
    for _ in range(30):
        rig.send(6, third_hz=391, apart_s=DAY_S / 6)
        tidy(bench, 1.2)
    assert not bench.get(f"{RIG}/results", until=onset.isoformat())["items"]
    bench.reconfigure(RIGS)

    tab = new_tab(bench.url, timezone_id="UTC").open(SIGNED_IN)
    expect_third_mode(tab, "391.0")
    tab.page.get_by_role("link", name="Alarms").click()
    tab.card("Earlier alarms").get_by_role("link", name="See where it began").click()

    spectrum = tab.card("Spectrum")
    expect(spectrum).to_contain_text(f"{onset:%Y-%m-%d %H:%M:%S} UTC")
    expect(tab.plot("Magnitude")).to_be_in_viewport(ratio=1)
    expect(tab.card("Looking back")).to_contain_text("Onset of the joint alarm")
    expect(tab.card("Diagnosis")).to_contain_text("Changed")
    expect(tab.card("Diagnosis")).to_contain_text("Baseline 1")
    expect(tab.card("Mode shapes")).to_contain_text("% off")
    expect(tab.plot("Waterfall of sensor 1")).to_be_visible()
    expect_third_mode(tab, "382.0")
    tab.wait_for_state("Healthy")

    tab.press("Zoom to mode 3")
    expect(spectrum.get_by_role("button", name="Whole band")).to_be_visible()
    (tight_at_382, then_at_382), (tight_at_390, _) = (levels_db_at(tab, hz) for hz in (382, 390))
    assert then_at_382 == pytest.approx(tight_at_390, abs=0.5)
    assert then_at_382 > tight_at_382 + 6

    colleague = new_tab(bench.url, timezone_id="Asia/Tokyo")
    colleague.page.goto(tab.page.url)
    colleague.allow_problem("401")
    colleague.sign_in(TOKEN)
    expect_third_mode(colleague, "382.0")
    expect(colleague.page.get_by_label("Band", exact=True)).to_have_value("2")
    assert waterfall_peaks_hz(colleague, 0.7) == pytest.approx([LOOSE_HZ], abs=1)

    tab.press("Back to now")
    expect_third_mode(tab, "391.0")
    expect(tab.card("Looking back")).to_be_hidden()
    tab.page.go_back()
    expect_third_mode(tab, "382.0")


def test_a_time_is_picked_by_mouse_and_keyboard_and_the_zoom_outlives_back(rig, new_tab):
    bench = rig.bench
    rig.send(4)
    bench.post(f"{RIG}/events", kind="note", note="A <b>rattle</b>")
    onset = loosen(rig)
    bench.post(f"{RIG}/events", kind="retightening")
    rig.send(30)
    tab = new_tab(bench.url, timezone_id="UTC").open(SIGNED_IN)
    page, score = tab.page, tab.plot("Score")
    for name in ("Retightening", "Joint alarm cleared"):
        page.get_by_role("button", name=name).hover()

    over = score.locator(".u-over")
    over.click(position={"x": 0.55 * over.bounding_box()["width"], "y": 30})
    expect_third_mode(tab, "382.0")
    expect(score).to_be_in_viewport()
    score.press("PageUp")
    score.press("PageUp")
    score.press("Enter")
    expect(tab.card("Diagnosis")).to_contain_text("Like the baseline")
    page.get_by_label("Looking back at").fill(f"{onset:%Y-%m-%dT%H:%M:%S}".removesuffix(":00"))
    expect(tab.card("Diagnosis")).to_contain_text(f"{onset:%H:%M:%S}")
    page.get_by_role("button", name="Note: A <b>rattle</b>").press("Enter")
    expect(tab.card("Diagnosis")).to_contain_text("Like the baseline")

    tab.press("Zoom in")
    zoomed = address_of(tab)
    tab.follow("Logbook")
    page.go_back()
    expect(tab.card("Looking back")).to_be_visible()
    assert address_of(tab) == zoomed
    assert 130 < int(zoomed["span"]) < 160

    tab.follow("Logbook")
    expect(score).to_be_hidden()
    tab.open(f"/#/rigs/bench?hz=370-410&span=60&end={onset + timedelta(seconds=30):%FT%TZ}")
    assert waterfall_peaks_hz(tab, 0.3, 0.7) == pytest.approx([390, LOOSE_HZ], abs=1)

    tab.open("/#/rigs/bench?at=soon&span=-4&end=1e99&hz=9-x&channel=none")
    tab.wait_for_text("This is the present")
    expect(tab.card("Looking back")).to_be_hidden()
    expect(tab.plot("Waterfall of sensor 1")).to_be_visible()


def test_a_month_old_backlog_is_shown_at_its_own_scale_also_after_a_rename(rig, new_tab):
    bench, onset = rig.bench, rig.bench.clock() + timedelta(hours=3)
    bench.clock.advance(30 * DAY_S)
    for step in range(-12, 12):
        time = onset + timedelta(minutes=10 * step)
        rig.send(third_hz=390 if step < 0 else LOOSE_HZ, time=time.isoformat())
    bench.reconfigure([{"name": "pump", "renamed_from": "bench"}])

    tab = new_tab(bench.url, timezone_id="UTC").open(SIGNED_IN)
    expect(tab.plot("Score")).to_be_visible()
    tab.wait_for_text(f"See where it began · {onset:%Y-%m-%d %H:%M:%S} UTC")
    tab.page.get_by_role("link", name="See where it began").click()
    expect(tab.card("Looking back")).to_be_visible()
    assert 3600 < int(address_of(tab)["span"]) < DAY_S

    before = onset - timedelta(minutes=10)
    tab.open(f"/#/rigs/bench?at={before + timedelta(hours=1):%FT%T}+01:00")
    expect(tab.card("Diagnosis")).to_contain_text(f"{before:%Y-%m-%d %H:%M:%S} UTC")
    expect_third_mode(tab, "390.0")


def test_the_bar_keeps_its_place_when_the_connection_is_lost(rig, new_tab):
    onset = loosen(rig)
    tab = new_tab(rig.bench.url).open(SIGNED_IN)
    tab.open(f"/#/rigs/bench?at={onset:%FT%TZ}")
    expect_third_mode(tab, "382.0")
    expect(tab.plot("Waterfall")).to_be_visible()
    bar = tab.card("Looking back")
    place = bar.bounding_box()

    tab.allow_problem("net::ERR_")
    rig.bench.go_away()
    tab.wait_for_text("No connection to the service")
    assert bar.bounding_box() == place
    expect(tab.page.locator(".monitor")).to_have_css("filter", "grayscale(1)")
    tab.press("Back to now")
    expect(bar).to_be_hidden()


def test_fingers_zoom_and_pick(rig, new_tab):
    loosen(rig)
    tab = new_tab(rig.bench.url, viewport=PHONE, has_touch=True, is_mobile=True).open(SIGNED_IN)
    expect(tab.plot("Waterfall")).to_be_visible()
    screen, over = tab.page.context.new_cdp_session(tab.page), tab.plot("Score").locator(".u-over")

    def span_s_after(*fingers):
        """Each finger goes from one share of the plot's width to another."""
        over.evaluate("element => element.scrollIntoView({block: 'center'})")
        box, before = over.bounding_box(), tab.page.url
        for step in range(5):
            shares = [start + (end - start) * step / 4 for start, end in fingers]
            points = [{"x": box["x"] + box["width"] * one, "y": box["y"] + 40} for one in shares]
            kind = "touchMove" if step else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(tab.page).not_to_have_url(before)
        return int(address_of(tab)["span"])

    caption = tab.card("Trends").locator(".axis-title")
    whole = caption.inner_text()
    assert span_s_after((0.1, 0.6)) == pytest.approx(100, abs=8)
    expect(caption).not_to_have_text(whole)
    half = caption.inner_text()
    assert span_s_after((0.3, 0.1), (0.7, 0.9)) == pytest.approx(50, abs=5)
    expect(caption).not_to_have_text(half)
    over.tap()
    expect_third_mode(tab, "390.0")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

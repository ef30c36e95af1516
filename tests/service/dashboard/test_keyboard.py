"""The daily work, with no pointer."""

import pytest
from playwright.sync_api import expect

from tests.service.bench import RIG, TOKEN
from tests.service.dashboard.served import ServedBench
from tests.waiting import wait_for

pytestmark = pytest.mark.slow

RIGS = [
    *({"name": f"a-fan-{number}"} for number in range(198)),
    {"name": "bench", "commissioning_segments": 30},
    {"name": "shaker", "acquisition": {}, "worker": "remote"},
]
SHAKER = "/api/v1/rigs/shaker/acquisition"


@pytest.fixture
def bench(tmp_path):
    with ServedBench(tmp_path, RIGS) as served:
        served.post(SHAKER, action="start")
        served.commission().upload(8, looseness=1)
        yield served


def test_the_daily_work_needs_only_a_few_keys_for_each_step(bench, new_tab):
    tab = new_tab(bench.url).open("/")
    page, keys = tab.page, tab.page.keyboard

    def use(role, name, key="Tab"):
        tab.tab_to(page.get_by_role(role, name=name, exact=True), key, most_presses=20)
        keys.press("Enter")

    def finish(label, text):
        tab.tab_to(page.get_by_role("dialog").get_by_label(label), most_presses=2)
        keys.type(f"{text}\n")
        expect(page.get_by_role("dialog")).to_be_hidden()

    expect(page.get_by_label("Token")).to_be_focused()
    keys.type(f"{TOKEN}\n")
    use("link", "bench")

    use("button", "Acknowledge…")
    finish("Note", "On my way")
    tab.wait_for_text("Acknowledged by operator")
    use("button", "Shelve…")
    keys.press("ArrowDown")
    finish("Note", "Until the next shift")
    tab.wait_for_text("Shelved until 2026-03-01 20:")

    use("button", "Record work…", "Shift+Tab")
    finish("Tightened to", "0.8")
    expect(page.get_by_role("button", name="Record work…")).to_be_focused()
    keys.press("Enter")
    expect(page.get_by_label("What was done")).to_be_focused()
    keys.press("End")
    finish("Note", "Paint is cracked")
    work = bench.get(f"{RIG}/events", kind=["note", "retightening"])["items"]
    assert [(one["note"], one["details"].get("torque_nm")) for one in work] == [
        ("Paint is cracked", None),
        (None, 0.8),
    ]

    use("link", "Export")
    tab.tab_to(page.get_by_label("From ("))
    with page.expect_download() as download:
        keys.press("Enter")
    assert download.value.suggested_filename == "bench-results.csv"

    page.go_back()
    use("link", "Rigs", "Shift+Tab")
    expect(page.get_by_role("main")).to_be_focused()
    assert bench.get(SHAKER)["run"]
    keys.press("Shift+Tab")
    keys.press("Enter")
    wait_for(lambda: not bench.get(SHAKER)["run"])
    page.context.close()

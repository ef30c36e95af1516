"""The Deliveries page, where an operator finds out what is stuck and deals with it."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from boltwatch.service.store.tables import deliveries
from tests.service.dashboard.browser import PHONE
from tests.service.dashboard.test_views import SIGNED_IN, ServedBench
from tests.service.delivery.mocks import log_of, raise_alarm

pytestmark = pytest.mark.slow


def test_each_backlog_has_a_row_and_a_removed_targets_can_be_given_up(tmp_path, new_tab):
    with ServedBench(tmp_path, [{"name": "bench"}]) as bench:
        raise_alarm(bench)
        raise_alarm(bench, "sensor")
        with bench.plant.database.write() as connection:
            connection.execute(update(deliveries).filter_by(id=1).values(target="old"))
            refused = {"status": "failed", "attempts": 8, "outcome": "400 Bad Request: too odd"}
            connection.execute(update(deliveries).filter_by(id=2).values(refused))

        tab = new_tab(bench.url).open(SIGNED_IN)
        tab.follow("Deliveries")
        rows = tab.card("Targets").get_by_role("row")
        hook, old = rows.filter(has_text="Webhook"), rows.filter(has_text="Not configured")
        expect(hook).to_contain_text(re.compile("Failing.*1 failed since.*too odd"))
        expect(old).to_contain_text(re.compile("old.*1 pending since"))
        expect(old.get_by_role("button")).to_have_text(["Give up backlog…"])

        old.get_by_role("button").click()
        tab.answer("Give up")
        expect(old).to_be_hidden()
        assert [one["status"] for one in log_of(bench)] == ["dismissed", "failed"]

        tab.press("Failed")
        tab.page.reload()
        expect(tab.card("Messages").get_by_role("row")).to_have_count(2)
        tab.press("Send again")
        expect(tab.page.get_by_role("status")).to_contain_text("on its way again")
        assert log_of(bench)[1]["status"] == "pending"

        tab.page.set_viewport_size(PHONE)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        tab.page.context.close()

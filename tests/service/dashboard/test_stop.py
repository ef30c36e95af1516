"""Stop in the browser, against a service in trouble and a worker that the test plays."""

import re
from functools import cached_property

import pytest
from playwright.sync_api import expect

from tests.service.bench import RIG, TOKEN
from tests.service.dashboard.browser import PHONE, PLANT_HOST
from tests.service.dashboard.served import SIGNED_IN, ServedBench
from tests.waiting import wait_for

pytestmark = pytest.mark.slow

RIGS = [{"name": "bench", "acquisition": {}, "worker": "remote"}, {"name": "logger"}]
NEEDS_DATABASE = r"^/api/v1/(?!me$|shakers$|.*/acquisition$)"
CONFIRMED = "Stop confirmed for “bench”."


class ShakerBench(ServedBench):
    def is_told_to_run(self):
        return self.get(f"{RIG}/acquisition")["run"]

    @cached_property
    def _worker_token(self):
        return self.post("/api/v1/tokens", name="bench", role="worker")["token"]

    def _report(self, **report):
        headers = {"Authorization": f"Bearer {self._worker_token}"}
        reply = self.client.post(f"{RIG}/worker", json={"worker_id": "a"} | report, headers=headers)
        return reply.raise_for_status().json()

    def obey(self):
        orders = self._report(phase="running")
        self._report(phase="running" if orders["run"] else "stopped", revision=orders["revision"])

    def confirm_the_stop(self):
        wait_for(lambda: not self.is_told_to_run())
        wait_for(lambda: not self.plant.switchboard.line("bench").has_unrecorded_stop)
        self.obey()

    def add_token(self, role):
        return self.post("/api/v1/tokens", name=f"a {role}", role=role)["token"]

    def revoke_token(self, role):
        self.client.delete(f"/api/v1/tokens/a {role}").raise_for_status()


@pytest.fixture
def bench(tmp_path):
    served = ShakerBench(tmp_path, RIGS)
    try:
        served.post(f"{RIG}/acquisition", action="start")
        served.obey()
        yield served
    finally:
        served.shut_down()


@pytest.fixture
def tab(bench, new_tab):
    tab = new_tab(bench.url).open(SIGNED_IN)
    tab.follow("bench")
    tab.wait_for_text("Running")
    return tab


def warning(tab):
    return tab.page.get_by_role("alert").filter(has_text="may still be running")


def use_up_connections(tab):
    tab.page.evaluate("() => { for (let n = 0; n < 9; n++) fetch(`static/slow-${n}`); }")


def is_a_command(request):
    return request.method == "POST" and request.url.endswith("/acquisition")


def test_nothing_says_stopped_until_the_worker_has_confirmed(bench, tab):
    page = tab.page
    tab.press("Stop bench")
    tab.wait_for_state("Stopping")
    expect(warning(tab)).to_contain_text("waiting for the worker to confirm 0 V")

    page.reload()  # Now it knows only what the service says.
    tab.wait_for_state("Stopping")
    expect(page).to_have_title("Stopping · bench · Boltwatch")
    tab.follow("Logbook")
    expect(page.locator(".page-heading .badge")).to_have_text("Stopping")
    tab.follow("Rigs")
    expect(page.get_by_role("row", name="bench")).to_contain_text("Stopping")
    expect(page.get_by_text("Stopped")).to_have_count(0)

    bench.obey()
    expect(page.get_by_role("button", name="1 Stopped")).to_be_visible()


def test_six_windows_over_plain_http_hold_one_stream(bench, new_tab):
    tab = new_tab(f"http://{PLANT_HOST}:{bench.port}")
    for page in [tab.page, *(tab.page.context.new_page() for _ in range(5))]:
        page.goto(tab.url + SIGNED_IN)
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
    assert not tab.page.evaluate("isSecureContext || document.hidden")
    wait_for(lambda: bench.app.state.health_feed.streams == 1)

    tab.page.get_by_role("banner").get_by_role("button", name="Stop bench").click()
    bench.confirm_the_stop()
    expect(page.get_by_role("button", name="1 Stopped")).to_be_visible()


def test_stop_and_its_sign_in_pass_requests_that_hold_all_six_connections(bench, new_tab):
    tab = new_tab(bench.url).open("/")
    tab.wait_for_text("Stay signed in")
    bench.holding = f"{NEEDS_DATABASE}|/slow"
    use_up_connections(tab)
    wait_for(lambda: bench.held == 6)

    tab.press("Stop every rig")
    tab.sign_in(TOKEN)
    bench.confirm_the_stop()
    tab.wait_for_text(CONFIRMED)
    tab.page.close()


def test_stop_passes_a_proxy_that_insists_on_its_cookie(bench, tab):
    def proxy(route):
        if "cookie" in route.request.all_headers():
            return route.continue_()
        return route.fulfill(status=401, body="Sign in to the proxy")

    tab.page.evaluate("document.cookie = 'proxy=yes'")
    tab.page.route("**/acquisition", proxy)
    tab.press("Stop bench")
    tab.wait_for_state("Stopping")
    bench.obey()
    tab.wait_for_text(CONFIRMED)
    tab.expect_problem("401")


def test_a_frozen_service_is_sent_stop_again_and_the_page_warns_at_once(bench, tab):
    tab.page.clock.install()
    bench.holding = "^/api"
    with tab.page.expect_request(is_a_command):
        tab.press("Stop bench")
    expect(warning(tab)).to_contain_text("“bench” may still be running.")
    with tab.page.expect_request(is_a_command):
        tab.page.clock.fast_forward(5000)
    expect(warning(tab)).to_contain_text("did not answer. Sending Stop again")

    bench.holding = None
    bench.confirm_the_stop()
    tab.wait_for_text(CONFIRMED)
    expect(warning(tab)).to_be_hidden()


def test_out_of_reach_it_claims_nothing_and_stops_the_service_that_comes_back(bench, tab):
    bench.go_away()
    tab.wait_for_text("No word of its shaker")
    expect(tab.page.get_by_text("Running")).to_have_count(0)
    tab.press("Stop bench")
    tab.follow("Alarms")
    tab.wait_for_text("Which alarms are open now is not known")
    expect(tab.page.get_by_text("No alarm is open")).to_have_count(0)
    expect(warning(tab)).to_contain_text("did not answer")

    bench.serve()
    bench.confirm_the_stop()
    tab.wait_for_text(CONFIRMED)
    tab.wait_for_text("No alarm is open")
    tab.expect_problem("net::ERR_")


def test_the_keyboard_gives_up_a_stop_and_its_ring_shows_on_the_red(tab):
    give_up = tab.page.get_by_role("button", name="Give up")
    tab.allow_problem("net::ERR_")
    tab.page.route("**/acquisition", lambda route: route.abort())
    tab.press("Stop bench")
    expect(give_up).to_be_visible()
    tab.tab_to(give_up, most_presses=60)
    expect(give_up).to_have_css("outline", "rgb(255, 255, 255) solid 2px")
    give_up.press("Enter")
    expect(warning(tab)).to_be_hidden()


def test_a_later_start_on_the_page_ends_the_repeating(bench, tab):
    bench.refusing = "/events"  # So that the logbook cannot be what ends it.
    tab.press("Stop bench")
    tab.wait_for_state("Stopping")
    tab.press("Start…")
    tab.answer("Start the shaker")
    expect(warning(tab)).to_be_hidden()
    tab.page.wait_for_timeout(1500)  # Three turns of a stop that lingered.
    assert bench.is_told_to_run()
    tab.allow_problem("503")


def test_a_stop_that_could_not_be_sent_yields_to_a_later_start_by_someone_else(bench, tab):
    bench.refusing = "/acquisition"
    tab.press("Stop bench")
    expect(warning(tab)).to_contain_text("Sending Stop again")
    bench.clock.advance(60)
    bench.post(f"{RIG}/acquisition", action="start")
    tab.wait_for_text("Someone started “bench” after you pressed Stop")
    expect(warning(tab)).to_be_hidden()
    assert bench.is_told_to_run()
    tab.expect_problem("503")


def test_stop_overrules_a_start_that_still_waits_for_a_connection(bench, tab):
    bench.post(f"{RIG}/acquisition", action="stop")
    bench.obey()
    tab.press("Start…")
    bench.holding = "/slow"
    use_up_connections(tab)
    wait_for(lambda: bench.held >= 5)
    tab.press("Start the shaker")
    tab.press("Stop bench")
    tab.wait_for_text("Stop was pressed meanwhile")
    tab.wait_for_text(CONFIRMED)
    with tab.page.expect_response("**/slow-8"):
        bench.holding = None
    assert not bench.is_told_to_run()
    tab.expect_problem("404")
    tab.page.close()


def test_a_stop_with_a_refused_token_is_carried_out_after_the_sign_in(bench, new_tab):
    token = bench.add_token("operator")
    bench.refusing = NEEDS_DATABASE
    tab = new_tab(bench.url).open(f"/#token={token}")
    tab.page.route("**/me", lambda route: route.abort())  # Let the stop be the first to hear.
    expect(tab.card("Shakers")).to_contain_text("benchRunning")
    tab.page.route("**/shakers", lambda route: route.abort())
    tab.wait_for_text("No word of its shaker")
    bench.revoke_token("operator")

    tab.card("Shakers").get_by_role("button", name="Stop bench").click()
    tab.wait_for_text("The service no longer takes your token")
    expect(warning(tab)).to_contain_text("Sign in as a responder or an operator")
    tab.page.unroute_all()
    tab.sign_in(TOKEN)
    bench.confirm_the_stop()
    expect(tab.card("Shakers")).to_contain_text("benchStopped")
    tab.allow_problem("Failed to load resource")
    tab.page.close()


def test_a_viewers_stop_waits_for_an_operator_unless_it_is_cancelled(bench, new_tab):
    token = bench.add_token("viewer")
    tab = new_tab(bench.url).open(f"/#token={token}")
    tab.follow("bench")
    expect(tab.card("Verdict")).to_be_visible()
    tab.press("Stop bench")
    tab.press("Cancel")
    expect(warning(tab)).to_be_hidden()

    tab.press("Stop bench")
    tab.sign_in(token)
    tab.wait_for_text("a stop needs a responder's or an operator's")
    assert bench.is_told_to_run()
    tab.sign_in(bench.add_token("responder"))
    bench.confirm_the_stop()
    tab.wait_for_state("Stopped")


def test_a_stop_does_not_wait_all_day_for_someone_to_sign_in(bench, new_tab):
    tab = new_tab(bench.url)
    tab.page.clock.install()
    tab.open("/#/rigs/bench").press("Stop bench")
    tab.page.clock.fast_forward("05:01")
    tab.wait_for_text("Nobody signed in, so “bench” may still be running")
    tab.sign_in(TOKEN)
    tab.wait_for_text(re.compile("^Running$"))
    assert bench.is_told_to_run()


def test_the_api_docs_have_a_stop_that_stays_in_view(bench, new_tab):
    tab = new_tab(bench.url, viewport=PHONE).open("/docs")
    tab.sign_in(TOKEN)
    tab.page.get_by_text("Read Caller").last.scroll_into_view_if_needed()
    expect(tab.page.get_by_role("button", name="Stop bench")).to_be_in_viewport()
    tab.press("Stop bench")
    bench.confirm_the_stop()
    tab.wait_for_text(CONFIRMED)


def test_a_revoked_token_signs_an_idle_page_out(bench, new_tab):
    tab = new_tab(bench.url).open(f"/#token={bench.add_token('viewer')}")
    tab.wait_for_text("worst first")
    bench.revoke_token("viewer")
    tab.wait_for_text("The service no longer takes your token")
    assert tab.page.evaluate("sessionStorage.length") == 0
    tab.expect_problem("401")


def test_a_401_on_any_request_signs_the_page_out(tab):
    tab.page.route("**/targets", lambda route: route.fulfill(status=401))
    tab.follow("Deliveries")
    expect(tab.page.get_by_label("Token")).to_be_visible()
    tab.expect_problem("401")


def test_a_401_is_put_in_words_for_a_person(tab):
    ask_with_a_bad_token = """import("./static/client/api.js")
        .then(({ read }) => read("/me", { token: "wrong" }))
        .catch((error) => error.message)"""
    assert tab.page.evaluate(ask_with_a_bad_token).startswith("you are not signed in")
    tab.expect_problem("401")

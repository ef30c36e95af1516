"""An operator's work from end to end, on the real service with a simulated rig."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.service.bench import SECRET, TOKEN
from tests.service.processes import Receiver, Service, demo, free_port, wait_for

pytestmark = pytest.mark.slow
in_both_browsers = pytest.mark.parametrize("browser", ["Chromium", "Firefox"], indirect=True)

NAME = '<img src=x onerror=alert(1)> & "100%"'
NOTE = "<script>alert(2)</script><b>bold</b>"
RIG = f"/rigs/{quote(NAME)}"


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture
def service(tmp_path, receiver):
    port, config = free_port(), tmp_path / "boltwatch.toml"
    config.write_text(
        f"""
        server.port = {port}
        targets = [{{ name = "hook", url = "{receiver.url}", secret = "{SECRET}" }}]
        [[rigs]]
        name = '{NAME}'
        alarms.stale_after_s = 120
        acquisition = {{ sample_rate_hz = 5120, device.speed = 50 }}
        """
    )
    with Service("serve", "--config", config, port=port) as running:
        yield running


@in_both_browsers
def test_commissioning_loosening_the_alarm_acknowledging_and_retightening(
    new_tab, service, receiver
):
    tab = new_tab(service.url).open("/")
    page = tab.page
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)

    tab.wait_for_state("Commissioning")
    tab.press("Commission…")
    tab.answer("The joint is tight", {"Tight torque": 0.8, "Segments": 30})
    tab.wait_for_state("Healthy")
    for title in ("Magnitude", "Coherence", "Score", "Shift of each mode", "Level"):
        expect(tab.plot(title)).to_be_visible()

    page.get_by_label("True torque").fill("0.2")
    tab.wait_for_state("Alarm")
    expect(page).to_have_title(f"Alarm · {NAME} · Boltwatch")
    tab.wait_for_text("the change points to the joint")

    tab.press("Acknowledge…")
    tab.answer("Acknowledge", {"Note": NOTE})
    tab.wait_for_text("Acknowledged by operator")

    tab.press("Tighten")
    tab.press("Record work…")
    tab.answer("Record", {"Tightened to": 0.8, "Note": NOTE})
    tab.wait_for_state("Healthy")
    expect(page.get_by_role("list", name="Open alarms")).to_be_hidden()

    tab.follow("Logbook")
    expect(page.get_by_role("cell", name=NOTE, exact=True)).to_have_count(2)
    tab.wait_for_text("Retightening: torque 0.8 N·m")
    expect(page.locator("main :is(img, script, td b)")).to_have_count(0)
    wait_for(lambda: "alarm.cleared" in [message["type"] for message in receiver.messages()])


@in_both_browsers
def test_stopping_starting_and_resetting_an_abort(new_tab, service, receiver):
    tab = new_tab(service.url).open(f"/#token={TOKEN}")
    page = tab.page

    def is_told_to_run():
        return service.get(f"{RIG}/acquisition")["run"]

    tab.press("Record work…")
    tab.press(f"Stop {NAME}")  # Even with a dialog open.
    wait_for(lambda: not is_told_to_run())
    page.keyboard.press("Escape")
    tab.wait_for_state("Stopped")

    tab.press("Start…")
    tab.wait_for_text("It will play noise from 10 to 2000 Hz, at 4 m/s² RMS.")
    page.keyboard.press("Enter")  # A stray second Enter cancels.
    expect(page.get_by_role("button", name="Start…")).to_be_focused()
    assert not is_told_to_run()
    tab.press("Start…")
    tab.answer("Start the shaker")
    tab.wait_for_text("Running")

    page.get_by_label("Fault").select_option("fallen_accelerometer")
    tab.wait_for_state("Fault")
    page.get_by_label("Fault").select_option("none")
    tab.press("Reset abort…")
    tab.answer("Reset")
    tab.wait_for_state("Stopped")
    assert not is_told_to_run()

    tab.follow("Deliveries")
    tab.press("Send a test")
    expect(page.get_by_role("row", name=re.compile("^Delivered.*test", re.I))).to_be_visible()
    assert "test" in receiver.messages()[-1]["type"]


def test_the_simulators_card_loosens_one_bolt_and_reassembles(new_tab, service):
    def simulated(key):
        return service.get(f"{RIG}/simulator")[key]

    tab = new_tab(service.url).open(f"/#token={TOKEN}")
    tab.page.get_by_text("Bolt by bolt").click()
    tab.page.get_by_label("Bolt 2").fill("0.25")
    wait_for(lambda: simulated("bolt_torques_nm") == [0.8, 0.25, 0.8])
    assembly = simulated("assembly")
    tab.press("Reassemble")
    wait_for(lambda: simulated("assembly") == assembly + 1)
    assert (simulated("bolt_torques_nm"), simulated("torque_nm")) == (None, 0.8)


def test_a_viewer_is_offered_neither_the_simulator_nor_a_campaign(new_tab, service):
    token = service.send("POST", "/tokens", name="wall", role="viewer").json()["token"]
    tab = new_tab(service.url).open(f"/#token={token}")
    expect(tab.plot("Magnitude")).to_be_visible()
    expect(tab.card("Simulator")).to_be_hidden()
    tab.follow("Campaign")
    tab.wait_for_text("No campaign yet")
    expect(tab.page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_a_stop_pressed_while_the_service_is_frozen_is_confirmed_and_logged_once(new_tab, service):
    tab = new_tab(service.url).open(f"/#token={TOKEN}")
    tab.wait_for_text("Running")
    process = service.family()[0]
    process.suspend()
    tab.page.get_by_role("button", name=f"Stop {NAME}").dblclick()
    tab.wait_for_text("may still be running")
    process.resume()
    tab.wait_for_text("Stop confirmed")
    assert service.get(f"{RIG}/acquisition")["phase"] == "stopped"
    assert len(service.get(f"{RIG}/events", kind="shaker.stopped")["items"]) == 1


def test_the_demo_opens_on_its_rig_for_a_guest_and_its_link_signs_in(new_tab):
    with demo("--steady", "--speed", 5) as service:
        tab = new_tab(service.url).open("/")
        expect(tab.page.get_by_role("heading", level=1)).to_have_text("demo")
        tab.wait_for_state("Commissioning")
        expect(tab.plot("Magnitude")).to_be_visible()
        expect(tab.page.get_by_label("True torque")).to_be_disabled()
        tab.press("Loosen")
        tab.wait_for_text("The demo printed it in its terminal")
        tab.press("Cancel")

        tab.open("/#token=revoked").wait_for_text("The service no longer takes your token")
        tab.expect_problem("401")
        tab.press("Cancel")

        tab.open(f"/#token={TOKEN}")
        expect(tab.page.get_by_label("True torque")).to_be_enabled()
        assert tab.page.url == f"{service.url}/"
        tab.page.close()

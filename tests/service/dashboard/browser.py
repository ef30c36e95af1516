"""Real browsers, and tabs that remember whatever went wrong in them."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 360, "height": 740}
_PATIENCE_MS = 60_000
_USUAL_NAMES = ("chromium", "chromium-browser", "google-chrome")
PLANT_HOST = "plant.test"
"""A name for this machine that, like a plant's server, is no secure context."""
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {PLANT_HOST} 127.0.0.1",
]
FIREFOX_OFFLINE = {
    # With no proxy and no names, it can reach only the addresses that a test gives it.
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
}


def find_chromium(*preferred):
    names = (os.environ.get("CHROMIUM"), *preferred, *_USUAL_NAMES)
    return next(filter(None, map(shutil.which, filter(None, names))), None)


@contextmanager
def chromium(path=None):
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        path = path or find_chromium()
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE_FLAGS)


def find_firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def firefox(path):
    """An ordinary build, which Playwright drives over WebDriver BiDi."""
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=FIREFOX_OFFLINE
        )


class Tab:
    """`problems` collects console errors, exceptions, pop-ups and requests to other hosts."""

    def __init__(self, browser, url, viewport=DESKTOP, **options):
        self.url = url
        self.problems = []
        self._allowed = []
        self.page = browser.new_context(viewport=viewport, **options).new_page()
        self.page.set_default_timeout(_PATIENCE_MS)
        self.page.on("console", self._check_message)
        self.page.on("request", self._check_request)
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("dialog", lambda dialog: self.problems.append(dialog.message))

    def _check_message(self, message):
        if message.type in ("error", "warning") and not any(
            text in message.text for text in self._allowed
        ):
            self.problems.append(message.text)

    def _check_request(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.url}/", "data:")):
            self.problems.append(f"a request to {request.url}")

    def expect_problem(self, text):
        """Chromium logs each refused or failed request, even one that the page deals with."""
        assert any(text in problem for problem in self.problems), self.problems
        self.allow_problem(text)

    def allow_problem(self, text):
        self._allowed.append(text)
        self.problems[:] = [problem for problem in self.problems if text not in problem]

    def open(self, address):
        self.page.goto(self.url + address)
        return self

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def sign_in(self, token):
        self.page.get_by_label("Token").fill(token)
        self.page.get_by_label("Token").press("Enter")

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()

    def answer(self, button, values=None):
        """Fill in the dialog's fields, found by their labels, and submit it."""
        dialog = self.page.get_by_role("dialog")
        for label, value in (values or {}).items():
            field = dialog.get_by_label(label)
            field.clear()  # Or in Firefox `fill` would add to a number.
            field.fill(str(value))
        dialog.get_by_role("button", name=button, exact=True).click()
        expect(dialog).to_be_hidden()

    def tab_to(self, control, key="Tab", most_presses=30):
        for _ in range(most_presses):
            if control.evaluate("control => control === document.activeElement"):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"{most_presses} presses of {key} did not reach {control}")

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def wait_for_state(self, state):
        expect(self.card("Verdict").get_by_role("heading")).to_have_text(state)

    def wait_for_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def plot(self, title):
        return self.page.get_by_role("img", name=f"Plot of {title}")

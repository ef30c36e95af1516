import os

import pytest

from tests.service.dashboard.browser import Tab, chromium, find_chromium, find_firefox, firefox


# Not for the whole session, since Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser(request):
    """Chromium, unless the test names another."""
    name = getattr(request, "param", "Chromium")
    launch, path = {
        # The shell is the same engine, and quicker since it builds no window around each page.
        "Chromium": (chromium, find_chromium("chromium-headless-shell")),
        "Firefox": (firefox, find_firefox()),
    }[name]
    if not path:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{name} is not on PATH")
    with launch(path) as launched:
        yield launched


@pytest.fixture
def new_tab(browser):
    """Makes tabs, and fails the test if anything went wrong in one."""
    tabs = []

    def make(url, **options):
        tabs.append(Tab(browser, url, **options))
        return tabs[-1]

    yield make
    problems = [problem for tab in tabs for problem in tab.problems]
    for tab in tabs:
        tab.page.context.close()
    assert problems == []

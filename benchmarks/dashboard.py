"""How fast the dashboard draws a year of history, and whether a tab left open grows.

``python -m benchmarks.dashboard [MINUTES]`` serves 200 rigs, of which one is simulated and has a
made-up year behind it. It needs Chromium, and exits with 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
from sqlalchemy import create_engine, insert, update
from websockets.sync.client import connect

from benchmarks.speed.rig import activate_everywhere, calibrated_baseline, serve
from boltwatch.service.store.tables import baselines, events, rollups
from boltwatch.service.store.trends import HOUR_S, MINUTE_S, SERIES, merge, statistics_of
from tests.service.bench import TOKEN
from tests.service.dashboard.browser import OFFLINE_FLAGS, Tab, chromium, find_chromium
from tests.service.processes import wait_for

YEAR_S = 365 * 86400
TABLES = """
[storage]
budget_gb = 100
[[rigs]]
name = "bench"
acquisition.device = { design.seed = 99, thermometer = true }
""" + "".join(f'[[rigs]]\nname = "rig-{number}"\n' for number in range(199))
PLOTS = 8
DRAW_TARGET_MS = 1000
GROWTH_TARGETS_MB = (0.5, 10)
"""Of the heap, and of the resident memory of all Chromium's processes."""
_EVENT_KINDS = ("gap", "retightening", "alarm.raised", "alarm.cleared")
_SHIFTS = (-1e-4, -8e-4, -5e-4, -2e-3, -4e-3, -1e-2)

# Resolves once the frame in which the condition first holds has been painted.
_WHEN_DRAWN = """(text) => new Promise((resolve) => {
    const isDrawn = () => document.querySelectorAll(".plot canvas").length >= PLOTS
        && document.querySelector(".trends .axis-title").textContent.startsWith(text);
    const look = () => isDrawn()
        ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
    requestAnimationFrame(look);
})""".replace("PLOTS", str(PLOTS))


def made_up_points(times_s, random):
    """A joint that loosens over seven weeks, again and again, through days and seasons."""
    looseness = (times_s / (49 * 86400) % 1) ** 3

    def noise(deviation):
        return random.normal(0, deviation, len(times_s))

    torque_nm = 0.8 - 0.5 * looseness + noise(0.01)
    warmth = 3 * np.sin(2 * np.pi * times_s / 86400) - 6 * np.cos(2 * np.pi * times_s / YEAR_S)
    columns = {
        "changed_ratio": looseness > 0.25,
        "invalid_ratio": 0.0,
        "score": 4 * looseness + np.abs(noise(0.1)),
        "torque_nm": torque_nm,
        "torque_low_nm": torque_nm - 0.04,
        "torque_high_nm": torque_nm + 0.04,
        "level_rms": 4 + noise(0.03),
        "temperature_c": 18 + warmth,
    }
    for number, shift in enumerate(_SHIFTS, 1):
        columns[f"mode_{number}_shift_ratio"] = shift * looseness + noise(2e-5)
    points = np.full((len(times_s), len(SERIES)), np.nan)
    for name, values in columns.items():
        points[:, SERIES.index(name)] = values
    return points


def add_a_year(database):
    """Every minute's and hour's statistics, which long trends are drawn from, and 1,000 events."""
    random, end_s = np.random.default_rng(0), time.time() // HOUR_S * HOUR_S - HOUR_S
    engine = create_engine(f"sqlite:///{database}")
    with engine.begin() as connection:
        for minutes_s in np.arange(end_s - YEAR_S, end_s, MINUTE_S).reshape(365, -1):
            by_minute = statistics_of(made_up_points(minutes_s, random))
            by_hour = merge(by_minute, np.arange(0, len(minutes_s), 60))
            rows = [
                {"width_s": width_s, "start": _utc(start_s), "statistics": one.tobytes()}
                for width_s, statistics in ((MINUTE_S, by_minute), (HOUR_S, by_hour))
                for start_s, one in zip(minutes_s[:: width_s // MINUTE_S], statistics, strict=True)
            ]
            connection.execute(insert(rollups).values(rig_id=1), rows)
        for number, time_s in enumerate(np.sort(end_s - YEAR_S * random.random(1000))):
            kind, start = _EVENT_KINDS[number % 4], _utc(time_s)
            end = start + timedelta(minutes=5) if kind == "gap" else None
            row = {"rig_id": 1, "time": start, "end": end, "kind": kind, "details": {}}
            connection.execute(insert(events), row)
        connection.execute(update(baselines).values(created_at=_utc(end_s - YEAR_S)))
    engine.dispose()


def _utc(time_s):
    return datetime.fromtimestamp(time_s, UTC)


def time_drawing(browser, url):
    """In fresh tabs with empty caches: milliseconds to the first view, and then to each span."""
    times_ms = {}
    for _ in range(5):
        tab = Tab(browser, url, timezone_id="UTC")
        page = tab.page
        page.add_init_script(f"sessionStorage.setItem('boltwatch.token', '{TOKEN}')")
        page.goto(f"{url}/#/rigs/bench", wait_until="commit")
        times_ms.setdefault("Opening the rig", []).append(page.evaluate(_WHEN_DRAWN, ""))
        for span, days in (("Year", 365), ("Month", 30), ("Week", 7), ("Day", 1)):
            first_day = f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%d}"
            button = page.get_by_role("button", name=span, exact=True)
            began_ms = button.evaluate("button => (button.click(), performance.now())")
            drawn_ms = page.evaluate(_WHEN_DRAWN, first_day)
            times_ms.setdefault(span, []).append(drawn_ms - began_ms)
        assert not tab.problems, tab.problems
        page.context.close()
    for name, times in times_ms.items():
        print(f"{name}: median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")
    return all(np.median(times) < DRAW_TARGET_MS for times in times_ms.values())


@contextmanager
def bare_tab(url, profile):
    """Chromium without Playwright, whose watch on the network makes a tab keep every response."""
    flags = ["--headless", "--remote-debugging-port=0", "--window-size=1440,900", *OFFLINE_FLAGS]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [find_chromium(), *flags, f"--user-data-dir={profile}", url]
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as browser:
        try:
            port_file = profile / "DevToolsActivePort"
            port = wait_for(lambda: port_file.exists() and port_file.read_text().split())[0]

            def pages():
                targets = httpx.get(f"http://127.0.0.1:{port}/json", trust_env=False).json()
                return [target for target in targets if target["type"] == "page"]

            with connect(wait_for(pages)[0]["webSocketDebuggerUrl"], proxy=None) as socket:
                yield browser, partial(_call, socket)
        finally:
            browser.terminate()


def _call(socket, method, **params):
    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
    return next(reply for reply in map(json.loads, socket) if "id" in reply)["result"]


def watch_growth(url, profile, minutes):
    """Leave the rig open on its most often redrawn span, and weigh it ten times."""
    steps = (
        "[...document.links].find((link) => link.text === 'bench').click() ?? 'done'",
        "document.querySelector('.trends .choice :nth-child(2)').click() ?? 'done'",
    )
    samples_mb = []
    with bare_tab(f"{url}/#token={TOKEN}", profile) as (browser, call):
        for step in steps:
            run = partial(call, "Runtime.evaluate", expression=step)
            wait_for(lambda run=run: run()["result"].get("value") == "done")
        for tenth in range(1, 11):
            time.sleep(6 * minutes)
            call("HeapProfiler.collectGarbage")
            heap_mb = call("Runtime.getHeapUsage")["usedSize"] / 1e6
            counts = call("Memory.getDOMCounters")
            family = [browser, *browser.children(recursive=True)]
            samples_mb.append((heap_mb, sum(one.memory_info().rss for one in family) / 1e6))
            print(
                f"{tenth * minutes / 10:4.1f} min: heap {heap_mb:.2f} MB, {counts['nodes']} nodes, "
                f"{counts['jsEventListeners']} listeners, Chromium {samples_mb[-1][1]:.0f} MB"
            )
    growth_mb = np.subtract(samples_mb[-1], samples_mb[4])
    print("Over the second half: heap {:+.2f} MB, Chromium {:+.0f} MB".format(*growth_mb))
    return all(growth_mb < GROWTH_TARGETS_MB)


def main(minutes):
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with serve(folder, TABLES) as service:
            activate_everywhere(service, calibrated_baseline(), ["bench"])
        add_a_year(folder / "boltwatch-data/boltwatch.db")
        with serve(folder, TABLES) as service:
            service.wait_for_state("bench", "healthy")
            with chromium() as browser:
                is_fast = time_drawing(browser, service.url)
            is_steady = not minutes or watch_growth(service.url, folder / "profile", minutes)
    return 0 if is_fast and is_steady else 1


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 10))

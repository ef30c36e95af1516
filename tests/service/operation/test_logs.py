import json
import logging
import os
import subprocess
import sys

import pytest

from boltwatch.service.errors import RefusalError
from boltwatch.service.operation.journal import Journal
from boltwatch.service.operation.logs import configure_logs

CHILD = """
import logging
from boltwatch.service.operation.logs import run_logged

def work(text):
    logging.getLogger("httpx").info("POST https://secret")
    logging.getLogger("rig").warning("%s", text, extra={"target": "hook"})
    raise ValueError("broken")

run_logged({"rig": "bench"}, work, "two\\nlines\\x1b[2J")
"""


def child_log(style):
    environment = os.environ | {"BOLTWATCH_LOG_FORMAT": style}
    child = subprocess.run([sys.executable, "-c", CHILD], env=environment, capture_output=True)
    assert child.returncode == 1
    return child.stderr.decode().splitlines()


def test_away_from_a_terminal_each_line_is_json_even_for_a_crash():
    warning, crash = map(json.loads, child_log(""))
    expected = {
        "level": "warning",
        "rig": "bench",
        "target": "hook",
        "message": "two\nlines\x1b[2J",
    }
    assert expected.items() <= warning.items()
    assert crash["exception"].endswith("ValueError: broken")


def test_text_can_be_asked_for_and_stays_on_its_line():
    assert child_log("Text")[0].endswith("+00:00 WARNING bench: two lines [2J")


def test_an_unknown_format_is_refused(monkeypatch):
    monkeypatch.setenv("BOLTWATCH_LOG_FORMAT", "xml")
    with pytest.raises(RefusalError, match="json or text"):
        configure_logs()


def test_an_alarm_is_logged_once_and_only_if_it_was_committed(bench, caplog):
    caplog.set_level(logging.INFO, "boltwatch.service.operation.journal")
    bench.post("/api/v1/tokens", name="earlier", role="viewer")
    journal = Journal(bench.plant.database)
    with pytest.raises(ZeroDivisionError), bench.plant.alarms("bench") as panel:
        panel.raise_alarm("sensor", "Never stored.")
        raise ZeroDivisionError
    with bench.plant.alarms("bench") as panel:
        panel.raise_alarm("device", "It broke.")
        journal.catch_up()
        assert not caplog.records
    for _ in range(40):
        journal.catch_up()

    [record] = caplog.records
    assert (record.levelname, record.rig, record.event) == ("WARNING", "bench", "alarm.raised")
    assert record.message == "bench: device alarm.raised: It broke."


def test_a_store_that_cannot_be_written_is_logged_once(make_bench, caplog):
    database = make_bench().plant.database
    journal = Journal(database)
    database.write_failure = "disk is full"
    journal.catch_up()
    journal.catch_up()
    assert caplog.messages == ["nothing is being stored: disk is full"]

"""A message says what is wrong, where, and what to do, and no more than the evidence shows."""

import csv
import io
import re
from datetime import UTC, datetime
from typing import get_args

import pytest

from boltwatch.models.assessment import Assessment
from boltwatch.service.alarms.wording import summarise, write_note
from boltwatch.service.config.asset import Asset
from boltwatch.service.config.targets import AlarmEvent
from boltwatch.service.store.advice import words_for
from boltwatch.service.store.alarms import Alarm, Kind
from tests.service.bench import RIG

TIME = datetime(2026, 3, 1, 12, tzinfo=UTC)
SITE = {
    "description": "Feed pump 2",
    "location": "Boiler house",
    "asset_id": "=P-102",
    "target_torque_nm": 120,
    "instructions": "Isolate the pump.\nRetighten all four bolts.",
}
FIRST_WORDS = {
    "alarm.shelved": "Silenced until",
    "alarm.acknowledged": "Acknowledged by night",
    "alarm.closed": "Closed by day",
}


def note_of(kind, event, **fields):
    alarm = Alarm(
        rig="pump",
        kind=kind,
        priority="high",
        message="Mode 1 fell.",
        active=event != "alarm.cleared",
        raised_at=TIME,
        acknowledged_by="night",
        shelved_until=TIME,
        **SITE | fields,
    ).model_dump(mode="json")
    alarm |= {"closed_by": "day"} if event == "alarm.closed" else {}
    data = alarm | {"summary": summarise(event, alarm), "certainty": None, "url": None}
    return write_note({"type": event, "timestamp": TIME.isoformat(), "data": data})


def test_a_joint_alarm_and_its_clearing_in_full():
    raised, cleared = note_of("joint", "alarm.raised"), note_of("joint", "alarm.cleared")
    assert [raised.title, *raised.paragraphs] == [
        "Structure has changed: pump, Boiler house (high priority)",
        "Where: Feed pump 2, asset =P-102",
        "What to do: Isolate the pump.\nRetighten all four bolts.\nThe target torque is 120 N m.",
        "What was seen: Mode 1 fell.",
        "At 2026-03-01 12:00:00 UTC.",
    ]
    assert cleared.title == "Joint alarm cleared: pump, Boiler house"
    assert cleared.paragraphs[1].startswith("What to do: Record any work")


def test_an_alarm_from_a_backlog_says_how_old_its_change_is():
    note = note_of("joint", "alarm.raised", onset_at=TIME.replace(month=1))
    assert note.paragraphs[-2:] == [
        "The change shows in the data from 2026-01-01 12:00:00 UTC.",
        "At 2026-03-01 12:00:00 UTC.",
    ]


@pytest.mark.parametrize("event", get_args(AlarmEvent))
def test_in_every_message_the_modes_come_last_and_only_a_joint_is_retightened(event):
    for kind in get_args(Kind):
        note = note_of(kind, event)
        where, step, evidence, _ = note.paragraphs
        assert re.match(r"[A-Z][a-z ]+: pump, Boiler house", note.title)
        assert "Feed pump 2" in where and evidence.endswith("Mode 1 fell.")
        assert step.startswith(FIRST_WORDS.get(event, "What to do: "))
        assert kind == "joint" or not re.search("tighten|torque|Isolate", step)


@pytest.mark.parametrize(
    ("verdict", "cause", "headline"),
    [
        ("changed", "joint", "Joint may be loose"),
        ("changed", "mass", "Structure has changed"),
        ("changed", "weather", "Structure has changed"),
        ("changed", "unknown", "Structure has changed"),
        ("healthy", None, "Structure has changed"),
    ],
)
def test_only_lost_stiffness_is_called_loosening(verdict, cause, headline):
    words = words_for("joint", Assessment(verdict=verdict, cause=cause), Asset())
    assert words.headline == headline and "bolts" in words.advice


def test_the_present_settings_show_in_health_alarms_messages_and_exports(make_bench):
    before = make_bench().commission()
    before.upload(8, looseness=1)
    bench = make_bench(rigs=[{"name": "bench"} | SITE], clock=before.clock)
    alarm = bench.alarm("joint")
    path = f"/api/v1/alarms/{alarm['id']}"
    replies = [bench.get("/api/v1/alarms")["items"][0], bench.get(path)]
    replies.append(bench.post(f"{path}/acknowledge"))
    for reply in (bench.health(), alarm, *replies):
        assert SITE.items() <= reply.items()
    newest = bench.get("/api/v1/deliveries")["items"][0]
    assert newest["summary"] == "Joint alarm acknowledged: bench, Boiler house"

    table = bench.client.get(f"{RIG}/results/export", params={"format": "csv"}).text
    row = next(csv.DictReader(io.StringIO(table)))
    assert list(row.items())[-4:] == [
        ("asset id", "'=P-102"),
        ("description", "Feed pump 2"),
        ("location", "Boiler house"),
        ("target torque [Nm]", "120.0"),
    ]


def test_within_a_state_the_rig_that_most_needs_someone_comes_first(make_bench, monkeypatch):
    monkeypatch.setattr("boltwatch.service.rigs.rig._RIGS_AT_ONCE", 2)
    names = ["a maintained", "b shelved", "c acknowledged", "d high", "e critical"]
    bench = make_bench(rigs=[{"name": name} for name in names])
    for name in names:
        with bench.plant.alarms(name) as panel:
            panel.raise_alarm("joint", "It moved.", "high" if name[0] in "bd" else "critical")
    bench.client.put("/api/v1/rigs/a maintained/maintenance").raise_for_status()
    bench.post("/api/v1/alarms/2/shelve")
    bench.post("/api/v1/alarms/3/acknowledge")
    assert [health["rig"] for health in bench.get("/api/v1/rigs")["items"]] == names[::-1]

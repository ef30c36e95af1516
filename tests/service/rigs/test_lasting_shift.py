"""A shift that no single row shows raises the joint alarm, and only its going clears it."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import boltwatch as bw
from boltwatch.records.record import FeatureRecord
from tests.service.bench import RIG, TIGHT_HZ

RAISED = [("alarm.raised", "joint")]
CLEARED = [*RAISED, ("alarm.cleared", "joint")]
FALL = 3.5e-3


@pytest.fixture
def noisy_row():
    random = np.random.default_rng(0)

    def row(fall=0.0):
        frequencies_hz = TIGHT_HZ * (1 + random.normal(0, 1e-3, 6) - fall * np.eye(6)[5])
        return {f"f{number}_hz": hz for number, hz in enumerate(frequencies_hz, 1)}

    return row


@pytest.fixture
def shifted(make_bench, noisy_row):
    bench = make_bench()
    bench.row = noisy_row
    bench.post(f"{RIG}/baselines")
    bench.upload(30)
    bench.run_jobs()
    bench.upload()
    bench.upload(20, FALL)
    assert bench.messages() == RAISED
    return bench


def test_the_alarm_says_what_lasts_and_stands_until_it_has_gone(shifted):
    message = shifted.alarm("joint")["message"]
    assert message.startswith("A lasting shift: on average over the last 1")
    assert " s), mode 6 (1751 Hz) fell 0.3" in message
    shifted.restart()
    shifted.post(f"{RIG}/events", kind="retightening")
    shifted.upload(20, FALL)
    health = shifted.health()
    assert (health["state"], health["reason"][:15]) == ("alarm", "A lasting shift")
    assert shifted.messages() == RAISED

    shifted.post(f"{RIG}/events", kind="retightening")
    shifted.upload(16)
    assert (shifted.health()["state"], shifted.messages()) == ("healthy", CLEARED)


def test_copies_old_rows_and_rows_without_the_mode_do_not_clear_it(shifted):
    shifted.post(f"{RIG}/events", kind="retightening")
    shifted.upload(16, row=shifted.row())
    for _ in range(16):
        shifted.upload(row={name: hz for name, hz in shifted.row().items() if name != "f6_hz"})
    send_backlog(shifted, 16)
    shifted.upload()
    assert shifted.alarm("joint")["active"]


def test_on_another_assembly_it_takes_as_many_rows_to_clear_as_to_raise(shifted):
    shifted.post(f"{RIG}/events", kind="reassembly")
    shifted.post(f"{RIG}/baselines")
    shifted.upload(30)
    shifted.run_jobs()
    shifted.upload(10)
    assert "More segments must show that it has gone" in shifted.health()["reason"]
    shifted.upload(14)
    assert shifted.messages() == CLEARED


def send_backlog(bench, count):
    began = bench.clock()
    bench.clock.advance(3600)
    for step in range(1, count + 1):
        assert not bench.upload(time=(began + timedelta(seconds=step)).isoformat()).json()["late"]


def test_scoring_many_records_notes_it_and_changes_no_score(noisy_row):
    baseline = bw.train([FeatureRecord(noisy_row()) for _ in range(30)])
    records = [FeatureRecord(noisy_row(fall)) for fall in [0.0] * 20 + [FALL] * 40]
    results = baseline.score_all(records)
    is_noted = [any("a lasting shift" in note for note in each.notes) for each in results]
    assert (any(is_noted[:20]), is_noted[-1]) == (False, True)
    assert results[-1].score == baseline.score(records[-1]).score
    assert "lasting" not in str(baseline.score_all(records[-1:] * 20)[-1].notes)


def test_the_onset_of_a_shift_that_no_one_row_shows_is_found_in_the_scores(shifted):
    shifted.post(f"{RIG}/events", kind="retightening")
    shifted.upload(60)
    began = shifted.clock()
    shifted.upload(30, FALL)
    alarm = shifted.alarm("joint")
    assert alarm["message"].startswith("A lasting shift")
    onset_s, raised_s = (
        (datetime.fromisoformat(alarm[key]) - began).total_seconds()
        for key in ("onset_at", "raised_at")
    )
    assert abs(onset_s) <= 7.5 < raised_s


@pytest.mark.parametrize("is_recorded", [True, False])
def test_the_onset_is_not_that_of_a_loosening_that_was_repaired(make_bench, noisy_row, is_recorded):
    bench = make_bench()
    bench.row = noisy_row
    bench.commission().upload(30)
    bench.upload(4, 10 * FALL)
    if is_recorded:
        bench.post(f"{RIG}/events", kind="retightening")
    bench.upload(16)
    assert bench.messages() == CLEARED
    began = bench.clock()
    bench.upload(30, FALL)
    alarm = bench.alarm("joint")
    assert alarm["message"].startswith("A lasting shift")
    assert abs(datetime.fromisoformat(alarm["onset_at"]) - began) <= timedelta(seconds=10)

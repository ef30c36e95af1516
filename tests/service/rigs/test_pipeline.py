from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import update

from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.records.record import Channel, TimeRecord
from boltwatch.service.alarms.outbox import Outbox
from boltwatch.service.store.tables import baselines
from tests.service.bench import RIG


def results(bench, **params):
    return bench.get(f"{RIG}/results", **params)["items"]


def test_loosening_raises_one_alarm_and_retightening_clears_it(bench):
    assert bench.commission().health()["state"] == "healthy"

    first = bench.upload(looseness=1).json()
    assert (first["verdict"], first["baseline"]) == ("changed", 1)
    assert bench.messages() == []

    bench.upload(9, looseness=1)
    assert bench.health()["state"] == "alarm"
    assert "1750 Hz" in bench.health()["reason"]

    bench.upload(20)
    assert bench.health()["state"] == "healthy"
    assert bench.messages() == [("alarm.raised", "joint"), ("alarm.cleared", "joint")]


def test_a_repeated_segment_is_stored_once(bench):
    row = bench.commission().row()
    for naming in ({"stream": "a", "sequence": 7}, {}):
        first, again = bench.upload(row=row, **naming), bench.upload(row=row, **naming)
        assert (first.status_code, again.status_code) == (201, 200)
        assert first.json() == again.json()
    assert len(results(bench)) == 3


def test_other_data_under_a_used_name_is_refused_rather_than_called_healthy(bench):
    bench.commission().upload(stream="a", sequence=0)
    reply = bench.upload(looseness=1, stream="a", sequence=0)
    assert reply.status_code == 409
    assert "other data" in reply.json()["detail"]


def test_a_result_is_not_stored_without_its_message(bench, monkeypatch):
    bench.commission()
    monkeypatch.setattr(Outbox, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bench.upload(10, looseness=1)
    stored = len(results(bench))
    assert bench.alarm("joint") is None

    monkeypatch.undo()
    bench.upload(looseness=1)
    assert len(results(bench)) == stored + 1
    assert bench.messages() == [("alarm.raised", "joint")]


def test_late_segments_join_the_history_but_leave_the_alarm_alone(bench):
    bench.commission()
    long_ago = bench.clock() - timedelta(hours=1)
    bench.upload(10, looseness=1)
    for minute in range(25):
        late = bench.upload(time=(long_ago + timedelta(minutes=minute)).isoformat()).json()
    assert late["late"]
    assert bench.health()["state"] == "alarm"
    assert bench.health()["latest"]["verdict"] == "changed"
    times = [result["time"] for result in results(bench)]
    assert len(times) == 36
    assert times == sorted(times, reverse=True)


def test_a_backlog_can_raise_an_alarm_but_only_fresh_data_clears_it(bench):
    bench.commission()
    outage = bench.clock()
    bench.clock.advance(3600)
    for second in range(1, 40):
        time = (outage + timedelta(seconds=second)).isoformat()
        bench.upload(looseness=second < 10, time=time)
    bench.upload()
    assert bench.health()["state"] == "alarm"
    bench.upload(13)
    assert bench.health()["state"] == "healthy"


def test_lost_data_sends_no_all_clear(bench):
    bench.commission().upload(10, looseness=1)
    bench.wait(400)
    assert bench.health()["state"] == "alarm"
    assert "No fresh data" in bench.health()["reason"]
    bench.upload(looseness=1)
    assert bench.messages() == [
        ("alarm.raised", "joint"),
        ("alarm.raised", "stale"),
        ("alarm.cleared", "stale"),
    ]


def test_old_data_is_not_healthy(bench):
    bench.commission().clock.advance(301)
    assert bench.health()["state"] == "stale"


def test_bad_data_is_a_fault_at_once_and_an_alarm_when_it_lasts(bench):
    bench.commission().upload_invalid()
    assert (bench.health()["state"], bench.messages()) == ("fault", [])
    bench.upload_invalid(2)
    assert bench.messages() == [("alarm.raised", "sensor")]
    bench.upload(8)
    assert bench.health()["state"] == "healthy"


def test_only_fresh_data_shows_that_a_sensor_works_again(make_bench):
    bench = make_bench().commission()
    bench.upload_invalid(3)
    outage = bench.clock()
    bench.clock.advance(3600)
    for second in range(1, 10):
        bench.upload(time=(outage + timedelta(seconds=second)).isoformat())
    assert ("alarm.cleared", "sensor") not in bench.messages()
    bench.upload()
    assert bench.messages()[-1] == ("alarm.cleared", "sensor")


def test_a_site_that_tolerates_more_false_alarms_is_told_sooner(make_bench):
    rig = {"name": "bench", "commissioning_segments": 30, "alarms": {"false_alarms_per_month": 100}}
    bench = make_bench(rigs=[rig]).commission()
    bench.upload(3, looseness=1)
    assert bench.messages() == [("alarm.raised", "joint")]


def test_a_fault_that_comes_and_goes_raises_the_sensor_alarm(make_bench):
    bench = make_bench().commission()
    for _ in range(8):
        bench.upload_invalid()
        bench.upload()
    assert bench.messages() == [("alarm.raised", "sensor")]


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_signal_with_no_numbers_in_it_breaks_no_endpoint(bench, value):
    samples = np.random.default_rng(0).normal(size=(2, 4096)).astype(np.float32)
    samples[0] = value
    body = encode_record(TimeRecord((Channel("base"), Channel("tip")), samples, 1024.0))
    bench.client.post(f"{RIG}/segments", content=body, headers={"Content-Type": MEDIA_TYPE})
    (result,) = results(bench)
    assert (result["verdict"], result["score"]) == ("invalid", None)
    assert "base" in result["reason"]
    assert bench.health()["state"] == "fault"
    assert bench.get(f"{RIG}/trend")["series"]["invalid_ratio"]["mean"] == [1]


@pytest.mark.parametrize("jump_s", [-7200, 7200, -400 * 86400, 400 * 86400])
def test_a_clock_jump_is_stale_for_a_moment_and_hides_no_loosening(bench, jump_s):
    bench.commission().wait(jump_s)
    assert bench.health()["state"] == "stale"
    bench.upload()
    assert bench.health()["state"] == "healthy"
    bench.upload(10, looseness=1)
    assert bench.health()["state"] == "alarm"


def test_a_corrupt_baseline_is_a_fault_and_starts_no_training(bench):
    bench.commission()
    with bench.plant.database.write() as connection:
        connection.execute(update(baselines).values(packed=b"PK rubbish"))
    bench.restart()
    assert bench.health()["state"] == "fault"
    assert "aseline 1 cannot be read" in bench.health()["reason"]
    assert bench.upload(5).json()["verdict"] == "invalid"
    assert bench.messages() == [("alarm.raised", "baseline")]
    assert len(bench.get(f"{RIG}/jobs")["items"]) == 1

    bench.post(f"{RIG}/baselines/retrain")
    bench.run_jobs()
    bench.upload()
    assert (bench.health()["state"], bench.health()["baseline"]) == ("healthy", 2)


def test_evidence_baseline_and_acknowledgement_survive_a_restart(bench):
    bench.commission().upload(3, looseness=1)
    bench.restart()
    bench.upload(2, looseness=1)
    bench.post(f"/api/v1/alarms/{bench.alarm('joint')['id']}/acknowledge")
    bench.restart()
    bench.upload(looseness=1)
    assert bench.alarm("joint")["state"] == "acknowledged"
    assert bench.messages() == [("alarm.raised", "joint"), ("alarm.acknowledged", "joint")]


def test_an_upload_that_differs_is_a_warning_until_the_next_one(make_bench):
    bench = make_bench().commission()
    bench.upload(looseness=1)
    assert (bench.health()["state"], bench.messages()) == ("warning", [])
    bench.upload()
    assert bench.health()["state"] == "healthy"


def test_a_worker_whose_clock_is_set_back_still_raises_the_alarm(make_bench):
    make_bench().commission()
    bench = make_bench(rigs=[{"name": "bench", "acquisition": {}}])
    bench.post(f"{RIG}/acquisition", action="start")
    bench.clock.advance(100)
    bench.upload(stream="live", sequence=0)
    for sequence in range(1, 10):
        time = (bench.clock() - timedelta(hours=1)).isoformat()
        bench.upload(looseness=1, stream="live", sequence=sequence, time=time)
    assert bench.health()["state"] == "alarm"


def upload_noise(bench, name="base", scale=1, **params):
    samples = np.random.default_rng(0).normal(size=(2, 4096)).astype(np.float32)
    samples[0] *= scale
    body = encode_record(TimeRecord((Channel(name), Channel("tip")), samples, 1024.0))
    headers = {"Content-Type": MEDIA_TYPE}
    return bench.client.post(f"{RIG}/segments", content=body, headers=headers, params=params)


@pytest.mark.parametrize("step", ["check_signals", "estimate_response"])
def test_a_segment_that_breaks_the_analysis_holds_up_no_spool(make_bench, monkeypatch, step):
    monkeypatch.setattr(f"boltwatch.service.rigs.examination.{step}", lambda *_: 1 / 0)
    assert "the analysis failed" in upload_noise(make_bench()).json()["reason"]


def test_a_nul_in_a_channel_name_does_not_keep_its_alarm_from_being_stored(bench):
    for sequence in range(3):
        assert upload_noise(bench, "ba\0se", scale=0, sequence=sequence).status_code == 201
    assert bench.messages() == [("alarm.raised", "sensor")]


def test_a_segment_that_could_not_be_stored_is_not_later_taken_for_a_repeat(
    make_bench, monkeypatch
):
    bench = make_bench()
    monkeypatch.setattr("boltwatch.service.rigs.rig.save_state", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        upload_noise(bench, scale=0, sequence=0)
    monkeypatch.undo()
    for sequence in (1, 2, 3, 0):
        assert upload_noise(bench, scale=0, sequence=sequence).status_code == 201


def test_a_joint_that_got_worse_is_not_described_as_it_was_at_first(make_bench):
    bench = make_bench().commission()
    bench.client.put(f"{RIG}/maintenance").raise_for_status()
    bench.upload(10, looseness=0.3)
    worst = bench.upload(looseness=2).json()
    bench.client.delete(f"{RIG}/maintenance").raise_for_status()
    assert bench.alarm("joint")["result"] == worst
    worst = bench.upload(looseness=3).json()
    bench.wait(400)
    assert worst["reason"][1:] in bench.health()["reason"]


def test_the_alarm_of_a_cracked_cantilever_says_nothing_of_bolts(make_bench):
    cantilever = {"length_mm": 1000, "thickness_mm": 5}
    rig = {"name": "bench", "commissioning_segments": 30, "training": {"cantilever": cantilever}}
    bench = make_bench(rigs=[rig])
    bench.tight_hz = 4 * np.array([1, 6.267, 17.55, 34.39, 56.84, 84.91])
    bench.commission().upload(10, looseness=1)
    assert "crack" in bench.alarm("joint")["advice"]


def test_an_alarm_that_comes_back_is_dated_from_its_return(make_bench):
    bench = make_bench().commission()
    bench.upload(10, looseness=1)
    bench.upload(20)
    returned = bench.alarm("joint")
    bench.upload(10, looseness=1)
    assert bench.alarm("joint")["raised_at"] > returned["cleared_at"]

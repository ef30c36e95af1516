"""A machine's speed, and a machine at rest, on their way through the service."""

import csv
import io

import numpy as np
import pytest

from boltwatch.acquisition.files.dispatch import read_manifest
from boltwatch.models.assessment import Assessment
from boltwatch.models.baseline import Baseline, Examined
from boltwatch.models.forecast import Forecast
from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.records.record import Record
from boltwatch.service.export.recordings import take_entries, write_folder
from tests.service.bench import RIG


@pytest.fixture
def rest(monkeypatch):
    """Uploads segments that the baseline finds too quiet to judge."""

    def upload(bench, count=1, **params):
        quiet = Examined(Assessment(verdict="idle", reason="the machine is too quiet to judge"))
        with monkeypatch.context() as patch:
            patch.setattr(Baseline, "examine", lambda *_, **__: quiet)
            return bench.upload(count, **params)

    return upload


def test_an_idle_rig_is_neither_healthy_nor_in_trouble_while_its_data_comes(make_bench, rest):
    bench = make_bench(rigs=[{"name": "bench", "commissioning_segments": 30}, {"name": "new"}])
    bench.commission()
    for _ in range(6):
        bench.wait(0.6 * bench.health()["stale_after_s"])
        rest(bench)

    health = bench.health()
    assert (health["state"], health["alarms"], bench.messages()) == ("idle", [], [])
    assert health["reason"].startswith("The machine is too quiet to judge.")
    assert [rig["state"] for rig in bench.get("/api/v1/rigs")["items"]] == ["commissioning", "idle"]
    metrics = bench.client.get("/metrics").text
    assert 'boltwatch_rig_state{rig="bench",state="idle"} 1' in metrics
    assert "boltwatch_score{" not in metrics

    bench.upload()
    assert bench.health()["state"] == "healthy"
    rest(bench)
    bench.wait(2 * health["stale_after_s"])
    assert bench.health()["state"] == "stale"


def test_idleness_hides_no_alarm_and_no_warning(make_bench, rest):
    bench = make_bench().commission()
    while bench.health()["reason"].split()[0] != "Evidence":
        bench.upload(looseness=1)
    rest(bench, 3)
    assert bench.health()["state"] == "warning"

    bench.upload(20, looseness=1)
    rest(bench, 20)
    health = bench.health()
    assert health["state"] == "alarm"
    assert "too quiet" in health["reason"]
    assert "looks tight" not in health["reason"]


def test_stillness_does_not_show_that_a_sensor_works_again(make_bench, rest):
    bench = make_bench().commission()
    bench.upload_invalid(3)
    rest(bench, 10)
    assert bench.messages() == [("alarm.raised", "sensor")]


def test_idle_segments_are_never_kept_and_push_out_none_that_are(make_bench, rest):
    bench = make_bench().commission()
    bench.upload(8, speed_rpm=1500)
    before = len(bench.get(f"{RIG}/recordings")["items"])
    bench.clock.advance(2 * 3600)
    rest(bench, 10)
    assert len(bench.get(f"{RIG}/recordings")["items"]) == before

    bench.upload(10, looseness=1, speed_rpm=1500)
    kept = bench.get(f"{RIG}/recordings")["items"]
    around_alarm = [one["speed_rpm"] for one in kept if one["kept_for"] == "alarm"]
    assert len(around_alarm) > 10
    assert set(around_alarm) == {1500}


def listen(bench, record, **params):
    bench.clock.advance(2.5)
    params["time"] = bench.clock().isoformat()
    body, headers = encode_record(record), {"Content-Type": MEDIA_TYPE}
    return bench.client.post(f"{RIG}/segments", content=body, headers=headers, params=params)


def test_a_first_commissioning_waits_while_nothing_shakes_the_stopped_machine(make_bench):
    bench, noise = make_bench(), np.random.default_rng(0).normal(size=(2, 4096))
    heard = Record.from_array(noise, 2048, roles="response")
    bench.post(f"{RIG}/baselines")
    listen(bench, heard, speed_rpm=1480)
    listen(bench, Record.from_array(noise, 2048, roles=["reference", "response"]), speed_rpm=0)
    result = listen(bench, heard, speed_rpm=0).json()

    health = bench.health()
    assert (result["verdict"], result["speed_rpm"], result["baseline"]) == ("idle", 0, None)
    assert (health["state"], health["take"]["collected"]) == ("commissioning", 2)
    assert "when the machine runs" in health["reason"]


@pytest.mark.parametrize(("keep_takes", "collected"), [(True, 0), (False, 3)])
def test_a_take_has_quiet_segments_only_if_the_baseline_is_of_other_sensors(
    make_bench, rest, keep_takes, collected
):
    bench = make_bench().commission()
    bench.post(f"{RIG}/baselines", keep_takes=keep_takes)
    rest(bench, 3)
    assert bench.health()["take"]["collected"] == collected


def test_there_is_no_forecast_while_the_machine_rests(make_bench, rest, monkeypatch):
    forecast = Forecast(remaining_s=50, low_s=40, high_s=70)
    monkeypatch.setattr(
        "boltwatch.service.api.routes.history.soonest_forecast", lambda *_: forecast
    )
    bench = make_bench().commission()
    assert bench.get(f"{RIG}/forecast", limit_nm=0.2)["forecast"]["remaining_s"] == 50
    rest(bench)
    assert bench.get(f"{RIG}/forecast", limit_nm=0.2)["forecast"] is None


def test_trends_count_idle_segments_apart_and_give_them_no_score(make_bench, rest):
    bench = make_bench().commission()
    bench.upload(2)
    rest(bench)
    series = bench.get(f"{RIG}/trend")["series"]
    scores = [result["score"] for result in bench.get(f"{RIG}/results")["items"][1:]]
    assert (series["idle_ratio"]["mean"], series["invalid_ratio"]["max"]) == ([0.25], [0])
    assert series["score"]["min"] == pytest.approx([min(scores)], rel=1e-3)


def test_a_stated_speed_reaches_takes_results_trends_rescorings_and_exports(make_bench, tmp_path):
    bench = make_bench()
    bench.post(f"{RIG}/baselines")
    bench.upload(30, speed_rpm=1480)
    bench.run_jobs()
    assert bench.upload(2, speed_rpm=1510.5).json()["speed_rpm"] == 1510.5
    assert bench.get(f"{RIG}/trend")["series"]["speed_rpm"]["max"] == [1510.5]
    assert 'boltwatch_speed_rpm{rig="bench"} 1510.5' in bench.client.get("/metrics").text

    bench.post(f"{RIG}/baselines/1/rescore")
    bench.run_jobs()
    table = bench.client.get(f"{RIG}/results/export", params={"rescored_by": 1}).text
    assert [row["speed [rpm]"] for row in csv.DictReader(io.StringIO(table))] == ["1510.5"] * 2

    database, rig_id, folder = bench.plant.database, bench.plant.rig("bench").id, tmp_path / "out"
    write_folder(database, rig_id, take_entries(database, rig_id, 1), folder, "csv", max)
    manifest = read_manifest(folder / "manifest.csv")
    assert {manifest.conditions(row).speed_rpm for row in manifest.rows} == {1480}


@pytest.mark.parametrize("speed", ["-1", "nan", "inf", "fast"])
def test_an_impossible_speed_is_refused(make_bench, speed):
    reply = make_bench().upload(speed_rpm=speed)
    assert reply.status_code == 422
    assert "speed_rpm" in reply.json()["detail"]

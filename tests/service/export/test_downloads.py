import csv
import io
from datetime import datetime

import anyio
import numpy as np
import pytest
import pyuff
from nptdms import TdmsFile
from scipy.io import loadmat
from sqlalchemy import update

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.records.record import Channel, Segment, TimeRecord
from boltwatch.service.api.routes import recordings as routes
from boltwatch.service.store.recordings import keep_recording
from boltwatch.service.store.tables import recordings
from tests.service.bench import RIG

EXPORT = f"{RIG}/results/export"
SAMPLES = np.random.default_rng(0).normal(size=(2, 512)).astype(np.float32)


def rows_of(reply):
    return list(csv.DictReader(io.StringIO(reply.raise_for_status().text)))


def keep_a_record(bench, name="tip"):
    record = TimeRecord((Channel("base", "m/s2"), Channel(name, "m/s")), SAMPLES, 5120.0)
    with bench.plant.rig("bench").edit() as edit:
        keep_recording(edit.connection, edit.rig.id, Segment("s", 0, edit.now, record), "alarm")
    return bench.get(f"{RIG}/recordings")["items"][0]["id"]


@pytest.mark.parametrize("extension", ["csv", "tdms", "uff", "mat", "npz"])
def test_a_downloaded_recording_reads_back(make_bench, tmp_path, extension):
    bench = make_bench()
    number = keep_a_record(bench)
    reply = bench.client.get(f"{RIG}/recordings/{number}", params={"format": extension})
    name = f"bench-recording-{number}-20260301T120000Z.{extension}"
    assert reply.headers["content-disposition"] == f'attachment; filename="{name}"'
    (tmp_path / name).write_bytes(reply.content)
    record = read_record(tmp_path / name)
    assert [(one.name, one.unit) for one in record.channels] == [("base", "m/s2"), ("tip", "m/s")]
    assert record.sample_rate_hz == pytest.approx(5120, rel=1e-5)
    np.testing.assert_array_equal(record.samples, SAMPLES)


def test_a_downloaded_recording_says_when_it_was_acquired(make_bench, tmp_path):
    bench = make_bench()
    path = f"{RIG}/recordings/{keep_a_record(bench)}"
    for name in ("tdms", "uff", "mat"):
        (tmp_path / name).write_bytes(bench.client.get(path, params={"format": name}).content)

    times = TdmsFile.read(tmp_path / "tdms")["Boltwatch"]["tip"].time_track(absolute_time=True)
    assert abs(times[-1] - np.datetime64("2026-03-01T12:00")) < np.timedelta64(5, "us")
    assert pyuff.UFF(str(tmp_path / "uff")).read_sets(0)["id3"] == "01-Mar-26 12:00:00 UTC"
    assert loadmat(tmp_path / "mat", appendmat=False)["acquired"] == "2026-03-01T12:00:00+00:00"


@pytest.mark.parametrize("is_of_first_release", [False, True])
def test_a_listed_recording_has_its_result_and_the_formats_that_work(bench, is_of_first_release):
    bench.commission().upload(8, looseness=1)
    bench.clock.advance(1)
    keep_a_record(bench)
    if is_of_first_release:
        with bench.plant.database.write() as connection:
            connection.execute(update(recordings).values(kind=None))
    signals, row = bench.get(f"{RIG}/recordings", limit=2)["items"]

    assert signals["result"] is None
    assert row["result"]["verdict"] == "changed"
    assert row["result"] == bench.get(f"{RIG}/results", until=row["time"])["items"][0]
    assert row["formats"] == ["csv", "npz"]
    assert signals["formats"] == ["csv", "tdms", "uff", "mat", "npz"]
    for name in signals["formats"]:
        reply = bench.client.get(f"{RIG}/recordings/{row['id']}", params={"format": name})
        assert reply.is_success == (name in row["formats"])


def test_a_damaged_recording_of_the_first_release_is_listed_with_no_format(make_bench):
    keep_a_record(bench := make_bench())
    with bench.plant.database.write() as connection:
        connection.execute(update(recordings).values(kind=None, record=b"PK rubbish"))
    assert [one["formats"] for one in bench.get(f"{RIG}/recordings")["items"]] == [[]]


def test_an_empty_span_is_remarked_on_and_a_reversed_one_refused(make_bench):
    client = make_bench().commission().client
    assert "Boltwatch-Warning" not in client.get(EXPORT).headers
    empty = client.get(EXPORT, params={"since": "2026-03-02"})
    assert empty.headers["Boltwatch-Warning"] == "there are no results in that span"
    refused = client.get(EXPORT, params={"since": "2026-03-02", "until": "2026-03-01"})
    assert refused.status_code == 422
    assert refused.json()["detail"] == "until: the span must not end before it begins"


def test_a_recording_is_found_only_under_its_own_rig(make_bench):
    bench = make_bench(rigs=[{"name": "bench"}, {"name": "other"}])
    number = keep_a_record(bench)
    assert bench.client.get(f"/api/v1/rigs/other/recordings/{number}").status_code == 404


def test_results_come_oldest_first_and_once_each_across_batches(bench, monkeypatch):
    monkeypatch.setattr("boltwatch.service.export.results.MAX_PAGE_ITEMS", 3)
    bench.commission().upload(4)
    bench.upload(5, looseness=1, time=bench.clock().isoformat())
    bench.upload_invalid()
    stored = bench.get(f"{RIG}/results")["items"][::-1]

    rows = rows_of(bench.client.get(EXPORT))

    assert [int(row["id"]) for row in rows] == [result["id"] for result in stored]
    assert [row["verdict"] for row in rows] == [result["verdict"] for result in stored]
    assert float(rows[6]["f6 [Hz]"]) == stored[6]["modes"][5]["frequency_hz"]
    assert (rows[-1]["score"], rows[-1]["f6 [Hz]"]) == ("", "")
    part = bench.client.get(EXPORT, params={"since": stored[1]["time"], "until": stored[3]["time"]})
    assert rows_of(part) == rows[1:4]


def test_tdms_and_uff_hold_the_same_results(make_bench, tmp_path):
    bench = make_bench().commission()
    bench.upload(3)
    stored = bench.get(f"{RIG}/results")["items"][::-1]
    for extension in ("tdms", "uff"):
        reply = bench.client.get(EXPORT, params={"format": extension}).raise_for_status()
        (tmp_path / f"results.{extension}").write_bytes(reply.content)

    scores = [result["score"] for result in stored]
    assert list(TdmsFile.read(tmp_path / "results.tdms")["Results"]["score"][:]) == scores
    functions = {f["id1"]: f["data"] for f in pyuff.UFF(str(tmp_path / "results.uff")).read_sets()}
    assert functions["score"] == pytest.approx(scores)
    first_s = datetime.fromisoformat(stored[0]["time"]).timestamp()
    assert functions["time"][0] == pytest.approx(first_s, abs=0.01)


def test_rescored_results_are_exported_on_request(make_bench):
    bench = make_bench().commission()
    bench.post(f"{RIG}/baselines/retrain")
    bench.run_jobs()
    bench.post(f"{RIG}/baselines/2/rescore")
    bench.run_jobs()
    assert [row["baseline"] for row in rows_of(bench.client.get(EXPORT))] == ["1"]
    assert [row["baseline"] for row in rows_of(bench.client.get(f"{EXPORT}?rescored_by=2"))] == [
        "2"
    ]
    assert bench.client.get(f"{EXPORT}?rescored_by=3").status_code == 404


def test_text_stays_text_in_a_spreadsheet(make_bench):
    bench = make_bench().commission()
    bench.upload(stream="-A1", sequence=0)
    assert rows_of(bench.client.get(EXPORT))[-1]["stream"] == "'-A1"
    download = bench.client.get(f"{RIG}/recordings/{keep_a_record(bench, '=1+1')}")
    assert "'=1+1 [m/s]" in rows_of(download)[0]


def test_too_long_a_span_is_refused(make_bench, monkeypatch):
    monkeypatch.setattr(routes, "MAX_EXPORTED_RESULTS", 2)
    bench = make_bench().commission()
    bench.upload()
    assert len(rows_of(bench.client.get(EXPORT))) == 2
    bench.upload()
    reply = bench.client.get(EXPORT)
    assert reply.status_code == 422
    assert "boltwatch export results" in reply.json()["detail"]


def test_a_stalled_download_holds_no_connection_and_is_cut_off(make_bench, monkeypatch):
    """It does hold one of the few places, and gives that back."""
    monkeypatch.setattr(routes, "MAX_PAUSE_S", 0.3)
    bench = make_bench().commission()
    bench.app.state.downloads = anyio.CapacityLimiter(1)
    seen = []

    async def never_read(_message):
        seen.append(bench.plant.database.engine.pool.checkedout())
        seen.append(bench.client.get(EXPORT).status_code)
        await anyio.sleep_forever()

    headers = [(b"authorization", bench.client.headers["authorization"].encode())]
    scope = {"type": "http", "method": "GET", "path": EXPORT, "query_string": b""}
    anyio.run(bench.app, scope | {"headers": headers}, anyio.sleep_forever, never_read)

    assert seen == [0, 503]
    assert bench.client.get(EXPORT).status_code == 200

"""The client against the real routes, and against a service that answers from a script."""

import json
from contextlib import closing
from datetime import timedelta
from itertools import chain, repeat
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from boltwatch.records.errors import BadInputError
from boltwatch.records.record import FeatureRecord
from boltwatch.rest import connection, orders
from boltwatch.rest.client import Client
from boltwatch.rest.errors import NotConfirmedError, ServiceRefusedError, ServiceUnavailableError
from tests.service.bench import RIG, TOKEN, Bench
from tests.service.resonator import LOOSE_HZ, Resonator, third_peak_hz

URL = "http://127.0.0.1:1"
PENDING = {"run": False, "pending": True, "phase": "running"}
STOPPED = {"run": False, "pending": False, "phase": "stopped"}


def answer_with(monkeypatch, handle):
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", staticmethod(handle))


@pytest.fixture
def bench(tmp_path, monkeypatch):
    def forward(request):
        headers = {"authorization": ""} | dict(request.headers)
        path = request.url.raw_path.decode()
        reply = bench.client.request(request.method, path, content=request.read(), headers=headers)
        return httpx.Response(reply.status_code, content=reply.content)

    with closing(Bench(tmp_path / "data")) as bench:
        answer_with(monkeypatch, forward)
        yield bench


@pytest.fixture
def client():
    with Client(URL, TOKEN) as client:
        yield client


def send(bench, client, count, looseness=0.0):
    for _ in range(count):
        bench.clock.advance(2.5)
        result = client.upload("bench", FeatureRecord(bench.row(looseness)))
    return result


def test_an_alarm_leads_to_the_spectrum_and_the_result_of_its_onset(bench, client):
    assert client.spectrum("bench") is client.result("bench", bench.clock()) is None
    rig = Resonator(bench, sensors=2).commission()
    rig.send(3)
    rig.send(8, LOOSE_HZ)
    onset_at = client.alarms("bench")[0].onset_at

    spectrum = client.spectrum("bench", onset_at)
    assert (spectrum.time, spectrum.channels) == (onset_at, ["sensor 1", "sensor 2"])
    assert third_peak_hz(spectrum.frequencies_hz, spectrum.magnitudes[1]) == LOOSE_HZ
    assert client.result("bench", onset_at).verdict == "changed"
    waterfall = client.waterfall(
        "bench", since=onset_at - timedelta(minutes=1), band_hz=(369.5, 400.5), lines=31
    )
    peaks_hz = waterfall.frequencies_hz[waterfall.magnitudes_db.argmax(axis=1)]
    assert list(peaks_hz[:2]) == [390, LOOSE_HZ]


def test_a_take_is_questioned_and_mended(bench, client):
    bench.commission(torque_nm=0.8)
    take = client.record_take("bench", healthy=True, segments=2).id
    send(bench, client, 2, looseness=0.5)
    assert client.takes("bench")[0].use == "questioned"
    assert client.confirm_take("bench", take).use == "in_use"
    assert client.leave_out_take("bench", take).use == "left_out"
    assert not client.relabel_take("bench", take, torque_nm=0.3).healthy
    mended = client.bring_back_take("bench", take)
    assert (mended.use, mended.torque_nm, mended.usable) == ("in_use", 0.3, 2)


def test_a_rig_is_commissioned_alarms_and_is_acknowledged(bench, client):
    assert client.commission("bench", segments=30, note="new bolts").status == "collecting"
    assert send(bench, client, 30) is None
    bench.run_jobs()
    assert [(job.status, job.baseline) for job in client.jobs("bench")] == [("done", 1)]
    assert send(bench, client, 1).verdict == "healthy"
    assert repr(client.health("bench")).startswith("<Health of bench: healthy. ")
    assert client.alarms() == []

    latest = send(bench, client, 8, looseness=1)
    (health,) = client.rigs()
    assert (health.state, health.latest) == ("alarm", latest)
    assert health.model_dump(mode="json").keys() == bench.health().keys()
    (alarm,) = client.alarms("bench")
    assert client.acknowledge(alarm, "on my way").state == "acknowledged"

    send(bench, client, 30)
    assert client.alarms() == []
    assert [each.id for each in client.alarms(include_ended=True)] == [alarm.id]


def test_results_come_whole_through_many_pages(bench, client, monkeypatch):
    monkeypatch.setattr(connection, "_PAGE_ITEMS", 4)
    bench.commission().upload(10)
    stored = bench.get(f"{RIG}/results")["items"]
    results = client.results("bench", limit=None)
    assert len(results) == 11
    assert [result.model_dump(mode="json") for result in results] == stored
    assert client.results("bench", limit=6) == results[:6]
    assert client.results("bench", since=results[8].time, until=results[2].time) == results[2:9]

    trend = client.trend("bench", since=results[-1].time - timedelta(seconds=1))
    assert sum(trend.counts) == 11
    highest = max(result.score for result in results)
    assert np.nanmax(trend.series["score"].max) == pytest.approx(highest, rel=1e-3)


def test_a_file_is_uploaded_with_its_name_and_conditions(bench, client, tmp_path):
    bench.commission().clock.advance(2.5)
    row, path = bench.row(), tmp_path / "row.csv"
    headings = [name.replace("_hz", " [Hz]") for name in row]
    path.write_text(f"{','.join(headings)}\n{','.join(map(str, row.values()))}\n")
    first = client.upload("bench", str(path), temperature_c=21.5, stream="lab", sequence=7)
    assert (first.verdict, first.temperature_c, first.sequence) == ("healthy", 21.5, 7)
    assert client.upload("bench", path, stream="lab", sequence=7).id == first.id


def test_a_baseline_goes_to_python_and_back(bench, client):
    with pytest.raises(ServiceRefusedError, match="no active baseline"):
        client.download_baseline("bench")
    bench.commission()
    baseline = client.download_baseline("bench")
    assert baseline.summary.healthy_records == 30
    stored = client.upload_baseline("bench", baseline, note="from a notebook")
    assert (stored.version, stored.active, stored.summary) == (2, False, baseline.summary)
    client.activate_baseline("bench", 2)
    assert {each.version: each.active for each in client.baselines("bench")} == {1: False, 2: True}


def test_refusals_name_their_cause(bench, client, monkeypatch):
    with pytest.raises(ServiceRefusedError, match=r"404.*pump"):
        client.health("pump")
    with pytest.raises(BadInputError, match="segments"):
        client.commission("bench", segments=1)
    with pytest.raises(BadInputError, match="no such file"):
        client.upload("bench", "absent.tdms")
    with pytest.raises(BadInputError, match="a Record or a path, not ndarray"):
        client.upload("bench", np.zeros(3))
    with pytest.raises(BadInputError, match="must begin with http"):
        Client("127.0.0.1:1")
    monkeypatch.delenv("BOLTWATCH_TOKEN", raising=False)
    with Client(URL) as stranger, pytest.raises(ServiceRefusedError, match="give token="):
        stranger.rigs()


@pytest.fixture
def script(monkeypatch):
    """Answers in turn, the last for ever. None is a lost request. Returns the orders sent."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    clock.sleep = lambda seconds: setattr(clock, "now_s", clock.now_s + seconds)
    monkeypatch.setattr(orders, "time", clock)

    def play(*answers):
        sent, remaining = [], chain(answers, repeat(answers[-1]))

        def handle(request):
            sent.append(json.loads(request.read() or "{}").get("action"))
            if (answer := next(remaining)) is None:
                raise httpx.ConnectError("no route")
            return httpx.Response(200, json=answer)

        answer_with(monkeypatch, handle)
        return sent

    return play


def test_a_stop_is_repeated_until_it_is_confirmed(client, script, caplog):
    sent = script(None, None, PENDING, None, PENDING, STOPPED)
    assert str(client.stop("bench")) == "bench is stopped"
    assert sent == ["stop"] * 6
    assert "may still be running" in caplog.text


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (PENDING, NotConfirmedError, "may still be running"),
        (None, ServiceUnavailableError, "did not get through"),
        ({"status": "ok"}, ServiceRefusedError, "does not answer as Boltwatch does"),
    ],
)
def test_a_stop_that_is_not_confirmed_never_returns(client, script, answer, error, message):
    script(answer)
    with pytest.raises(error, match=message):
        client.stop("bench", wait_s=5)


def test_a_start_is_sent_only_once(client, script):
    running = {"run": True, "pending": False, "phase": "running"}
    sent = script(PENDING | {"run": True}, None, running)
    assert client.start("bench").phase == "running"
    assert sent == ["start", None, None]

    sent = script(None)
    with pytest.raises(ServiceUnavailableError):
        client.start("bench")
    assert sent == ["start"]

    script(STOPPED | {"phase": "aborted", "reason": "lost feedback"})
    with pytest.raises(NotConfirmedError, match="bench is aborted: lost feedback"):
        client.start("bench")

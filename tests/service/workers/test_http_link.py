from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest

from boltwatch.acquisition.worker.messages import LinkError, WorkerReport
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import FeatureRecord, Segment
from boltwatch.rest.client import Client
from boltwatch.service.workers.http_link import HttpLink

SEGMENT = Segment("s", 0, datetime(2030, 1, 1, tzinfo=UTC), FeatureRecord({"f1_hz": 22.0}))


@pytest.fixture
def link_answered_by(monkeypatch):
    monkeypatch.setenv("BOLTWATCH_TOKEN", "secret")
    with Client("http://127.0.0.1:1/plant") as client:

        def answer_with(handle):
            monkeypatch.setattr(httpx.HTTPTransport, "handle_request", staticmethod(handle))
            return HttpLink(client, "a?b")

        yield answer_with


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (422, {"json": {"detail": "no"}}, BadInputError),
        (413, {"json": {"detail": "no"}}, BadInputError),
        (401, {"json": {"detail": "no"}}, LinkError),
        (404, {"json": {"detail": "no"}}, LinkError),
        (503, {"json": {"detail": "no"}}, LinkError),
        (413, {"html": "<h1>Too large for this proxy</h1>"}, LinkError),
        (200, {"html": "<h1>Please sign in</h1>"}, LinkError),
        (307, {"headers": {"Location": "/elsewhere"}}, LinkError),
    ],
)
def test_a_segment_is_given_up_only_if_the_service_can_never_take_it(
    link_answered_by, status, body, error
):
    with pytest.raises(error):
        link_answered_by(lambda _: httpx.Response(status, **body)).submit(SEGMENT)


def test_an_answer_without_orders_is_no_heartbeat(link_answered_by):
    link = link_answered_by(lambda _: httpx.Response(200, json={"status": "ok"}))
    with pytest.raises(LinkError, match="no orders"):
        link.check_in(WorkerReport(worker_id="w", phase="running"))


def test_the_rigs_name_stays_one_part_of_the_path(link_answered_by):
    paths = []
    link_answered_by(
        lambda request: paths.append(request.url.raw_path) or httpx.Response(202)
    ).submit(SEGMENT)
    assert paths[0].startswith(b"/plant/api/v1/rigs/a%3Fb/segments?stream=s&sequence=0&time=")


@pytest.mark.parametrize(
    ("max_unsupervised_s", "round_trips_s", "waits_s"),
    [
        (10, [0.1, 1.6, 1.6], [0, 1.5, 1.5]),
        (9, [0.1, 0.1], [0, 0]),
        (10, [0.1, 2.1, 0.6, 0.1, 1.6], [0, 1.5, 0, 0, 1.5]),
        (10, [0.1, None, 0.1], [0, 1.5, 0]),
    ],
)
def test_orders_are_waited_for_only_with_time_to_spare(
    link_answered_by, monkeypatch, max_unsupervised_s, round_trips_s, waits_s
):
    asked_s, clock = [], SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr("boltwatch.service.workers.http_link.time", clock)

    def answer(request):
        asked_s.append(float(request.url.params["wait_s"]))
        if (taken_s := round_trips_s[len(asked_s) - 1]) is None:
            return httpx.Response(503)
        clock.now_s += taken_s
        return httpx.Response(200, json={"revision": 1, "run": True})

    link = link_answered_by(answer)
    link.max_unsupervised_s = max_unsupervised_s
    for _ in round_trips_s:
        with suppress(LinkError):
            link.check_in(WorkerReport(worker_id="w", phase="running"))
    assert asked_s == waits_s

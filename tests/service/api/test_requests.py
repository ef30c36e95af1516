from datetime import timedelta

import numpy as np
import pytest

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.service.api import bodies
from tests.service.bench import RIG

JSON = {"Content-Type": "application/json"}
ABOVE_ZERO = "torque_nm: Input should be greater than 0"


@pytest.mark.parametrize(
    ("method", "path", "content", "status", "cause"),
    [
        ("GET", "/api/v1/rigs/other/health", None, 404, "no rig named 'other'"),
        ("GET", f"{RIG}/results?limit=1001", None, 422, "limit"),
        ("GET", f"{RIG}/results?since=yesterday", None, 422, "since: it must be a real date"),
        ("GET", f"{RIG}/spectrum?at=2026-03-01T13:00+01:00", None, 422, "write + as %2B"),
        ("GET", f"{RIG}/results?cursor=x", None, 422, "cursor"),
        ("GET", f"{RIG}/results/nearest", None, 422, "at"),
        ("GET", f"{RIG}/spectrum?at=yesterday", None, 422, "at"),
        ("GET", f"{RIG}/waterfall?spectra=301", None, 422, "spectra"),
        ("GET", f"{RIG}/waterfall?low_hz=9&high_hz=8", None, 422, "below high_hz"),
        ("GET", f"{RIG}/waterfall?since=2100-01-01T00:00Z", None, 422, "before until"),
        ("GET", f"{RIG}/simulator", None, 409, "uploads only"),
        ("POST", f"{RIG}/baselines", b'{"segmnts": 30}', 422, "segmnts: unknown key"),
        ("POST", f"{RIG}/baselines", b"{", 422, "JSON"),
        ("POST", f"{RIG}/events", b'{"kind": "note", "note": "\\ud800"}', 422, "note"),
        ("POST", f"{RIG}/events", b" " * 70_000, 413, "65,536 bytes"),
        ("POST", f"{RIG}/segments", b"", 422, "empty"),
        ("POST", f"{RIG}/segments", b'{"f1_hz": NaN}', 422, "f1_hz"),
        ("POST", f"{RIG}/segments?stream=a", b'{"f1_hz": 1}', 422, "sequence"),
        ("POST", f"{RIG}/segments?time=2100-01-01T00:00Z", b'{"f1_hz": 1}', 422, "ahead"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_refusal_is_a_problem_that_names_the_cause(
    make_bench, method, path, content, status, cause
):
    reply = make_bench().client.request(method, path, content=content, headers=JSON)
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.status_code == reply.json()["status"] == status
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(
    ("route", "body", "detail"),
    [
        ("events", {"kind": "note"}, "the note is empty"),
        ("events", {"kind": "note", "note": " \t"}, "the note is empty"),
        ("events", {"kind": "retightening", "torque_nm": 0}, ABOVE_ZERO),
        ("baselines", {"torque_nm": 0}, ABOVE_ZERO),
        ("takes", {"healthy": True, "torque_nm": 0}, "a joint is not tight at a torque of 0"),
        ("events", None, "body: Field required"),
    ],
)
def test_work_that_says_nothing_or_nonsense_is_refused_plainly(make_bench, route, body, detail):
    reply = make_bench().client.post(f"{RIG}/{route}", json=body)
    assert (reply.status_code, reply.json()["detail"]) == (422, detail)


def test_a_body_of_unstated_length_is_bounded_too(make_bench, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_UPLOAD_BYTES", 1000)
    reply = make_bench().client.post(f"{RIG}/segments", content=iter([b"x" * 600] * 2))
    assert reply.status_code == 413


def test_pages_cover_a_span_exactly_once_even_where_times_are_equal(bench):
    began = bench.commission().clock()
    for second in (1, 1, 1, 2, 2, 3, 4):
        bench.upload(time=(began + timedelta(seconds=second)).isoformat())
    span = {
        "since": (began + timedelta(seconds=1)).isoformat(),
        "until": (began + timedelta(seconds=3)).isoformat(),
    }
    pages = [bench.get(f"{RIG}/results", limit=2, **span)]
    while pages[-1]["next"]:
        pages.append(bench.get(f"{RIG}/results", limit=2, cursor=pages[-1]["next"], **span))
    assert [[item["id"] for item in page["items"]] for page in pages] == [[7, 6], [5, 4], [3, 2]]


def test_files_are_commissioned_on_scored_and_plotted(make_bench, tmp_path):
    bench = make_bench()
    simulated = SimulatedRig(RigDesign(), sample_rate_hz=5120.0)

    def send(extension):
        write_record(simulated.record(), path := tmp_path / f"record.{extension}")
        bench.clock.advance(2.5)
        return bench.client.post(f"{RIG}/segments", content=path.read_bytes())

    bench.post(f"{RIG}/baselines", segments=12)
    for _ in range(12):
        send("tdms")
    bench.run_jobs()
    assert [send(extension).json()["verdict"] for extension in ("wav", "csv")] == ["healthy"] * 2

    spectrum, band = bench.get(f"{RIG}/spectrum"), bench.get(f"{RIG}/baselines/1")["healthy_band"]
    latest = np.interp(
        band["frequencies_hz"], spectrum["frequencies_hz"], spectrum["magnitudes"][0]
    )
    ratios = latest / band["median"][0]
    assert latest.max() == pytest.approx(max(band["median"][0]), rel=0.12)
    assert np.median(ratios) == pytest.approx(1, rel=0.05)
    simulated.adjust(SimulatorState(torque_nm=0.3))
    assert send("uff").json()["verdict"] == "changed"


@pytest.mark.slow
def test_a_forecast_appears_only_with_a_trend(make_bench):
    bench = make_bench().commission(torque_nm=0.8)
    for torque_nm in (0.6, 0.4, 0.2):
        bench.post(f"{RIG}/takes", torque_nm=torque_nm)
        bench.upload(8, looseness=0.8 - torque_nm)
    bench.post(f"{RIG}/baselines/retrain")
    bench.run_jobs()
    bench.upload(30)
    assert bench.get(f"{RIG}/forecast", limit_nm=0.2)["forecast"] is None

    for step in range(41):
        bench.upload(looseness=step / 100)
    forecast = bench.get(f"{RIG}/forecast", limit_nm=0.2)["forecast"]
    assert forecast["remaining_s"] == pytest.approx(50, rel=0.3)
    bench.post(f"{RIG}/events", kind="retightening")
    assert bench.get(f"{RIG}/forecast", limit_nm=0.2)["forecast"] is None


def test_an_upload_takes_the_reading_options_that_its_refusals_name(make_bench):
    rows = "".join(f"{n % 200};{n % 7}\n" for n in range(400))
    content = f"t;Ускорение\n{rows}".encode("cp1251")
    client, params = make_bench().client, {}

    for named, answer in [
        ("with encoding", {"encoding": "cp1251"}),
        ("as in unit=t=s", {"unit": "t=ms"}),
        ("such as 'part 1', with channels", {"channels": "part 2"}),
    ]:
        refusal = client.post(f"{RIG}/segments", content=content, params=params)
        assert named in refusal.json()["detail"]
        params |= answer

    assert client.post(f"{RIG}/segments", content=content, params=params).is_success

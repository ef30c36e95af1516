import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.records.format import MEDIA_TYPE, decode_record, encode_record
from boltwatch.service.cli.main import main
from tests.service.bench import RIG


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def export(bench, *arguments):
    return run("export", *arguments, "--data-dir", bench.config.data_dir)


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def scores(model, manifest):
    lines = run("score", model, manifest, "--json").stdout.splitlines()
    return [json.loads(line)["score"] for line in lines]


def test_exported_takes_train_the_baseline_that_the_service_trained(make_bench, tmp_path):
    bench, rig = make_bench(), SimulatedRig(RigDesign(), 5120.0)

    def record(count):
        for _ in range(count):
            bench.clock.advance(2.5)
            body, headers = encode_record(rig.record()), {"Content-Type": MEDIA_TYPE}
            bench.client.post(f"{RIG}/segments", content=body, headers=headers).raise_for_status()

    bench.post(f"{RIG}/takes", torque_nm=0.2, segments=3)
    rig.adjust(SimulatorState(torque_nm=0.2))
    record(3)
    bench.post(f"{RIG}/baselines", segments=15, torque_nm=0.8)
    rig.adjust(SimulatorState())
    record(15)
    bench.run_jobs()

    told = export(bench, "frf", tmp_path / "tight.mat")
    assert "take 2, 37.5 s" in told.stdout and "too short" in told.stderr
    reply = bench.client.get(f"{RIG}/frequency-response", params={"format": "npz", "take": 1})
    assert "recording of" in reply.headers["boltwatch-warning"]
    for curve, sixth_hz in (
        (read_record(tmp_path / "tight.mat"), 1750),
        (decode_record(reply.content), 1732),
    ):
        sizes = np.abs(curve.values[0]) * (np.abs(curve.frequencies_hz - 1740) < 50)
        assert curve.frequencies_hz[sizes.argmax()] == pytest.approx(sixth_hz, abs=1.5)

    assert "Wrote 18 records" in export(bench, "takes", tmp_path / "takes").stdout
    assert export(bench, "baseline", tmp_path / "live.model").exit_code == 0
    manifest = tmp_path / "takes" / "manifest.csv"
    labels = [(row["state"], row["torque [Nm]"]) for row in read_csv(manifest)]
    assert labels == [("damaged", "0.2")] * 3 + [("healthy", "0.8")] * 15
    assert run("train", manifest, "--out", tmp_path / "offline.model").exit_code == 0
    live = scores(tmp_path / "live.model", manifest)
    assert len(live) == 18
    assert scores(tmp_path / "offline.model", manifest) == pytest.approx(live)


def test_rows_of_frequencies_go_into_the_manifest_itself(make_bench, tmp_path):
    bench = make_bench().commission()
    bench.post(f"{RIG}/takes", pattern="=S1", segments=2)
    bench.upload(2, looseness=1)
    export(bench, "takes", tmp_path / "all")
    export(bench, "takes", tmp_path / "used", "--baseline", 1)

    assert read_csv(tmp_path / "all" / "manifest.csv")[-1]["pattern"] == "'=S1"
    assert len(read_csv(tmp_path / "used" / "manifest.csv")) == 30
    assert run("train", tmp_path / "used" / "manifest.csv", "--out", tmp_path / "m").exit_code == 0


def test_a_span_of_results_and_of_recordings(make_bench, tmp_path):
    bench = make_bench().commission()
    bench.clock.advance(86400)
    bench.upload(3)
    export(bench, "results", tmp_path / "day.csv", "--since", "2026-03-02")
    export(bench, "recordings", tmp_path / "raw", "--since", "2026-03-02 13:00+01:00")

    assert len(read_csv(tmp_path / "day.csv")) == 3
    kept_for = [row["kept for"] for row in read_csv(tmp_path / "raw" / "manifest.csv")]
    assert kept_for == ["routine", "conditions"]


def test_exported_recordings_score_as_they_did_live_after_a_reassembly(make_bench, tmp_path):
    bench = make_bench().commission()
    bench.post(f"{RIG}/events", kind="reassembly")
    bench.commission().clock.advance(86400)
    live = bench.upload(looseness=0.3).json()
    export(bench, "recordings", tmp_path / "raw")
    export(bench, "baseline", tmp_path / "live.model")

    manifest = tmp_path / "raw" / "manifest.csv"
    assert {row["assembly"] for row in read_csv(manifest)} == {"assembly-1", "assembly-2"}
    assert scores(tmp_path / "live.model", manifest)[-1] == pytest.approx(live["score"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["results", "r.xlsx"], ".csv, .tdms, .uff or .mat"),
        (["results", "r.csv", "--since", "1/3/26"], "not a time such as"),
        (["results", "r.csv", "--since", "2030-01-01"], "no such results"),
        (["results", "r.csv", "--rig", "Bench 2"], "rigs: bench"),
        (["results", "r.csv", "--config", "b.toml"], "not both"),
        (["frf", "r.uff"], "take 1 holds no signals"),
        (["frf", "r.uff", "--take", "9"], "no take 9"),
        (["takes", "data"], "not empty"),
        (["baseline", "m", "--baseline", "7"], "baseline 7 is missing"),
    ],
)
def test_refusals_name_the_cause(make_bench, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    outcome = export(make_bench().commission(), *arguments)
    assert (outcome.exit_code, cause in outcome.stderr) == (2, True), outcome.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_no_store_is_made_where_there_was_none(tmp_path):
    outcome = run("export", "results", tmp_path / "r.csv", "--data-dir", tmp_path)
    assert "there is no store" in outcome.stderr
    assert not list(tmp_path.iterdir())

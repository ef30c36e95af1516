"""Studies of a machine that is sometimes off, and of a baseline that follows no modes."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import boltwatch as bw
from benchmarks.accuracy.structures import Site
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.models.extraction import learning
from boltwatch.service.cli.study import score
from boltwatch.study.wording import describe_baseline


@pytest.fixture(scope="module")
def running():
    site = Site(3, "machine", sensors=2, tachometer=True, duration_s=4)
    return [site.measure() for _ in range(24)]


@pytest.fixture
def no_modes(monkeypatch):
    confirm = learning.confirm_modes

    def confirm_none(*arguments, **options):
        modes = confirm(*arguments, **options)
        arrays = {name: each for name, each in vars(modes).items() if isinstance(each, np.ndarray)}
        return replace(modes, **{name: each[:0] for name, each in arrays.items()})

    monkeypatch.setattr(learning, "confirm_modes", confirm_none)


@pytest.mark.slow
def test_a_report_counts_idle_records_in_no_rate_and_needs_no_modes(
    running, no_modes, tmp_path, monkeypatch
):
    monkeypatch.setattr("boltwatch.study.evaluation._states", lambda *_: None)  # It is slow.
    off = [each.under(bw.Conditions(speed_rpm=0)) for each in running[:2]]
    evaluation = bw.evaluate([*running, *off], segment_s=4)
    bw.save_report(evaluation, tmp_path / "report.html")

    auto, page = evaluation.detections[0], (tmp_path / "report.html").read_text(encoding="utf-8")
    held_out = len(evaluation.split.folds[0].test)
    assert (auto.idle, auto.invalid, auto.false_alarms.total) == (2, 0, held_out - 2)
    assert ">Idle<" in page
    assert "Natural frequencies by state" not in page
    assert "It follows no modes." in list(describe_baseline(evaluation.trials.baseline))


def test_a_stated_speed_wins_over_the_records_own(running, tmp_path):
    baseline = bw.train(running[1:], segment_s=4)
    assert baseline.score(running[0], speed_rpm=0).verdict == "idle"
    assert baseline.score_all(running[:1], speed_rpm=0)[0].verdict == "idle"

    baseline.save(tmp_path / "model")
    write_record(running[0], tmp_path / "run.npz")
    (tmp_path / "runs.csv").write_text("file,speed_rpm\nrun.npz,1480\nrun.npz,\n")
    arguments = [str(tmp_path / "model"), str(tmp_path / "runs.csv"), "--json", "--speed-rpm"]
    done = CliRunner().invoke(score, [*arguments, "0"])
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.exit_code, [row["verdict"] for row in rows]) == (0, ["healthy", "idle"])
    assert rows[0]["speed_rpm"] == 1480
    assert CliRunner().invoke(score, [*arguments, "-1"]).exit_code == 2

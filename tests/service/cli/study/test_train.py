from dataclasses import replace

import numpy as np
import pytest

from benchmarks.eight_bolts import film_connection
from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.baseline import load
from boltwatch.records.record import PointRecord


@pytest.fixture(scope="module")
def tight(study):
    return [read_record(path) for path in sorted(study.glob("records/*"))[:32]]


@pytest.fixture
def train(boltwatch, tmp_path):
    def train(rows, *options, header="file", status=0):
        (tmp_path / "list.csv").write_text("\n".join([header, *map(str, rows)]))
        arguments = ["train", tmp_path / "list.csv", "--out", tmp_path / "model", *options]
        return boltwatch(*arguments, status=status)

    return train


def test_it_says_what_it_learned(boltwatch, study, tmp_path):
    said = boltwatch("train", study / "manifest.csv", "--out", tmp_path / "model").stdout

    assert "40 time records of 2.5 s, 32 of them healthy" in said
    assert "Reference: base. Response: tip." in said
    assert "Modes found: 6" in said
    assert "torque from 0.2 to 0.8 Nm" in said


def test_bad_files_are_named_and_do_not_cost_the_rest(train, study, tight, tmp_path):
    first = tight[0]
    write_record(
        replace(first, channels=first.channels[:1], samples=first.samples[:1]),
        tmp_path / "mono.wav",
    )
    (tmp_path / "empty.wav").touch()

    result = train(["mono.wav", "empty.wav", *sorted(study.glob("records/*"))[:32]])

    assert "mono.wav: the baseline needs the channels" in result.stderr
    assert "empty.wav: it is empty" in result.stderr
    assert load(tmp_path / "model").summary.healthy_records == 32


@pytest.mark.slow
@pytest.mark.parametrize(("options", "count"), [((), 32), (("--segment-s", 1.25), 64)])
def test_one_long_recording_is_cut_into_segments(train, tight, tmp_path, options, count):
    samples = np.hstack([record.samples for record in tight])
    write_record(replace(tight[0], samples=samples), tmp_path / "long.wav")

    train(["long.wav"], *options)

    baseline = load(tmp_path / "model")
    assert baseline.segment_s == 80 / count
    assert baseline.summary.records_used + len(baseline.summary.left_out) == count


@pytest.mark.slow
@pytest.mark.parametrize(("reference", "said"), [("1", "channel 1"), ("None", "none")])
def test_the_model_remembers_the_reference(train, boltwatch, tight, tmp_path, reference, said):
    for number, record in enumerate(tight):
        write_record(replace(record, samples=record.samples[::-1]), tmp_path / f"{number}.wav")

    result = train([f"{number}.wav" for number in range(31)], "--reference", reference)

    assert f"Reference: {said}." in result.stdout
    (row,) = boltwatch("score", tmp_path / "model", tmp_path / "31.wav", "--json").rows
    assert row["verdict"] == "healthy"


def test_identified_frequencies_need_no_files(train, boltwatch, tmp_path):
    healthy_hz = [3, 8, 12] * (1 + 1e-3 * np.random.default_rng(0).normal(size=(40, 3)))
    train([",".join(map(str, row)) for row in healthy_hz], header="f1_hz,f2_hz,f3_hz")
    (tmp_path / "new.csv").write_text("F3 [Hz];F2 [Hz];F1 [Hz]\n12,0;8,0;3,0\n11,7;7,5;2,7\n")

    rows = boltwatch("score", tmp_path / "model", tmp_path / "new.csv", "--json").rows

    assert [(row["line"], row["verdict"]) for row in rows] == [(2, "healthy"), (3, "changed")]


def test_a_long_film_of_points_is_cut_into_specimens(train, boltwatch, tmp_path):
    specimens = [each.positions_m for each in film_connection("S00", 1, 34)]
    write_record(PointRecord(np.vstack(specimens[:31])), tmp_path / "first.csv")
    write_record(PointRecord(np.vstack(specimens[31:])), tmp_path / "second.csv")
    train(["first.csv"])

    rows = boltwatch("score", tmp_path / "model", tmp_path / "second.csv", "--json").rows

    assert [row["verdict"] for row in rows] == ["healthy"] * 3


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (2, (), "too few usable healthy records"),
        (30, ("--reference", "top"), "no channel 'top'"),
        (30, ("--detector", "best"), "no detector 'best': choose one of auto"),
        (30, ("--thickness-mm", 5), "need --length-mm"),
        (30, ("--unit", "g"), "magnitude=dB"),
    ],
)
def test_a_refusal_leaves_the_old_model(train, study, tmp_path, count, options, cause):
    (tmp_path / "model").write_text("old")

    result = train(sorted(study.glob("records/*"))[:count], *options, status=2)

    assert cause in result.stderr
    assert (tmp_path / "model").read_text() == "old"


def test_data_is_never_overwritten(boltwatch, study):
    for name in ("manifest.csv", "records/00001.tdms"):
        result = boltwatch("train", study / "manifest.csv", "--out", study / name, status=2)

        assert "would be overwritten" in result.stderr

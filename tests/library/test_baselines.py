"""Training and scoring from Python give what the commands give."""

from dataclasses import replace

import numpy as np
import pytest

import boltwatch as bw
from boltwatch.acquisition.files.writers.records import write_record


def joined(paths):
    records = [bw.read(path) for path in paths]
    return replace(records[0], samples=np.hstack([record.samples for record in records]))


def as_json(results, **changes):
    return [result.model_dump(mode="json") | changes for result in results]


@pytest.mark.slow
def test_a_manifest_trains_and_scores_as_the_commands_do(boltwatch, study, paths, tmp_path):
    manifest = study / "manifest.csv"
    printed = boltwatch("score", study / "model", manifest, "--json").rows
    baseline = bw.train(str(manifest))
    assert as_json(baseline.score_all(manifest)) == printed

    baseline.save(str(tmp_path / "model"))
    (row,) = boltwatch("score", tmp_path / "model", paths[-1], "--json").rows
    assert as_json([baseline.score(paths[-1])]) == [row]
    result = bw.load(tmp_path / "model").score(bw.read(paths[-1]))
    assert as_json(result.segments) == [row | {"file": None}]
    assert repr(result).startswith(f"<Result: changed, score {row['score']:.2f}; 0.")
    assert "on 40 time records of 2.5 s, 32 of them healthy" in repr(baseline)


@pytest.mark.slow
def test_a_long_record_is_cut_as_its_file_is(boltwatch, paths, tmp_path):
    write_record(tight := joined(paths[:32]), tmp_path / "tight.npz")
    write_record(mixed := joined([paths[0], paths[39], paths[32], paths[1]]), tmp_path / "mix.npz")
    (tmp_path / "list.csv").write_text("file\ntight.npz\n")
    boltwatch("train", tmp_path / "list.csv", "--out", tmp_path / "model")
    printed = boltwatch("score", tmp_path / "model", tmp_path / "mix.npz", "--json").rows

    baseline = bw.train(tight)
    result = baseline.score(mixed)

    assert as_json(result.segments, file=str(tmp_path / "mix.npz")) == printed
    assert [row["verdict"] for row in printed] == ["healthy", "changed", "changed", "healthy"]
    assert (result.start_s, result.score) == (2.5, max(row["score"] for row in printed))
    assert "the worst of 4 segments, 2 changed" in repr(result)
    assert bw.train(tmp_path / "tight.npz", segment_s=5).summary.records_used == 16


def test_one_bad_segment_keeps_a_long_record_from_reading_healthy(baseline, paths):
    record = joined(paths[:3])
    record.samples[1, -100] = np.nan
    result = baseline.score(record)
    assert (result.verdict, result.start_s) == ("invalid", 5)


@pytest.mark.slow
def test_labels_and_conditions_reach_the_baseline(paths):
    first = bw.Conditions(assembly="First", temperature_c=20)
    records = [bw.read(path).under(first) for path in paths]
    torques_nm = [0.8] * 32 + [0.4] * 4 + [0.2] * 4
    baseline = bw.train(records, [bw.Labels(each == 0.8, each) for each in torques_nm])
    assert baseline.summary.assemblies == ("First",)
    assert baseline.score(paths[33], assembly="FIRST") == baseline.score(
        paths[33], assembly="First"
    )
    assert baseline.score(records[33]).torque.estimate_nm == pytest.approx(0.4, abs=0.05)

    summary = bw.train(paths, ["healthy"] * 32 + ["damaged"] * 8, detector="frac").summary
    assert (summary.detector, summary.healthy_records, summary.records_used) == ("frac", 32, 40)


def test_an_unreadable_file_costs_only_itself(baseline, paths):
    with pytest.warns(bw.LeftOutWarning, match="absent.tdms: there is no such file") as caught:
        assert bw.train([*paths[:20], "absent.tdms"]).summary.healthy_records == 20
    assert caught[0].filename == __file__
    results = baseline.score_all([paths[0], "absent.tdms", bw.read(paths[-1])])
    assert [result.verdict for result in results] == ["healthy", "invalid", "changed"]


@pytest.mark.slow
def test_an_evaluation_counts_the_mistakes(evaluation):
    auto = evaluation.detections[0]
    assert (auto.method, auto.false_alarms.count, auto.misses.count) == ("auto", 0, 0)
    assert "detector auto: 0 of 8 false, 0 of 4 missed, 0 invalid" in repr(evaluation)


def test_refusals_name_arguments_and_never_options(baseline, study, paths, tmp_path):
    (bare := tmp_path / "bare.csv").write_text("base,tip\n1,2\n0,1\n")
    (polar := tmp_path / "polar.csv").write_text("frequency [Hz],magnitude\n1,-2\n2,-1\n3,-4\n")
    manifest = study / "manifest.csv"
    for call, message in [
        (lambda: bw.read(bare), "give it with sample_rate_hz$"),
        (lambda: bw.read(polar), r'units=\{"magnitude": "dB"\}'),
        (lambda: bw.read(bare, sample_rate_hz=-1), "sample_rate_hz: .*greater than 0"),
        (lambda: bw.read(paths[0], channels=[0, 0]), "channels names one channel twice"),
        (lambda: bw.read(3), "path must be a str or a Path, not int"),
        (lambda: bw.load(paths[0]), paths[0].name),
        (lambda: baseline.score(bare), "give it with sample_rate_hz$"),
        (lambda: baseline.score(np.zeros((2, 9))), "Record.from_array"),
        (lambda: baseline.score(paths[0], temperature_c=-300), "temperature_c must be"),
        (lambda: baseline.save(tmp_path), "is a folder"),
        (lambda: bw.train(study), "a folder does not say which recordings are healthy"),
        (lambda: bw.train(manifest, ["healthy"]), "leave out labels"),
        (lambda: bw.train(paths, ["healthy"]), "one entry for each record: 40, not 1"),
        (lambda: bw.train(paths, [1] * 40), "'healthy', 'damaged' or Labels, not 1"),
        (lambda: bw.train(paths, [bw.Labels("damaged")] * 40), "True or False"),
        (lambda: bw.train(paths, [bw.Labels(torque_nm=np.nan)] * 40), "torque_nm must be"),
        (lambda: bw.train(paths, detector="best"), "detector must be one of 'auto'"),
        (lambda: bw.train(paths, smalest_shift=1), "'smallest_shift'.*not 'smalest_shift'"),
        (lambda: bw.train(paths, segment_s=0), "segment_s must be a number above 0"),
        (lambda: bw.train(paths[:2], segment_s=1e-9), "^segment_s 1e-09 makes over"),
        (lambda: bw.evaluate(manifest, split="random"), "split must be one of"),
        (lambda: bw.evaluate(manifest, detector="gmm"), "tries every method"),
    ]:
        with pytest.raises(bw.BadInputError, match=message) as refusal:
            call()
        assert " --" not in str(refusal.value)
    assert baseline.score_all(bare)[0].reason.endswith("give it with sample_rate_hz")
    with pytest.raises(bw.TrainingRefusedError, match="too few"):
        bw.train(paths[:3])

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat

from boltwatch.models.assessment import Assessment, Torque
from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Labels
from boltwatch.models.learners.validation import held_out_folds
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Conditions
from boltwatch.study.data_set import StudyRecord
from boltwatch.study.estimates import f1_score, rms_error, share_of
from boltwatch.study.ranking import chance_of, rank, rank_methods
from boltwatch.study.splits import split_records
from boltwatch.study.trials import Trials

HOSTILE = "<script>alert(1)</script> $x^$"


def records(assemblies, segments=1):
    """For each assembly, 20 healthy files and then 4 damaged."""
    states = [(name, number < 20) for name in assemblies for number in range(24)]
    return [
        StudyRecord(None, Conditions(name), Labels(healthy, 0.8 if healthy else 0.3), line=line)
        for line, (name, healthy) in enumerate(states)
        for _ in range(segments)
    ]


def test_a_split_by_time_judges_the_later_files_and_keeps_each_file_on_one_side():
    data = records([None], segments=3)

    (fold,) = split_records(data, None).folds

    assert {data[index].line for index in fold.train} == {*range(10), 20, 21}
    assert {data[index].line for index in fold.test} == {*range(10, 20), 22, 23}


def test_a_held_out_assembly_gives_training_only_its_first_tight_records():
    split = split_records(records("ABC"), None)

    assert split.name == "assembly"
    assert [fold.test for fold in split.folds] == [[*range(at + 10, at + 24)] for at in (0, 24, 48)]
    assert all(sorted(fold.train + fold.test) == [*range(72)] for fold in split.folds)
    with pytest.raises(BadInputError, match="needs a column 'assembly'"):
        split_records(records("A"), "assembly")


def test_each_level_is_on_both_sides_where_it_has_files_for_both():
    data = [replace(each, level=f"{each.line // 10}") for each in records([None])[:20]]

    (fold,) = split_records(data, None).folds

    assert {data[index].line for index in fold.test} == {8, 9, 18, 19}


def test_cross_validation_keeps_a_recording_whole():
    folds = held_out_folds(np.zeros(12, int), [None] * 12, [7] * 4 + [8] * 4 + [9] * 4)

    assert [np.flatnonzero(held).tolist() for held in folds] == np.arange(12).reshape(3, 4).tolist()


def test_a_lead_is_sure_only_if_enough_recordings_show_it():
    assert chance_of(np.ones(6)) == 2 / 2**6
    assert chance_of(np.array([1.0] * 60 + [-1.0] * 40)) == pytest.approx(0.0455, abs=1e-4)
    losses = {"auto": np.repeat([1.0, 1, 0], 8), "gmm": np.zeros(24), "frac": np.eye(24)[0]}

    many, few = (rank("detector", losses, np.arange(24) // each) for each in (1, 8))

    assert (many.best, many.worse, many.not_told_apart) == ("gmm", ("auto",), ("frac",))
    assert (few.worse, few.not_told_apart, few.advised) == ((), ("frac", "auto"), "gmm")
    assert rank("detector", losses | {"auto": losses["frac"]}, range(24)).advised == "auto"


@pytest.mark.parametrize(("torques", "advised"), [(2, "auto"), (3, "auto"), (4, "gmm")])
def test_a_method_that_is_exact_at_few_torques_is_not_advised_for_the_rest(torques, advised):
    truths_nm = np.repeat(np.linspace(0.2, 0.8, torques), 10).tolist()
    data = [
        StudyRecord(None, Conditions(), Labels(truth_nm == 0.8, truth_nm), line=line)
        for line, truth_nm in enumerate(truths_nm)
    ]

    def answers(error_nm):
        estimates = [
            Torque(estimate_nm=each + error_nm, low_nm=0, high_nm=1, in_calibrated_range=True)
            for each in truths_nm
        ]
        return dict(enumerate(Assessment(verdict="healthy", torque=each) for each in estimates))

    trials = Trials({("torque", "auto"): answers(0.01), ("torque", "gmm"): answers(0)})

    (ranking,) = rank_methods(data, trials)

    assert (ranking.best, ranking.advised) == ("gmm", advised)


@pytest.mark.slow
def test_three_long_files_for_each_torque_try_every_method_and_leak_nothing(boltwatch, tmp_path):
    layout = "--assemblies 1 --tight-records 3 --loose-records 3 --torque-nm 0.2 --duration-s 10"
    boltwatch("simulate", tmp_path / "lab", *layout.split(), "--sample-rate-hz", 5120)

    said = boltwatch("evaluate", tmp_path / "lab/manifest.csv", "--out", tmp_path / "r.html").stdout

    assert said.startswith("Healthy or changed: The best here is")
    assert "(detector)" not in said and "(torque)" not in said
    assert "not which is right between them" in said and "To use gmm, give" not in said
    rows = list(csv.DictReader((tmp_path / "r-files/scores.csv").read_text().splitlines()))
    judged = [row for row in rows if row["held out in round"]]
    assert {row["file"] for row in judged} == {"records/00003.tdms", "records/00006.tdms"}
    assert len(judged) == len(rows) / 3
    assert all(row[f"score by {name}"] for row in judged for name in ("gmm", "gp-surface", "frac"))
    assert all((float(row["score by auto"]) > 1) == (row["state"] == "damaged") for row in judged)
    variables = loadmat(tmp_path / "r-files/scores.mat", simplify_cells=True)
    assert variables["torque_by_auto"][-1] == pytest.approx(0.2, abs=0.02)
    figures = {path.stem for path in (tmp_path / "r-files").glob("*.pdf")}
    assert figures == {"scores", "roc", "responses", "modes", "damping", "torque", "frac"}


def test_intervals_have_their_known_values():
    # Wilson's interval for 0 of n reaches z^2 / (n + z^2).
    assert share_of(0, 40).high == pytest.approx(1.96**2 / (40 + 1.96**2), rel=1e-3)
    assert f1_score(caught=8, mistakes=4).value == pytest.approx(2 * 8 / (2 * 8 + 4))
    assert f1_score(caught=8, mistakes=0).low < 0.9
    error = rms_error(np.random.default_rng(0).normal(0, 2, 200))
    assert error.low < error.value < error.high
    assert error.high - error.low == pytest.approx(2 * 1.96 * 2 / np.sqrt(2 * 200), rel=0.2)


def write_frequencies(path, damaged_shifts, extra=("", ""), mode=1):
    generator = np.random.default_rng(0)
    lines = [f"f1_hz,f2_hz,f3_hz,state{extra[0]}"]
    for shift in [None] * 60 + damaged_shifts:
        true_hz = [3, 8, 12] + (shift or 0) * np.eye(3)[mode - 1]
        found_hz = true_hz * (1 + 2e-4 * generator.normal(size=3))
        state = "healthy" if shift is None else f"damaged{extra[1]}"
        lines.append(",".join([*map(str, found_hz), state]))
    path.write_text("\n".join(lines))


def test_errors_are_counted_on_held_out_records_alone(boltwatch, tmp_path):
    # Two are labelled damaged and are no different.
    write_frequencies(tmp_path / "taps.csv", [0, 0] + [-0.2] * 18)

    rows = boltwatch("evaluate", tmp_path / "taps.csv", "--out", tmp_path / "r.html", "--json").rows

    by_method = {row["method"]: row for row in rows if row["task"] == "detector"}
    auto = by_method["auto"]
    assert (auto["false_alarms"]["count"], auto["false_alarms"]["total"]) == (0, 30)
    assert (auto["misses"]["count"], auto["misses"]["total"]) == (2, 20)
    assert auto["f1"]["value"] == pytest.approx(36 / 38)
    assert by_method["frac"]["skipped"]


def test_the_best_method_is_named_with_its_option_when_it_is_not_the_default(boltwatch, tmp_path):
    # A shift of one mode that is plain, but under the least that auto flags.
    write_frequencies(tmp_path / "taps.csv", [-0.06] * 30, mode=3)
    arguments = tmp_path / "taps.csv", "--out", tmp_path / "r.html", "--smallest-shift", 0.03

    best = boltwatch("evaluate", *arguments, "--json").rows[-1]

    assert (best["task"], best["method"], best["worse"]) == ("best", "gmm", ["auto"])
    assert (best["option"], best["setting"]) == ("--detector gmm", 'detector = "gmm"')
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.index("The best here is gmm") < page.index("--detector gmm") < page.index("<table")


def test_healthy_records_alone_give_false_alarms_only(boltwatch, tmp_path):
    write_frequencies(tmp_path / "taps.csv", [])

    rows = boltwatch("evaluate", tmp_path / "taps.csv", "--out", tmp_path / "r.html", "--json").rows

    assert (rows[0]["false_alarms"]["total"], rows[0]["misses"], rows[0]["f1"]) == (30, None, None)


def test_the_other_methods_are_compared_when_auto_refuses(boltwatch, tmp_path, monkeypatch):
    def refuse(*_):
        raise TrainingRefusedError("the joint was loosening")

    monkeypatch.setattr(AutoDetector, "fit", refuse)
    write_frequencies(tmp_path / "taps.csv", [-0.2] * 8)

    rows = boltwatch("evaluate", tmp_path / "taps.csv", "--out", tmp_path / "r.html", "--json").rows

    by_method = {row["method"]: row for row in rows if row["task"] == "detector"}
    assert by_method["auto"]["skipped"] == "the joint was loosening"
    assert by_method["gmm"]["misses"]["total"] == 8
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Only gmm could be tried" in page and "refused to train: the joint was loosening" in page


@pytest.mark.slow
def test_the_report_stands_alone_and_keeps_users_text_as_text(boltwatch, tmp_path):
    write_frequencies(tmp_path / "a&b.csv", [-0.2] * 8, (",pattern", f",{HOSTILE}"))

    boltwatch("evaluate", tmp_path / "a&b.csv", "--out", tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "a&amp;b.csv" in page
    assert "<script" not in page
    assert page.count("src=") == page.count('src="data:image/svg+xml') == 3
    assert "href=" not in page

import numpy as np
import pytest

from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Labels
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Conditions
from boltwatch.study.data_set import StudyRecord
from boltwatch.study.estimates import f1_score, rms_error, share_of
from boltwatch.study.splits import split_records

HOSTILE = "<script>alert(1)</script> $x^$"


def records(assemblies, segments=1):
    """For each assembly, 20 healthy files and then 4 damaged."""
    states = [(name, number < 20) for name in assemblies for number in range(24)]
    return [
        StudyRecord(
            None, Conditions(name), Labels(healthy, 0.8 if healthy else 0.3), line=line, origin=""
        )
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


def test_intervals_have_their_known_values():
    # Wilson's interval for 0 of n reaches z^2 / (n + z^2).
    assert share_of(0, 40).high == pytest.approx(1.96**2 / (40 + 1.96**2), rel=1e-3)
    assert f1_score(caught=8, mistakes=4).value == pytest.approx(2 * 8 / (2 * 8 + 4))
    assert f1_score(caught=8, mistakes=0).low < 0.9
    error = rms_error(np.random.default_rng(0).normal(0, 2, 200))
    assert error.low < error.value < error.high
    assert error.high - error.low == pytest.approx(2 * 1.96 * 2 / np.sqrt(2 * 200), rel=0.2)


def write_frequencies(path, damaged_shifts, extra=("", "")):
    generator = np.random.default_rng(0)
    lines = [f"f1_hz,f2_hz,f3_hz,state{extra[0]}"]
    for shift in [None] * 60 + damaged_shifts:
        found_hz = [3 + (shift or 0), 8, 12] * (1 + 2e-4 * generator.normal(size=3))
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
    assert "The method gmm" in page and "refused to train: the joint was loosening" in page


def test_the_report_stands_alone_and_keeps_users_text_as_text(boltwatch, tmp_path):
    write_frequencies(tmp_path / "a&b.csv", [-0.2] * 8, (",pattern", f",{HOSTILE}"))

    boltwatch("evaluate", tmp_path / "a&b.csv", "--out", tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "a&amp;b.csv" in page
    assert "<script" not in page
    assert page.count("src=") == page.count('src="data:image/svg+xml') == 3
    assert "href=" not in page

import numpy as np

import boltwatch as bw
from boltwatch.acquisition.files.dispatch import read_manifest
from boltwatch.study import data_set
from boltwatch.study.sampling import sample_in_runs, sample_manifest


def test_a_rare_kind_is_kept_whole_and_the_rest_in_runs_from_end_to_end():
    kinds = ["usual"] * 50_000 + ["rare"] * 100 + ["usual"] * 50_000

    kept = np.array(sample_in_runs(kinds, 2100))

    assert len(kept) == len(set(kept)) == 2100
    assert set(range(50_000, 50_100)) <= set(kept)
    assert np.diff([0, *kept, len(kinds)]).max() < 5200
    assert np.mean(np.diff(kept) == 1) > 0.97


def test_rows_that_are_all_unlike_are_sampled_as_one_kind():
    assert len(sample_in_runs(range(10_000), 500)) == 500


def test_training_says_when_it_used_a_sample_of_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(data_set, "MOST_FEATURE_ROWS", 200)
    rows = np.random.default_rng(0).normal([20, 130], [0.004, 0.03], (1000, 2))
    np.savetxt(tmp_path / "rows.csv", rows, "%.4f", ",", header="f1_hz,f2_hz", comments="")

    summary = bw.train(tmp_path / "rows.csv").summary

    assert summary.records_used == 200
    assert summary.notes[0].startswith("200 of the 1,000 rows were used")


def test_no_rare_label_or_condition_is_lost_among_measured_torques(tmp_path):
    rows = [[20, "healthy", 0.8 + n * 1e-6, "A", 21, 1500] for n in range(20_000)]
    rare = {
        3000: (1, "damaged"),
        7000: (2, 0.3),
        11_000: (3, "B"),
        13_000: (4, -5),
        17_000: (5, 900),
    }
    for start, (column, value) in rare.items():
        for row in rows[start : start + 10]:
            row[column] = value
    lines = (",".join(map(str, row)) for row in rows)
    header = "f1_hz,state,torque [Nm],assembly,temperature [degC],speed_rpm"
    (tmp_path / "rows.csv").write_text("\n".join([header, *lines]))
    manifest = read_manifest(tmp_path / "rows.csv")

    kept = sample_manifest(manifest, manifest.truths(), 1000)

    assert 900 < len(kept) <= 1000
    assert kept == sorted(
        set(kept)
    )  # In order and once each, so no row is on both sides of a split.
    assert {start + n for start in rare for n in range(10)} <= set(kept)

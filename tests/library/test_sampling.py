import numpy as np

import boltwatch as bw
from boltwatch.study import data_set
from boltwatch.study.sampling import sample_in_runs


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

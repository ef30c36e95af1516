"""Labels as people write them in manifests and in Python."""

import numpy as np
import pytest

import boltwatch as bw
from boltwatch.models.features import pattern_key

TIGHT_HZ = np.array([136.0, 362.0, 761.0, 1460.0])
ALL_BOLTS, ONE_BOLT = np.array([0, -0.002, -0.004, -0.01]), np.array([-0.004, 0, 0, -0.001])


def test_a_manifests_patterns_calibrate_no_torque_however_they_are_spelled(tmp_path):
    states = [("healthy", 0.8, "", 0 * ALL_BOLTS)] * 30
    states += [("damaged", nm, "", (0.8 - nm) * ALL_BOLTS) for nm in (0.6, 0.4, 0.2)] * 4
    states += [("damaged", 0.05, name, ONE_BOLT) for name in ("bolt 3", "Bolt 3", "bolt3")] * 3
    random, lines = np.random.default_rng(0), ["state,torque [Nm],pattern,f1_hz,f2_hz,f3_hz,f4_hz"]
    for *labels, shifts in states:
        frequencies_hz = TIGHT_HZ * (1 + shifts + random.normal(0, 5e-5, 4))
        lines.append(",".join(map(str, [*labels, *frequencies_hz])))
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    baseline = bw.train(tmp_path / "manifest.csv")

    def score(shifts):
        row = {f"f{number}_hz": hz for number, hz in enumerate(TIGHT_HZ * (1 + shifts), 1)}
        return baseline.score(bw.FeatureRecord(row))

    assert baseline.summary.torque_range_nm == (0.2, 0.8)
    assert score(0.5 * ALL_BOLTS).torque.estimate_nm == pytest.approx(0.3, abs=0.03)
    pattern = score(ONE_BOLT).pattern
    assert (pattern.label, pattern.probability > 0.9) == ("bolt 3", True)


def test_a_space_between_numbers_counts():
    assert pattern_key("bolts 1 2") != pattern_key("bolts 12")


def write_manifest(folder, heading, cells):
    random = np.random.default_rng(0)
    rows = [[cell, *TIGHT_HZ * random.normal(1, 5e-5, 4)] for cell in cells]
    lines = [f"{heading},f1_hz,f2_hz,f3_hz,f4_hz", *(",".join(map(str, row)) for row in rows)]
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


def test_a_series_of_torques_is_not_taken_for_healthy_unless_it_says_so(tmp_path):
    with pytest.raises(bw.BadInputError, match="from 1 to 10 Nm, and it has no column 'state'"):
        bw.train(write_manifest(tmp_path, "torque [Nm]", [10, 5, 1] * 10))
    narrow = bw.train(write_manifest(tmp_path, "torque [Nm]", [10, 8] * 15))
    assert "loosens within" not in str(narrow)
    stated = bw.train(write_manifest(tmp_path, "torque [Nm],state", ["10,ok", "1,ok"] * 15))
    assert "from 1 to 10 Nm, so a joint that loosens within" in stated.summary.notes[-1]


def test_a_label_of_ones_and_zeros_is_neither_overlooked_nor_guessed_at(tmp_path):
    with pytest.raises(bw.BadInputError, match="name its column 'damaged' or 'healthy'"):
        bw.train(write_manifest(tmp_path, "label", [0, 1] * 15))

import numpy as np
import pytest

from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import FeatureRecord
from tests.models.structures import Structure, trained

STRUCTURE = Structure.plain()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def changed(row, **values):
    return FeatureRecord({**row.values, **values})


@pytest.mark.parametrize("value", [230.0, 71.0, np.nan, np.inf, 0.0, -110.0])
def test_one_misidentified_or_empty_value_is_left_out_with_a_note(value, rng):
    baseline = trained(STRUCTURE, "row", 30)
    healthy = baseline.assess(changed(STRUCTURE.row(rng), f2_hz=value))
    assert (healthy.verdict, len(healthy.modes)) == ("healthy", 3)
    assert "f2_hz" in healthy.notes[0]
    loose = changed(STRUCTURE.shifted([0, 0, -0.005, -0.008]).row(rng), f2_hz=value)
    assert baseline.assess(loose).verdict == "changed"


@pytest.mark.parametrize("shifts", [[0, 0, 0, -0.08], [-0.25, -0.1, -0.02, -0.02], -0.3])
def test_a_large_real_change_is_not_taken_for_misidentification(shifts, rng):
    row = STRUCTURE.shifted(shifts).row(rng)
    assert trained(STRUCTURE, "row").assess(row).verdict == "changed"


def test_misidentified_values_in_training_cost_no_sensitivity(rng):
    def row(structure):
        wild = rng.choice([0, -0.06, 0.2, np.nan], 4, p=[0.94, 0.02, 0.02, 0.02])
        return structure.shifted(wild).row(rng)

    baseline = train_baseline([LabelledRecord.of(row(STRUCTURE)) for _ in range(80)])
    assert sum(baseline.assess(row(STRUCTURE)).verdict != "healthy" for _ in range(100)) <= 2
    loose = STRUCTURE.shifted([0, -0.002, -0.005, -0.008])
    assert sum(baseline.assess(row(loose)).verdict != "changed" for _ in range(100)) <= 5


def test_a_row_that_is_mostly_empty_is_invalid():
    assessment = trained(STRUCTURE, "row").assess(FeatureRecord({"f1_hz": 40.0}))
    assert assessment.reason == "the row has no usable value for f2_hz, f3_hz, f4_hz"


def test_rounded_values_that_never_varied_may_move_by_their_last_digit():
    row = FeatureRecord({"f1_hz": 4.2, "f2_hz": 12.7, "f3_hz": 31.4})
    baseline = train_baseline([LabelledRecord.of(row)] * 20)
    assert baseline.assess(changed(row, f2_hz=12.6)).verdict == "healthy"
    assert baseline.assess(changed(row, f2_hz=12.3)).verdict == "changed"


def test_other_named_features_are_judged_in_their_own_units(rng):
    def row(strain=0.0):
        values = {"strain": rng.normal(strain, 1e-7), "gap": rng.normal(-5e3, 10), "bolts": 8}
        return FeatureRecord(values)

    baseline = train_baseline([LabelledRecord.of(row()) for _ in range(30)])
    assert baseline.assess(row()).verdict == "healthy"
    assert baseline.assess(row(strain=2e-6)).reason.startswith("strain rose")

"""The first release's baselines give the verdicts that they gave then."""

import json

import numpy as np
import pytest
from pytest import approx

from boltwatch.models.baseline import Baseline
from boltwatch.records.record import Conditions
from tests.formats.frozen import VERSION_1, assert_kept, boltwatch, read_json
from tests.models.structures import as_signals

VERDICTS = read_json("verdicts.json")
WORDING = {"reason", "notes"}


@pytest.mark.parametrize("name", VERDICTS)
def test_each_method_gives_its_old_verdicts(name):
    records = [VERSION_1 / "records" / file for file in VERDICTS[name]]
    lines = boltwatch(
        *("score", VERSION_1 / "baselines" / f"{name}.model", *records),
        *("--json", "--assembly", "first", "--temperature-c", 22),
    )
    results = [json.loads(line) for line in lines.splitlines()]

    assert [result["verdict"] for result in results] == ["healthy", "changed"]
    # Today's fit of a faint mode settles where the first release's still swung, so poles are
    # compared by their own uncertainty, and what follows from them to 2 %.
    then = list(VERDICTS[name].values())
    assert_kept(results, then, rel=0.02, but=WORDING | {"damping_ratio", "uncertainty_hz"})
    for result, old_result in zip(results, then, strict=True):
        for mode, old in zip(result["modes"], old_result["modes"], strict=True):
            error_hz = old["uncertainty_hz"] or 1e-6
            assert mode["frequency_hz"] == approx(old["frequency_hz"], abs=0.1 * error_hz)
            if old["damping_ratio"]:
                error = 3 * error_hz / old["frequency_hz"]
                assert mode["damping_ratio"] == approx(old["damping_ratio"], abs=error)


def test_a_baseline_with_every_diagnosis_gives_its_old_assessment():
    baseline = Baseline.from_bytes((VERSION_1 / "baselines/every-diagnosis.model").read_bytes())
    signals = as_signals(np.load(VERSION_1 / "records/every-diagnosis.npy"))
    found = baseline.assess(signals, Conditions("first", 22.0))

    assert (found.verdict, found.cause, found.score) == ("changed", "joint", approx(9.578, 1e-3))
    shifts = [mode.shift_ratio for mode in found.modes]
    assert shifts == approx([-0.008190, -0.002507, -0.004984], 1e-3)
    torque = found.torque
    assert (torque.low_nm, torque.estimate_nm, torque.high_nm) == approx(
        (0.2965, 0.3069, 0.3181), 1e-3
    )
    assert (found.pattern.label, found.pattern.probability) == ("bolt 1", approx(0.9837, 1e-3))
    assert (found.crack.position_mm, found.crack.weak_clamp) == (approx(97.39, 1e-3), True)
    assert baseline.segment_s == 4.0

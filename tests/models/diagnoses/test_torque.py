from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models.diagnoses.torque import ShiftTorque
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.state import pack_state, unpack_state
from boltwatch.records.record import Conditions

SHARES = np.array([0.05, 0.2, 0.4, 1])
PER_KELVIN = -2e-4 * np.array([1.15, 0.9, 1.1, 0.85])
"""No two modes answer warmth alike, which the diagnosis is not told."""
CURVES = {
    "inverse": lambda torque_nm: 0.003 / torque_nm,
    "linear": lambda torque_nm: -0.04 * torque_nm,
    "logarithmic": lambda torque_nm: -0.01 * np.log(torque_nm),
}


class Joint:
    """Assemblies differ in their tight frequencies and, by 6 %, in their response to torque."""

    def __init__(self, curve="inverse"):
        self.curve, self.rng = CURVES[curve], np.random.default_rng(0)

    def measure(self, torque_nm, assembly=0, warming_k=0.0):
        own = np.random.default_rng(assembly + 1)
        softening = own.normal(1, 0.06) * (self.curve(torque_nm) - self.curve(0.8)) * SHARES
        shifts = own.normal(0, 0.002, 4) - softening + PER_KELVIN * warming_k
        frequencies_hz = [40, 110, 230, 390] * np.exp(shifts + self.rng.normal(0, 5e-5, 4))
        return Features(frequencies_hz, *np.full((2, 4), np.nan), Conditions(str(assembly)))

    def calibrated(self, torques_nm, assemblies=(0,), tight_only=(), tight_nm=0.8):
        takes = [(nm, a) for a in assemblies for nm in torques_nm] + [(0.8, a) for a in tight_only]
        features = [self.measure(nm, assembly) for nm, assembly in takes * 8]
        labels = [Labels(nm == 0.8, tight_nm if nm == 0.8 else nm) for nm, _ in takes * 8]
        return ShiftTorque().fit(features, labels)


@pytest.mark.parametrize("curve", CURVES)
def test_three_takes_calibrate_any_such_curve_in_any_weather(curve):
    joint = Joint(curve)
    diagnosis = joint.calibrated([0.8, 0.4, 0.2])
    for torque_nm, warming_k in ((0.8, 0), (0.6, 10), (0.3, -10)):
        torque = diagnosis.diagnose(joint.measure(torque_nm, warming_k=warming_k))
        assert torque.estimate_nm == pytest.approx(torque_nm, 0.1 if warming_k else 0.05)
        assert torque.low_nm < torque_nm < torque.high_nm
        assert torque.in_calibrated_range


@pytest.mark.parametrize("warming_k", [-30, -15, 15, 30])
def test_the_interval_widens_to_cover_what_uneven_warmth_does(warming_k):
    joint = Joint()
    diagnosis = joint.calibrated([0.8, 0.4, 0.2])
    mild, far = (diagnosis.diagnose(joint.measure(0.5, warming_k=k)) for k in (0, warming_k))
    assert far.low_nm < 0.5 < far.high_nm
    assert not mild.low_nm < far.estimate_nm < mild.high_nm
    assert far.in_calibrated_range


def test_a_gain_that_may_have_misread_the_level_widens_the_interval():
    joint = Joint()
    diagnosis, features = joint.calibrated([0.8, 0.4, 0.2]), joint.measure(0.4)
    usual, odd = (diagnosis.diagnose(replace(features, gain_ratio=ratio)) for ratio in (1, 3))
    assert odd.estimate_nm == usual.estimate_nm
    assert odd.high_nm - odd.low_nm > 2 * (usual.high_nm - usual.low_nm)


def test_a_tight_reference_carries_the_calibration_over_and_the_interval_covers():
    joint = Joint()
    diagnosis = joint.calibrated([0.8, 0.5, 0.3, 0.15, 0.05], range(8), tight_only=range(8, 68))
    truths_nm = joint.rng.uniform(0.05, 0.8, 300)
    torques = [diagnosis.diagnose(joint.measure(nm, 8 + i % 60)) for i, nm in enumerate(truths_nm)]
    estimates, lows, highs = np.transpose([(t.estimate_nm, t.low_nm, t.high_nm) for t in torques])
    assert np.sqrt(np.mean((estimates - truths_nm) ** 2)) < 0.025
    assert 0.9 <= np.mean((lows < truths_nm) & (truths_nm < highs)) < 1
    assert np.mean(highs - lows) < 0.12


def test_an_assembly_with_no_reference_gets_a_wider_interval():
    joint = Joint()
    diagnosis = joint.calibrated([0.8, 0.4, 0.2], range(5))
    known, unknown = (diagnosis.diagnose(joint.measure(0.4, assembly)) for assembly in (0, 99))
    assert unknown.high_nm - unknown.low_nm > 4 * (known.high_nm - known.low_nm)
    assert unknown.low_nm < 0.4 < unknown.high_nm


def test_the_tight_take_needs_no_torque():
    joint = Joint()
    diagnosis = joint.calibrated([0.8, 0.5, 0.3, 0.1], tight_only=[1], tight_nm=None)
    assert diagnosis.diagnose(joint.measure(0.8)).estimate_nm == pytest.approx(0.8, 0.1)
    assert diagnosis.diagnose(joint.measure(0.2, 1)).estimate_nm == pytest.approx(0.2, 0.15)


@pytest.mark.parametrize("torque_nm", [0.005, 0.08, 2.0, 1e6])
def test_outside_the_calibrated_range_it_says_so_and_stays_positive(torque_nm):
    joint = Joint()
    torque = joint.calibrated([0.8, 0.4, 0.2]).diagnose(joint.measure(torque_nm))
    assert not torque.in_calibrated_range
    assert 0 <= torque.low_nm <= min(torque_nm, torque.estimate_nm) <= torque.high_nm


def test_it_survives_storage_and_needs_some_mode():
    joint = Joint()
    diagnosis, features = joint.calibrated([0.8, 0.2]), joint.measure(0.4)
    restored = ShiftTorque.from_state(unpack_state(pack_state(diagnosis.to_state())))
    assert restored.diagnose(features) == diagnosis.diagnose(features)
    assert diagnosis.diagnose(Features(*np.full((3, 4), np.nan))) is None


def test_calibrations_that_teach_nothing_are_refused():
    joint, labels = Joint(), [Labels(True, 0.8), Labels(False, 0.3)] * 10
    with pytest.raises(TrainingRefusedError, match="no mode moves"):
        ShiftTorque().fit([joint.measure(0.8) for _ in labels], labels)
    with pytest.raises(TrainingRefusedError, match="one assembly at two torques"):
        ShiftTorque().fit([joint.measure(0.8, 0), joint.measure(0.3, 1)] * 10, labels)


def test_shifts_that_fit_no_calibrated_torque_give_no_narrow_interval():
    joint = Joint()
    diagnosis = joint.calibrated([0.8, 0.4, 0.2])
    other_bolt = joint.measure(0.8)
    other_bolt.frequencies_hz[2] *= 0.99
    torque = diagnosis.diagnose(other_bolt)
    assert (torque.low_nm, torque.in_calibrated_range) == (0, False)
    assert torque.high_nm >= 0.8

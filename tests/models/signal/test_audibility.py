import pytest

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline


@pytest.mark.parametrize(("fault", "notes"), [("none", 0), ("noisy_sensor", 1)])
def test_a_baseline_that_lost_its_high_modes_in_noise_says_so(fault, notes):
    rig = SimulatedRig(RigDesign(), 5120.0, SimulatorState(fault=fault))
    records = [LabelledRecord(lambda record=rig.record(): record) for _ in range(12)]  # noqa: B008

    summary = train_baseline(records, TrainingSettings()).summary

    assert (len(summary.modes) < 6) == bool(notes)
    assert sum("brings back only noise" in note for note in summary.notes) == notes

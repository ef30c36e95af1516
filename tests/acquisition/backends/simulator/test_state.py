import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.records.errors import BadInputError


def test_one_torque_sets_the_outer_bolts_and_replaces_a_pattern():
    state = SimulatorState(temperature_c=25).changed(bolt_torques_nm=[0.1, 0.2, 0.3])
    assert state.torques_nm == (0.1, 0.2, 0.3)
    assert state.changed(torque_nm=0.4) == SimulatorState(temperature_c=25, torque_nm=0.4)
    assert state.changed(torque_nm=0.4).torques_nm == (0.4, 0.8, 0.4)


@pytest.mark.parametrize(
    "change",
    [
        {"torque_nm": -0.1},
        {"torque_nm": float("nan")},
        {"bolt_torques_nm": [0.8, 0.8]},
        {"fault": "gremlins"},
        {"torque": 0.3},
    ],
)
def test_a_bad_change_is_refused_by_name(change):
    with pytest.raises(ValidationError, match=next(iter(change))):
        SimulatorState().changed(**change)


@pytest.mark.parametrize(
    "change",
    [
        {"fault_channel": 2},
        {"crack_position_mm": 275},
        {"crack_depth_mm": 1.3},
        {"added_mass_g": -5},
        {"mass_position_mm": 300},
    ],
)
def test_a_state_that_the_rig_cannot_have_is_refused_and_changes_nothing(change):
    rig = SimulatedRig(RigDesign())
    with pytest.raises(BadInputError, match=next(iter(change))):
        rig.adjust(SimulatorState(**change))
    assert rig.state == SimulatorState()


def ends(low, high):
    return st.sampled_from([low, high]) | st.floats(low, high)


@given(
    design=st.builds(
        RigDesign,
        structure=st.sampled_from(["lap-joint", "cantilever"]),
        joint_position_ratio=ends(0.2, 0.8),
        damping_ratio=ends(0.0001, 0.1),
        mode_count=st.integers(1, 12),
        response_channels=st.integers(1, 4),
    ),
    sample_rate_hz=ends(100, 51_200),
    torques_nm=st.tuples(*[ends(0, 3)] * 3),
    shares=st.tuples(*[ends(0, 0.999)] * 5),
)
def test_any_state_within_the_bounds_gives_a_finite_record(
    design, sample_rate_hz, torques_nm, shares
):
    beam = design.beam
    state = SimulatorState(
        bolt_torques_nm=torques_nm,
        crack_position_mm=shares[0] * 1000 * beam.length_m,
        crack_depth_mm=shares[1] * 600 * beam.thickness_m,
        clamp_weakening=shares[2] / 10,
        added_mass_g=(shares[3] - 0.0299) * 1000 * beam.mass_kg,
        mass_position_mm=shares[4] * 1000 * beam.length_m,
    )
    rig = SimulatedRig(design, sample_rate_hz, state)
    assert np.isfinite(rig.record(2000 / sample_rate_hz).samples).all()
    assert np.isfinite(rig.respond(np.ones(100))).all()
    assert (rig.true_modes().damping_ratios >= design.damping_ratio).all()

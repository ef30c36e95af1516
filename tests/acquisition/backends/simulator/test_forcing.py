"""Rigs without a shaker, and how any running rig follows a change."""

import numpy as np
import pytest
from scipy import signal

from boltwatch.acquisition.backends.simulator.forcing import AmbientForcing, MachineForcing
from boltwatch.acquisition.backends.simulator.motion import Motion
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.errors import BadInputError

RATE_HZ = 5120
LISTEN = {"kind": "listen"}


def rig(forcing, state=None, **design):
    design = RigDesign(forcing=forcing, response_channels=4, damping_ratio=0.01, **design)
    return SimulatedRig(design, RATE_HZ, SimulatorState(**state or {}))


def machine_forces(**state):
    machine = MachineForcing(1.0, 2000, RATE_HZ, np.random.default_rng(0))
    return np.hstack([machine.stretch(RATE_HZ, SimulatorState(**state)) for _ in range(8)])


def order_rms(samples, speed_rpm, order):
    frequencies_hz, powers = signal.periodogram(samples, RATE_HZ, window="hann")
    near = abs(frequencies_hz * 60 / speed_rpm - order) < 0.1
    return np.sqrt(powers[near].sum() * frequencies_hz[1])


def test_a_rig_without_a_shaker_has_only_accelerometers():
    channels = rig("ambient").record(0.1).channels
    assert [(each.unit, each.role) for each in channels] == [("m/s2", "response")] * 4


@pytest.mark.parametrize("source", range(4))
def test_each_force_and_the_floor_act_through_the_modes(source):
    built, rate_hz = rig("ambient"), 25600
    motion, modes = Motion(built.design, rate_hz, 6), built.true_modes(1.0)
    motion.tune(built.state, 1.0)
    blow = np.zeros((4, 4 * rate_hz))
    blow[source, 0] = 1
    measured = np.fft.rfft(motion.advance(blow))[:, :8000]

    s = 2j * np.pi * np.arange(8000)[:, None] / 4
    resonances = s**2 / ((s - modes.poles) * (s - modes.poles.conj()))
    loads = modes.loads[source - 1] if source else -modes.participations
    expected = (modes.shapes * loads) @ resonances.T + (source == 0)
    np.testing.assert_allclose(measured, expected, rtol=0.01, atol=0.01)


def test_ambient_forces_are_independent_and_coloured_and_they_gust():
    ambient = AmbientForcing(1.0, 2000, RATE_HZ, np.random.default_rng(0))
    minutes = np.array([ambient.stretch(60 * RATE_HZ, SimulatorState())[:, :4096] for _ in "abcd"])
    assert abs(np.corrcoef(np.hstack(minutes)) - np.eye(3)).max() < 0.06
    assert np.log(minutes.std(axis=2)).std() == pytest.approx(0.35, rel=0.5)

    steadied = np.hstack(minutes / minutes.std(axis=2, keepdims=True)) / np.sqrt(3)
    frequencies_hz, densities = signal.welch(steadied, RATE_HZ, nperseg=256)
    assert np.median(densities / ambient.densities(frequencies_hz), 1) == pytest.approx(1, 0.1)
    assert (np.diff(densities[:, 5:10].mean(axis=1) / densities[:, 90:].mean(axis=1)) > 0).all()


def test_a_machines_orders_and_flow_grow_with_the_square_of_its_speed():
    slow, fast = machine_forces(speed_rpm=1000), machine_forces(speed_rpm=2000)
    for order in (1, 2, 7, 14):
        assert order_rms(fast[1], 2000, order) == pytest.approx(
            4 * order_rms(slow[1], 1000, order), rel=0.02
        )
    assert fast[0].std() == pytest.approx(4 * slow[0].std(), rel=0.03)
    assert np.linalg.norm(machine_forces().std(axis=1)) == pytest.approx(1, rel=0.2)


def test_the_speed_wanders_by_about_a_thousandth():
    sections = signal.butter(4, [21, 28], "band", fs=RATE_HZ, output="sos")
    phases = np.unwrap(np.angle(signal.hilbert(signal.sosfiltfilt(sections, machine_forces()[1]))))
    speeds_rpm = np.diff(phases[RATE_HZ::RATE_HZ]) / (2 * np.pi) * 60
    assert speeds_rpm == pytest.approx(1480, rel=0.004)
    assert np.ptp(speeds_rpm) > 0.5


def test_only_a_really_loose_foot_rattles():
    tight, slack, loose = (machine_forces(torque_nm=nm)[1] for nm in (0.8, 0.2, 0.05))
    assert np.array_equal(slack, tight)
    assert order_rms(tight, 1480, 1.5) < 0.001 and order_rms(loose, 1480, 1.5) > 0.05
    assert order_rms(loose, 1480, 5) > 3 * order_rms(tight, 1480, 5)


def test_a_machine_that_is_off_leaves_the_floor_and_the_sensors_noise():
    running, off = (rig("machine", {"speed_rpm": rpm}).record(2).samples for rpm in (1480, 0))
    assert (off.std(axis=1) < 0.05 * running.std(axis=1)).all()
    still = rig("machine", {"speed_rpm": 0}, ambient_rms=0).record(2).samples
    assert still.std(axis=1) == pytest.approx(still.std(), rel=0.03)
    assert off[0].std() > 1.2 * still[0].std() > 0


@pytest.mark.parametrize("forcing", ["ambient", "machine"])
def test_blocks_of_any_size_give_the_same_signal(forcing):
    whole, pieces = rig(forcing), rig(forcing)
    joined = np.hstack([pieces.respond(np.zeros(size)) for size in (1, 6399, 0, 7000, 33)])
    np.testing.assert_allclose(joined, whole.respond(np.zeros(13_433)), rtol=1e-4, atol=1e-4)


def test_each_channel_is_scaled_by_its_gain():
    gains = (1.02, 0.98, 1, 2)
    plain, scaled = (
        rig("ambient", state, signal_to_noise_db=140).record(1).samples
        for state in ({}, {"sensor_gains": gains})
    )
    assert scaled.std(axis=1) / plain.std(axis=1) == pytest.approx(gains)


def test_gains_drift_over_weeks_and_not_over_minutes():
    def gains_after(duration_s):
        built = SimulatedRig(RigDesign(response_channels=63, signal_to_noise_db=140), RATE_HZ)
        built.pass_time(duration_s)
        return built.record(0.1).samples.std(axis=1)

    new = gains_after(0)
    assert (gains_after(600) / new).std() < 0.0005
    assert (gains_after(100 * 86400) / new).std() == pytest.approx(0.01, rel=0.25)


@pytest.mark.parametrize(
    ("change", "name", "after_10_s"),
    [
        ({"temperature_c": 23}, "temperature_c", 21),
        ({"clamp_warming_k": 3}, "clamp_warming_k", 1),
        ({"torque_nm": 0.3}, "torques_nm", (0.48, 0.8, 0.48)),
        ({"speed_rpm": 0}, "speed_rpm", 480),
    ],
)
def test_a_running_rig_takes_time_to_follow_a_change(change, name, after_10_s):
    built = rig("machine")
    built.adjust(SimulatorState(**change))
    built.respond(np.zeros(10 * RATE_HZ))
    assert getattr(built.live_state, name) == pytest.approx(after_10_s, abs=0.01)
    built.respond(np.zeros(22 * RATE_HZ))
    assert built.live_state == built.state


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"sensor_gains": (1, 1)}, "4 channel"),
        ({"fault_channel": 0}, "fault_channel must be from 1 to 4"),
        ({"fault": "fallen_accelerometer"}, "needs a shaker"),
        ({"speed_rpm": 1200}, "speed_rpm needs a machine"),
    ],
)
def test_what_this_rig_lacks_is_refused(state, message):
    with pytest.raises(BadInputError, match=message):
        rig("ambient", state)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"device": {"design": {"forcing": "machine"}}}, 'excitation.kind = "listen"'),
        ({"device": {"tachometer": True}, "excitation": LISTEN}, "needs a machine"),
        ({"device": {"design": {"forcing_rms": 2}}}, "forcing_rms does nothing on a shaker"),
    ],
)
def test_settings_that_do_not_fit_the_forcing_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        AcquisitionSettings(**table)


def test_a_cantilever_has_no_bolts_to_rattle():
    tight, loose = (
        rig("machine", {"torque_nm": nm}, structure="cantilever").record(1).samples
        for nm in (0.8, 0.05)
    )
    assert np.array_equal(loose, tight)

import numpy as np
import pytest

from boltwatch.acquisition.backends.simulator.friction import Microslip
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState

RATE_HZ = 25600


def rig(torque_nm=0.8, **design):
    design = RigDesign(signal_to_noise_db=140, **design)
    return SimulatedRig(design, state=SimulatorState(torque_nm=torque_nm))


def sine_v(frequency_hz, peak_v, duration_s):
    times_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    return peak_v * np.sin(2 * np.pi * frequency_hz * times_s)


def test_a_mode_moves_as_a_mass_on_jenkins_elements_does():
    step_rad, count, share = 2 * np.pi / 64, 64 * 150, 0.1
    damping_ratio, force = 0.01, 0.04 * np.cos(0.984375 * step_rad * np.arange(count * 2))
    strengths = -np.log((np.arange(200) + 0.5) / 200)
    stretches, position, speed, positions = np.zeros(200), 0.0, 0.0, []
    for each in force[:count]:
        positions.append(position)
        spring = (1 - share) * position + share * stretches.mean()
        drag = damping_ratio * step_rad
        kick = (each - spring) * (2 * np.sin(step_rad / 2)) ** 2 / step_rad
        speed = ((1 - drag) * speed + kick) / (1 + drag)
        position += speed * step_rad
        stretches = np.clip(stretches + speed * step_rad, -strengths, strengths)

    slipping = share / (1 - share)
    pole = np.exp(step_rad * np.array([1j - damping_ratio]))
    joint = Microslip(pole, np.array([(1 + slipping) / 200]), np.array([slipping / 200]), 0, 0)
    history, *_ = joint.run(np.zeros(1, complex), np.zeros(1), 0, step_rad * force[None, :count])

    true, averaged = (np.fft.rfft(each[-4096:]) for each in (positions, history[0].imag))
    assert averaged[63] == pytest.approx(true[63], rel=0.02)
    assert averaged[3 * 63] == pytest.approx(true[3 * 63], rel=0.1)
    assert abs(true[3 * 63]) > 1e-4 * abs(true[63])


def test_noise_leaves_the_joint_linear():
    for level_rms in (0.5, 12):
        on, off = (rig(0.1, microslip=each).record(5, level_rms) for each in (True, False))
        np.testing.assert_allclose(on.samples, off.samples, atol=1e-6 * level_rms)


def ringing(torque_nm):
    """The sixth mode's frequency and decay rate, early and late after a short burst."""
    shaken = rig(torque_nm)
    natural_hz = shaken.true_modes(0.01).frequencies_hz[5]
    shaken.respond(sine_v(natural_hz, 1, 0.01))
    tip = shaken.respond(np.zeros(6000))[1]
    turned = tip * np.exp(-2j * np.pi * natural_hz * np.arange(len(tip)) / RATE_HZ)
    envelope = np.convolve(turned, np.blackman(256), "valid")
    slopes = [np.log(envelope[at + 64] / envelope[at]) * RATE_HZ / 64 for at in (300, 5500)]
    return np.array(slopes) / (2 * np.pi * natural_hz)


def test_a_ring_down_stiffens_and_loses_damping_as_it_fades_the_more_so_when_loose():
    (tight_early, tight_late), (loose_early, loose_late) = ringing(0.8), ringing(0.2)
    assert loose_early.imag < tight_early.imag < -0.0005
    assert abs(tight_late.imag) < 0.2 * abs(tight_early.imag)
    assert abs(loose_late.imag) < 0.2 * abs(loose_early.imag)
    change = tight_early - tight_late
    assert change.real / change.imag == pytest.approx(4 / (3 * np.pi), rel=0.2)


def test_a_sine_at_resonance_is_distorted_unless_friction_is_off():
    ratios = []
    for microslip in (True, False):
        tip = rig(microslip=microslip).respond(sine_v(1740, 1.5, 1.5))[1]
        lines = abs(np.fft.rfft(tip[-RATE_HZ // 2 :] * np.hanning(RATE_HZ // 2)))
        ratios.append(lines[3 * 870] / lines[870])
    assert ratios[0] > 1e-4
    assert ratios[1] < 1e-6


def test_blocks_of_any_size_slip_alike():
    drive = np.append(sine_v(1745, 0.5, 0.4), np.zeros(6000))
    pieces = rig()
    joined = np.hstack([pieces.respond(b) for b in np.split(drive, [0, 5, 64, 700, 6401, 12345])])
    np.testing.assert_allclose(joined, rig().respond(drive), rtol=1e-4, atol=1e-6)

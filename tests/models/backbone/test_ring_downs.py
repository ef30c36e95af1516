"""Ring-downs with known laws, a measured beam, and what must be refused."""

import numpy as np
import pytest
from scipy.signal import lfilter

import boltwatch as bw
from benchmarks.backbone.drawn import draw
from benchmarks.backbone.records import make, truth

RATE_HZ = 2048
TIMES_S = np.arange(4 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).normal(0, 1e-3, len(TIMES_S))


def linear(frequency_hz=80.0, damping_ratio=0.004):
    pole = 2 * np.pi * frequency_hz * (1j * np.sqrt(1 - damping_ratio**2) - damping_ratio)
    return np.exp(pole * TIMES_S).imag


def assert_true(found, frequencies_hz, damping_ratios, least_range=30):
    np.testing.assert_allclose(found.frequencies_hz, frequencies_hz, rtol=0.0005)
    np.testing.assert_allclose(found.damping_ratios, damping_ratios, rtol=0.1)
    assert found.amplitudes[0] > least_range * found.amplitudes[-1]


@pytest.mark.parametrize(
    ("law", "case"),
    [
        ("hardening", "far mode"),
        ("softening", "near mode"),
        ("Iwan", "near nonlinear mode"),
        ("quadratic", "hum and offset"),
        ("quadratic", "clipped"),
        ("linear", "sine switched off"),
        pytest.param("linear", "noise switched off", marks=pytest.mark.slow),
        ("linear", "three hits"),
    ],
)
def test_an_integrated_oscillator_gives_its_backbone_from_theory(law, case):
    record, frequency_hz = make(law, case, seed=1)
    found = bw.backbone(record, 1.02 * frequency_hz)
    assert_true(found, *truth(law, frequency_hz, found.amplitudes))


@pytest.mark.parametrize(
    "seed", [0, 4, 36, 172], ids=["smooth", "onset", "onset by a mode", "damped by a mode"]
)
def test_a_law_drawn_at_random_is_found(seed):
    record, asked_hz, law, _ = draw(seed)
    found = bw.backbone(record, asked_hz)
    assert_true(found, *law(found.amplitudes))


def test_a_neighbour_that_ripples_the_damping_is_waited_out():
    record, asked_hz, law, _ = draw(50_118)
    found = bw.backbone(record, asked_hz)
    assert_true(found, *law(found.amplitudes), least_range=10)


def test_an_acceleration_is_corrected_for_its_changing_frequency():
    """Its envelope falls faster than the energy does, by 9 % at the top of this backbone."""
    record, frequency_hz = make("hardening", "plain", seed=1, noise=1e-5, derivative=2)
    found = bw.backbone(record, frequency_hz)
    _, true_ratios = truth("hardening", frequency_hz, found.amplitudes, derivative=2)
    assert found.amplitudes[0] > 15
    np.testing.assert_allclose(found.damping_ratios[2:20], true_ratios[2:20], rtol=0.04)


def test_each_line_says_when_the_mode_had_that_peak():
    found = bw.backbone(bw.Record.from_array(3 * linear() + NOISE, RATE_HZ, units="g"), 80)
    times_s = np.array([line.time_s for line in found])
    peaks = 3 * 9.80665 * np.exp(-2 * np.pi * 80 * 0.004 * times_s)
    np.testing.assert_allclose(found.amplitudes, peaks, rtol=0.02)
    assert found.channel.unit == "m/s2"


def test_noise_takes_lines_away_and_leaves_the_rest_true():
    quiet, noisy = (
        bw.backbone(bw.Record.from_array(linear() + gain * NOISE, RATE_HZ), 80) for gain in (1, 20)
    )
    assert noisy.amplitudes[-1] > 5 * quiet.amplitudes[-1]
    assert_true(noisy, 80, 0.004, least_range=3)


def test_lines_that_ambient_vibration_would_bend_are_left_out():
    pole = np.exp(2 * np.pi * 80 / RATE_HZ * (1j - 0.004))
    ambient = lfilter([1], [1, -pole], 0.2 * NOISE[::-1]).imag
    found = bw.backbone(bw.Record.from_array(linear() + ambient + NOISE / 10, RATE_HZ), 80)
    assert_true(found, 80, 0.004, least_range=3)


def test_the_nearest_mode_is_taken_though_it_is_the_weaker():
    record = bw.Record.from_array(0.3 * linear() + linear(88, 0.002) + NOISE, RATE_HZ)
    assert_true(bw.backbone(record, 82), 80, 0.004)


def test_a_sensor_at_a_node_is_passed_over_unless_it_is_asked_for():
    rows = [linear(300) + NOISE[::-1], linear() + NOISE]
    record = bw.Record.from_array(rows, RATE_HZ, names=["node", "tip"])
    assert bw.backbone(record, 80).channel.name == "tip"
    with pytest.raises(bw.ModelError, match="channel 'node': no decaying mode"):
        bw.backbone(record, 80, channel="node")


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (NOISE, "no decaying mode lies within 20 % of 80 Hz"),
        (linear(200) + NOISE, "no decaying mode lies within 20 % of 80 Hz"),
        (linear(damping_ratio=0) + NOISE, "the vibration at 80 Hz does not decay"),
        ((linear(damping_ratio=0.0003) + NOISE).clip(-0.3, 0.3), "it is clipped until"),
        (linear() + 150 * NOISE, "too faint"),
        (linear(damping_ratio=0.04) + 8 * NOISE, "about 4.* % damping, is too faint"),
        (linear()[:100], "its 3.91 cycles of 80 Hz are too few"),
        (np.ones(5000), "never changes"),
        (np.append(linear(), np.nan), "not finite"),
    ],
    ids=[
        "noise",
        "other mode",
        "tone",
        "clipped",
        "faint",
        "damped",
        "short",
        "constant",
        "not a number",
    ],
)
def test_a_refusal_names_its_cause(samples, cause):
    with pytest.raises(bw.ModelError, match=cause):
        bw.backbone(bw.Record.from_array(samples, RATE_HZ), 80)


@pytest.mark.parametrize("frequency_hz", [0, np.nan, "80", 1000])
def test_an_impossible_frequency_is_refused(frequency_hz):
    with pytest.raises(bw.BadInputError, match=r"must be a number above 0|cannot hold a mode"):
        bw.backbone(bw.Record.from_array(linear(), RATE_HZ), frequency_hz)


def test_the_measured_beam_agrees_with_a_hilbert_transform(measured_data):
    found = bw.backbone(measured_data / "brb-hammer/HammerImpact.mat", 80)

    def at_amplitudes(values):
        return np.interp([22.9, 11.3, 4.7, 1.0], found.amplitudes[::-1], values[::-1])

    assert found.channel.name == "acc1"
    frequencies_hz, ratios = map(at_amplitudes, (found.frequencies_hz, found.damping_ratios))
    assert frequencies_hz == pytest.approx([80.42, 80.46, 80.50, 80.58], abs=0.01)
    assert 100 * ratios == pytest.approx([0.22, 0.19, 0.16, 0.14], abs=0.01)

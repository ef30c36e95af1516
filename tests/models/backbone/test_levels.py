"""Backbones from steady vibration at several levels."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat

import boltwatch as bw
from tests.models.structures import Structure


def law(amplitudes):
    return 100 * (1 - 0.0004 * amplitudes), 0.004 * (1 + 0.08 * amplitudes)


def as_record(frequencies_hz, values, force_peaks_n):
    return bw.FrequencyRecord(
        (bw.Channel("tip", "(m/s2)/N"),),
        frequencies_hz,
        values[None],
        level_rms=np.broadcast_to(force_peaks_n, len(values)) / np.sqrt(2),
        reference=bw.Channel("force", "N"),
    )


def stepped(force_peak_n, step_hz=0.1):
    """The steady state at each step, by harmonic balance."""
    grid_hz, values = np.arange(96, 103, step_hz), 0
    for _ in range(200):
        natural_hz, ratio = law(force_peak_n * np.abs(values))
        balance = -(grid_hz**2) / (natural_hz**2 - grid_hz**2 + 2j * ratio * natural_hz * grid_hz)
        values = (values + balance) / 2
    return as_record(grid_hz, values, force_peak_n)


@pytest.mark.parametrize("view", [np.asarray, np.abs], ids=["with phase", "magnitudes"])
def test_each_stepped_sine_gives_a_line_though_its_peak_leans(view):
    records = [stepped(force_n) for force_n in (0.03, 0.15, 0.003)]
    found = bw.backbone([replace(each, values=view(each.values)) for each in records], 97)
    frequencies_hz, ratios = law(found.amplitudes)
    assert (found.method, found.channel.unit, len(found)) == ("sine", "m/s2", 3)
    assert found.amplitudes == pytest.approx([0.15, 0.03, 0.003] / (2 * ratios), rel=0.01)
    assert found.frequencies_hz == pytest.approx(frequencies_hz, rel=0.0002)
    assert found.damping_ratios == pytest.approx(ratios, rel=0.03)


def test_a_response_that_cannot_give_a_line_says_why():
    with pytest.raises(bw.ModelError, match="no resonance lies within 20 % of 50 Hz"):
        bw.backbone(stepped(0.03), 50)
    with pytest.raises(bw.ModelError, match="too far apart"):
        bw.backbone(stepped(0.03, step_hz=1), 100)
    with pytest.raises(bw.BadInputError, match="does not state its level"):
        bw.backbone(replace(stepped(0.03), level_rms=None), 100)


def test_the_measured_beam_has_one_damping_whether_force_or_response_is_held(measured_data):
    path = measured_data / "brb-hammer/ForcedFrequencyResponses.mat"
    tests = loadmat(path, simplify_cells=True)["FRdata"]

    def backbone(control):
        records = []
        for test in tests[control]:
            values = test["amplitude"] / test["force"] * np.exp(1j * test["phase"])
            records.append(as_record(test["frequency"], values, test["force"]))
        return bw.backbone(records, 80)

    force, response = backbone("ForceControl"), backbone("ResponseControl")
    assert (len(force), len(response)) == (4, 8)
    ratios = np.interp(force.amplitudes, response.amplitudes[::-1], response.damping_ratios[::-1])
    assert force.damping_ratios == pytest.approx(ratios, rel=0.15)


def test_noise_gives_a_line_for_each_level_at_the_modes_own_rms():
    rng, records, gains = np.random.default_rng(0), [], np.array([9.0, 3.0, 1.0])
    frequencies_hz, ratios = law(gains)
    for gain, frequency_hz, ratio in zip(gains, frequencies_hz, ratios, strict=True):
        structure = Structure.plain((frequency_hz, 300), ratio, samples=16384)
        shaken = [structure.shaken(rng) for _ in range(2)]
        records += [replace(each, samples=np.float32(gain) * each.samples) for each in shaken]
    found = bw.backbone(records[::-1], 95)
    # A peak of height 1 passes white noise over a band of pi times its half-width.
    true_rms = gains * np.sqrt(np.pi * ratios * frequencies_hz / 512)
    assert found.method == "noise"
    assert found.amplitudes == pytest.approx(np.sqrt(2) * true_rms, rel=0.2)
    assert found.frequencies_hz == pytest.approx(frequencies_hz, rel=0.0002)
    assert found.damping_ratios == pytest.approx(ratios, rel=0.05)

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import fftconvolve

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.records.hits import find_flaw, is_pulse
from boltwatch.records.record import Channel, TimeRecord

RATE_HZ, LENGTH, BLOW = 5120, 5120, 200
CHANNELS = Channel("hammer", "N", 500.0, role="reference"), Channel("tip", "m/s2", 50.0)


def hit(*blows, ringing=0.0, gain=0.002):
    """Each blow is its sample and its peak force. Two close modes beat."""
    rng, times_s = np.random.default_rng(0), np.arange(LENGTH) / RATE_HZ
    force = np.zeros(LENGTH)
    for start, peak_n in blows:
        force[start : start + 8] = peak_n * np.sin(np.pi * (np.arange(8) + 0.5) / 8)
    decay = np.exp(-4 * times_s) * (np.sin(500 * times_s) + 0.9 * np.sin(520 * times_s))
    response = gain * fftconvolve(force, decay)[:LENGTH] + ringing * decay
    samples = np.array([force, response]) + rng.normal(size=(2, LENGTH)) * [[0.05], [0.002]]
    samples[0] = samples[0].clip(-500, 500)
    return TimeRecord(CHANNELS, samples.astype(np.float32), RATE_HZ)


def tap(record):
    return TimeRecord(record.channels[1:], record.samples[1:], RATE_HZ)


def test_a_clean_hit_has_no_flaw_with_or_without_its_force():
    clean = hit((BLOW, 100))
    assert find_flaw(clean) is find_flaw(tap(clean)) is find_flaw(hit((BLOW, -100))) is None
    assert [is_pulse(samples) for samples in clean.samples] == [True, False]


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (hit((BLOW, 100), (BLOW + 128, 20)), "double hit, 25"),
        (hit((BLOW, 20), (BLOW + 128, 100)), "double hit, 25"),
        (hit((BLOW, 100), (3000, 100)), "another blow came 0.55 s after"),
        (tap(hit((BLOW, 100), (3000, 100))), "another blow came"),
        (hit((BLOW, 700)), "overloaded 'hammer'"),
        (hit((BLOW, 100), gain=0.1), "overloaded 'tip'"),
        (hit((BLOW, 100), ringing=0.2), "still moving"),
        (hit((BLOW, 100), gain=0), "hardly answered"),
    ],
)
def test_each_flaw_is_named(record, words):
    assert words in find_flaw(record)


def test_a_flat_top_is_an_overload_where_a_file_states_no_range():
    unranged = tuple(replace(channel, full_scale=None) for channel in CHANNELS)
    assert "overloaded" in find_flaw(replace(hit((BLOW, 700)), channels=unranged))
    assert find_flaw(replace(hit((BLOW, 400)), channels=unranged)) is None


def test_a_measured_hit_is_sound_until_it_is_clipped_or_another_follows(measured_data):
    measured = read_record(measured_data / "brb-hammer/HammerImpact.mat")
    samples, later = measured.samples, round(measured.sample_rate_hz)
    assert find_flaw(measured) is None
    top = np.abs(samples).max() / 2
    assert "overloaded" in find_flaw(replace(measured, samples=samples.clip(-top, top)))
    twice = samples + np.pad(samples, ((0, 0), (later, 0)))[:, :-later] * np.float32(0.6)
    assert "another blow" in find_flaw(replace(measured, samples=twice))

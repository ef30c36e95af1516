"""A sensor that drifts, as a strain gauge does, or settles, as one that was just switched on."""

from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models.signal.drift import without_drift
from tests.models.structures import Structure, trained

SHAPES = np.array([[1, 0.6, -0.04], [0.5, -1, 0.03], [0.2, 0.7, 0.1]])
BEAM = Structure.plain((40, 110, 230), 0.01, shapes=SHAPES)
TIMES = np.arange(BEAM.samples) / BEAM.samples


def test_a_ramp_is_taken_out_and_noise_is_left_alone():
    noise = np.random.default_rng(0).normal(size=(200, TIMES.size))
    clean = np.fft.rfft(noise).astype(np.complex64)
    assert without_drift(clean, TIMES.size) is clean
    noise[0] += 1000 * TIMES
    mended = without_drift(np.fft.rfft(noise).astype(np.complex64), TIMES.size)
    assert np.abs(mended - clean)[:, 50:].max() < 0.2 * np.abs(clean).mean()


@pytest.mark.parametrize("course", [TIMES, np.exp(-2 * TIMES)], ids=["drifts", "settles"])
def test_one_wandering_sensor_changes_no_shape(course):
    baseline = trained(BEAM)
    record = BEAM.shaken(np.random.default_rng(1))
    samples = record.samples.copy()
    samples[2] += 100 * samples[2].std() * course
    steady, wandering = baseline.assess(record), baseline.assess(replace(record, samples=samples))
    assert wandering.verdict == "healthy"
    assert wandering.scores["shapes"] == pytest.approx(steady.scores["shapes"], abs=0.1)

import numpy as np
import pytest

from boltwatch.acquisition.checkup.findings import check_at_rest
from boltwatch.records.record import Channel, TimeRecord

TIMES_S = np.arange(10240) / 5120
NOISE = np.random.default_rng(0).normal(0, 0.1, TIMES_S.size)


def finding_for(samples):
    record = TimeRecord((Channel("base", "m/s2", 500.0),), np.float32([samples]), 5120.0)
    (finding,) = check_at_rest(record)
    return finding


def test_a_sound_channel_is_listed_with_its_noise_offset_and_peak():
    finding = finding_for(np.resize([2.5, 1.5], TIMES_S.size))
    assert finding.severity == "ok"
    assert finding.text == "noise 0.5 m/s2 RMS, offset 2 m/s2, peak 0.5 % of 500 m/s2, no clipping"


@pytest.mark.parametrize(
    ("samples", "severity", "advice"),
    [
        (np.where(TIMES_S < 0.5, 500, NOISE), "problem", "25 % clipped"),
        (0 * NOISE, "problem", "no signal at all"),
        (NOISE + 20, "warning", "not settled"),
        (NOISE + np.sin(2 * np.pi * 50.1 * TIMES_S), "warning", "50 Hz hum"),
        (NOISE + np.sin(2 * np.pi * 180 * TIMES_S), "warning", "60 Hz hum"),
        (100 * NOISE, "warning", "loud"),
        (NOISE / 20, "warning", "unplugged"),
    ],
)
def test_each_fault_is_named(samples, severity, advice):
    finding = finding_for(samples)
    assert finding.severity == severity
    assert advice in finding.text

import numpy as np
import pytest
from scipy.signal import welch

from boltwatch.acquisition.programmes.noise import Noise
from boltwatch.acquisition.programmes.sine import Sine

RATE_HZ = 25600


def noise(band_hz=(100, 2000)):
    return Noise(band_hz, RATE_HZ, np.random.default_rng(0))


def test_noise_has_unit_rms_and_stays_in_its_band():
    samples = noise().take(20 * RATE_HZ)
    lines_hz, density = welch(samples, RATE_HZ, nperseg=4096, detrend=False)

    assert samples.std() == pytest.approx(1, rel=0.005)
    assert density[(lines_hz > 150) & (lines_hz < 1950)] == pytest.approx(1 / 1900, rel=0.3)
    assert density[lines_hz < 50].max() < 1e-2 / 1900
    assert density[lines_hz > 2200].max() < 1e-4 / 1900


def test_shaped_noise_follows_the_densities_at_the_same_rms():
    shaped = noise()
    shaped.shape(np.array([500.0, 1000.0]), np.array([1.0, 9.0]))
    samples = shaped.take(20 * RATE_HZ)
    lines_hz, density = welch(samples, RATE_HZ, nperseg=1024)
    low, high = (density[abs(lines_hz - centre_hz) < 100].mean() for centre_hz in (300, 1500))

    assert high / low == pytest.approx(9, rel=0.1)
    assert samples.std() == pytest.approx(1, rel=0.005)


@pytest.mark.parametrize("make", [noise, lambda: Sine(33.3, RATE_HZ)])
def test_blocks_of_any_size_join_into_the_same_signal(make):
    in_pieces = make()
    pieces = [in_pieces.take(count) for count in (1, 999, 5000, 4000)]
    assert np.concatenate(pieces) == pytest.approx(make().take(10_000), abs=1e-9)


def test_the_sine_has_its_frequency_and_unit_rms():
    expected = np.sqrt(2) * np.sin(2 * np.pi * 40 * np.arange(RATE_HZ) / RATE_HZ)
    assert Sine(40, RATE_HZ).take(RATE_HZ) == pytest.approx(expected, abs=1e-9)

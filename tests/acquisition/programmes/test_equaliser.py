import numpy as np
import pytest

from boltwatch.acquisition.programmes.noise import Equaliser, Noise

RATE_HZ = 8192
BAND_HZ = (10, 2000)
LINES_HZ = np.fft.rfftfreq(2 * RATE_HZ, 1 / RATE_HZ)


def through(gains, noise):
    noise.take(RATE_HZ)
    return np.fft.irfft(np.fft.rfft(noise.take(2 * RATE_HZ)) * gains).astype(np.float32)


def equalised(gains):
    noise = Noise(BAND_HZ, RATE_HZ, np.random.default_rng(1))
    equaliser = Equaliser(noise, BAND_HZ, window_s=2)
    while equaliser.adapt(through(gains, noise), RATE_HZ):
        pass
    return noise, equaliser


def band_levels_db(gains, noise, centres_hz):
    powers = np.mean([np.abs(np.fft.rfft(through(gains, noise))) ** 2 for _ in range(20)], axis=0)
    return 10 * np.log10([powers[abs(LINES_HZ - hz) < 20].mean() for hz in centres_hz])


def test_a_slope_of_15_db_is_flattened():
    gains = 1 / np.hypot(1, LINES_HZ / 300)
    noise, _ = equalised(gains)
    assert np.ptp(band_levels_db(gains, noise, [50, 200, 500, 1000, 1700])) < 2.5


def test_a_mode_that_notches_the_reference_is_not_filled_in():
    noise, _ = equalised(np.where(abs(LINES_HZ - 1200) < 25, 0.03, 1))
    assert np.ptp(band_levels_db(1, noise, [600, 1200, 1700])) < 1


def test_a_band_that_the_shaker_cannot_give_is_boosted_only_so_far():
    noise, _ = equalised(np.where(LINES_HZ < 100, 0.001, 1))
    boosted_db, usual_db = band_levels_db(1, noise, [40, 1000])
    assert boosted_db - usual_db == pytest.approx(12, abs=1.5)


def test_the_shape_is_then_frozen():
    noise, equaliser = equalised(1)
    assert equaliser.adapt(through(1 / (1 + LINES_HZ), noise), RATE_HZ) is None


def test_the_change_of_level_is_foretold():
    gains = 1 / np.hypot(1, LINES_HZ / 300)
    noise = Noise(BAND_HZ, RATE_HZ, np.random.default_rng(1))
    before = through(gains, noise)
    factor = Equaliser(noise, BAND_HZ, window_s=2).adapt(before, RATE_HZ)

    assert factor < 0.7
    assert through(gains, noise).std() / before.std() == pytest.approx(factor, rel=0.03)

import numpy as np
import pytest
from scipy import signal

from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.signal.spectra import SpectralSettings, estimate_response, low_lines, rfft
from tests.models.structures import Structure, as_signals


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("block", [256, 333])
def test_h1_and_coherence_match_scipy_in_magnitude_and_phase(rng, block):
    record = Structure.plain(noise_db=20).shaken(rng)
    record = as_signals(record.samples + 3)  # So that the detrending matters.
    found = estimate_response(record, SpectralSettings(block / 1024, overlap=1 - 128 / block))

    x, y = record.samples.astype(float)
    options = {"fs": 1024, "nperseg": block, "noverlap": block - 128}
    frequencies_hz, cross = signal.csd(x, y, **options)
    lines = slice(1, block // 2)
    assert found.frequencies_hz == pytest.approx(frequencies_hz[lines])
    assert found.values[0] == pytest.approx((cross / signal.welch(x, **options)[1])[lines], 1e-3)
    assert found.coherence[0] == pytest.approx(signal.coherence(x, y, **options)[1][lines], 1e-3)


def test_without_a_reference_it_is_the_root_of_scipys_density(rng):
    record = Structure.plain().shaken(rng, reference=False)
    density = signal.welch(record.samples[0], 1024, nperseg=512)[1]
    assert estimate_response(record).values[0] ** 2 == pytest.approx(density[1:256], 1e-3)


def test_a_response_one_sample_late_has_negative_phase(rng):
    noise = rng.standard_normal(2**15 + 1)
    found = estimate_response(as_signals([noise[1:], noise[:-1]]))
    at_128_hz = found.values[0, found.frequencies_hz == 128].item()
    assert abs(at_128_hz) == pytest.approx(1, abs=0.01)
    assert np.angle(at_128_hz, deg=True) == pytest.approx(-45, abs=0.5)


def test_the_window_is_periodic_not_symmetric(rng):
    x, y = rng.standard_normal((2, 15))
    found = estimate_response(as_signals([x, y], 6.0), SpectralSettings(1.0)).coherence[0]
    periodic, symmetric = (
        signal.coherence(x, y, window=signal.windows.hann(6, sym=is_symmetric))[1][1:3]
        for is_symmetric in (False, True)
    )
    assert found == pytest.approx(periodic, 1e-4)
    assert found != pytest.approx(symmetric, 1e-2)


def test_too_few_averages_are_refused_since_their_coherence_is_high_by_chance(rng):
    with pytest.raises(InvalidMeasurementError, match="gives 1 averages"):
        estimate_response(as_signals(rng.standard_normal((2, 1024))), SpectralSettings(1.0))


def test_an_impact_is_not_windowed_and_claims_no_coherence(rng):
    structure = Structure.plain(damping_ratio=0.02, noise_db=90)
    found = estimate_response(structure.struck(rng))
    assert found.coherence is None
    assert found.values == pytest.approx(structure.transfer(found.frequencies_hz), abs=0.005)


@pytest.mark.parametrize(
    ("length", "count"), [(4096, 100), (4096, 512), (4096, 513), (4098, 100), (2**18 + 4, 100)]
)
def test_low_lines_are_those_of_the_plain_transform(rng, length, count):
    samples = rng.standard_normal((3, length), np.float32)
    plain = np.fft.rfft(samples)[:, :count]
    assert low_lines(samples, count) == pytest.approx(plain, abs=1e-5 * length**0.5)


def test_a_long_transform_is_the_usual_one_in_single_precision():
    samples = np.random.default_rng(0).standard_normal((1, 3 * 2**19), np.float32)
    lines = rfft(samples)
    assert lines.dtype == np.complex64
    np.testing.assert_allclose(lines, np.fft.rfft(samples.astype(float)), atol=0.01)

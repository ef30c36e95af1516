"""Responses averaged over records and hits, with lines that suit the structure."""

import re
from dataclasses import replace

import numpy as np
import pytest

import boltwatch as bw
from tests.models.structures import Structure

pytestmark = pytest.mark.filterwarnings("error")
BEAM = Structure.plain((40, 110, 230), 0.005, samples=4096, noise_db=50)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def peak_errors_db(curve, beam=BEAM):
    near = np.abs(curve.frequencies_hz / beam.frequencies_hz[:, None] - 1) < 0.05
    heights = (np.abs(curve.values[0]) * near).max(axis=1)
    return 20 * np.log10(heights / np.abs(beam.transfer(beam.frequencies_hz)[0]))


def test_as_much_noise_as_the_warning_asks_for_shows_the_true_peaks(rng):
    with pytest.warns(bw.ShortSignalWarning, match=r"peaks at (39\.9\d|40)") as caught:
        short = bw.frequency_response(BEAM.shaken(rng))
    assert peak_errors_db(short)[0] < -3
    whole_s, count, each_s = re.search(
        r"of (\d+) s.* (\d) of (\d+) s", str(caught[0].message)
    ).groups()
    assert int(whole_s) == pytest.approx(115, rel=0.15)

    whole = replace(BEAM, samples=1024 * int(whole_s)).shaken(rng)
    several = [replace(BEAM, samples=1024 * int(each_s)).shaken(rng) for _ in range(int(count))]
    for records in (whole, several):
        assert np.abs(peak_errors_db(bw.frequency_response(records))).max() < 1


def test_records_that_go_on_from_each_other_are_joined_and_no_others(rng):
    whole = replace(BEAM, samples=2**17).shaken(rng)
    segments = [replace(whole, samples=each) for each in np.split(whole.samples, 32, axis=1)]
    np.testing.assert_array_equal(
        bw.frequency_response(segments, resolution_hz=0.05).values,
        bw.frequency_response(whole, resolution_hz=0.05).values,
    )
    for apart in (segments[::2], segments[::-1]):
        with pytest.raises(bw.BadInputError, match=r"must be from 0\.25 "):
            bw.frequency_response(apart, resolution_hz=0.05)


def test_hits_are_averaged_with_coherence_from_several_records_or_from_one(rng):
    hits = [BEAM.struck(rng) for _ in range(6)]
    series = replace(hits[0], samples=np.hstack([hit.samples for hit in hits]))
    for records in (hits, series):
        curve = bw.frequency_response(records)
        assert np.abs(peak_errors_db(curve)).max() < 0.5
        assert np.interp(BEAM.frequencies_hz, curve.frequencies_hz, curve.coherence[0]).min() > 0.99
    reversed_sensor = replace(hits[0], samples=hits[0].samples * np.float32([[1], [-1]]))
    mixed = bw.frequency_response([hits[0]] * 3 + [reversed_sensor])
    assert mixed.coherence == pytest.approx(0.25, abs=1e-4)

    with pytest.warns(bw.ShortSignalWarning, match=r"peak at 40 Hz.* 2\.[345] s after each hit"):
        bw.frequency_response(replace(hits[0], samples=hits[0].samples[:, :1400]))


def test_with_no_reference_the_spectrum_is_smooth_and_has_its_true_level(rng):
    record = replace(BEAM, samples=2**18).shaken(rng)

    curve = bw.frequency_response(record, reference="none")

    true_density = record.samples[0].std() * np.sqrt(2 / record.sample_rate_hz)
    errors_db = 20 * np.log10(curve.values[0] / true_density)
    assert abs(errors_db.mean()) < 0.1 and errors_db.std() < 0.6
    assert curve.frequencies_hz[0] < 2 * 0.005 * 40 / 2


def test_the_lines_end_where_the_excitation_does(rng):
    spectrum = np.fft.rfft(rng.normal(size=2**14))
    spectrum[2**11 :] = 0
    samples = np.fft.irfft(spectrum) * [[1], [2]] + 1e-4 * rng.normal(size=(2, 2**14))
    curve = bw.frequency_response(bw.Record.from_array(samples, 1000), reference=0)
    assert 125 <= curve.frequencies_hz[-1] < 140


def test_responses_on_one_grid_are_averaged_and_their_differences_lower_the_coherence():
    grid_hz, ones = np.array([1.0, 2, 5]), np.ones((1, 3))
    passes = [
        bw.FrequencyRecord((bw.Channel("tip"),), grid_hz, size * 1j * ones, ones, size * ones[0])
        for size in (1, 3)
    ]
    mean = bw.frequency_response(passes)
    assert (mean.values, mean.level_rms) == (pytest.approx(2j), pytest.approx(2))
    assert mean.coherence == pytest.approx(4 / 5)
    with pytest.raises(bw.BadInputError, match=r"records\[1\] has its lines at"):
        bw.frequency_response([passes[0], replace(passes[1], frequencies_hz=grid_hz + 1)])


def test_records_that_do_not_belong_together_are_refused_by_name(rng):
    record = BEAM.shaken(rng)
    reference, response = record.channels
    for other, message in [
        (
            replace(record, channels=(reference, replace(response, name="lid"))),
            "the channels .*lid",
        ),
        (replace(record, channels=(reference, replace(response, unit="Pa"))), "the channels .*Pa"),
        (replace(record, sample_rate_hz=2048), "the rate 2048 Hz and records.0. has 1024 Hz"),
        (BEAM.struck(rng), "it is an impact"),
        (replace(record, samples=record.samples * np.float32([[1], [0]])), "is dead"),
    ]:
        with pytest.raises((bw.BadInputError, bw.ModelError), match=rf"records\[2\].*{message}"):
            bw.frequency_response([record, record, other])

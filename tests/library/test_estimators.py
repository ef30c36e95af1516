"""Frequency responses and modes, against structures whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest

import boltwatch as bw
from tests.models.structures import KINDS, Structure

SHAPES = np.array([[1, 0.6, -0.4], [0.5, -1, 0.3], [0.2, 0.7, 1]])
BEAM = Structure.plain((40, 110, 230), 0.01, shapes=SHAPES, samples=16384, noise_db=35)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize(("kind", "resolution_hz"), [("noise", 0.125), ("impact", None)])
def test_magnitude_and_phase_are_the_true_ones(rng, kind, resolution_hz):
    beam = replace(BEAM, samples=2**17 if kind == "noise" else 2**14, noise_db=60)
    curve = bw.frequency_response(KINDS[kind](beam, rng), resolution_hz=resolution_hz)
    near = (np.abs(curve.frequencies_hz[:, None] / beam.frequencies_hz - 1) < 0.02).any(axis=1)
    ratios = curve.values[:, near] / beam.transfer(curve.frequencies_hz[near])
    assert np.abs(20 * np.log10(np.abs(ratios))).max() < 0.5
    assert np.abs(np.angle(ratios, deg=True)).max() < 4
    assert (curve.coherence is None) == (kind == "impact")


def test_a_delay_lags_and_noise_lowers_the_coherence(rng):
    force = rng.normal(size=2**16)
    tip = 2000 * (np.roll(force, 1) + 0.5 * rng.normal(size=force.size))
    record = bw.Record.from_array([tip, force], 1000, names=["tip", "force"], units=["mm/s", "N"])
    curve = bw.frequency_response(record, reference="force", resolution_hz=10)
    expected = 2 * np.exp(-2j * np.pi * curve.frequencies_hz / 1000)
    assert curve.values[0] == pytest.approx(expected, rel=0.06)
    assert curve.coherence.mean() == pytest.approx(1 / 1.25, abs=0.01)
    assert [str(channel) for channel in curve.channels] == ["tip [(m/s)/N]"]

    density = bw.frequency_response(record, reference="none", resolution_hz=10).values[1] ** 2
    assert density.mean() == pytest.approx(1 / 500, rel=0.02)


def errors_in_sigmas(modes, shapes):
    """Of frequency, damping and shape, for each of the modes."""
    for mode in modes:
        index = np.abs(BEAM.frequencies_hz - mode.frequency_hz).argmin()
        errors = np.abs(mode.shape - shapes[:, index] / shapes[index, index])
        others = np.arange(3) != index
        assert errors.max() < 0.05
        yield (
            (mode.frequency_hz - BEAM.frequencies_hz[index]) / mode.uncertainty_hz,
            (mode.damping_ratio - 0.01) / mode.damping_uncertainty,
            np.sqrt(np.mean((errors[others] / mode.shape_uncertainty[others]) ** 2)),
        )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["noise", "impact", "ambient", "tap", "response", "magnitude"])
def test_the_stated_uncertainty_is_the_size_of_the_true_error(rng, kind):
    shapes = np.abs(SHAPES) if kind == "magnitude" else SHAPES
    found = [bw.identify(KINDS[kind](BEAM, rng)) for _ in range(10)]
    errors = np.array([row for modes in found for row in errors_in_sigmas(modes, shapes)])
    assert len(errors) >= (26 if kind == "ambient" else 30)
    rms = np.sqrt(np.mean(errors**2, axis=0))
    assert (rms < 1.5).all()
    # Where a record is clean, the allowance for the fit's own bias outweighs its noise.
    assert (rms > (0.4 if kind in ("noise", "impact", "ambient") else 0.05)).all()


def test_more_records_narrow_the_uncertainty_unless_they_disagree(rng):
    records = [BEAM.shaken(rng) for _ in range(9)]
    one, nine = bw.identify(records[0]), bw.identify(records)
    assert nine.frequencies_hz == pytest.approx([40, 110, 230], rel=1e-4)
    assert nine.damping_ratios == pytest.approx(0.01, rel=0.02)
    of_nine, of_one = (sum(m.shape_uncertainty.sum() for m in modes) for modes in (nine, one))
    assert nine[0].records == 9 and of_nine < 0.5 * of_one
    assert "shape +1.00 +0.50 +0.20" in repr(nine[:1])

    shifts = np.linspace(-0.002, 0.002, 9)
    drifting = bw.identify([BEAM.shifted(shift).shaken(rng) for shift in shifts])
    assert drifting[1].uncertainty_hz == pytest.approx(110 * shifts.std(ddof=1) / 3, rel=0.1)


CLOSE = Structure.plain((40, 110, 112), 0.01, shapes=SHAPES, samples=16384)


@pytest.mark.parametrize("kind", ["noise", "impact", "response"])
def test_two_modes_in_one_peak_are_told_apart_by_their_shapes(rng, kind):
    modes = bw.identify([KINDS[kind](CLOSE, rng) for _ in range(4)])
    assert modes.frequencies_hz == pytest.approx(CLOSE.frequencies_hz, abs=0.05)
    assert modes.damping_ratios == pytest.approx(0.01, rel=0.05)
    shapes = np.array([mode.shape for mode in modes]).T
    assert shapes == pytest.approx(SHAPES / SHAPES.diagonal(), abs=0.04)
    assert not any(mode.fits_badly for mode in modes)


def test_without_a_reference_a_blend_of_two_modes_says_so(rng):
    def forced_apart():
        parts = [KINDS["ambient"](CLOSE.without(mode), rng).samples for mode in (1, 2)]
        return bw.Record.from_array(sum(parts), CLOSE.sample_rate_hz)

    lone, blend = bw.identify([forced_apart() for _ in range(8)], reference="none")
    assert (lone.fits_badly, blend.fits_badly) == (False, True)
    assert "fits badly" in str(blend)


def test_a_softening_mode_is_not_taken_for_two(rng):
    envelope = np.exp(-np.arange(16000) / 2048)
    motion = envelope * np.sin(2 * np.pi * 80 * np.cumsum(1 - 0.03 * envelope) / 2048)
    samples = rng.normal(0, 1e-5, (4, 16384))
    samples[0, 384] = 1
    samples[1:, 384:] += np.outer([1, 0.5, -0.7], motion)
    (mode,) = bw.identify(bw.Record.from_array(samples, 2048), reference=0)
    assert mode.fits_badly


def test_an_error_that_every_record_shares_does_not_average_out(rng):
    pair = Structure.plain((110, 111), 0.01, shapes=np.array([[1, 0.3]]), noise_db=80)
    few, many = (bw.identify([pair.response(rng) for _ in range(n)])[0] for n in (3, 27))
    assert many.uncertainty_hz == pytest.approx(few.uncertainty_hz, rel=0.2)


def test_a_soft_hammer_with_no_name_is_the_reference_though_few_modes_ring(rng):
    beam = Structure.plain((40, 110), 0.03, shapes=SHAPES[:, :2])
    force = np.zeros(beam.samples)
    force[100:108] = np.hanning(8)
    transfer = beam.transfer(np.fft.rfftfreq(beam.samples, 1 / beam.sample_rate_hz))
    samples = np.vstack([np.fft.irfft(transfer * np.fft.rfft(force)), force])
    record = bw.Record.from_array(samples + rng.normal(0, 1e-4, samples.shape), 1024)
    assert [each.name for each in bw.identify(record).channels] == [
        f"channel {n}" for n in range(3)
    ]


def test_a_short_record_is_not_cut_into_pieces_too_short_to_use(rng):
    short = Structure.plain((110, 300), 0.03, samples=400)
    modes = bw.identify(short.shaken(rng), reference=0)
    assert modes.frequencies_hz == pytest.approx(short.frequencies_hz, rel=0.003)


def test_the_spikes_of_one_noisy_tap_are_no_modes(rng):
    beam = replace(BEAM, damping_ratios=np.full(3, 0.02), noise_db=25)
    for _ in range(8):
        found_hz = bw.identify(beam.struck(rng, reference=False)).frequencies_hz
        assert found_hz == pytest.approx([40, 110, 230], rel=1e-3)


def test_a_shape_keeps_its_phase_and_needs_two_responses(rng):
    shapes = np.array([[2, 2, 2], [1j, 1j, 1j]])
    (mode, *_) = bw.identify(replace(BEAM, shapes=shapes).response(rng))
    assert mode.shape == pytest.approx([1, 0.5j], abs=0.01)
    assert bw.identify(replace(BEAM, shapes=SHAPES[:1]).shaken(rng))[0].shape is None


def test_a_measured_hammer_blow_gives_the_beams_first_mode(measured_data):
    modes = bw.identify(measured_data / "brb-hammer/HammerImpact.mat", reference="none")
    mode = modes[np.abs(modes.frequencies_hz - 80).argmin()]
    assert 80.4 < mode.frequency_hz < 80.6 and 0.0014 < mode.damping_ratio < 0.0024


def test_refusals_name_their_cause(rng):
    record = BEAM.shaken(rng)
    dead = replace(record, samples=record.samples * np.float32([[1], [1], [0], [1]]))
    noise = bw.Record.from_array(rng.normal(size=(2, 8192)), 1024)
    curve = BEAM.response(rng, phase=False)
    decibels = replace(curve, values=20 * np.log10(curve.values))
    for call, error, message in [
        (lambda: bw.identify(decibels), bw.ModelError, "if they are in decibels"),
        (lambda: replace(curve, channels="abc"), bw.BadInputError, "must be a Channel"),
        (lambda: bw.identify(noise), bw.ModelError, "no mode shows in the records"),
        (lambda: bw.identify([record] * 8 + [dead]), bw.ModelError, r"records\[8\].*channel 2"),
        (lambda: bw.identify([]), bw.BadInputError, "records is empty"),
        (lambda: bw.identify(record.samples), bw.BadInputError, "Record.from_array"),
        (lambda: bw.identify([record, BEAM.row(rng)]), bw.BadInputError, "all be time records"),
        (lambda: bw.frequency_response(dead), bw.ModelError, "channel 2"),
        (lambda: bw.frequency_response(BEAM.row(rng)), bw.BadInputError, "must be a TimeRecord"),
        (lambda: bw.frequency_response(record, reference="x"), bw.BadInputError, "no channel 'x'"),
        (lambda: bw.frequency_response(record, resolution_hz=0), bw.BadInputError, "from 0.0625"),
        (lambda: bw.frequency_response(record, resolution_hz=0.1), bw.ModelError, "4 are needed"),
    ]:
        with pytest.raises(error, match=message):
            call()

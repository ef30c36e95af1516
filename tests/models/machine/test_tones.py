"""Tones are taken out of a spectrum, and sharp modes are not."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from boltwatch.models.extraction.responses import ResponseSource
from boltwatch.models.extraction.signals import SignalSource
from boltwatch.records.record import Channel
from tests.models.machines import PUMP_FOOT, Pump, commissioned
from tests.models.structures import KINDS, Structure, as_signals, trained

PUMP = Pump()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def source_of(records, kind=SignalSource):
    return kind.like(records[0]).knowing(records)


def humming(record, mains_hz):
    angles = 2 * np.pi * mains_hz * np.arange(record.samples.shape[1]) / record.sample_rate_hz
    hum = record.samples.std(axis=1, keepdims=True) * (np.sin(angles + 1) + np.sin(3 * angles)) / 2
    return replace(record, samples=(record.samples + hum).astype(np.float32))


def test_a_shafts_orders_are_not_learned_as_modes():
    modes_hz = [mode.frequency_hz for mode in commissioned().summary.modes]
    assert modes_hz == approx(PUMP_FOOT.frequencies_hz, rel=0.005)


@pytest.mark.parametrize("blades", [5, 9])
def test_the_passing_of_blades_is_not_taken_for_the_shaft(blades, rng):
    pump = Pump(orders={1: 30, 2: 6, 3: 3} | {blades * n: 8 / n for n in range(1, 7)})
    baseline = commissioned(tuple(pump.orders.items()))
    assert baseline.assess(pump.running(rng)).speed_rpm == approx(1480, rel=0.002)


@pytest.mark.parametrize("is_stated", [False, True])
@pytest.mark.parametrize("speed_rpm", [1110, 1305, 1470, 1500, 1850, 2960])
def test_a_tight_foot_is_healthy_at_another_speed_which_is_reported(speed_rpm, is_stated, rng):
    record = PUMP.but(speed_rpm=speed_rpm).running(rng, is_speed_stated=is_stated)
    found = commissioned().assess(record)
    assert (found.verdict, found.speed_rpm) == ("healthy", approx(speed_rpm, rel=0.002))
    assert not any("hum" in note for note in found.notes)


def test_a_range_of_speeds_can_be_commissioned(rng):
    records = [PUMP.but(speed_rpm=rpm).running(rng) for rpm in np.linspace(1100, 1800, 8)]
    assert source_of(records).machine.speed_hz == approx(1400 / 60, rel=0.01)


@pytest.mark.parametrize("wander", [0, 0.004])
@pytest.mark.parametrize("speed_rpm", [1215, 1305, 1480])
def test_the_usable_lines_are_those_of_the_structure_without_tones(speed_rpm, wander):
    """Order 12, order 4, and orders 10 and 46, sit on modes in turn."""
    pump, source = PUMP.but(speed_rpm=speed_rpm, wander=wander), commissioned().extractor.source
    toneless = pump.but(orders=dict.fromkeys(pump.orders, 0))
    cleaned = source.lines(pump.running(np.random.default_rng(2)))
    _, true = source._spectra(toneless.running(np.random.default_rng(2)))
    for mode_hz in PUMP_FOOT.frequencies_hz:
        near = np.abs(cleaned.frequencies_hz / mode_hz - 1) < 0.1
        assert cleaned.usable[near].mean() > 0.7
        near &= cleaned.usable
        errors = cleaned.responses[:, near] - true[:, 1:][:, near]
        size = np.linalg.norm(true[:, 1:][:, near])
        # The fit takes a few lines' worth of the structure's response along with each tone.
        assert np.linalg.norm(errors) < 0.6 * size
        assert np.linalg.norm(cleaned.responses[:, near]) == approx(size, rel=0.15)


def test_a_lone_tone_is_no_mode(rng):
    source = source_of([PUMP.but(orders={7: 2}, wander=0).running(rng) for _ in range(5)])
    lines = source.lines(PUMP.but(orders={7: 2}, speed_rpm=1400).running(rng))
    assert lines.frequencies_hz[~lines.usable] == approx(7 * 1400 / 60, abs=2)


@pytest.mark.parametrize("damping_ratio", [0.0004, 0.002])
@pytest.mark.parametrize(
    "modes_hz", [(40, 110, 230, 390), (50, 100, 233, 360), 41 * np.arange(1, 8)], ids=str
)
def test_sharp_modes_are_not_tones_even_at_the_mains_or_on_a_cable(modes_hz, damping_ratio, rng):
    sharp = Structure.plain(modes_hz, damping_ratio)
    source = source_of([sharp.shaken(rng, reference=False) for _ in range(20)])
    assert not source.machine.has_tones
    later = [sharp.shifted(-shift).shaken(rng, reference=False) for shift in [0, 0.023] * 10]
    assert [source.lines(record).usable for record in later] == [None] * 20


def test_a_sharp_mode_beside_a_machine_is_kept(rng):
    pump = PUMP.but(structure=replace(PUMP_FOOT, damping_ratios=np.array([4e-4, 1e-3, 0.03, 0.02])))
    pump = pump.but(speed_rpm=1530, noise=3e-4)
    source = source_of([pump.running(rng) for _ in range(10)])
    lines = source.lines(pump.running(rng))
    assert source.machine.speed_hz == approx(25.5, rel=0.002)
    assert lines.usable[np.searchsorted(lines.frequencies_hz, [87, 243, 102])].tolist() == [1, 1, 0]


def test_a_machine_that_comes_after_training_is_left_out_with_a_note(rng):
    baseline = commissioned(orders=())
    found = baseline.assess(PUMP.running(rng))
    assert (found.verdict, found.speed_rpm) == ("healthy", None)
    assert any("tones of a machine" in note for note in found.notes)


@pytest.mark.parametrize("mains_hz", [49.93, 60.1])
@pytest.mark.parametrize("kind", ["noise", "impact", "ambient", "tap"])
def test_hum_gets_a_note(kind, mains_hz, rng):
    structure = Structure.plain((43, 117, 230, 390), samples=8192)
    source = source_of([KINDS[kind](structure, rng) for _ in range(5)])
    record = KINDS[kind](structure, rng)
    assert source.lines(record).tones.notes == ()
    assert f"{mains_hz:.0f} Hz mains hum" in source.lines(humming(record, mains_hz)).tones.notes[0]


def test_the_note_reaches_a_shakers_result(rng):
    structure = Structure.plain()
    found = trained(structure, records=10).assess(humming(structure.shaken(rng), 50))
    assert any("50 Hz mains hum" in note for note in found.notes)


def test_hum_is_removed_and_a_ringing_mode_at_its_harmonic_is_kept():
    times_s = np.arange(4096) / 1024
    ringing = as_signals([np.exp(-3 * times_s) * np.sin(2 * np.pi * 300 * times_s)], 1024, False)
    source = SignalSource.like(ringing)
    cleaned, true = source.lines(humming(ringing, 50.03)), source.lines(ringing).responses
    assert cleaned.hum_hz == approx([50.03, 150.09], abs=0.02)
    assert np.abs(cleaned.responses - true).max() < 0.01 * np.abs(true).max()


def test_tones_are_taken_out_of_amplitude_spectra(rng):
    source = source_of([PUMP.amplitudes(rng) for _ in range(5)], ResponseSource)
    lines = source.lines(PUMP.but(speed_rpm=1465).amplitudes(rng))
    assert lines.tones.orders.speed_hz == approx(1465 / 60, rel=0.002)
    orders = np.searchsorted(lines.frequencies_hz, np.array([1, 2, 3, 4, 12]) * 1465 / 60)
    assert not lines.usable[orders].any()
    assert lines.usable.mean() > 0.9


def test_the_resolved_modes_of_a_cable_stay_in_its_magnitudes(rng):
    cable = Structure.plain(41 * np.arange(1, 8), 0.002)
    responses = [cable.response(rng, phase=False) for _ in range(5)]
    assert source_of(responses, ResponseSource).lines(responses[0]).usable is None


def test_a_speed_channel_states_the_speed(rng):
    record = PUMP.but(speed_rpm=1400).running(rng)
    speeds = np.full((1, record.samples.shape[1]), 1410 / 60, np.float32)
    with_tachometer = replace(
        record,
        channels=(*record.channels, Channel("shaft", "Hz", role="speed")),
        samples=np.vstack([record.samples, speeds]),
    )
    assert commissioned().assess(with_tachometer).speed_rpm == approx(1410)


def test_a_machine_beside_a_shaker_is_taken_out_of_the_responses(rng):
    def shaken():
        record, tones = PUMP_FOOT.shaken(rng), PUMP.but(flow=0).running(rng).samples
        return replace(record, samples=record.samples + np.vstack([0 * tones[0], tones]))

    lines = source_of([shaken() for _ in range(5)]).lines(shaken())
    assert not lines.usable[np.searchsorted(lines.frequencies_hz, [74, 296])].any()
    assert len(lines.tones.orders.powers) == len(lines.tones.orders.floors) == 4

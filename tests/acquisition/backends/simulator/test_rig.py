import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.motion import ModalFilter, Shaker
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.device import DeviceError
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.errors import BadInputError

RATE_HZ = 25600
QUIET = RigDesign(signal_to_noise_db=140)


def white_v(duration_s, rms=0.4):
    return np.random.default_rng(0).normal(0, rms, round(duration_s * RATE_HZ))


def transmissibility(samples, length=4 * RATE_HZ):
    base, tip = samples[:2].astype(float)
    frequencies_hz, cross = signal.csd(base, tip, fs=RATE_HZ, nperseg=length)
    return frequencies_hz, cross / signal.welch(base, fs=RATE_HZ, nperseg=length)[1]


def with_fault(fault, **state):
    """The same record with and without a fault."""
    states = SimulatorState(fault=fault, **state), SimulatorState()
    return [SimulatedRig(RigDesign(), state=each).record().samples for each in states]


def test_the_filter_bank_equals_one_recursion_per_pole():
    poles, residues = np.array([0.999 * np.exp(0.3j), -0.4, 0]), np.array([[1 + 2j, 3, -1j]])
    drive = white_v(0.0401)
    outputs, state = ModalFilter(poles, residues, np.array([0.5])).run(np.full(3, 1j), drive)
    each = np.array([signal.lfilter([1], [1, -p], drive, zi=[p * 1j])[0] for p in poles])
    assert outputs == pytest.approx((residues @ each).real + 0.5 * drive)
    assert state == pytest.approx(each[:, -1])


@pytest.mark.parametrize("path", ["respond", "record"])
def test_the_measured_transmissibility_is_the_models(path):
    rig = SimulatedRig(QUIET)
    samples = rig.respond(white_v(40)) if path == "respond" else rig.record(40).samples
    frequencies_hz, measured = transmissibility(samples)
    band = (frequencies_hz > 60) & (frequencies_hz < 1990)
    s = 2j * np.pi * frequencies_hz[band, None]
    modes = solve_modes(QUIET, rig.state, float(samples[0].std())).lowest(12)
    natural = 2 * np.pi * modes.frequencies_hz
    relative = modes.shares * s / (s**2 + 2 * modes.damping_ratios * natural * s + natural**2)
    errors = abs(measured[band] / (1 / s[:, 0] - relative.sum(axis=1)) - 1)
    assert np.quantile(errors, 0.99) < 0.05


@given(st.lists(st.integers(0, 20_000), max_size=8), st.sampled_from(["none", "dropped_samples"]))
def test_blocks_of_any_size_give_the_same_signal(cuts, fault):
    design, state = RigDesign(response_channels=2), SimulatorState(fault=fault)
    whole, pieces = SimulatedRig(design, state=state), SimulatedRig(design, state=state)
    drive = white_v(20_000 / RATE_HZ)
    joined = np.hstack([pieces.respond(block) for block in np.split(drive, sorted(cuts))])
    assert joined.dtype == np.float32
    np.testing.assert_allclose(joined, whole.respond(drive), rtol=1e-5, atol=1e-7)


def test_adjusting_changes_the_modes_without_a_jump():
    steady, loosened = SimulatedRig(QUIET), SimulatedRig(QUIET)
    drive = white_v(1)
    for rig in (steady, loosened):
        rig.respond(drive[:12_000])
    loosened.adjust(SimulatorState(torque_nm=0.1))
    loosened.catch_up()
    tip = steady.respond(drive[12_000:])[1]
    difference = abs(loosened.respond(drive[12_000:])[1] - tip) / tip.std()
    assert difference[0] < 0.01 < difference.max()


def test_the_joint_softens_with_the_level_that_the_drive_gives():
    rig = SimulatedRig(QUIET)
    samples = rig.respond(white_v(20, rms=1.3))
    frequencies_hz, measured = transmissibility(samples, RATE_HZ * 2)
    near = abs(frequencies_hz - 1750) < 20
    peak_hz = frequencies_hz[near][abs(measured[near]).argmax()]
    assert peak_hz == pytest.approx(rig.true_modes(samples[0].std()).frequencies_hz[5], abs=1)
    assert peak_hz < 1746


def test_the_shaker_colours_the_drive():
    drive = white_v(10)
    frequencies_hz, gain = transmissibility(
        np.array([drive, SimulatedRig(QUIET).respond(drive)[0]]), RATE_HZ
    )
    low, middle, high = np.interp([4, 200, 1800], frequencies_hz, abs(gain))
    assert middle == pytest.approx(20, rel=0.05)
    assert low < 0.2 * middle
    assert 0.5 * middle < high < 0.7 * middle


@pytest.mark.parametrize("band_hz", [(10, 2000), (1.9, 736)])
@pytest.mark.parametrize("rate_hz", [4500, 5120, 6400, 7200, 12_800, 25_600, 204_800])
def test_the_live_shaker_has_its_gain_at_any_sample_rate(band_hz, rate_hz):
    shaker, pulse_v = Shaker(band_hz, rate_hz), np.eye(1, 4 * rate_hz)[0]
    frequencies_hz = np.arange(1, 0.45 * rate_hz, 0.25)
    gains = abs(np.fft.rfft(shaker.shake(pulse_v)))[4 : 4 + len(frequencies_hz)]
    assert abs(20 * np.log10(gains / shaker.gain(frequencies_hz))).max() < 0.1


@pytest.mark.parametrize("level_rms", [4, 12])
def test_a_record_has_its_level_and_35_db_of_noise(level_rms):
    noisy, clean = (SimulatedRig(d).record(60, level_rms).samples for d in (RigDesign(), QUIET))
    assert clean[0].std() == pytest.approx(level_rms, rel=0.01)
    ratios_db = 20 * np.log10(clean.std(axis=1) / (noisy - clean).std(axis=1))
    # The 35 dB are those of a flat base, and the shaker's colouring favours the tip's first mode.
    assert ratios_db == pytest.approx([35, 35 + 4.8], abs=1)


def test_a_record_has_the_colour_that_the_shaker_gives_a_flat_drive():
    rig = SimulatedRig(QUIET)
    live, recorded = (
        signal.welch(base, RATE_HZ, nperseg=512)[1][2:39]
        for base in (rig.respond(white_v(10))[0], rig.record(10).samples[0])
    )
    assert recorded / recorded.mean() == pytest.approx(live / live.mean(), rel=0.2)
    assert recorded[-5:].mean() < 0.5 * recorded[:5].mean()


def test_the_noise_remains_when_the_drive_is_zero():
    base, tip = SimulatedRig(RigDesign()).respond(np.zeros(RATE_HZ))
    assert base.std() == pytest.approx(4 / 10 ** (35 / 20), rel=0.03)
    assert tip.std() > 1e-3


def test_records_are_settled_and_not_periodic():
    rig = SimulatedRig(QUIET)
    tips = np.array([rig.record(0.5).samples[1] for _ in range(150)])
    assert tips[:, :2000].std() == pytest.approx(
        SimulatedRig(QUIET).record(90).samples[1].std(), 0.15
    )
    assert (tips[:, 0] - tips[:, -1]).std() > 10 * np.diff(tips).std()


def test_the_seed_fixes_the_records():
    first, again, other = (SimulatedRig(RigDesign(seed=n)).record(0.1).samples for n in (1, 1, 2))
    assert np.array_equal(first, again)
    assert abs(np.corrcoef(first[0], other[0])[0, 1]) < 0.2


def test_a_slow_structure_can_be_sampled_slowly():
    design = RigDesign(structure="cantilever", length_mm=6000, mode_count=3, response_channels=3)
    rig = SimulatedRig(design, sample_rate_hz=16)
    record = rig.record(duration_s=2000)
    assert [channel.name for channel in record.channels] == ["base", "tip", "point2", "point3"]
    frequencies_hz, power = signal.welch(record.samples[1], fs=16, nperseg=8192)
    assert frequencies_hz[power.argmax()] == pytest.approx(4.077 / 36, rel=0.03)


def test_a_rate_below_the_first_mode_is_refused():
    with pytest.raises(BadInputError, match="too slow"):
        SimulatedRig(RigDesign(), sample_rate_hz=40)


@pytest.mark.parametrize("channel", [0, 1])
def test_a_dead_sensor_gives_next_to_nothing_and_spares_the_other(channel):
    faulty, sound = with_fault("dead_sensor", fault_channel=channel)
    assert 0 < faulty[channel].std() < 0.003 * sound[channel].std()
    assert np.array_equal(faulty[1 - channel], sound[1 - channel])


def test_a_fallen_accelerometer_reads_only_noise_while_the_beam_shakes():
    faulty, sound = with_fault("fallen_accelerometer")
    assert faulty[0].std() < 0.02 * sound[0].std()
    assert np.array_equal(faulty[1], sound[1])


def test_a_clipped_sensor_has_flat_tops():
    faulty, _ = with_fault("clipped_sensor", fault_channel=0)
    assert (abs(faulty[0]) == abs(faulty[0]).max()).mean() == pytest.approx(0.134, abs=0.02)


def test_a_noisy_sensor_is_26_db_noisier():
    faulty, sound = with_fault("noisy_sensor", fault_channel=0)
    assert (faulty[0] - sound[0]).std() == pytest.approx(0.35 * 4, rel=0.03)


def test_a_gain_change_scales_the_channel():
    faulty, sound = with_fault("gain_change")
    np.testing.assert_allclose(faulty[1], 0.7 * sound[1], rtol=1e-6)


def test_hum_is_at_the_mains_frequency_and_its_odd_harmonics():
    faulty, sound = with_fault("mains_hum")
    lines = np.argsort(-abs(np.fft.rfft(faulty[1] - sound[1])))[:3]
    assert lines / 2.5 == pytest.approx([50, 150, 250])


def test_dropped_samples_splice_the_record():
    faulty, sound = with_fault("dropped_samples")
    assert abs(np.diff(faulty[1])).max() > 3 * abs(np.diff(sound[1])).max()


def test_a_lost_device_fails_until_it_is_back():
    rig = SimulatedRig(RigDesign(), state=SimulatorState(fault="lost_device"))
    with pytest.raises(DeviceError, match="lost"):
        rig.respond(np.zeros(10))
    rig.adjust(rig.state.changed(fault=None))
    assert rig.respond(np.zeros(10)).shape == (2, 10)


def test_the_floor_shakes_a_rig_that_only_listens():
    design = AcquisitionSettings(excitation={"kind": "listen"}).device.design
    rig = SimulatedRig(design)

    frequencies_hz, density = signal.welch(rig.respond(np.zeros(RATE_HZ))[0], RATE_HZ)
    in_band = density[(frequencies_hz > rig.band_hz[0]) & (frequencies_hz < rig.band_hz[1])]
    assert np.sqrt(in_band.mean() * np.ptp(rig.band_hz)) == pytest.approx(2, rel=0.05)
    assert not AcquisitionSettings().device.design.ambient_rms


@pytest.mark.parametrize("rate_hz", [5120, 25_600, 102_400])
def test_only_the_floors_part_in_the_band_softens_the_joint(rate_hz):
    rig = SimulatedRig(RigDesign(ambient_rms=8, signal_to_noise_db=140), rate_hz)
    base, tip = rig.respond(np.zeros(10 * rate_hz)).astype(float)
    frequencies_hz, cross = signal.csd(base, tip, rate_hz, nperseg=rate_hz)
    gains = abs(cross) / signal.welch(base, rate_hz, nperseg=rate_hz)[1]
    weights = gains**6 * (abs(frequencies_hz - 1730) < 100)
    true_hz = rig.true_modes(8).frequencies_hz[5]
    assert np.average(frequencies_hz, weights=weights) == pytest.approx(true_hz, abs=0.3)


@pytest.mark.parametrize(("shaken_s", "first_blow_s"), [(0, 10), (3.3, 13.3)])
def test_the_automatic_hammer_keeps_its_time_in_blocks_of_any_size(shaken_s, first_blow_s):
    rate_hz, design = 512, RigDesign(hammer="automatic", damping_ratio=0.02)
    drive_v = 0.1 * (np.arange(60 * rate_hz) < shaken_s * rate_hz)

    def force_n(block_count):
        rig = SimulatedRig(design, rate_hz)
        return np.hstack([rig.respond(each)[-1] for each in np.array_split(drive_v, block_count)])

    whole_n = force_n(1)
    assert np.argmax(whole_n > 0.02 * whole_n.max()) / rate_hz == pytest.approx(first_blow_s, 1e-3)
    for block_count in (7, 600):
        assert np.array_equal(force_n(block_count), whole_n)

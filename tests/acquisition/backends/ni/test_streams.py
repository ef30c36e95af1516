import numpy as np
import pytest

from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings, wired_sensors
from boltwatch.acquisition.backends.ni.device import NiDevice
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.device import DeviceError, Recovery

RATE_HZ = 25600
DRIVE_V = np.random.default_rng(0).normal(0, 0.5, 7 * RATE_HZ)
SETTLED = slice(6 * RATE_HZ, None)


def measure(design, **tip_changes):
    """Play the drive, and return what the backend reads, in blocks of uneven size."""
    with Emulator(design, speed=0) as emulator:
        settings = emulated_ni_settings(emulator.address, design)
        base, tip, *others = settings.sensors
        sensors = (base, tip.model_copy(update=tip_changes), *others)
        device = NiDevice(settings.model_copy(update={"sensors": sensors, "link_timeout_s": 60}))
        stream, shaker = device.open_input(RATE_HZ, 7), device.open_output(RATE_HZ, 7, 5)
        shaker.write(DRIVE_V)
        stream.start()
        shaker.start()
        emulator.advance(7)
        blocks = [stream.read(count) for count in (6 * RATE_HZ + 1000, 7, RATE_HZ - 1007)]
        device.close()
    return np.hstack(blocks)[:, SETTLED]


def test_each_channel_reads_the_rigs_motion_in_si_units():
    """Six channels span two modules, and the first reply is over gRPC's usual 4 MiB."""
    design = RigDesign(response_channels=5)
    truth = SimulatedRig(design).respond(DRIVE_V)[:, SETTLED]
    error = np.abs(measure(design) - truth).max(axis=1)
    assert np.all(error < 1e-3 * truth.std(axis=1))


def test_a_hammer_is_powered_and_read_in_newtons():
    design = RigDesign(hammer="manual")
    truth = SimulatedRig(design).respond(DRIVE_V)[-1, SETTLED]
    assert np.corrcoef(force := measure(design)[-1], truth)[0, 1] > 0.99
    assert force.std() == pytest.approx(truth.std(), rel=0.01)


def test_polarity_scale_and_delay_apply_to_their_own_sensor():
    design = RigDesign()
    scale = wired_sensors(design)[1].scale_mm_per_s_per_v
    plain = measure(design)
    changed = measure(design, polarity=-1, scale_mm_per_s_per_v=3 * scale, delay_s=32 / RATE_HZ)
    np.testing.assert_allclose(changed[1], -3 * plain[1], rtol=1e-5)
    np.testing.assert_array_equal(changed[0, 32:], plain[0, :-32])


@pytest.mark.parametrize(("iepe", "step_m_s2"), [(True, 470), (False, 0)])
def test_only_an_iepe_accelerometer_is_powered(emulator, new_device, iepe, step_m_s2):
    base, tip = wired_sensors(RigDesign())
    stream = new_device(sensors=[base.model_copy(update={"iepe": iepe}), tip]).open_input(25600, 1)
    stream.start()
    emulator.advance(0.01)
    offsets = stream.read(256).mean(axis=1)
    assert offsets[0] == pytest.approx(step_m_s2, abs=10)
    assert offsets[1] == pytest.approx(0, abs=0.01)


def test_the_granted_rates_are_read_back(device):
    assert device.open_input(8000, 1).sample_rate_hz == pytest.approx(51200 / 6)
    assert device.open_output(51200, 1, 1).sample_rate_hz == pytest.approx(80e6 / 1562)


def test_a_slow_input_does_not_coarsen_the_outputs_staircase(device):
    assert device.open_output(5120, 1, 1).sample_rate_hz == 25600


@pytest.mark.parametrize("value", [np.nan, np.inf, 2.01])
def test_a_bad_drive_sample_never_reaches_the_output(
    device, start_streams, emulator, control, value
):
    _, shaker = start_streams(device)
    with pytest.raises(DeviceError) as caught:
        shaker.write(np.array([0.5, value]))
    emulator.advance(1)
    assert caught.value.recovery is Recovery.STOP
    assert control.counters().peak_v == 1


def test_a_closed_stream_cannot_reach_its_successor(device, start_streams):
    old = start_streams(device)
    for stream in old:
        stream.close()
    _, shaker = start_streams(device)
    with pytest.raises(DeviceError, match="closed"):
        old[1].write(np.ones(100))
    assert shaker.queued_samples() == 7680


def test_a_listening_rig_leaves_the_output_module_alone(device, new_device, start_streams, control):
    sensors, _ = start_streams(device)
    sensors.close()
    listener = new_device(output_channel=None)
    listener.connect()
    listener.zero_output()
    listener.open_input(25600, 1).start()
    assert control.counters().is_generating
    with pytest.raises(DeviceError, match="output_channel"):
        listener.open_output(25600, 1, 1)

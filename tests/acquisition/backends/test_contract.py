"""What the worker relies on, for every backend that can shake.

To include real hardware, switch the amplifier off and set BOLTWATCH_TEST_CONFIG to a configuration
file whose first rig is that hardware. Its output then carries at most 20 mV.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from boltwatch.acquisition.backends.emulator.control import EmulatorControl
from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.ni.device import NiDevice
from boltwatch.acquisition.backends.simulator import device as simulator
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.device import DeviceError, Recovery
from boltwatch.acquisition.worker.station import Station
from boltwatch.service.config.schema import load_config
from tests.waiting import wait_for

RATE_HZ = 25600
BLOCK = 2560
LIMIT_V = 0.02
BLOCK_V = np.full(BLOCK, LIMIT_V / 2)


@pytest.fixture
def simulated():
    device = simulator.SimulatedDevice(RigDesign(), SimulatorState(), speed=100)
    return Station(device), lambda: device.output_v


@pytest.fixture
def emulated():
    with Emulator(speed=5, clock_drift_ppm=100) as emulator:
        settings = emulated_ni_settings(emulator.address, RigDesign())
        device = NiDevice(settings.model_copy(update={"link_timeout_s": 20}))
        yield Station(device), EmulatorControl(emulator.address).output_v


@pytest.fixture
def hardware():
    if "BOLTWATCH_TEST_CONFIG" not in os.environ:
        pytest.skip("BOLTWATCH_TEST_CONFIG names no hardware")
    settings = load_config(Path(os.environ["BOLTWATCH_TEST_CONFIG"])).rigs[0].acquisition.device
    return Station(NiDevice(settings), settings.identity), None


@pytest.fixture(params=["simulated", "emulated", "hardware"])
def backend(request):
    station, output_v = request.getfixturevalue(request.param)
    with station.connected() as device:
        yield SimpleNamespace(device=device, output_v=output_v)
        device.zero_output()


@pytest.fixture
def sensors(backend):
    with closing(backend.device.open_input(RATE_HZ, buffer_s=100)) as stream:
        yield stream


@pytest.fixture
def shaker(backend):
    with closing(backend.device.open_output(RATE_HZ, queue_s=30, limit_v=LIMIT_V)) as stream:
        yield stream


def fill(shaker):
    """Queue all 30 s, so that a slow test cannot starve the output."""
    for _ in range(10):
        shaker.write(np.tile(BLOCK_V, 30))


def test_both_streams_tell_the_rate_that_they_were_granted(sensors, shaker):
    assert sensors.sample_rate_hz == pytest.approx(RATE_HZ, rel=1e-6)
    assert shaker.sample_rate_hz == pytest.approx(RATE_HZ, rel=1e-3)


def test_blocks_are_whole_and_in_si_units(sensors):
    assert {channel.unit for channel in sensors.channels} <= {"m/s2", "m/s"}
    sensors.start()
    for count in (BLOCK, 1, 3 * BLOCK + 7):
        block = sensors.read(count)
        assert (block.shape, block.dtype) == ((len(sensors.channels), count), np.float32)
        for channel, samples in zip(sensors.channels, block, strict=True):
            assert np.abs(samples).max() <= 1.05 * channel.full_scale


def test_no_channel_repeats_another_or_itself(sensors):
    sensors.start()
    rows = np.vstack([sensors.read(BLOCK), sensors.read(BLOCK)])
    assert len(np.unique(rows, axis=0)) == len(rows)


def test_the_queue_waits_for_the_start_and_then_drains(sensors, shaker):
    fill(shaker)
    assert shaker.queued_samples() == 300 * BLOCK
    shaker.start()
    sensors.start()
    sensors.read(2 * BLOCK)
    assert 0 < shaker.queued_samples() < 299 * BLOCK


def test_a_write_to_a_full_queue_waits_for_room(sensors, shaker):
    fill(shaker)
    shaker.start()
    sensors.start()
    with ThreadPoolExecutor() as threads:
        writing = threads.submit(shaker.write, np.tile(BLOCK_V, 3))
        sensors.read(5 * BLOCK)
        writing.result()
    assert shaker.queued_samples() < 301 * BLOCK


def test_an_output_that_runs_dry_fails_rather_than_repeat(sensors, shaker, monkeypatch):
    monkeypatch.setattr(simulator, "_PATIENCE_S", 0)
    shaker.write(BLOCK_V)
    shaker.start()
    sensors.start()
    with pytest.raises(DeviceError) as caught:
        sensors.read(3 * BLOCK)
        shaker.write(BLOCK_V)
    assert caught.value.recovery is Recovery.RESTART


@pytest.mark.parametrize("value_v", [1.1 * LIMIT_V, -1.1 * LIMIT_V, np.nan])
def test_a_sample_beyond_the_limit_is_refused(shaker, value_v):
    with pytest.raises(DeviceError) as caught:
        shaker.write(np.append(BLOCK_V, value_v))
    assert caught.value.recovery is Recovery.STOP


def test_a_closed_output_holds_its_value_until_it_is_zeroed(backend, sensors, shaker):
    if backend.output_v is None:
        pytest.skip("a real output needs a voltmeter")
    fill(shaker)
    shaker.start()
    sensors.start()
    sensors.read(BLOCK)
    shaker.close()
    assert backend.output_v() == BLOCK_V[0]
    backend.device.zero_output()
    assert backend.output_v() == 0


def test_a_cut_drops_the_queue_and_frees_a_write_that_waits(backend, sensors, shaker):
    fill(shaker)
    shaker.start()
    sensors.start()
    sensors.read(BLOCK)
    with ThreadPoolExecutor() as threads:
        writing = threads.submit(shaker.write, np.tile(BLOCK_V, 50))
        wait_for(lambda: shaker.queued_samples() > 300 * BLOCK or writing.done())
        had_stopped = backend.device.cut_output()
        assert isinstance(writing.exception(), DeviceError | None)
    assert not had_stopped
    assert backend.output_v is None or backend.output_v() == 0


def test_a_cut_tells_of_an_output_that_had_run_dry(backend, sensors, shaker):
    if isinstance(backend.device, simulator.SimulatedDevice):
        pytest.skip("simulated time waits for the drive")
    shaker.write(np.append(BLOCK_V, 0))
    shaker.start()
    sensors.start()
    sensors.read(5 * BLOCK)
    assert backend.device.cut_output()


def test_samples_that_wait_are_counted(backend, sensors):
    if isinstance(backend.device, simulator.SimulatedDevice):
        pytest.skip("simulated samples are made when they are read")
    sensors.start()
    wait_for(lambda: sensors.unread_samples() >= 5 * BLOCK, timeout_s=30)


def test_everything_closes_twice_and_opens_again(backend, sensors, shaker):
    device = backend.device
    sensors.start()
    for closable in (sensors, sensors, shaker, shaker, device, device):
        closable.close()
    device.connect()
    device.zero_output()
    with closing(device.open_input(RATE_HZ, buffer_s=100)) as again:
        again.start()
        assert again.read(BLOCK).shape[1] == BLOCK

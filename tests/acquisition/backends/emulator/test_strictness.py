"""The emulator under plain `nidaqmx`, making the mistakes that real modules punish."""

from contextlib import contextmanager

import grpc
import nidaqmx
import numpy as np
import pytest
from nidaqmx.constants import AcquisitionType, Coupling, RegenerationMode
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.stream_writers import AnalogSingleChannelWriter

from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.records.errors import BadInputError

CONTINUOUS = {"sample_mode": AcquisitionType.CONTINUOUS}


@pytest.fixture
def emulator():
    with Emulator(speed=0, clock_drift_ppm=100) as emulator:
        yield emulator


@pytest.fixture
def new_task(emulator):
    with grpc.insecure_channel(emulator.address) as channel:
        yield lambda: nidaqmx.Task(grpc_options=nidaqmx.GrpcSessionOptions(channel, ""))


@contextmanager
def status(code):
    with pytest.raises(nidaqmx.DaqError) as caught:
        yield caught
    assert caught.value.error_code == code


def as_input(task, rate_hz=25600, current_a=0.002):
    task.ai_channels.add_ai_accel_chan("cDAQ1Mod1/ai0", current_excit_val=current_a)
    task.ai_channels.add_ai_voltage_chan("cDAQ1Mod1/ai1")
    task.timing.cfg_samp_clk_timing(rate_hz, **CONTINUOUS)
    return task


def as_output(task, buffer_size=None, terminal="ao0"):
    task.ao_channels.add_ao_voltage_chan(f"cDAQ1Mod2/{terminal}")
    task.timing.cfg_samp_clk_timing(25600, **CONTINUOUS)
    if buffer_size:
        task.out_stream.regen_mode = RegenerationMode.DONT_ALLOW_REGENERATION
        task.out_stream.output_buf_size = buffer_size
    return task, AnalogSingleChannelWriter(task.out_stream).write_many_sample


@pytest.mark.parametrize(("asked_hz", "divisor"), [(25600, 2), (25601, 1), (8000, 6), (100, 31)])
def test_a_rate_moves_up_the_ladder(new_task, asked_hz, divisor):
    assert as_input(new_task(), asked_hz).timing.samp_clk_rate == pytest.approx(51200 / divisor)


@pytest.mark.parametrize("mistake", [{"rate_hz": 60000}, {"current_a": 0.004}])
def test_an_impossible_setting_is_refused_at_the_start(new_task, mistake):
    task = as_input(new_task(), **mistake)
    with status(-200077):
        task.start()


def test_iepe_needs_ac_coupling(new_task):
    task = as_input(new_task())
    task.ai_channels.add_ai_accel_chan(
        "cDAQ1Mod1/ai2", current_excit_val=0.002
    ).ai_coupling = Coupling.DC
    with status(-200077):
        task.start()


def test_an_input_tells_nothing_until_it_has_a_clock(new_task):
    task = new_task()
    task.ai_channels.add_ai_voltage_chan("cDAQ1Mod1/ai0")
    with status(-201087):
        _ = task.in_stream.num_chans


def test_a_module_is_reserved_whole_until_its_task_stops(new_task):
    first, write_first = as_output(new_task(), 100)
    _, write_second = as_output(new_task(), 100, "ao1")
    write_first(np.ones(100))
    with status(-50103):
        write_second(np.ones(100))
    first.stop()
    assert write_second(np.ones(100)) == 100


def test_an_output_cannot_start_empty_or_be_overfilled(new_task):
    task, write = as_output(new_task(), 100)
    with status(-200462):
        task.start()
    with status(-200293):
        write(np.ones(101))


def test_by_default_an_output_repeats_for_ever(new_task, emulator, control):
    task, write = as_output(new_task())
    write(np.linspace(0, 1, 1000))
    task.start()
    emulator.advance(10)
    assert (control.counters().is_generating, control.counters().underflows) == (True, 0)


def test_a_write_that_times_out_tells_how_much_it_queued(new_task, emulator):
    task, write = as_output(new_task(), 1000)
    write(np.ones(1000))
    task.start()
    emulator.advance(0.01)
    with status(-200292) as caught:
        write(np.ones(1000), timeout=0)
    assert caught.value.samps_per_chan_written == 256


def test_a_read_that_times_out_is_packed_at_the_front(new_task, emulator):
    task = as_input(new_task())
    task.start()
    emulator.advance(0.01)
    block = np.full((2, 1000), np.nan)
    with status(-200284) as caught:
        AnalogMultiChannelReader(task.in_stream).read_many_sample(block, 1000, timeout=0)
    assert caught.value.samps_per_chan_read == 256
    assert np.isfinite(block).sum(axis=1).tolist() == [512, 0]


def test_the_two_clocks_drift_apart(new_task, emulator, control):
    task, write = as_output(new_task())
    write(np.zeros(1000))
    task.start()
    as_input(new_task()).start()
    emulator.advance(3.90625)
    counters = control.counters()
    assert (counters.samples_acquired, counters.samples_generated) == (100_000, 100_010)


def test_an_impossible_state_is_refused_and_changes_nothing(control):
    control.adjust(SimulatorState(torque_nm=0.3))
    with pytest.raises(BadInputError, match="fault_channel"):
        control.adjust(SimulatorState(fault_channel=9))
    assert control.state() == SimulatorState(torque_nm=0.3)


def test_a_port_is_never_shared(emulator):
    with pytest.raises(BadInputError, match="in use"):
        Emulator(port=int(emulator.address.rpartition(":")[2]))

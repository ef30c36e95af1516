import nidaqmx
import numpy as np
import pytest

from boltwatch.acquisition.backends.emulator.wiring import wired_sensors
from boltwatch.acquisition.backends.ni.errors import driver_errors
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.device import DeviceError, Recovery

RESTART, RECONNECT, STOP = Recovery.RESTART, Recovery.RECONNECT, Recovery.STOP

CASES = [
    ((-200279, -200361, -200010, -200714, -200283, -209829), "read", RESTART, "overflowed"),
    ((-200284,), "read", RESTART, "no whole block"),
    ((-200290, -200291, -200621, -200016, -200018), "write", RESTART, "ran dry"),
    ((-200292,), "write", RESTART, "no whole block"),
    ((-200561,), "write", STOP, "bug"),
    ((-50103, -200022, -201105, -89137), "start", RECONNECT, "Another task"),
    ((-200089,), "create", RECONNECT, "earlier task"),
    ((-200088,), "read", RECONNECT, "has gone"),
    ((-88709, -88710, -200045, -50405), "read", RECONNECT, "reset or removed"),
    ((-50400, -50808), "start", RECONNECT, "cut off"),
    ((-201250, -201251, -201252, -201253, -201390, -201401), "create", RECONNECT, "Ethernet"),
    ((-201388, -201420), "start", RECONNECT, "Reserve it"),
    ((-88705, -88708, -201003, -200324, -89130), "start", RECONNECT, "absent"),
    ((-200220, -200170), "create", STOP, "Found: cDAQ1 "),
    ((-200077, -200452, -201087), "start", STOP, "does not support"),
    ((-50150, -50152), "write", STOP, "faulty"),
    ((-12345,), "read", RECONNECT, "doctor"),
    ((-12345,), "write", RECONNECT, "doctor"),
    ((-12345,), "follow", RECONNECT, "doctor"),
    ((-12345,), "start", STOP, "doctor"),
]


@pytest.mark.parametrize(
    ("code", "call", "recovery", "advice"), [(c, *rest) for codes, *rest in CASES for c in codes]
)
def test_each_status_has_its_recovery_and_the_rig_then_works(
    device, start_streams, control, code, call, recovery, advice
):
    control.inject(code, call, after=1 if call == "write" else 0)
    with pytest.raises(DeviceError, match=advice) as caught:
        sensors, shaker = start_streams(device)
        sensors.read(2560)
        shaker.write(np.ones(2560))
    assert caught.value.recovery is recovery
    assert str(code) in str(caught.value)

    control.restart_server()
    device.zero_output()
    assert control.output_v() == 0
    assert start_streams(device)[0].read(2560).shape == (2, 2560)


def test_the_status_outlives_a_long_text():
    text = "The driver offers one more remedy.\n" * 30 + "\nStatus Code: -200290"
    with pytest.raises(DeviceError) as caught, driver_errors("write the drive"):
        raise nidaqmx.DaqError(text, -200290)
    assert "-200290" in str(caught.value)
    assert len(str(caught.value)) < len(text)


def test_a_slow_reader_overflows(device, start_streams, emulator):
    sensors, _ = start_streams(device)
    emulator.advance(2)
    with pytest.raises(DeviceError, match="-200279"):
        sensors.read(2560)


def test_a_slow_writer_leaves_its_last_value_until_it_is_zeroed(
    device, start_streams, emulator, control
):
    _, shaker = start_streams(device)
    emulator.advance(0.31)
    assert shaker.queued_samples() == 0
    with pytest.raises(DeviceError, match="-200290"):
        shaker.write(np.ones(100))
    shaker.close()
    assert control.output_v() == 1
    device.zero_output()
    assert control.output_v() == 0


def test_a_warning_is_shown_and_the_block_is_kept(device, start_streams, control):
    sensors, _ = start_streams(device)
    control.inject(200005)
    with pytest.warns(nidaqmx.DaqWarning, match="200005"):
        assert sensors.read(2560).shape == (2, 2560)


def test_a_task_that_would_not_close_is_out_of_reach_so_zeroing_resets_its_module(
    device, start_streams, control
):
    _, shaker = start_streams(device)
    control.inject(-50150, "clear")
    shaker.close()
    assert control.counters().is_generating
    device.zero_output()
    assert (control.output_v(), control.counters().is_generating) == (0, False)
    assert control.counters().resets == 1
    with pytest.raises(DeviceError, match="restart the gRPC server"):
        device.open_output(25600, 1, 1)


def test_zeroing_falls_back_to_a_reset(device, start_streams, control):
    start_streams(device)[1].close()
    control.inject(-50150, "zero")
    device.zero_output()
    assert (control.output_v(), control.counters().resets) == (0, 1)


@pytest.mark.parametrize("code", [-50103, -201105])
def test_zeroing_never_resets_a_module_that_another_program_holds(device, control, code):
    control.inject(code, "zero")
    with pytest.raises(DeviceError, match="Another task"):
        device.zero_output()
    assert (control.counters().resets, control.counters().tasks) == (0, [])


@pytest.mark.parametrize("channel", ["cDAQ1Mod7/ai0", "cDAQ1Mod1/ai4", "cDAQ1Mod2/ai0"])
def test_a_wrong_channel_lists_those_that_exist(new_device, control, channel):
    sensor = wired_sensors(RigDesign())[0].model_copy(update={"channel": channel})
    with pytest.raises(DeviceError, match=r"cDAQ1Mod1 \(NI 9234: ai0, ai1, ai2, ai3\)") as caught:
        new_device(sensors=[sensor]).open_input(25600, 1)
    assert caught.value.recovery is STOP
    assert control.counters().tasks == []


def test_an_input_module_in_use_is_reported_before_anything_starts(device, new_device, control):
    device.open_input(25600, 1)
    with pytest.raises(DeviceError, match="Another task holds the module") as caught:
        new_device(output_channel=None).open_input(25600, 1)
    assert caught.value.recovery is RECONNECT
    assert len(control.counters().tasks) == 1


def test_a_name_that_has_worked_is_waited_for(device, control):
    device.open_input(25600, 1).close()
    control.inject(-200220, "create")
    with pytest.raises(DeviceError) as caught:
        device.open_input(25600, 1)
    assert caught.value.recovery is RECONNECT


def test_a_removed_device_is_zeroed_when_it_returns(device, start_streams, control):
    sensors, shaker = start_streams(device)
    control.adjust(SimulatorState(fault="lost_device"))
    with pytest.raises(DeviceError, match="removed"):
        sensors.read(100)
    shaker.close()
    with pytest.raises(DeviceError) as caught:
        device.zero_output()
    assert caught.value.recovery is RECONNECT
    control.adjust(SimulatorState())
    device.zero_output()
    assert control.output_v() == 0

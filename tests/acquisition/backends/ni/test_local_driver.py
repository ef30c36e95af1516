"""The ctypes path of `nidaqmx`, down to a stand-in for NI's C library."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest
from nidaqmx import _lib, errors
from nidaqmx.constants import TaskMode

from boltwatch.acquisition.backends.emulator.wiring import OUTPUT_CHANNEL, wired_sensors
from boltwatch.acquisition.backends.ni.device import NiDevice
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.device import DeviceError, Recovery

SETTINGS = NiSettings(output_channel=OUTPUT_CHANNEL, sensors=wired_sensors(RigDesign()))


class CFunction:
    """Converts its arguments by the types that `nidaqmx` declares, as ctypes does."""

    argtypes = None

    def __init__(self, name, library):
        self.name, self.library = name, library

    def __call__(self, *arguments):
        for argtype, argument in zip(self.argtypes, arguments, strict=False):
            argtype.from_param(argument)
        self.library.calls.setdefault(self.name, []).append(arguments)
        match self.name, arguments:
            case "GetTimingAttribute", (*_, rate):
                rate._obj.value = 25600.0
            case "CreateAIAccelChan" | "CreateAOVoltageChan", _:
                self.library.channel_type = 10100 if "AI" in self.name else 10102
            case "GetChanAttribute", (_, _, attribute, value) if attribute == 0x187F:
                value._obj.value = self.library.channel_type
            case "ReadAnalogF64", (_, count, _, _, array, _, samples_read, _):
                array[:] = [[1.0], [2.0]]
                samples_read._obj.value = count - self.library.shortfall
            case "WriteAnalogF64", (_, count, *_, samples_written, _):
                samples_written._obj.value = count - self.library.shortfall
        return 0


@pytest.fixture
def library(monkeypatch):
    library = SimpleNamespace(calls={}, shortfall=0)

    class Exports:
        def __getattr__(self, name):
            if name == "DAQmxInternalGetLastCreatedChan":
                raise AttributeError(name)
            return vars(self).setdefault(name, CFunction(name.removeprefix("DAQmx"), library))

    importer = _lib.DaqFunctionImporter(Exports())
    for name, value in {"_windll": importer, "_cdll": importer, "_encoding": "utf-8"}.items():
        monkeypatch.setattr(_lib.lib_importer, name, value)
    return library


@pytest.fixture
def streams(library):
    device = NiDevice(SETTINGS)
    device.connect()
    device.zero_output()
    streams = device.open_input(25600, 1), device.open_output(25600, 1, 2)
    yield streams
    for stream in streams:
        stream.close()
    assert len(library.calls["ClearTask"]) == len(library.calls["CreateTask"]) == 3


@pytest.mark.parametrize(
    "drive_v",
    [np.linspace(0, 1, 20)[::2], np.linspace(0, 1, 10)[::-1], np.linspace(0, 1, 10, dtype="f4")],
    ids=["strided", "reversed", "float32"],
)
def test_a_drive_in_any_layout_suits_the_c_library(library, streams, drive_v):
    streams[1].write(drive_v)
    np.testing.assert_array_equal(library.calls["WriteAnalogF64"][0][5], drive_v)

    array_type = _lib.lib_importer.windll.DAQmxWriteAnalogF64.argtypes[5]
    with pytest.raises((TypeError, ctypes.ArgumentError)):
        array_type.from_param(drive_v)


def test_a_read_is_scaled_from_g_and_volts(streams):
    block = streams[0].read(10)
    assert block[:, 0] == pytest.approx([9.80665, 2 * SETTINGS.sensors[1].si_per_v])


def test_the_accelerometer_gets_2_ma_and_the_output_its_limit(library, streams):
    assert library.calls["CreateAIAccelChan"][0][-2] == 0.002
    assert library.calls["CreateAOVoltageChan"][-1][3:5] == (-2, 2)
    assert library.calls["WriteAnalogScalarF64"][0][3] == 0


def test_a_cut_aborts_the_output_and_then_writes_0_v(library):
    device = NiDevice(SETTINGS)
    shaker = device.open_output(25600, 1, 2)
    library.calls.clear()

    assert not device.cut_output()
    order = [name for name in library.calls if name.startswith(("TaskControl", "Clear", "Write"))]
    assert order == ["TaskControl", "ClearTask", "WriteAnalogScalarF64"]
    assert library.calls["TaskControl"][0][1] == TaskMode.TASK_ABORT.value
    with pytest.raises(DeviceError, match="closed"):
        shaker.write(np.zeros(10))


def test_a_short_block_without_an_error_is_still_refused(library, streams):
    library.shortfall = 1
    with pytest.raises(DeviceError, match="9 of 10"):
        streams[0].read(10)
    with pytest.raises(DeviceError, match="9 of 10"):
        streams[1].write(np.zeros(10))


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (errors.DaqNotFoundError, "no working NI-DAQmx driver"),
        (OSError, "no working NI-DAQmx driver"),
        (errors.DaqNotSupportedError, "Windows and Linux only"),
        (errors.DaqFunctionNotSupportedError, "too old"),
    ],
)
def test_an_unusable_driver_says_what_to_install(monkeypatch, error, advice):
    def load():
        raise error("as nidaqmx words it")

    monkeypatch.setattr(_lib.lib_importer, "_windll", None)
    monkeypatch.setattr(_lib.lib_importer, "_cdll", None)
    monkeypatch.setattr(_lib.lib_importer, "_import_lib", load)
    with pytest.raises(DeviceError, match=advice) as caught:
        NiDevice(SETTINGS).connect()
    assert caught.value.recovery is Recovery.STOP

from contextlib import closing

import pytest
from pydantic import ValidationError

from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.ni.device import NiDevice
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.ni.thermometers import NiThermometers
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.checkup.findings import check_installation, check_thermometers

DESIGN = RigDesign(thermometers=("clamp", "air", "beam"))
WARM = SimulatorState(temperature_c=25, clamp_warming_k=10)


@pytest.fixture
def emulator():
    with Emulator(DESIGN, WARM, speed=20) as emulator:
        yield emulator


def wiring(address="localhost", **changes_to_last):
    table = emulated_ni_settings(address, DESIGN).model_dump() | {"link_timeout_s": 20}
    table["sensors"][-1].update(changes_to_last)
    return NiSettings.model_validate(table)


def test_thermocouples_and_rtds_share_one_task_which_a_successor_clears(emulator):
    settings = wiring(emulator.address)
    with closing(NiThermometers(settings)) as dead, closing(NiThermometers(settings)) as successor:
        dead.read()
        readings_c = successor.read()
        assert emulator.counters().tasks == ["boltwatch_cdaq1mod2_thermometers"]
    assert readings_c == pytest.approx({"air": 25, "clamp": 35, "beam": 28.25}, abs=0.1)
    assert emulator.counters().tasks == []


def test_connecting_clears_a_dead_workers_thermometers_but_not_our_own(emulator):
    settings = wiring(emulator.address)
    with (
        closing(NiThermometers(settings)) as dead,
        closing(NiThermometers(settings)) as own,
        closing(NiDevice(settings)) as device,
    ):
        dead.read()
        device.connect()
        assert emulator.counters().tasks == []
        own.read()
        device.connect()
        assert emulator.counters().tasks == ["boltwatch_cdaq1mod2_thermometers"]


@pytest.mark.parametrize(
    ("fault", "changes", "complaint"),
    [
        ("none", {}, None),
        ("open", {}, "problem: The thermometer 'clamp' reads 1372 °C, so it is open"),
        ("stuck", {}, "may be stuck"),
        ("lost_module", {}, "The module is absent"),
        ("none", {"channel": "cDAQ1Mod4/ai3"}, "'beam' reads 1372 °C"),
        ("none", {"channel": "cDAQ1Mod9/ai0"}, "no such module"),
    ],
)
def test_the_doctor_names_each_fault(emulator, fault, changes, complaint):
    emulator.adjust(WARM.changed(thermometer_fault=fault))
    settings = wiring(emulator.address, **changes)
    findings = [*check_installation(settings), *check_thermometers(NiThermometers(settings))]
    complaints = [f"{each.severity}: {each.text}" for each in findings if each.severity != "ok"]
    assert [complaint in each for each in complaints] == ([True] if complaint else [])
    assert emulator.counters().tasks == []


def test_a_thermometer_is_never_the_reference_and_needs_its_own_module():
    base, tip, air, *_ = wiring().sensors
    assert NiSettings(sensors=(air, base, tip)).vibration_sensors == [base, tip]
    with pytest.raises(ValidationError, match="thermometers are not enough"):
        NiSettings(sensors=(air,))
    with pytest.raises(ValidationError, match="cannot both be on cDAQ1Mod1"):
        wiring(channel="cDAQ1Mod1/ai3")

import json

import pytest
from click.testing import CliRunner

from boltwatch.acquisition.backends.emulator.control import EmulatorControl
from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.service.cli import emulate
from boltwatch.service.cli.main import main
from boltwatch.service.errors import USER_ERRORS


@pytest.fixture
def emulator():
    with Emulator(speed=0) as emulator:
        yield emulator


def set_state(emulator, *changes):
    port = emulator.address.rpartition(":")[2]
    return CliRunner().invoke(emulate.command, ["set", "--port", port, *changes])


def test_the_printed_configuration_passes_the_doctor(tmp_path, monkeypatch):
    checkups = []

    def check_and_press_ctrl_c(_):
        path = tmp_path / "boltwatch.toml"
        path.write_bytes(streams[0].getvalue())
        checkups.append(CliRunner().invoke(main, ["doctor", "--config", str(path)]))
        raise KeyboardInterrupt

    monkeypatch.setattr(emulate, "sleep", check_and_press_ctrl_c)
    with CliRunner().isolation() as streams:
        arguments = ["serve", "--port", "0", "--speed", "8", "--responses", "4"]
        emulate.command(arguments, standalone_mode=False)
    assert "cDAQ1Mod3 (NI 9234" in checkups[0].stdout
    assert "Problems: 0. Warnings: 0." in checkups[0].stdout


def test_set_changes_only_what_it_names(emulator):
    set_state(emulator, "temperature_c=30")
    result = set_state(emulator, "bolt_torques_nm=0.3,0.8,0.5")
    state = EmulatorControl(emulator.address).state()
    assert (state.torques_nm, state.temperature_c) == ((0.3, 0.8, 0.5), 30)
    assert json.loads(result.stdout)["output_v"] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("0.3", "KEY=VALUE"),
        ("torque=0.3", "one of torque_nm"),
        ("torque_nm=-1", "torque_nm"),
        ("fault_channel=5", "on this rig"),
    ],
)
def test_a_bad_change_is_refused(emulator, change, message):
    result = set_state(emulator, change)
    assert isinstance(result.exception, USER_ERRORS)
    assert message in str(result.exception)

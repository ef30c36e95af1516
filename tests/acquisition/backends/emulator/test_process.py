import subprocess
import sys

import psutil
import pytest

from boltwatch.acquisition.backends.emulator.control import EmulatorControl
from boltwatch.acquisition.backends.emulator.process import EmulatorProcess
from boltwatch.acquisition.backends.settings import EmulatorSettings
from boltwatch.acquisition.device import DeviceError

PARENT = """
from boltwatch.acquisition.backends.emulator.process import EmulatorProcess
from boltwatch.acquisition.backends.settings import EmulatorSettings
with EmulatorProcess(EmulatorSettings()) as emulator:
    print(emulator.address, flush=True)
    input()
"""


def test_it_serves_its_state_until_it_is_stopped():
    with EmulatorProcess(EmulatorSettings(state={"torque_nm": 0.4})) as emulator:
        control = EmulatorControl(emulator.address)
        assert control.state().torque_nm == 0.4
    with pytest.raises(DeviceError, match="No emulated cDAQ"):
        control.state()


def test_it_ends_when_its_parent_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PARENT], text=True, **pipes) as parent:
        assert EmulatorControl(parent.stdout.readline().strip()).output_v() == 0
        assert psutil.Process(parent.pid).children()
        parent.kill()
        # The emulator shares the parent's standard error, which therefore ends only when it does.
        assert parent.communicate(timeout=60) == ("", "")


def test_a_start_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr("boltwatch.acquisition.backends.emulator.process._START_UP_S", 0)
    emulator = EmulatorProcess(EmulatorSettings())
    with pytest.raises(DeviceError, match="did not start, as it did not answer within 0 s"):
        emulator.start()
    assert not emulator.is_alive()

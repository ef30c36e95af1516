"""On the emulated cDAQ, taken for hardware: nothing shakes unasked, and nothing is left behind."""

import json

import pytest

from boltwatch.acquisition.worker.permission import Permission
from boltwatch.acquisition.worker.station import build_station
from boltwatch.acquisition.worker.worker import Worker
from boltwatch.service.workers.folders import worker_folder
from tests.acquisition.backends.emulator.faulty import FaultControl
from tests.acquisition.drives import ON_EMULATOR
from tests.acquisition.worker.scripted import ScriptedService, poll_quickly, running
from tests.service.processes import Command, free_port
from tests.service.workers.emulated import as_if_real, emulated_cdaq, is_at_rest, wait_until_shaking
from tests.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("drive", ON_EMULATOR)
def test_a_device_that_comes_back_after_long_waits_for_a_start(tmp_path, monkeypatch, drive):
    poll_quickly(monkeypatch)
    clock, service = [0], ScriptedService()
    monkeypatch.setitem(Permission.__init__.__kwdefaults__, "clock", lambda: clock[0])
    with emulated_cdaq() as cdaq:
        control = FaultControl(cdaq.address)
        settings = as_if_real(cdaq.address, drive).model_copy(
            update={"resume_after_restart": False}
        )
        with running(Worker(settings, build_station(settings), tmp_path, service)):
            service.wait_for("running")
            for away_s in (5, 60):
                control.set_link("down")
                assert service.wait_for("recovering").may_hold_voltage
                clock[0] += away_s
                control.set_link("up")
                back = service.wait_for("running" if away_s < 10 else "stopped")
                assert back.needs_start == (away_s > 10)
            assert is_at_rest(control)
            service.order(run=True)
            wait_until_shaking(control)


def inline_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {inline_toml(one)}" for key, one in value.items()) + "}"
    return (
        f"[{', '.join(map(inline_toml, value))}]" if isinstance(value, list) else json.dumps(value)
    )


def test_a_service_that_cannot_open_its_store_writes_0_v_before_it_gives_up(tmp_path):
    with emulated_cdaq() as cdaq:
        control, settings = FaultControl(cdaq.address), as_if_real(cdaq.address)
        cdaq._chassis.output_v = 0.28
        assert control.output_v() == 0.28
        worker_folder(tmp_path, "rig").mkdir(parents=True)
        (tmp_path / "boltwatch.db").mkdir()
        rig = {"name": "rig", "acquisition": settings.model_dump(mode="json", exclude_none=True)}
        config = tmp_path / "boltwatch.toml"
        config.write_text(
            f'data_dir = "."\nserver.port = {free_port()}\nrigs = {inline_toml([rig])}'
        )
        with Command("serve", "--config", config) as serve:
            assert serve.process.wait(120) == 2
            assert "the database cannot be used" in serve.output()
        wait_for(lambda: is_at_rest(control), 1)

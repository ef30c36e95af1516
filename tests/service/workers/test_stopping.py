"""How `boltwatch worker` and its supervisors come to an end."""

import os
import signal
import stat
import threading

from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.service.workers import supervisor
from tests.acquisition.worker.scripted import ScriptedService
from tests.service.processes import Command, Receiver, posix_only
from tests.waiting import wait_for


@posix_only
def test_a_remote_workers_folder_is_private_and_only_a_closed_terminals_hang_up_ends_it(tmp_path):
    config = tmp_path / "boltwatch.toml"
    with Receiver() as refusing:
        refusing.status = 503
        config.write_text(
            f'data_dir = "data"\nremote.url = "{refusing.url}"\n'
            '[[rigs]]\nname = "pump"\nworker = "remote"\nacquisition = {}\n'
        )
        window, terminal = os.openpty()
        inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
        with Command("worker", "--config", config, terminal=terminal) as worker:
            signal.signal(signal.SIGHUP, inherited)
            os.close(terminal)
            wait_for(lambda: refusing.posts)
            config.write_text(config.read_text().replace('"pump"', '"fan"\nrenamed_from = "pump"'))
            os.killpg(worker.process.pid, signal.SIGHUP)
            wait_for(lambda: "acquiring fan" in worker.output())
            os.close(window)

            assert worker.process.wait(60) == 0
            assert "stopping on SIGHUP" in worker.output()
            assert "Traceback" not in worker.output()
    assert stat.S_IMODE((tmp_path / "data").stat().st_mode) == 0o700


def test_a_stop_does_not_wait_for_ever_for_a_worker_that_is_stuck(tmp_path, monkeypatch, caplog):
    released = threading.Event()

    def stuck(*_):
        released.wait()
        raise OSError("released")

    monkeypatch.setattr(supervisor, "WorkerProcess", stuck)
    monkeypatch.setattr(supervisor, "_EXIT_S", 0)
    monkeypatch.setattr(supervisor, "_CLEAR_UP_S", 0)
    settings = AcquisitionSettings(device={"speed": 100})
    keeper = supervisor.Supervisor("pump", settings, tmp_path, ScriptedService())
    keeper.start()
    keeper.stop()

    assert "the worker of pump has not ended" in caplog.text
    released.set()
    wait_for(lambda: not keeper.is_alive())

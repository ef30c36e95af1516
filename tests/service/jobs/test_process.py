import os
import signal
import subprocess
import sys
import threading
from importlib import import_module

import psutil
import pytest

from boltwatch.service.errors import NotFoundError
from boltwatch.service.jobs.process import Outcome, attempt_apart
from tests.waiting import wait_for


def read_until_refused(fetch):
    import_module("boltwatch.service.jobs.training")
    assert "sqlalchemy" not in sys.modules
    assert fetch(1) == b"first"
    return fetch(2)


@pytest.mark.slow
def test_the_service_leaves_the_libraries_for_training_to_the_job():
    script = (
        "import sys, boltwatch.service.plant, boltwatch.service.api.app;"
        "print(*{'sklearn', 'scipy.signal', 'scipy.stats', 'matplotlib'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


@pytest.mark.slow
def test_a_first_start_loads_no_library_that_only_old_stores_or_odd_files_need(tmp_path):
    (config := tmp_path / "boltwatch.toml").write_text('[[rigs]]\nname = "bench"')
    script = (
        "import pathlib, sys, boltwatch.service.api.app;"
        "from boltwatch.service.config.schema import load_config;"
        "from boltwatch.service.plant import Plant;"
        "Plant(load_config(pathlib.Path(sys.argv[1]))).close();"
        "print(*{'alembic', 'chardet', 'python_calamine'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, config]).strip()


def test_a_training_gets_its_recordings_and_their_refusals_without_the_stores_libraries():
    def fetch(recording_id):
        if recording_id > 1:
            raise NotFoundError("it is gone")
        return b"first"

    assert attempt_apart(read_until_refused, fetch, lambda: True) == Outcome(error="it is gone")


def hang(_fetch):
    threading.Event().wait()


def test_a_job_that_hangs_fails_in_time(monkeypatch):
    monkeypatch.setattr("boltwatch.service.jobs.process.MAX_SILENCE_S", 0.36)
    assert attempt_apart(hang, None, lambda: True).error == "it showed no progress for 0.0001 hours"


def fetch_by_own_pid(fetch):
    return fetch(os.getpid())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
def test_a_job_that_freezes_while_it_is_sent_a_recording_is_tried_again(monkeypatch):
    def freeze_and_fetch(pid):
        monkeypatch.setattr("boltwatch.service.jobs.process._TRANSFER_S", 0.1)
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
        return bytes(2**23)

    assert attempt_apart(fetch_by_own_pid, freeze_and_fetch, lambda: True) is None

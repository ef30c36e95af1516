"""However a worker or its service ends, the emulated cDAQ's output is found at 0 V."""

import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import psutil
import pytest

from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.service.workers.supervisor import Supervisor
from tests.acquisition.backends.emulator.faulty import FaultControl
from tests.acquisition.drives import PASSES
from tests.acquisition.worker.scripted import ScriptedService
from tests.service.processes import posix_only, press_ctrl_c
from tests.service.workers.emulated import (
    as_if_real,
    emulated_cdaq,
    forbid_shaking,
    is_at_rest,
    supervised,
    wait_until_shaking,
)
from tests.waiting import children_named, is_at_work, wait_for

pytestmark = pytest.mark.slow

LISTENING_EMULATOR = AcquisitionSettings(
    device={"kind": "ni-emulator", "speed": 25}, excitation={"kind": "listen"}, sample_rate_hz=2048
)


@pytest.fixture(params=["sine", *(pytest.param(name, marks=pytest.mark.slow) for name in PASSES)])
def drive(request):
    return request.param


@pytest.fixture
def rig(tmp_path, drive):
    with emulated_cdaq() as cdaq, supervised(cdaq, tmp_path, drive) as rig:
        rig.service.wait_for_segments()
        wait_until_shaking(rig.control)
        yield rig


def newest_worker():
    workers = children_named("worker of rig")
    return max(workers, key=psutil.Process.create_time)


@posix_only
def test_sigterm_ramps_down_and_a_new_worker_follows(rig):
    worker, first_id = newest_worker(), rig.service.reports[-1].worker_id
    forbid_shaking(rig.control)
    worker.terminate()

    assert rig.service.wait_for("stopped").worker_id == first_id
    assert is_at_rest(rig.control)
    assert rig.control.counters().underflows == 0
    wait_for(lambda: rig.service.reports[-1].worker_id != first_id)


def test_after_a_killed_worker_the_next_one_zeroes_the_output_and_ends_the_gap(rig):
    service, control = rig.service, rig.control
    service.wait_for("running")
    running_by = datetime.now(UTC)
    service.takes_data = False  # What waits in the worker's memory dies with it.
    wait_for(lambda: service.reports[-1].spooled_segments > 1)
    forbid_shaking(control)
    newest_worker().kill()
    wait_for(lambda: is_at_rest(control))

    service.takes_data = True
    control.inject(0, "start", times=0)
    service.order(run=True)  # New orders cut the back-off short.
    wait_for(lambda: service.segments[-1].stream != service.segments[0].stream)
    before, after = (list(run) for _, run in groupby(service.segments, lambda s: s.stream))
    (gap,) = service.gaps.values()
    assert "the worker died" in gap.cause
    assert gap.start <= max(before[-1].time, running_by) <= gap.end < after[0].time


@posix_only
def test_a_hung_worker_is_killed_and_the_output_zeroed_even_at_shutdown(rig, monkeypatch):
    worker = newest_worker()
    forbid_shaking(rig.control)
    worker.suspend()
    monkeypatch.setattr("boltwatch.service.workers.supervisor.HUNG_S", 0)
    wait_for(lambda: not worker.is_running())
    monkeypatch.undo()
    rig.supervisor.stop()
    assert is_at_rest(rig.control)


SERVICE = """
import pathlib, signal, sys, time
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.service.workers.supervisor import Supervisor
from tests.acquisition.worker.scripted import ScriptedService

signal.signal(signal.SIGINT, signal.default_int_handler)
settings = AcquisitionSettings.model_validate_json(sys.argv[1])
service = ScriptedService()
supervisor = Supervisor("rig", settings, pathlib.Path(sys.argv[2]), service)
supervisor.start()
try:
    service.wait_for_segments()
    print("running", flush=True)
    while True:
        time.sleep(0.1)
except KeyboardInterrupt:
    supervisor.stop()
"""


@contextmanager
def service_process(settings, folder):
    """On leaving, checks that none of its processes is left."""
    with subprocess.Popen(
        [sys.executable, "-c", SERVICE, settings.model_dump_json(), folder],
        cwd=Path(__file__).parents[3],
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as service:
        try:
            assert service.stdout.readline().strip() == b"running"
            children = psutil.Process(service.pid).children(recursive=True)
            yield service
            service.wait(60)
        finally:
            service.kill()
    assert children
    wait_for(lambda: not any(map(is_at_work, children)))


@pytest.mark.parametrize("end", [subprocess.Popen.kill, press_ctrl_c])
def test_the_end_of_the_service_leaves_0_v_and_no_process(tmp_path, end, drive):
    with emulated_cdaq() as cdaq:
        control = FaultControl(cdaq.address)
        with service_process(as_if_real(cdaq.address, drive), tmp_path) as service:
            wait_until_shaking(control)
            end(service)
        assert is_at_rest(control)
        assert control.counters().tasks == []


def test_a_killed_service_takes_its_own_emulator_with_it(tmp_path):
    with service_process(LISTENING_EMULATOR, tmp_path) as service:
        service.kill()


def test_an_emulator_that_dies_is_replaced(tmp_path):
    service = ScriptedService()
    supervisor = Supervisor("rig", LISTENING_EMULATOR, tmp_path, service)
    supervisor.start()
    try:
        stream = service.wait_for_segments()[0].stream
        (emulator,) = children_named("emulator")
        emulator.kill()
        wait_for(lambda: service.segments[-1].stream != stream)
        assert service.gaps
    finally:
        supervisor.stop()

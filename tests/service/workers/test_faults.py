"""Whatever stops a worker's run, the emulated cDAQ's output is found at 0 V."""

from types import SimpleNamespace

import pytest

from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.worker.station import build_station
from boltwatch.acquisition.worker.worker import Worker
from tests.acquisition.backends.emulator.faulty import FaultControl
from tests.acquisition.drives import PASSES
from tests.acquisition.worker.scripted import ScriptedService, poll_quickly, running
from tests.service.workers.emulated import (
    as_if_real,
    emulated_cdaq,
    forbid_shaking,
    is_at_rest,
    wait_until_shaking,
)
from tests.waiting import wait_for


@pytest.fixture(
    scope="module",
    params=["sine", *(pytest.param(name, marks=pytest.mark.slow) for name in PASSES)],
)
def shared_rig(tmp_path_factory, request):
    """In a thread, where it can be made to check in at once."""
    service = ScriptedService()
    with emulated_cdaq() as cdaq, pytest.MonkeyPatch.context() as patch:
        poll_quickly(patch)
        patch.setattr("boltwatch.acquisition.backends.ni.streams._LONGEST_POLL_S", 0.005)
        settings = as_if_real(cdaq.address, request.param)
        worker = Worker(settings, build_station(settings), tmp_path_factory.mktemp("rig"), service)
        with running(worker):
            control = FaultControl(cdaq.address)
            yield SimpleNamespace(service=service, control=control, let_pass=cdaq.advance)


@pytest.fixture
def rig(shared_rig):
    """One worker serves all the tests."""
    service, control = shared_rig.service, shared_rig.control
    control.inject(0, "start", times=0)
    control.adjust(SimulatorState())
    service.order(
        run=True, reset_abort_id=service.reports[-1].abort_id if service.reports else None
    )
    wait_until_shaking(control)
    yield shared_rig
    assert control.counters().peak_v <= 2


def test_a_stop_leaves_0_v_and_no_task(rig):
    rig.service.wait_for("running")
    rig.service.order(run=False)
    rig.service.wait_for("stopped")
    assert is_at_rest(rig.control)
    assert rig.control.counters().tasks == []


def test_an_abort_leaves_0_v(rig):
    rig.service.wait_for("running")
    rig.control.adjust(SimulatorState(fault="fallen_accelerometer"))
    assert "lost feedback" in rig.service.wait_for("aborted").reason
    assert is_at_rest(rig.control)


PASSING = {
    "read": (-200279, -200361, -200010, -200284, -88709, -88710, -200045, -50405, -200088),
    "write": (-200290, -200621, -200016, -200018, -200292, -50103, -200022, -200089),
}
ABSENT = (-88705, -88708, -201003, -200324)
FINAL = (-200561, -200220, -200170, -200077, -200452, -201087, -50150, -50152)


@pytest.mark.parametrize(
    ("call", "code", "phase"),
    [
        *((call, code, "recovering") for call, codes in PASSING.items() for code in codes),
        *(("read", code, "recovering") for code in ABSENT),
        *(("write", code, "aborted") for code in FINAL),
    ],
)
def test_each_driver_error_leaves_0_v(rig, call, code, phase):
    def is_reported():
        return any(r.phase == phase and str(code) in r.reason for r in rig.service.reports[first:])

    first = len(rig.service.reports)
    forbid_shaking(rig.control)
    rig.control.inject(code, call)
    wait_for(is_reported)
    assert is_at_rest(rig.control)


def test_a_cut_link_leaves_0_v_and_no_stop_is_confirmed_until_it_is_back(rig):
    rig.service.wait_for("running")
    forbid_shaking(rig.control)
    rig.control.set_link("down")
    try:
        rig.service.wait_for("recovering")
        rig.let_pass(2)
        assert is_at_rest(rig.control)
        rig.service.order(run=False)
        rig.service.wait_for("recovering")  # Not "stopped", which would confirm the stop.
    finally:
        rig.control.set_link("up")
    rig.service.wait_for("stopped")
    assert is_at_rest(rig.control)

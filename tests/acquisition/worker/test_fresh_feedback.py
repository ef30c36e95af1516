"""A session on the emulated cDAQ. The test moves the emulator's time and the feedback's clock."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.ni.device import NiDevice
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.device import DeviceError, Recovery
from boltwatch.acquisition.drive.watchdog import FeedbackAge
from boltwatch.acquisition.worker import session as session_module
from boltwatch.acquisition.worker.session import open_session
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.station import Station
from tests.acquisition.backends.emulator.proxy import Proxy
from tests.acquisition.drives import ON_EMULATOR
from tests.waiting import wait_for

RATE_HZ = 5120


@pytest.fixture(params=ON_EMULATOR)
def rig(monkeypatch, request):
    with Emulator(speed=0) as cdaq, Proxy(cdaq.address) as link:
        clock = partial(FeedbackAge, clock=lambda: cdaq.counters().signal_time_s)
        monkeypatch.setattr(session_module, "FeedbackAge", clock)
        monkeypatch.setattr("boltwatch.acquisition.backends.ni.streams._LONGEST_POLL_S", 0.005)
        monkeypatch.setattr("boltwatch.acquisition.backends.ni.streams._PATIENCE_S", 60)
        yield SimpleNamespace(cdaq=cdaq, link=link, excitation=ON_EMULATOR[request.param])


@contextmanager
def session_on(rig):
    wiring = emulated_ni_settings(rig.link.address, RigDesign())
    settings = AcquisitionSettings(
        device=wiring.model_copy(update={"settle_s": 3, "link_timeout_s": 60}),
        excitation=rig.excitation | {"ramp_s": 0.3},
        limits={"drive_peak_v": 2, "reference_peak": 50, "response_peak": 1},
        sample_rate_hz=RATE_HZ,
    )
    station = Station(NiDevice(settings.device))
    with station.connected() as device, open_session(device, settings) as session:
        yield session


def let_pass(cdaq, duration_s):
    """Without starving the output."""

    def is_fed():
        return (now := cdaq.counters()).samples_queued > 25600 / 2 or not now.is_generating

    for _ in range(round(duration_s / 0.1)):
        wait_for(is_fed)
        cdaq.advance(0.1)


def step(rig, session):
    if rig.cdaq.counters().samples_unread < RATE_HZ / 10:
        let_pass(rig.cdaq, 0.1)
    session.advance()


def shake(rig, session):
    while not rig.cdaq.output_v:
        step(rig, session)


def is_cut(cdaq):
    return not cdaq.counters().tasks and cdaq.output_v == 0


def test_reads_that_lag_are_borne_until_the_feedback_is_half_a_second_old(rig):
    lagged_blocks = 0
    with pytest.raises(DeviceError, match=r"0\.5 s late") as caught, session_on(rig) as session:
        shake(rig, session)
        while lagged_blocks < 20:
            let_pass(rig.cdaq, 0.2)
            session.advance()
            lagged_blocks += 1
    assert 3 <= lagged_blocks <= 5
    assert caught.value.recovery is Recovery.RESTART
    assert is_cut(rig.cdaq)


def test_the_cut_waits_for_neither_a_blocked_read_nor_a_blocked_link_nor_the_queue(rig):
    with pytest.raises(DeviceError, match="late"), session_on(rig) as session:
        shake(rig, session)
        wait_for(lambda: rig.cdaq.counters().samples_queued > 0.9 * 25600)
        rig.link.stall()
        with ThreadPoolExecutor() as threads:
            reading = threads.submit(session.advance)
            rig.cdaq.advance(0.55)
            wait_for(lambda: is_cut(rig.cdaq), timeout_s=30)
            reading.result()
    assert rig.cdaq.counters().underflows == 0


def test_a_backlog_while_the_sensors_settle_is_read_before_the_drive_rises(rig, monkeypatch):
    monkeypatch.setattr(session_module, "_CATCH_UP_S", 60)
    with session_on(rig) as session:
        step(rig, session)
        let_pass(rig.cdaq, 6)
        while not session.drive_rms_v:
            step(rig, session)
        assert rig.cdaq.counters().samples_unread <= RATE_HZ / 4
        shake(rig, session)


def test_the_drive_never_rises_on_a_backlog_that_stays(rig, monkeypatch):
    monkeypatch.setattr(session_module, "_CATCH_UP_S", 0.2)
    with pytest.raises(DeviceError, match="late"), session_on(rig) as session:
        let_pass(rig.cdaq, 1)
        while not rig.cdaq.output_v:
            let_pass(rig.cdaq, 0.1)
            session.advance()
    assert rig.cdaq.counters().peak_v == 0


def test_a_cut_link_leaves_0_v(rig):
    with pytest.raises(DeviceError), session_on(rig) as session:
        shake(rig, session)
        rig.link.cut()
        rig.cdaq.advance(2)
        left_v = rig.cdaq.output_v
        rig.link.mend()
        session.advance()
    assert (left_v, rig.cdaq.counters().underflows) == (0, 1)

"""A reload stops the shakers that it must, and no others."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from boltwatch.service.config.schema import RigSettings
from boltwatch.service.workers.folders import assign_folders
from tests.service.bench import RIG
from tests.service.outage import outage
from tests.service.reloading.test_settings import steps
from tests.service.rigs.test_shaker import HARDWARE
from tests.service.rigs.test_stopping import Remote
from tests.waiting import wait_for

SHAKER = {"name": "bench", "acquisition": HARDWARE, "worker": "remote"}
GENTLER = SHAKER | {"acquisition": HARDWARE | {"limits": HARDWARE["limits"] | {"drive_peak_v": 1}}}
RENAMED = SHAKER | {"name": "pump", "renamed_from": "bench"}
FAN = {"name": "fan"}


@pytest.fixture
def bench(make_bench):
    return make_bench(rigs=[SHAKER])


@pytest.fixture
def remote(bench):
    return Remote(bench.client)


def test_a_shaker_runs_on_through_new_words_alarm_settings_and_a_new_name(bench, remote):
    retold = {"description": "Pump", "alarms": {"torque_limit_nm": 1}, "commissioning_segments": 20}
    for rig in (SHAKER | retold, RENAMED):
        assert bench.reload(rigs=[rig, FAN]).json()["stopped"] == []
        assert remote.report("running")
    remote.stop()
    assert not remote.report("running")


def test_new_hardware_settings_stop_a_remote_shaker_until_it_is_started(bench, remote):
    reply = bench.reload(rigs=[GENTLER]).json()
    assert reply["stopped"] == reply["unconfirmed"] == ["bench"]
    assert not remote.report("running") and not remote.report("stopped")
    assert not bench.get(f"{RIG}/acquisition")["pending"] and bench.messages() == []
    remote.command("start").raise_for_status()
    assert remote.report("stopped")


def test_they_stop_it_at_a_restart_too(remote, make_bench):
    remote.client = make_bench(rigs=[GENTLER]).client
    assert not remote.report("running")


def test_a_latched_abort_stays_latched(bench, remote):
    remote.report("aborted", abort_id="x", reason="too loud")
    for rigs in ([GENTLER], [RENAMED], [FAN], [RENAMED]):
        steps(bench.reload(rigs=rigs))
        assert remote.command("start").status_code == 409
    assert bench.get(f"{RIG}/acquisition")["aborted"]


@pytest.mark.parametrize("rigs", [[SHAKER | {"retired": True}, FAN], [FAN]])
def test_a_retired_rigs_worker_is_stopped_and_its_spool_is_taken(bench, remote, rigs):
    assert bench.reload(rigs=rigs).json()["stopped"] == ["bench"]
    assert not remote.report("running")
    assert [one["rig"] for one in bench.get("/api/v1/shakers")["items"]] == ["bench"]
    assert not remote.report("stopped") and bench.get("/api/v1/shakers")["items"] == []
    assert bench.upload().status_code == 202
    assert "retired" in remote.command("start").json()["detail"]


@pytest.mark.parametrize("rig", [{"name": "bench"}, SHAKER | {"worker": "local"}])
def test_a_worker_that_the_rig_no_longer_has_is_told_to_stop(bench, remote, rig):
    assert bench.reload(rigs=[rig]).json()["unconfirmed"] == ["bench"]
    assert not remote.report("running")


@pytest.mark.parametrize("others", [[], [SHAKER]], ids=["unknown", "another rig's"])
def test_a_shaker_that_still_answers_to_a_name_it_has_lost_is_stopped(bench, remote, others):
    steps(bench.reload(rigs=[RENAMED]))
    assert remote.report("running", shakes_hardware=True)
    steps(bench.reload(rigs=[SHAKER | {"name": "pump"}, *others]))
    assert not remote.report("running", shakes_hardware=True)
    with pytest.raises(Exception, match="403"):
        remote.report("stopped", shakes_hardware=True)
    assert not others or bench.get(f"{RIG}/acquisition")["phase"] is None


def test_a_name_that_a_remote_worker_answers_to_is_not_handed_on_at_once(bench):
    assert "in a later reload" in bench.reload(rigs=[RENAMED, SHAKER]).json()["detail"]


def test_a_stop_works_in_the_middle_of_a_reload_and_outlasts_it(bench, remote, monkeypatch):
    board, arrived, go_on = bench.plant.switchboard, threading.Event(), threading.Event()
    arrange = board.arrange
    monkeypatch.setattr(board, "arrange", lambda *new: (arrived.set(), go_on.wait(), arrange(*new)))
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(bench.reload, rigs=[RENAMED])
        try:
            wait_for(arrived.is_set)
            remote.stop()
            assert not remote.report("running")
        finally:
            go_on.set()
        steps(reply.result())
    assert not remote.report("stopped") and remote.stop()


def test_a_stop_that_the_store_never_had_follows_a_renaming_at_a_restart(bench, remote, make_bench):
    with outage(bench.plant.database):
        remote.stop()
    remote.client = make_bench(rigs=[RENAMED]).client
    assert not remote.report("running")


def test_a_renamed_rig_keeps_its_folder_and_a_new_rig_never_gets_it(tmp_path):
    def folders(**former):
        rigs = [
            RigSettings(name=new, renamed_from=old, acquisition={}) for new, old in former.items()
        ]
        return {rig: path.name for rig, path in assign_folders(tmp_path, rigs, keep=True).items()}

    assert folders(b="a") == folders(b=None) == {"b": "a"}
    for _ in range(2):
        assert folders(a=None, c="b", b=None) == {"a": "a~2", "c": "a", "b": "b"}
    assert folders(C=None) == {"C": "a"}


@pytest.mark.slow
def test_a_local_worker_is_replaced_only_for_new_hardware_settings(make_bench):
    acquisition = {"sample_rate_hz": 5120, "segment_s": 0.5}
    bench = make_bench(rigs=[{"name": "bench", "acquisition": acquisition}])

    def worker_in(phase):
        report = bench.plant.rig("bench").read_state().shaker.report
        return report and report.phase == phase and report.worker_id

    with bench.plant.running():
        first = wait_for(lambda: worker_in("running"))
        renamed = {"name": "pump", "renamed_from": "bench", "acquisition": acquisition}
        steps(bench.reload(rigs=[renamed]))
        assert worker_in("running") == first
        reply = bench.reload(rigs=[renamed | {"acquisition": acquisition | {"segment_s": 1}}])
        assert (reply.json()["stopped"], reply.json()["unconfirmed"]) == (["pump"], [])
        assert wait_for(lambda: worker_in("stopped")) != first
        assert "settings changed" in bench.health()["acquisition"]["reason"]

"""Renaming and retiring, with their slips."""

from contextlib import closing

import pytest

from boltwatch.service.backup.archive import back_up
from boltwatch.service.backup.restoring import restore
from boltwatch.service.config.schema import Config
from tests.service.bench import HOOK, RIG, Bench
from tests.service.reloading.test_settings import BENCH, audited, names, steps

PUMP = BENCH | {"name": "pump", "renamed_from": "bench"}
FAN = {"name": "fan"}


def alarmed(bench):
    bench.commission().upload(10, looseness=1)
    assert bench.health()["state"] == "alarm"
    return bench


def baseline_of(bench, rig):
    return bench.get(f"/api/v1/rigs/{rig}/health")["baseline"]


def test_a_rig_is_renamed_in_alarm_with_all_that_it_has(database_url, make_bench):
    bench = alarmed(make_bench(database_url=database_url, targets=[HOOK | {"rigs": ["bench"]}]))
    token = bench.post("/api/v1/tokens", name="bench", role="worker")["token"]
    alarm, results = bench.alarm("joint"), bench.get(f"{RIG}/results")
    takes = bench.get(f"{RIG}/takes")
    assert steps(bench.reload(rigs=[PUMP]))[0] == ("rig.renamed", "pump")
    assert bench.get("/api/v1/rigs/pump/takes") == takes and baseline_of(bench, "pump") == 1
    assert steps(bench.reload()) == [] and names(bench) == ["pump"]
    assert bench.get("/api/v1/rigs/pump/health")["alarms"] == [alarm | {"rig": "pump"}]
    assert bench.get("/api/v1/rigs/pump/results") == results
    assert audited(bench)[0]["note"] == "Renamed from 'bench' to 'pump', with its history."

    for name in ("bench", "pump"):
        bench.clock.advance(1)
        path, headers = f"/api/v1/rigs/{name}/segments", {"Authorization": f"Bearer {token}"}
        assert bench.client.post(path, json=bench.row(), headers=headers).status_code == 201
    bench.upload(30)
    assert bench.messages() == [("alarm.raised", "joint"), ("alarm.cleared", "joint")]
    assert {one["rig"] for one in bench.get("/api/v1/deliveries")["items"]} == {"pump"}

    bench.reload(rigs=[BENCH | {"name": "pump"}], targets=[HOOK]).raise_for_status()
    assert bench.client.get(f"{RIG}/health").status_code == 404


def test_a_change_of_case_is_a_renaming(make_bench):
    bench = make_bench().commission()
    assert steps(bench.reload(rigs=[BENCH | {"name": "Bench"}])) == [("rig.renamed", "Bench")]
    assert baseline_of(bench, "Bench") == 1


def test_a_name_that_is_used_again_begins_afresh(make_bench):
    bench = make_bench().commission()
    rigs = [BENCH, PUMP | {"retired": True}]
    assert ("rig.added", "bench") in steps(bench.reload(rigs=rigs))
    bench = make_bench(rigs=rigs)
    assert (baseline_of(bench, "pump"), baseline_of(bench, "bench")) == (1, None)
    assert [event["actor"] for event in audited(bench)] == ["operator"] * 3


def test_a_swap_is_refused_and_works_by_way_of_a_third_name(make_bench):
    bench = make_bench(rigs=[BENCH, FAN]).commission()

    def rename(**former):
        return bench.reload(
            rigs=[{"name": new, "renamed_from": old} for new, old in former.items()]
        )

    assert "belongs to another rig" in rename(fan="bench", bench="fan").json()["detail"]
    steps(rename(spare="bench", fan=None))
    steps(rename(spare=None, bench="fan"))
    steps(rename(fan="spare", bench="fan"))
    assert steps(bench.reload()) == []
    assert (baseline_of(bench, "fan"), baseline_of(bench, "bench")) == (1, None)


def test_a_forgotten_renamed_from_can_be_added_later(make_bench):
    bench = make_bench().commission()
    reply = bench.reload(rigs=[BENCH | {"name": "pump"}])
    assert 'set renamed_from = "bench"' in reply.json()["steps"][0]["note"]
    assert ("rig.returned", "pump") in steps(bench.reload(rigs=[PUMP]))
    assert baseline_of(bench, "pump") == 1 and names(bench, retired=True) == ["pump (2)"]
    assert bench.upload().status_code == 201


def test_an_old_file_cannot_make_a_renamed_rig_again(make_bench):
    bench = make_bench()
    steps(bench.reload(rigs=[PUMP]))
    assert "has been renamed 'pump'" in bench.reload(rigs=[BENCH]).json()["detail"]
    assert steps(bench.reload(rigs=[BENCH | {"renamed_from": "pump"}]))[0][0] == "rig.renamed"


def test_a_slip_in_a_name_does_not_retire_a_rig_in_alarm(make_bench):
    bench = alarmed(make_bench())
    reply = bench.reload(rigs=[{"name": "bnech"}])
    assert reply.status_code == 409 and "'bench' is in alarm" in reply.json()["detail"]
    assert names(bench) == ["bench"] and names(bench, retired=True) == []

    bench = make_bench(rigs=[{"name": "bnech"}], clock=bench.clock)
    assert "Retired while its joint was in alarm" in audited(bench)[0]["note"]
    assert bench.alarm("joint")["active"]
    assert bench.messages() == [("alarm.raised", "joint"), ("alarm.raised", "unwatched")]

    steps(bench.reload(rigs=[BENCH]))
    assert bench.health()["state"] == "alarm"
    assert bench.messages()[2:] == [("alarm.cleared", "unwatched")]


def test_a_rig_that_is_left_out_is_in_alarm_until_it_is_retired_on_purpose(make_bench):
    bench = make_bench(rigs=[BENCH, FAN, {"name": "never-commissioned"}]).commission()
    steps(bench.reload(rigs=[FAN]))
    bench.wait(3600)
    assert bench.messages() == [("alarm.raised", "unwatched")]
    steps(bench.reload(rigs=[FAN, BENCH | {"retired": True}]))
    steps(bench.reload(rigs=[FAN]))
    assert bench.messages()[1:] == [("alarm.closed", "unwatched")]


def test_a_retired_rig_is_read_only_gives_no_all_clear_and_can_come_back(bench):
    alarmed(bench)
    assert steps(bench.reload(rigs=[BENCH | {"retired": True}, FAN]))[0] == ("rig.retired", "bench")
    bench.wait(3600)
    assert bench.messages() == [("alarm.raised", "joint"), ("alarm.closed", "joint")]
    assert (names(bench), names(bench, retired=True)) == (["fan"], ["bench"])
    assert bench.health()["state"] == "stopped"
    assert 'rig="bench"' not in bench.client.get("/metrics").text
    assert len(bench.client.get(f"{RIG}/results/export").text.splitlines()) > 11
    assert bench.upload().status_code == bench.client.post(f"{RIG}/baselines").status_code == 409

    assert steps(bench.reload(rigs=[BENCH, FAN])) == [("rig.returned", "bench")]
    assert bench.health()["state"] == "alarm"
    bench.upload(30)
    assert bench.messages()[2:] == [("alarm.raised", "joint"), ("alarm.cleared", "joint")]


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_backup_from_before_a_renaming_is_restored_under_the_new_name(tmp_path, is_lost):
    with closing(Bench(tmp_path / "data")) as bench:
        back_up(bench.commission().plant.database, tmp_path / "backup.zip", bench.clock())
        bench.reload(rigs=[PUMP]).raise_for_status()
        bench.upload(10, looseness=1)
    folder = tmp_path / ("new" if is_lost else "data")
    config = Config.model_validate({"data_dir": folder, "rigs": [PUMP]})
    restore(tmp_path / "backup.zip", config, bench.clock(), replace=True)
    with closing(Bench(folder, rigs=[PUMP], clock=bench.clock)) as bench:
        assert baseline_of(bench, "pump") == 1 and names(bench, retired=True) == []
        assert bool(bench.alarm("joint")) != is_lost

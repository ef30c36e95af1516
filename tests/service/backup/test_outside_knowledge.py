"""A restore leaves no target with a raise that will never be cleared, nor the other way round."""

import pytest

from boltwatch.service.backup.archive import back_up
from boltwatch.service.backup.restoring import restore
from tests.service.bench import RIG


def restored(bench, backup):
    bench.close()
    restore(backup, bench.config, bench.clock(), replace=True)
    bench.restart()


def test_an_alarm_raised_after_the_backup_stands_until_evidence_clears_it(bench, tmp_path):
    back_up(bench.commission().plant.database, tmp_path / "backup.zip", bench.clock())
    bench.upload(10, looseness=1)
    raised = bench.alarm("joint")
    restored(bench, tmp_path / "backup.zip")
    bench.upload(2)
    assert bench.alarm("joint") == raised
    bench.upload(25)
    assert [kind for kind, _ in bench.messages()] == [*["alarm.raised"] * 2, "alarm.cleared"]


def test_an_alarm_that_the_backup_brings_back_is_announced_again_once(make_bench, tmp_path):
    bench = make_bench().commission()
    bench.upload(10, looseness=1)
    back_up(bench.plant.database, tmp_path / "backup.zip", bench.clock())
    bench.upload(25)
    restored(bench, tmp_path / "backup.zip")
    bench.restart()
    assert bench.get(f"{RIG}/health")["state"] == "alarm"
    assert [kind[6:] for kind, _ in bench.messages()] == ["raised", "cleared", "raised"]


@pytest.mark.parametrize("is_begun_anew", [False, True])
def test_targets_are_told_when_the_later_alarms_are_lost(make_bench, tmp_path, is_begun_anew):
    bench = make_bench().commission()
    back_up(bench.plant.database, tmp_path / "backup.zip", bench.clock())
    bench.close()
    (bench.config.data_dir / "boltwatch.db").unlink()
    bench.clock.advance(3600)
    if is_begun_anew:
        bench.restart()
        bench.post(f"{RIG}/events", kind="note", note="empty")
    restored(bench, tmp_path / "backup.zip")
    assert bench.messages() == [("store.restored", None)]

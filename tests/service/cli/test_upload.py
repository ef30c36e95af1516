"""`boltwatch upload`, against the service's real routes."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from boltwatch.service.cli import upload
from tests.service.bench import RIG


@pytest.fixture
def run(make_terminal, monkeypatch, tmp_path):
    monkeypatch.setattr("click.get_app_dir", lambda _: tmp_path / "ledger")
    run = make_terminal()
    run.folder = tmp_path / "logger"
    return run


def log(run, name, looseness=0.0):
    """A logger writes one row of frequencies, a minute after the last."""
    run.bench.clock.advance(60)
    path, row = run.folder / name, run.bench.row(looseness)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
    os.utime(path, (run.bench.clock().timestamp(),) * 2)
    return path


def stored(run):
    results = run.bench.get(f"{RIG}/results")["items"][::-1][1:]
    return [(datetime.fromisoformat(each["time"]), each["verdict"]) for each in results]


def watch(run, monkeypatch, until_s, events=()):
    """Watch by a clock of our own, and return when each file reached the service."""
    now_s, events, arrived_s, known = 0, dict(events), [], len(stored(run))

    def sleep(seconds):
        nonlocal now_s
        arrived_s.extend([now_s] * (len(stored(run)) - known - len(arrived_s)))
        now_s += seconds
        events.get(now_s, lambda: None)()
        if now_s > until_s:
            raise KeyboardInterrupt

    monkeypatch.setattr(upload, "_SHORTEST_PAUSE_S", 10)
    monkeypatch.setattr(upload, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: now_s))
    run.said = run("upload", "bench", run.folder, "--watch", status=1)
    return arrived_s


def test_files_go_oldest_first_under_their_own_times_and_only_once(run):
    began = run.bench.commission().clock()
    log(run, "z.csv"), log(run, "tuesday/a.csv", looseness=1), log(run, ".hidden.csv")
    (run.folder / "notes.txt").write_text("The logger was moved.")
    run.bench.clock.advance(86400)
    for _ in range(2):
        said = run("upload", "bench", run.folder, status=2)
        assert "notes.txt" in said and "1 of 3 files were refused" in said
    assert stored(run) == [
        (began + timedelta(minutes=1), "healthy"),
        (began + timedelta(minutes=2), "changed"),
    ]
    assert run.bench.health()["state"] == "stale"


def test_a_name_can_give_the_time(run):
    run.bench.commission().clock.advance(7200)
    path, form = log(run, "pump_20260301_1430+0100.csv"), "pump_%Y%m%d_%H%M%z"
    result = json.loads(run("upload", "bench", path, "--time-from-name", form, "--json"))
    assert result["file"] == str(path)
    assert stored(run) == [(datetime(2026, 3, 1, 13, 30, tzinfo=UTC), "healthy")]
    assert "does not have the form" in run(
        "upload", "bench", path, "--time-from-name", "%H", status=2
    )


def test_a_long_recording_is_cut_into_segments_that_end_with_it(run):
    run.folder.mkdir()
    np.save(path := run.folder / "long.npy", np.random.default_rng(1).normal(size=3000))
    os.utime(path, ((end := run.bench.clock()).timestamp(),) * 2)
    run.bench.post(f"{RIG}/baselines")
    said = run("upload", "bench", path, "--segment-s", 10, "--sample-rate-hz", 100)
    assert said.count("accepted") == 3
    kept = run.bench.get(f"{RIG}/recordings")["items"]
    ages_s = sorted((end - datetime.fromisoformat(each["time"])).total_seconds() for each in kept)
    assert ages_s == [0, 10, 20]


def test_a_wrong_rig_or_an_empty_folder_ends_it_at_once(run):
    run.folder.mkdir()
    assert "there is no recording in" in run("upload", "bench", run.folder, status=2)
    log(run, "a.csv"), log(run, "b.csv")
    assert run("upload", "pump", run.folder, status=2).count("no rig named 'pump'") == 1


def test_a_watch_waits_for_the_file_that_the_logger_may_still_hold(run, monkeypatch):
    run.bench.commission()
    log(run, "1.csv"), log(run, "2.csv")
    assert watch(run, monkeypatch, 120, {50: lambda: log(run, "2.csv")}) == [10, 110]


def test_files_wait_out_an_outage_and_a_new_watch_carries_on(run, monkeypatch):
    run.bench.commission()
    log(run, "1.csv"), log(run, "2.csv")
    run.is_down = True
    assert watch(run, monkeypatch, 80, {70: lambda: setattr(run, "is_down", False)}) == [70, 70]
    assert run.said.count("The files will wait") == 1
    log(run, "3.csv")
    assert watch(run, monkeypatch, 60) == [60]
    assert "1.csv" not in run.said


def test_a_locked_file_is_tried_again(run, monkeypatch):
    run.bench.commission()
    locked, _ = {log(run, "1.csv")}, log(run, "2.csv")
    opened = Path.open

    def open_unless_locked(path, *arguments, **options):
        if path in locked:
            raise PermissionError(13, "It is in use")
        return opened(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    assert watch(run, monkeypatch, 80, {30: locked.clear}) == [60, 80]


def test_files_refused_before_commissioning_never_reach_its_take(run, monkeypatch):
    log(run, "1.csv", looseness=1), log(run, "2.csv", looseness=1)
    watch(run, monkeypatch, 60)
    assert run.said.count("no baseline") == 2
    run.bench.post(f"{RIG}/baselines")
    log(run, "3.csv")
    watch(run, monkeypatch, 60)
    assert run.bench.health()["take"]["collected"] == 1


@pytest.mark.parametrize("has_baseline", [False, True])
def test_a_take_learns_no_file_that_a_watch_finds_from_before_it(run, monkeypatch, has_baseline):
    if has_baseline:
        run.bench.commission()
    old = log(run, "1.csv", looseness=0.01)
    run.bench.clock.advance(60)
    run.bench.post(f"{RIG}/baselines")
    log(run, "2.csv")
    watch(run, monkeypatch, 60)
    assert run.bench.health()["take"]["collected"] == 1
    assert ("it was measured before take" in run.said) != has_baseline
    if not has_baseline:
        run("upload", "bench", old)
        assert run.bench.health()["take"]["collected"] == 2


def test_files_wait_while_the_first_baseline_is_trained(run, monkeypatch):
    run.bench.post(f"{RIG}/baselines")
    run.bench.upload(30)
    log(run, "1.csv")
    watch(run, monkeypatch, 80, {70: run.bench.run_jobs})
    assert "is learning its baseline" in run.said and "healthy" in run.said


def test_files_wait_while_a_slip_leaves_their_rig_out(run, monkeypatch):
    run.bench.commission().reload(rigs=[{"name": "bnech"}]).raise_for_status()
    log(run, "1.csv")
    mend = {70: lambda: run.bench.reload(rigs=[{"name": "bench"}])}
    assert watch(run, monkeypatch, 80, mend) == [70]


def test_a_file_that_is_older_than_the_newest_is_said_to_raise_no_alarm(run):
    run.bench.commission()
    old = log(run, "1.csv", looseness=1)
    run.bench.clock.advance(3600)
    assert "late" not in run("upload", "bench", log(run, "2.csv")).partition("2.csv")[2]
    assert "1.csv (late, so it bears on no alarm)" in run("upload", "bench", old)

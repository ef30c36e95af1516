import shutil
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import update

from boltwatch.service.housekeeping.census import take_census
from boltwatch.service.housekeeping.dropping import drop_oldest
from boltwatch.service.store.tables import deliveries
from tests.service.bench import RIG, Bench
from tests.service.housekeeping.filling import (
    MB,
    add_recordings,
    add_results,
    disk_alarm,
    holdings,
    rows,
    set_budget,
    tidy,
    trended,
)

YEAR_S = 365 * 86400


def drop_all(bench, *names):
    """Drop as much of these kinds, or of every kind, as housekeeping ever would."""
    database = bench.plant.database
    for stock in bench.plant.housekeeper.stocks():
        if stock.kind.share and stock.kind.name in (names or [stock.kind.name]):
            list(drop_oldest(database, stock, float("inf"), 4096))


def test_the_default_budget_is_half_the_disk_or_ten_gigabytes_a_rig(database_url, make_bench):
    bench = make_bench(database_url=database_url, rigs=[{"name": "a"}, {"name": "b"}])
    expected = 20e9 if database_url else shutil.disk_usage(bench.config.data_dir).total / 2
    assert bench.get("/api/v1/storage")["budget_bytes"] == pytest.approx(expected)


@pytest.mark.slow
def test_the_files_stay_within_the_budget_and_most_of_it_is_used(bench):
    sizes = []
    for turn in range(30):
        add_results(bench, 250, f"s{turn}")
        add_recordings(bench, 2, "routine")
        add_recordings(bench, 2, "alarm")
        tidy(bench, 12)
        sizes.append(bench.plant.housekeeper.space().file_bytes)

    assert 6 * MB < max(sizes) < 12 * MB
    assert sizes[-1] < 1.05 * sizes[20]
    held = {kind: holding["size_bytes"] for kind, holding in holdings(bench).items()}
    assert held["results"] / held["alarm_recordings"] == pytest.approx(0.52 / 0.15, rel=0.15)
    assert disk_alarm(bench) is None


def test_a_lowered_budget_shrinks_the_file_and_says_what_went(make_bench):
    bench = make_bench()
    add_results(bench, 3000)
    tidy(bench, 3)

    assert bench.plant.housekeeper.space().file_bytes < 3 * MB
    [drop] = bench.get(f"{RIG}/events", kind="storage.dropped")["items"]
    dropped = 3000 - rows(bench, "results")
    assert drop["details"] == {"results": dropped}
    assert f"results: {dropped:,}" in drop["note"]
    assert bench.get("/api/v1/storage")["drops"] == [drop]


def test_a_busy_rig_does_not_cost_a_quiet_one_its_history(make_bench):
    bench = make_bench(rigs=[{"name": "bench"}, {"name": "quiet"}])
    add_results(bench, 100, rig="quiet")
    add_results(bench, 2000)
    tidy(bench, 3)
    assert rows(bench, "results") < 1000
    assert len(bench.get("/api/v1/rigs/quiet/results", limit=1000)["items"]) == 100


def test_what_matters_survives_any_pressure(bench):
    began = bench.clock()
    bench.commission()
    bench.post(f"{RIG}/baselines/1/rescore")
    bench.run_jobs()
    bench.clock.advance(7200)
    bench.upload_invalid(3)
    bench.upload(12)
    bench.post(f"/api/v1/alarms/{bench.alarm('sensor')['id']}/acknowledge")
    latest = bench.upload(10, looseness=1).json()
    bench.upload(time=began.isoformat())
    bench.post(f"{RIG}/baselines/1/rescore")
    with bench.plant.database.write() as connection:
        for number, status in ((1, "delivered"), (2, "failed")):
            connection.execute(update(deliveries).filter_by(id=number).values(status=status))
    messages, hours = bench.messages(), trended(bench, began)

    drop_all(bench)

    left = {kind: holding["rows"] for kind, holding in holdings(bench).items() if holding["rows"]}
    assert left.pop("dropped_segments") > 0 and left.pop("spells") > 0
    assert left == {
        "results": 2,
        "minute_trends": 1,
        "hour_trends": 2,
        "takes": 30,
        "baselines": 1,
        "undelivered": len(messages) - 1,
    }
    assert (bench.health()["state"], bench.health()["latest"]) == ("alarm", latest)
    assert [job["status"] for job in bench.get(f"{RIG}/jobs")["items"]] == ["queued"]
    assert [trended(bench, began, points) for points in (1, 100, 5000)] == [hours] * 3


def test_a_discarded_take_goes_when_room_is_needed_unless_a_baseline_has_it(bench):
    bench.commission()
    for pattern in ("cancelled", "unused"):
        take = bench.post(f"{RIG}/takes", pattern=pattern, segments=1)["id"]
        bench.upload(looseness=1)
    add_recordings(bench, 30, "take", take)
    bench.post(f"{RIG}/baselines/retrain", takes=[1, 2])
    for take in (1, 2, 3):
        bench.client.delete(f"{RIG}/takes/{take}").raise_for_status()
    assert (rows(bench, "takes"), rows(bench, "discarded_takes")) == (30, 32)

    tidy(bench, 0.1)
    tidy(bench, 0.1)

    assert (rows(bench, "takes"), rows(bench, "discarded_takes")) == (30, 0)
    assert [take["id"] for take in bench.get(f"{RIG}/takes")["items"]] == [1]
    assert bench.post(f"{RIG}/takes", healthy=True)["id"] == 4


def test_uploads_from_the_dropped_past_leave_the_trends_as_they_were(bench):
    began = bench.clock()
    bench.commission()
    row, then = bench.row(), (bench.clock() + timedelta(seconds=1)).isoformat()
    bench.upload(row=row, stream="logger", sequence=7, time=then)
    bench.upload(row=row, time=then)
    bench.upload(3)
    drop_all(bench, "results", "routine_recordings")

    def counts():
        return [trended(bench, began, points) for points in (1, 5000)]

    assert counts() == [6, 6]
    assert bench.upload(row=row, stream="logger", sequence=7, time=then).status_code == 202
    assert bench.upload(row=row, time=then).status_code == 202
    assert bench.upload(row=row, stream="logger", sequence=7).status_code == 409
    drop_all(bench, "dropped_segments")
    assert bench.upload(row=row, time=then).json()["late"]
    assert counts() == [6, 6]
    assert bench.upload(row=row, stream="logger", sequence=6).status_code == 201
    assert counts() == [7, 7]


@pytest.mark.parametrize("jump_s", [50 * YEAR_S, -50 * YEAR_S])
def test_a_clock_jump_drops_nothing_and_the_first_in_are_still_first_out(make_bench, jump_s):
    bench = make_bench()
    add_results(bench, 1000, "before")
    bench.clock.advance(jump_s)
    tidy(bench, 4)
    assert rows(bench, "results") == 1000

    add_results(bench, 500, "after")
    tidy(bench, 4)
    assert 1000 < rows(bench, "results") < 1500
    since, until = bench.clock() - timedelta(days=1), bench.clock()
    page = bench.get(f"{RIG}/results", limit=1000, since=since.isoformat(), until=until.isoformat())
    assert len(page["items"]) == 500


def test_results_from_a_clock_that_was_ahead_do_not_spoil_the_present(make_bench):
    bench = make_bench().commission()
    bench.clock.advance(YEAR_S)
    bench.upload(3)
    drop_all(bench, "results")
    bench.clock.advance(-YEAR_S + 600)
    began = bench.clock()
    bench.upload(3)
    bench.upload(time=(began + timedelta(seconds=1)).isoformat())
    assert trended(bench, began - timedelta(hours=1)) == 5
    assert len(bench.get(f"{RIG}/trend", since=began.isoformat())["times_s"]) == 4


def test_a_budget_that_cannot_be_met_raises_the_alarm_and_spares_the_history(bench):
    add_recordings(bench, 40, "take", bench.post(f"{RIG}/takes", healthy=True)["id"])
    add_results(bench, 600)
    for _ in range(3):
        tidy(bench, 4)

    assert "cannot be met" in disk_alarm(bench)["message"]
    assert rows(bench, "takes") == 40
    assert rows(bench, "results") > 250
    tidy(bench, 12)
    assert bench.messages() == [("alarm.raised", "disk"), ("alarm.cleared", "disk")]


def test_the_alarm_comes_before_the_disk_is_full_and_does_not_chatter(make_bench, monkeypatch):
    bench = make_bench()
    usage, seen = shutil.disk_usage(bench.config.data_dir), []
    for free_gb in (1.1, 0.9, 1.1, 1.3):
        monkeypatch.setattr(
            shutil, "disk_usage", lambda _, gb=free_gb: usage._replace(free=gb * 1e9)
        )
        bench.plant.housekeeper.tidy()
        seen.append(disk_alarm(bench) is not None)
    assert seen == [False, True, True, False]


def test_reading_the_storage_page_never_puts_housekeeping_off(make_bench):
    bench = make_bench()
    add_results(bench, 1000)
    set_budget(bench, 1.5)
    assert rows(bench, "results") == 1000
    bench.plant.housekeeper.tidy_when_rested()
    assert rows(bench, "results") < 600


def test_only_one_replica_keeps_house(postgresql_url, make_bench):
    bench = make_bench(database_url=postgresql_url)
    add_results(bench, 1000)
    with closing(Bench(bench.config.data_dir, postgresql_url)) as other:
        set_budget(other, 1.5)
        with bench.plant.database.write(lock="housekeeping"):
            other.plant.housekeeper.tidy()
        assert rows(bench, "results") == 1000
        other.plant.housekeeper.tidy()
    left = rows(bench, "results")
    tidy(bench, 1.5)  # The files are no smaller, which must not be taken for rows to drop.
    assert 300 < left == rows(bench, "results") < 600


@pytest.mark.parametrize("size_bytes", [100, 1700])
def test_the_census_agrees_with_the_disk(bench, size_bytes):
    empty = bench.plant.housekeeper.space()
    add_results(bench, 2000, size_bytes=size_bytes)
    add_recordings(bench, 10, "alarm")
    with bench.plant.database.read() as connection:
        stocks = take_census(connection, empty.page_bytes)
    grown_bytes = bench.plant.housekeeper.space().file_bytes - empty.file_bytes
    assert 0.9 < sum(stock.size_bytes for stock in stocks) / grown_bytes < 1.25


def test_nobody_waits_for_ever_behind_a_census(make_bench, monkeypatch):
    monkeypatch.setattr("boltwatch.service.housekeeping.housekeeper._CENSUS_WAIT_S", 0.01)
    bench = make_bench()
    with bench.plant.housekeeper._counting:
        reply = bench.client.get("/api/v1/storage")
    assert (reply.status_code, "still being counted" in reply.json()["detail"]) == (503, True)
    assert bench.client.get("/api/v1/storage").status_code == 200

from datetime import datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import update

from boltwatch.records.record import Channel, FrequencyRecord
from boltwatch.service.backup.archive import back_up
from boltwatch.service.backup.restoring import restore
from boltwatch.service.store.spectra import Spectrum
from boltwatch.service.store.tables import baselines
from tests.service.bench import RIG
from tests.service.housekeeping.filling import holdings, tidy
from tests.service.resonator import LOOSE_HZ, Resonator, third_peak_hz

DAY_S = 86400


def peak_hz(spectrum):
    return third_peak_hz(spectrum["frequencies_hz"], spectrum["magnitudes"][0])


def kept_ages_s(bench, span_s):
    since = bench.clock() - timedelta(seconds=span_s)
    times_s = bench.get(f"{RIG}/waterfall", since=since.isoformat(), spectra=300)["times_s"]
    return bench.clock().timestamp() - np.array(times_s)


@pytest.mark.slow
def test_an_alarms_onset_outlives_a_restart_a_retraining_and_a_month_of_a_tight_budget(bench):
    rig = Resonator(bench).commission()
    rig.send(10)
    first_loose = rig.send(third_hz=LOOSE_HZ)
    rig.send(12, LOOSE_HZ)
    alarm = bench.alarm("joint")
    assert alarm["onset_at"] == first_loose["time"]
    assert alarm["result"]["time"] != alarm["onset_at"]

    bench.restart()
    rig.send(20)
    bench.post(f"{RIG}/events", kind="reassembly", torque_nm=0.8)
    rig.commission(third_hz=391)
    for _ in range(30):
        rig.send(12, third_hz=391, apart_s=DAY_S / 12)
        tidy(bench, 0.7)
    assert bench.health()["baseline"] == 2
    assert not bench.get(f"{RIG}/results", until=alarm["raised_at"])["items"]

    onset_at = bench.get(f"/api/v1/alarms/{alarm['id']}")["onset_at"]
    spectrum = bench.get(f"{RIG}/spectrum", at=onset_at)
    assert (spectrum["time"], spectrum["baseline"], peak_hz(spectrum)) == (onset_at, 1, LOOSE_HZ)
    assert bench.get(f"{RIG}/results/nearest", at=onset_at) == first_loose

    ages_days = kept_ages_s(bench, 29 * DAY_S) / DAY_S
    newest, middle, oldest = np.histogram(ages_days, [0, 1, 8, 29])[0] / [1, 7, 21]
    assert newest > middle > oldest > 0


def test_snapshots_are_few_in_quiet_times_and_dense_as_a_change_begins(make_bench):
    rig = Resonator(bench := make_bench()).commission()
    rig.send(11, apart_s=720)
    assert holdings(bench)["snapshots"]["rows"] == 3
    rig.send(50, LOOSE_HZ)
    steps = np.rint(-np.diff(kept_ages_s(bench, 2.5 * 49.5)) / 2.5)
    assert list(steps[:4]) == [1] * 4
    assert list(steps) == sorted(steps)
    assert steps[-1] > 6


def test_the_first_segment_after_work_gets_a_snapshot(make_bench):
    rig = Resonator(bench := make_bench()).commission()
    rig.send(3)
    bench.clock.advance(1)
    bench.post(f"{RIG}/events", kind="retightening")
    rig.send(4)
    assert list(kept_ages_s(bench, 60)) == [16, 7.5]


@pytest.mark.slow
def test_an_onset_is_restored_from_a_backup_and_follows_a_renamed_rig(bench, tmp_path):
    rig = Resonator(bench).commission()
    rig.send(3)
    rig.send(8, LOOSE_HZ)
    onset_at = bench.alarm("joint")["onset_at"]
    back_up(bench.plant.database, backup := tmp_path / "backup.zip", bench.clock())
    bench.close()
    restore(backup, bench.config, bench.clock(), replace=True)
    bench.restart()
    rig.send(third_hz=LOOSE_HZ, apart_s=DAY_S)
    bench.reload(rigs=[{"name": "pump", "renamed_from": "bench"}]).raise_for_status()
    spectrum = bench.get("/api/v1/rigs/pump/spectrum", at=onset_at)
    assert (spectrum["time"], peak_hz(spectrum)) == (onset_at, LOOSE_HZ)


def test_the_latest_spectrum_is_that_of_the_latest_segment_though_none_was_kept(make_bench):
    rig = Resonator(bench := make_bench()).commission()
    kept, latest = rig.send(), rig.send(3)
    assert bench.get(f"{RIG}/spectrum")["time"] == latest["time"]
    bench.restart()
    assert bench.get(f"{RIG}/spectrum")["time"] == kept["time"]


def test_the_latest_spectrum_follows_a_clock_that_was_set_back(make_bench):
    rig = Resonator(bench := make_bench()).commission()
    rig.send()
    bench.clock.advance(-DAY_S)
    latest = rig.send(3)
    assert bench.get(f"{RIG}/spectrum")["time"] == latest["time"]


def test_an_unreadable_baseline_is_no_change_that_each_segment_begins_anew(make_bench):
    rig = Resonator(bench := make_bench()).commission()
    with bench.plant.database.write() as connection:
        connection.execute(update(baselines).values(packed=b"PK rubbish"))
    bench.restart()
    assert rig.send(10)["verdict"] == "invalid"
    assert holdings(bench)["snapshots"]["rows"] == 1


def test_a_backlog_in_any_order_is_kept_by_its_own_times_and_begins_no_change(make_bench):
    rig = Resonator(bench := make_bench()).commission()
    began = bench.clock()
    rig.send(apart_s=DAY_S)
    for hour in (5, 2, 9):
        time = (began + timedelta(hours=hour)).isoformat()
        assert rig.send(third_hz=380 + hour, time=time)["late"]
        latest = rig.send()
    near_five = (began + timedelta(hours=4)).isoformat()
    assert peak_hz(bench.get(f"{RIG}/spectrum", at=near_five)) == 385
    assert bench.get(f"{RIG}/spectrum")["time"] == latest["time"]
    assert holdings(bench)["snapshots"]["rows"] == 4
    first_loose = rig.send(third_hz=LOOSE_HZ)
    rig.send(8, LOOSE_HZ)
    assert bench.alarm("joint")["onset_at"] == first_loose["time"]


def test_a_waterfall_shows_a_mode_move_on_the_channel_and_in_the_band_asked_for(bench):
    rig = Resonator(bench, sensors=3).commission()
    for third_hz in (390, 386, 382):
        rig.send(third_hz=third_hz, apart_s=3600)
    query = {"channel": "sensor 3", "low_hz": 349.5, "high_hz": 420.5, "lines": 71}
    waterfall = bench.get(f"{RIG}/waterfall", **query)
    rows = waterfall["magnitudes_db"]
    assert [third_peak_hz(waterfall["frequencies_hz"], row) for row in rows] == [390, 386, 382]
    height = abs(np.sin(3 / 3.3 * 2.5 * np.pi)) / 0.02
    assert max(rows[0]) == pytest.approx(20 * np.log10(height), abs=0.2)
    since = (bench.clock() - timedelta(minutes=1)).isoformat()
    latest = bench.get(f"{RIG}/waterfall", **query, since=since, with_previous=True)
    assert latest["magnitudes_db"] == rows[1:]
    coarse = bench.get(f"{RIG}/waterfall", channel="sensor 3", lines=5, spectra=1)
    assert [row[3] for row in coarse["magnitudes_db"]] == [max(rows[-1])]
    refusal = bench.client.get(f"{RIG}/waterfall", params={"channel": "tip"})
    assert "it has sensor 1, sensor 2" in refusal.json()["detail"]


def test_rows_have_onsets_and_results_to_look_back_on_but_no_spectrum(make_bench):
    bench = make_bench().commission()
    first_invalid = bench.upload_invalid().json()
    bench.upload_invalid(3)
    onset_at = bench.alarm("sensor")["onset_at"]
    assert bench.get(f"{RIG}/results/nearest", at=onset_at) == first_invalid
    assert bench.get(f"{RIG}/spectrum", at=onset_at) is None
    assert bench.get(f"{RIG}/waterfall")["times_s"] == []


@pytest.mark.parametrize(("channels", "lines"), [(1, 2048), (64, 512)])
def test_a_packed_spectrum_keeps_its_peaks_to_a_tenth_of_a_decibel(channels, lines):
    random = np.random.default_rng(0)
    frequencies_hz = np.sort(random.uniform(0, 5000, 2048))
    magnitudes = 10 ** random.uniform(-12, 3, (channels, 2048))
    magnitudes[0, 1001], magnitudes[:, :4] = 1e9, 0
    names = tuple(Channel(f"Süd {number}") for number in range(channels))
    record = FrequencyRecord(names, frequencies_hz, magnitudes, random.random(magnitudes.shape))
    whole = Spectrum.of(time := datetime.fromisoformat("2026-03-01T12:00Z"), record)

    kept = Spectrum.unpacked(time, whole.packed(), None)
    places = np.searchsorted(whole.frequencies_hz, kept.frequencies_hz)
    assert (kept.channels, len(places), 1001 in places) == (whole.channels, lines, True)
    np.testing.assert_array_equal(kept.frequencies_hz, whole.frequencies_hz[places])
    np.testing.assert_allclose(kept.magnitudes, whole.magnitudes[:, places], rtol=0.006)
    np.testing.assert_allclose(kept.coherences, whole.coherences[:, places], atol=0.0026)

from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import delete

from boltwatch.service.store.results import Result, add_result
from boltwatch.service.store.tables import results
from boltwatch.service.store.trends import MAX_FEATURE_SERIES, SERIES, read_trend, trend_point
from tests.service.bench import RIG

SCORE = SERIES.index("score")


@pytest.fixture
def history(bench):
    """Scores 0 to 99 over the 100 hours that end now, stored out of order, and one invalid."""
    rig, now = bench.plant.rig("bench"), bench.clock()
    with rig.edit() as edit:
        for hour in [*np.random.default_rng(0).permutation(100).tolist(), 100]:
            assessment = {"verdict": "healthy", "score": hour} if hour < 100 else {}
            time = now - timedelta(hours=100 - hour, seconds=1)
            result = {"verdict": "invalid", "time": time, "stream": "a", "baseline": 1} | assessment
            add_result(edit.connection, rig.id, Result(**result, sequence=hour), [])

    def trend(days, points):
        with rig.database.read() as connection:
            return read_trend(connection, rig.id, now - timedelta(days=days), now, points)

    return trend


def test_every_resolution_tells_the_same_story(history):
    for days, points in ((5, 50_000), (5, 600), (365, 600), (365, 1)):
        trend = history(days, points)
        counts = trend.counts[:, SCORE]
        assert (trend.counts[:, 0].sum(), counts.sum()) == (101, 100)
        assert np.nansum(trend.mean[:, SCORE] * counts) == pytest.approx(4950)
        assert (np.nanmin(trend.minimum[:, SCORE]), np.nanmax(trend.maximum[:, SCORE])) == (0, 99)
        assert len(trend.times_s) <= points + 1


def test_trends_outlive_the_results(history, bench):
    with bench.plant.rig("bench").edit() as edit:
        dropping = delete(results).where(results.c.sequence < 90).returning(results.c.time)
        edit.state.note_dropped("results", *edit.connection.scalars(dropping))
    assert history(5, 50_000).counts[:, SCORE].sum() == 100


def test_an_empty_span_is_an_empty_trend(bench):
    assert bench.get("/api/v1/rigs/bench/trend")["times_s"] == []


@pytest.mark.parametrize("span_s", [600, 86400, 365 * 86400])
def test_all_twelve_modes_and_named_features_join_a_trend_that_began_without(make_bench, span_s):
    bench, random = make_bench().commission(), np.random.default_rng(0)

    def wide_row():
        modes = {f"f{n}_hz": 100 * n * random.normal(1, 5e-5) for n in range(1, 13)}
        return modes | {"strain": random.normal(40, 0.1)}

    bench.post(f"{RIG}/baselines", keep_takes=False)
    for _ in range(30):
        bench.upload(row=wide_row())
    bench.run_jobs()
    bench.upload(row=wide_row() | {"f12_hz": 1188, "strain": 55, "unknown": 1})
    since = bench.clock() - timedelta(seconds=span_s)
    trend = bench.get(f"{RIG}/trend", since=since.isoformat())
    assert sum(trend["counts"]) == 32
    assert trend["series"]["mode_12_shift_ratio"]["mean"][-1] == pytest.approx(-0.01, abs=1e-4)
    assert [value for value in trend["series"]["feature.strain"]["max"] if value] == [55]
    assert "feature.unknown" not in trend["series"]


def test_features_beyond_the_limit_never_crowd_out_a_mode():
    names = []
    point = trend_point({f"feature.{n}": n for n in range(100)} | {"mode_11_shift_ratio": 1}, names)
    assert (len(names), names[-1], point[-1]) == (MAX_FEATURE_SERIES + 1, "mode_11_shift_ratio", 1)

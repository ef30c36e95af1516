from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import delete

from boltwatch.service.store.results import Result, add_result
from boltwatch.service.store.tables import results
from boltwatch.service.store.trends import SERIES, read_trend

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
            add_result(edit.connection, rig.id, Result(**result, sequence=hour))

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

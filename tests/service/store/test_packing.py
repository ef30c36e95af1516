from datetime import timedelta
from hashlib import sha256
from importlib.resources import files

import numpy as np
import pytest

from boltwatch.models.assessment import Assessment, Mode
from boltwatch.records.record import Conditions
from boltwatch.service.housekeeping.census import take_census
from boltwatch.service.store.results import Result, add_result, result_fields
from boltwatch.service.store.trends import read_trend
from tests.service.bench import RIG, TIGHT_HZ
from tests.service.housekeeping.filling import add_results


def store(bench, assessments, period_s=10):
    rig, stored = bench.plant.rig("bench"), []
    with rig.edit() as edit:
        for sequence, assessment in enumerate(assessments):
            bench.clock.advance(period_s)
            segment = {"time": bench.clock(), "stream": "449fcc97078f451b", "sequence": sequence}
            result = Result(**result_fields(assessment, Conditions()), **segment, baseline=1)
            series, digest = edit.state.further_series, 2**62 + sequence
            stored.append(add_result(edit.connection, rig.id, result, series, fingerprint=digest))
    return stored


def with_shapes(random):
    modes = [
        Mode(
            number=number,
            frequency_hz=random.normal(hz, 0.1),
            damping_ratio=random.uniform(0.001, 0.005),
            uncertainty_hz=random.uniform(0.05, 0.2),
            shift_ratio=random.normal(0, 5e-4),
            shape=(1, *random.uniform(-1, 1, 3)),
            shape_change_ratio=random.uniform(0, 0.003),
        )
        for number, hz in enumerate(TIGHT_HZ, 1)
    ]
    scores = {kind: random.random() for kind in ("frequencies", "shapes", "damping")}
    return Assessment(verdict="healthy", score=max(scores.values()), scores=scores, modes=modes)


def test_the_dictionary_that_stored_results_need_never_changes():
    dictionary = files("boltwatch.service.store").joinpath("results.zdict").read_bytes()
    assert sha256(dictionary).hexdigest()[:16] == "5cd3e946cbba1a1e"


def test_a_result_with_shapes_takes_under_a_kilobyte_and_the_census_knows_it(make_bench):
    bench, random = make_bench(), np.random.default_rng(0)
    empty = bench.plant.housekeeper.space()
    store(bench, [with_shapes(random) for _ in range(300)])
    grown_bytes = bench.plant.housekeeper.space().file_bytes - empty.file_bytes
    with bench.plant.database.read() as connection:
        stocks = take_census(connection, empty.page_bytes)
    assert grown_bytes / 300 < 1000
    assert 0.9 < sum(stock.size_bytes for stock in stocks) / grown_bytes < 1.3


def test_one_page_gives_plain_and_packed_results_exactly(bench):
    add_results(bench, 1, size_bytes=3)
    odd = Assessment.invalid('"Fühler"\n100 %b \N{SNOWMAN}')
    stored = store(bench, [with_shapes(np.random.default_rng(0)), odd])
    plain, *packed = bench.get(f"{RIG}/results")["items"][::-1]
    assert plain["reason"] == "xxx"
    assert packed == [result.model_dump(mode="json") for result in stored]


@pytest.mark.parametrize("points", [1000, 60, 1], ids=["results", "minutes", "hours"])
def test_a_trend_keeps_values_of_any_size(bench, points):
    values = [0.123456789, 1e100, -1e-100, 0.0, 20.1]
    rows = [Assessment(verdict="healthy", features={"x": value}) for value in values]
    store(bench, rows, period_s=600)
    now, rig = bench.clock(), bench.plant.rig("bench")
    with rig.database.read() as connection:
        trend = read_trend(connection, rig.id, now - timedelta(hours=1), now, points)
    means = trend.mean[:, trend.names.index("feature.x")]
    assert means == pytest.approx(values if points > 1 else [2e99], rel=1e-7, abs=0)

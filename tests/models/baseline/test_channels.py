"""A baseline takes a record as it was read, and finds its own channels in it."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models.channels import ChannelChoice
from boltwatch.models.extraction.spectral import SpectralExtractor
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import (
    Channel,
    Conditions,
    FeatureRecord,
    FrequencyRecord,
    PointRecord,
    Record,
)
from tests.models.structures import Structure, trained

STRUCTURE = Structure.plain()
UNITS = {"room": "degC", "tip": "m/s", "force": "N", "spare": "m/s"}


def measured(seed, names=("room", "tip", "force"), **stated):
    rng = np.random.default_rng(seed)
    force, tip = STRUCTURE.shaken(rng).samples
    rows = {"room": np.full_like(tip, 21), "tip": tip, "force": force, "spare": 0 * tip}
    units = [UNITS[name] for name in names]
    return Record.from_array(
        [rows[name] for name in names], 1024, names=names, units=units, **stated
    )


def train(reference=None, **stated):
    records = [LabelledRecord.of(measured(seed, **stated)) for seed in range(20)]
    return train_baseline(records, reference=reference)


@pytest.fixture(scope="module")
def baseline():
    return train(roles=[None, None, "reference"], conditions=Conditions("first", 21.0))


def test_training_follows_what_the_records_state_and_leaves_the_thermometer_out(baseline):
    assert (baseline.channels.names, baseline.channels.reference) == (["tip", "force"], 1)
    assert (baseline.summary.assemblies, baseline.summary.temperatures_c) == (("first",), (21, 21))
    assert baseline.response(measured(30)).channels[0].unit == "(m/s)/N"


def test_the_chosen_reference_wins_over_the_stated_one(baseline):
    assert train("force", roles=[None, "reference", None]).channels == baseline.channels


def test_channels_are_found_by_name_or_else_by_unit_whatever_their_roles(baseline):
    expected = baseline.assess(record := measured(30))
    renamed = tuple(replace(each, name=f"ai{row}") for row, each in enumerate(record.channels))
    others = [
        measured(30, ("force", "spare", "tip")),
        measured(30, ("tip", "force"), roles=["reference", "response"]),
        replace(record, channels=renamed),
    ]
    assert expected.verdict == "healthy"
    assert [baseline.assess(other).model_dump() for other in others] == [expected.model_dump()] * 3


def test_a_thermometer_never_stands_in_for_a_missing_response():
    record = Record.from_array(measured(30).samples[::-2], 1024, names=["a", "b"], units=["N", "K"])
    assert "needs the channels" in trained(STRUCTURE).assess(record).reason


def test_a_segment_is_arranged_once_and_averaged_only_when_that_is_wanted(baseline, monkeypatch):
    calls = []

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or original(*given))

    count(ChannelChoice, "arrange")
    count(SpectralExtractor, "curve")
    plain = baseline.examine(measured(30), believed=frozenset(), with_curve=False)
    drawn = baseline.examine(measured(30), believed=frozenset(), with_curve=True)
    assert calls == ["arrange", "arrange", "curve"]
    assert (plain.curve, plain.fingerprint) == (None, drawn.fingerprint)


def test_features_do_not_keep_their_record(baseline):
    record = measured(30, ("force", "tip"))
    samples, features = weakref.ref(record.samples), baseline.extract(record, with_curve=True)
    del record
    gc.collect()
    assert (samples(), features.curve.values.shape[0]) == (None, 1)


def test_a_rows_series_has_every_mode_and_each_judged_feature():
    rng = np.random.default_rng(0)
    usual = {f"f{number}_hz": 10.0 * number for number in range(1, 13)} | {"strain": 5.0}
    rows = [{name: v * rng.normal(1, 1e-4) for name, v in usual.items()} for _ in range(30)]
    baseline = train_baseline([LabelledRecord.of(FeatureRecord(row)) for row in rows])
    series = baseline.assess(FeatureRecord(usual | {"f12_hz": 118.8, "unjudged": 1})).series()
    shifts = {f"mode_{number}_shift_ratio" for number in range(1, 13)}
    assert set(series) == {"score", "feature.strain", *shifts}
    assert (series["feature.strain"], series["mode_12_shift_ratio"]) == pytest.approx(
        (5, -0.01), 0.01
    )


def test_time_records_and_tracked_points_add_no_features_to_a_result(baseline):
    rng = np.random.default_rng(0)
    motion_m = np.sin(np.arange(20))[:, None, None] * rng.normal(0, 1e-3, (5, 2))
    points = [PointRecord(rng.normal(motion_m, 1e-6)) for _ in range(31)]
    of_points = train_baseline([LabelledRecord.of(each) for each in points[1:]]).assess(points[0])
    assert set(of_points.series()) == {"score"}
    assert "features" not in baseline.assess(measured(30)).model_dump()


@pytest.mark.parametrize("names", [("root", "tip"), ("spare", "tip", "root")])
def test_a_sine_pass_keeps_each_channel_with_its_own_coherence_and_distortion(names):
    def sine_pass(names):
        marks = {"tip": 0.1, "root": 0.2, "spare": 0.3}
        rows = np.array([[marks[name]] * 4 for name in names])
        channels, lines_hz = tuple(map(Channel, names)), np.arange(1.0, 5.0)
        return FrequencyRecord(channels, lines_hz, rows, rows, distortion_ratio=rows)

    arranged = ChannelChoice.of([sine_pass(("tip", "root"))]).arrange(sine_pass(names))

    for rows in (arranged.values, arranged.coherence, arranged.distortion_ratio):
        assert rows[:, 0].tolist() == [0.1, 0.2]

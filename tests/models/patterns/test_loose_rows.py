from dataclasses import replace

import numpy as np
import pytest

from benchmarks.eight_bolts import SCENARIOS, film_connection
from benchmarks.loose_rows import film, name_all
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.extraction.points import dic_features
from boltwatch.models.features import Labels
from boltwatch.models.patterns import ensembles
from boltwatch.models.patterns.diagnosis import PatternDiagnosis
from boltwatch.models.patterns.recogniser import DicDetector
from boltwatch.models.state import pack_state, unpack_state

DISTINCT = ["S00", "S22", "S33", "S12"]


def stored(method):
    return type(method).from_state(unpack_state(pack_state(method.to_state())))


def accuracy(diagnosis, features, labels):
    return np.mean(np.array(name_all(diagnosis, features)) == [one.pattern for one in labels])


@pytest.fixture(scope="module")
def training():
    return film(range(3), 10)


@pytest.mark.parametrize("level", [0.7, 1, 3])
def test_rows_are_named_in_other_series_at_any_level(training, level):
    diagnosis = stored(PatternDiagnosis().fit(*training))
    assert accuracy(diagnosis, *film(range(10, 20), 2, level=level)) > 0.95


@pytest.mark.parametrize("with_patterns", [True, False])
def test_the_verdict_is_right_with_or_without_trained_patterns(training, with_patterns):
    detector = stored(
        DicDetector().fit(*(training if with_patterns else film(range(3), 10, ["S00"])))
    )
    features, labels = film(range(10, 20), 2)
    assert [detector.score(one) <= 1 for one in features] == [one.healthy for one in labels]


@pytest.mark.parametrize("method", ["auto", "network-1"])
def test_a_pattern_that_was_never_trained_is_unknown(method, monkeypatch):
    monkeypatch.setattr(ensembles, "MEMBERS", 2)
    diagnosis = PatternDiagnosis(method).fit(*film(range(3), 10, DISTINCT))
    assert set(name_all(diagnosis, film(range(10, 15), 2, ["S23", "S34"])[0])) == {"unknown"}


@pytest.mark.parametrize("method", ["network-1", "network-2", "network-3"])
def test_the_papers_networks_name_distinct_scenarios(method, monkeypatch):
    monkeypatch.setattr(ensembles, "MEMBERS", 4)
    diagnosis = stored(PatternDiagnosis(method).fit(*film(range(4), 10, DISTINCT)))
    assert accuracy(diagnosis, *film(range(10, 20), 2, DISTINCT)) > 0.85


def test_the_direction_of_the_first_half_cycle_does_not_matter(training):
    diagnosis = PatternDiagnosis().fit(*training)
    features = film([10], 1, ["S23"])[0][0]
    flipped = {k: -v if k.startswith("shape_") else v for k, v in features.named.items()}
    assert diagnosis.diagnose(replace(features, named=flipped)) == diagnosis.diagnose(features)


def test_patterns_are_learned_where_no_state_was_given(training):
    features, labels = training
    diagnosis = PatternDiagnosis().fit(features, [Labels(pattern=one.pattern) for one in labels])
    assert name_all(diagnosis, film([10], 1)[0]) == list(SCENARIOS)


def test_a_tight_joint_without_a_label_has_no_pattern(training):
    features, labels = training
    diagnosis = PatternDiagnosis().fit(features, [Labels() if x.healthy else x for x in labels])
    assert name_all(diagnosis, film([10], 1, ["S00", "S22"])[0]) == ["", "S22"]


def test_a_table_of_other_points_is_refused_by_their_number(training):
    features, labels = training
    fewer = dic_features(film_connection("S00", 0, 1)[0].positions_m[:, :4]).values
    odd = replace(features[0], named=fewer)
    with pytest.raises(InvalidMeasurementError, match="5 points, but this has 4"):
        DicDetector().fit(features, labels).score(odd)
    with pytest.raises(TrainingRefusedError, match="some have 4 and others 5"):
        PatternDiagnosis().fit([odd, *features[1:]], labels)


def test_refusals_say_what_a_method_needs(training):
    features, labels = training
    with pytest.raises(TrainingRefusedError, match="at least two"):
        PatternDiagnosis().fit(features[:10], labels[:10])
    with pytest.raises(TrainingRefusedError, match="frequency responses"):
        PatternDiagnosis("frac-svm").fit(features, labels)
    worded = [Labels(one.healthy, pattern="tight" if one.healthy else "loose") for one in labels]
    with pytest.raises(TrainingRefusedError, match="its own set of loose rows"):
        PatternDiagnosis("network-2").fit(features, worded)


@pytest.mark.parametrize(
    ("label", "rows"),
    [("S00", set()), ("S44", {4}), ("s14", {1, 4}), ("bolts 2+11", {2, 11}), (None, set())],
)
def test_labels_name_their_rows(label, rows):
    assert ensembles.loose_rows(label) == rows


def test_patterns_that_differ_only_in_size_are_told_apart():
    def at_two_levels(series):
        small, large = (film(series, 10, ["S00"], level)[0] for level in (1.0, 1.4))
        return small + large, [Labels(pattern="S00")] * len(small) + [
            Labels(healthy=False, pattern="S23")
        ] * len(large)

    diagnosis = stored(PatternDiagnosis().fit(*at_two_levels(range(3))))
    assert accuracy(diagnosis, *at_two_levels(range(10, 14))) == 1

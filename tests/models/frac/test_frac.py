import numpy as np
import pytest

from benchmarks.frac import read_sheet
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.frac.detector import FracDetector
from boltwatch.models.frac.index import FracIndex, frac
from boltwatch.models.frac.study import find_states, study_states
from boltwatch.models.frac.torque import FracTorque
from boltwatch.models.learners.classifiers import CLASSIFIERS
from boltwatch.models.learners.validation import cross_validate
from boltwatch.models.patterns.diagnosis import PatternDiagnosis
from boltwatch.models.state import pack_state, unpack_state
from tests.models.structures import as_response

GRID_HZ = np.arange(10.0, 1000.0)
TORQUES_NM = [0.8] * 20 + [0.6, 0.45, 0.3, 0.2] * 8
NO_CURVE = Features(np.array([100.0, 400.0, 800.0]), np.zeros(3), np.zeros(3))


def observe(torque_nm, random, magnitude_only=False):
    """Three modes at 1 % damping, of which the upper two fall as the torque does."""
    modes_hz = np.array([100, 400, 800]) * (1 - np.array([0, 0.003, 0.006]) * (0.8 / torque_nm - 1))
    modes_hz = random.normal(modes_hz, 1e-4 * modes_hz)
    ratios = GRID_HZ[:, np.newaxis] / modes_hz
    values = np.sum(1 / (1 - ratios**2 + 0.02j * ratios), axis=1) + random.normal(0, 0.1, 990)
    curve = as_response(GRID_HZ, np.array([np.abs(values) if magnitude_only else values]))
    return Features(modes_hz, np.full(3, 0.01), np.zeros(3), curve=curve)


def records(seed, **options):
    random = np.random.default_rng(seed)
    labels = [Labels(nm == 0.8, nm, f"at {nm}") for nm in TORQUES_NM]
    return [observe(nm, random, **options) for nm in TORQUES_NM], labels


def stored(method):
    return type(method).from_state(unpack_state(pack_state(method.to_state())))


def test_frac_has_its_known_values():
    assert frac(np.array([1, 2j]), (3 - 4j) * np.array([1, 2j])) == pytest.approx(1)
    assert frac(np.array([1, 1j]), np.array([1, -1j])) == 0
    assert frac(np.array([1, 0]), np.array([1, 1])) == pytest.approx(0.5)
    assert frac(np.zeros(2), np.ones(2)) == 0


def test_a_magnitude_is_compared_with_magnitudes():
    index = FracIndex.fit(*records(0))
    assert index.of(records(1, magnitude_only=True)[0][0]) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("magnitude_only", [False, True])
def test_the_detector_tells_loose_from_tight(magnitude_only):
    detector = stored(FracDetector().fit(*records(0, magnitude_only=magnitude_only)))
    scores = np.array([detector.score(x) for x in records(1, magnitude_only=magnitude_only)[0]])
    assert np.sum(scores[:20] > 1) <= 1
    assert np.all(scores[20:] > 1)


def test_torque_is_estimated_within_its_interval():
    torque = stored(FracTorque().fit(records(0)[0], [Labels(nm == 0.8, nm) for nm in TORQUES_NM]))
    found = [torque.diagnose(one) for one in records(1)[0]]
    assert [one.estimate_nm for one in found] == pytest.approx(TORQUES_NM, rel=0.1)
    assert (
        np.mean([x.low_nm <= nm <= x.high_nm for x, nm in zip(found, TORQUES_NM, strict=True)])
        > 0.85
    )
    assert all(one.in_calibrated_range for one in found)
    assert not torque.diagnose(observe(0.05, np.random.default_rng(0))).in_calibrated_range


@pytest.mark.slow
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_classifier_is_a_pattern_method(name):
    diagnosis = stored(PatternDiagnosis(f"frac-{name}").fit(*records(0)))
    features, labels = records(1)
    found = [diagnosis.diagnose(one) for one in features]
    assert np.mean([x.label == y.pattern for x, y in zip(found, labels, strict=True)]) > 0.9
    assert min(one.probability for one in found) > 0.7


@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_the_elbow_finds_the_number_of_states(count):
    states = np.repeat(np.arange(count), 20)
    indices = np.random.default_rng(0).normal(1 - 0.15 * states[:, None], 0.01, (states.size, 2))
    clusters = find_states(indices)
    assert clusters.count == count
    assert clusters.labels.tolist() == states.tolist()


def test_identical_records_are_one_state():
    assert find_states(np.ones((8, 2))).count == 1


def test_unlabelled_records_are_classified_by_their_clusters():
    features, _ = records(0)
    study = study_states(features, [Labels()] * len(features))
    assert (study.truth, study.skipped) == ("cluster", {})
    assert len(set(study.clusters.labels[:20])) == 1
    assert all(study.confusions[name].accuracy > 0.9 for name in CLASSIFIERS)


def test_frequencies_alone_are_refused():
    with pytest.raises(TrainingRefusedError, match="frequency responses"):
        FracDetector().fit([NO_CURVE] * 10, [Labels()] * 10)
    with pytest.raises(InvalidMeasurementError, match="frequency responses"):
        FracDetector().fit(*records(0)).score(NO_CURVE)
    with pytest.raises(TrainingRefusedError, match="two or more torques"):
        FracTorque().fit(*(part[:20] for part in records(0)))


def test_the_authors_sheet_is_classified_about_as_they_report(measured_data):
    indices, _ = read_sheet(measured_data / "unb-mass-beam" / "DI_FRAC_Exp-estimation.xlsx")
    states = list(map(str, find_states(indices).labels))
    assert indices.shape == (140, 2)
    assert cross_validate("svm", indices, states, [None] * 140).accuracy > 0.86

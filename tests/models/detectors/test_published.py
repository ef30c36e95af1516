import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.gaussian_process.detectors import GpCurveDetector, GpSurfaceDetector
from boltwatch.models.mixture.complex_exponential import identify_frequency_hz
from boltwatch.models.mixture.detector import GmmDetector, fit_mixture
from boltwatch.models.mixture.torque import IndexTorque
from boltwatch.models.state import pack_state, unpack_state
from tests.models.structures import as_response

MODES_HZ = np.array([300, 600, 900.0])
LINES_HZ = np.arange(100, 1100, 1.0)
DETECTORS = [GmmDetector, GpCurveDetector, GpSurfaceDetector]


def response(frequencies_hz, damping_ratio=0.004):
    s = 1j * LINES_HZ[:, None]
    resonances = s / (s**2 + 2 * damping_ratio * frequencies_hz * s + frequencies_hz**2)
    return resonances.sum(axis=1)[None]


def records(count, first_shift=0.0, level_rms=4.0, seed=0):
    """Only the first mode responds to damage, and all of them soften with level."""
    rng = np.random.default_rng([seed, round(1e6 * abs(first_shift)), round(level_rms)])
    for _ in range(count):
        softening = 1 - 0.001 * level_rms + rng.normal(0, 5e-5, 3)
        frequencies_hz = MODES_HZ * softening * [1 + first_shift, 1, 1]
        values = response(frequencies_hz) * (1 + rng.normal(0, 0.02, len(LINES_HZ)))
        curve = as_response(LINES_HZ, values)
        yield Features(
            frequencies_hz,
            np.full(3, 0.004),
            np.full(3, 0.01),
            level_rms=level_rms * rng.normal(1, 0.005),
            curve=curve,
        )


def table(features):
    return [replace(record, curve=None, level_rms=None) for record in features]


def fit(method, healthy, damaged=()):
    healthy, damaged = list(healthy), list(damaged)
    labels = [Labels()] * len(healthy) + [Labels(healthy=False)] * len(damaged)
    return method.fit(healthy + damaged, labels)


def flagged(detector, features):
    return np.mean([detector.score(record) > 1 for record in features])


@pytest.mark.parametrize("damping_ratio", [0.002, 0.03])
@pytest.mark.parametrize(
    ("view", "tolerance"), [(np.asarray, 2e-4), (np.conj, 2e-4), (np.abs, 3e-3)]
)
def test_complex_exponentials_find_the_undamped_frequency(view, tolerance, damping_ratio):
    curve = as_response(LINES_HZ, view(response(MODES_HZ + 0.37, damping_ratio)))
    found_hz = identify_frequency_hz(curve, np.array([520, 660]))
    assert found_hz == pytest.approx(600.37, rel=tolerance)


def test_a_band_that_is_empty_or_silent_has_no_frequency():
    assert np.isnan(identify_frequency_hz(as_response(LINES_HZ, response(MODES_HZ)), [0, 50]))
    silent = as_response(LINES_HZ, 0 * response(MODES_HZ))
    assert np.isnan(identify_frequency_hz(silent, [500, 700]))


def test_bic_finds_the_clusters_and_the_index_is_to_the_nearest():
    rng = np.random.default_rng(0)
    centres = np.array([[1460, 1750], [1461, 1746], [1458, 1753]])
    clusters = centres[:, None] + rng.normal(0, [0.05, 0.1], (3, 50, 2))
    mixture = fit_mixture(clusters.reshape(-1, 2))
    assert len(mixture.means) == 3
    offset = np.array([0.2, -0.1])
    expected = offset @ np.linalg.solve(np.cov(clusters[1].T, ddof=0), offset)
    point = clusters[1].mean(axis=0) + offset
    assert mixture.damage_indices(point[None]) == pytest.approx([expected], rel=0.01)


def test_gmm_flags_one_healthy_row_in_a_hundred():
    detector = fit(GmmDetector(), table(records(500)))
    assert detector.limit_ == pytest.approx(9.2103, abs=1e-4)
    assert 0.003 < flagged(detector, table(records(2000, seed=1))) < 0.025


@pytest.mark.parametrize("detector_class", DETECTORS)
def test_damaged_records_point_a_detector_to_the_mode_that_moves(detector_class):
    unguided = fit(detector_class(), records(60))
    guided = fit(detector_class(), records(60), records(20, first_shift=-0.004))
    assert (unguided.modes_, guided.modes_) == ([2, 3], [1])
    assert flagged(guided, records(200, seed=1)) < 0.06
    assert flagged(guided, records(30, first_shift=-0.003)) == 1
    assert flagged(unguided, records(30, first_shift=-0.003)) < 0.3


def test_the_surface_tells_loosening_from_level_where_the_curve_cannot():
    healthy = [record for level in (4, 8, 12) for record in records(20, level_rms=level)]
    curve, surface = (fit(cls([1]), healthy) for cls in (GpCurveDetector, GpSurfaceDetector))
    as_if_shaken_harder = list(records(30, first_shift=-0.004, level_rms=4))
    assert flagged(curve, as_if_shaken_harder) == 0
    assert flagged(surface, as_if_shaken_harder) == 1
    assert flagged(surface, records(100, level_rms=8, seed=1)) < 0.06


@pytest.mark.parametrize("detector_class", DETECTORS)
def test_a_detector_trained_on_curves_refuses_a_row_of_frequencies(detector_class):
    with pytest.raises(InvalidMeasurementError, match="not only frequencies"):
        fit(detector_class(), records(20)).score(table(records(1))[0])


def test_gmm_trains_around_empty_cells_but_cannot_score_without_its_modes():
    rows = table(records(30))
    holed = replace(rows[0], frequencies_hz=np.array([300, np.nan, 900]))
    with pytest.raises(InvalidMeasurementError, match="mode 2"):
        fit(GmmDetector(), [holed, *rows]).score(holed)


@pytest.mark.parametrize(
    ("detector", "features", "cause"),
    [
        (GmmDetector(), list(records(9)), "at least 10 healthy"),
        (GpCurveDetector(), table(records(20)), "not only frequencies"),
        (GpCurveDetector(), list(records(1)) * 20, "all the same"),
        (GpSurfaceDetector(), [replace(r, level_rms=None) for r in records(20)], "level"),
        (GmmDetector(), [Features(*[np.zeros(0)] * 3)] * 20, "natural frequencies"),
        (IndexTorque(), list(records(20)), "two torques"),
    ],
)
def test_training_is_refused_with_the_cause(detector, features, cause):
    with pytest.raises(TrainingRefusedError, match=cause):
        fit(detector, features)


def at_torque(torque_nm, count, seed=0):
    return table(records(count, first_shift=-0.001 * (1 / torque_nm - 1 / 0.8), seed=seed))


@pytest.fixture(scope="module")
def index_torque():
    torques_nm = [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1]
    features = [record for torque_nm in torques_nm for record in at_torque(torque_nm, 15)]
    labels = [Labels(torque_nm >= 0.6, torque_nm) for torque_nm in np.repeat(torques_nm, 15)]
    state = IndexTorque().fit(features, labels).to_state()
    return IndexTorque.from_state(unpack_state(pack_state(state)))


@pytest.mark.parametrize(("torque_nm", "expected_nm"), [(0.35, 0.35), (0.12, 0.12), (0.8, 0.7)])
def test_torque_is_interpolated_and_healthy_reads_as_the_mean(index_torque, torque_nm, expected_nm):
    found = [index_torque.diagnose(record) for record in at_torque(torque_nm, 20, seed=1)]
    assert np.mean([each.estimate_nm for each in found]) == pytest.approx(expected_nm, abs=0.04)
    assert all(0 <= each.low_nm < expected_nm < each.high_nm for each in found)


def test_a_joint_looser_than_any_in_training_still_reads_loose(index_torque):
    torque = index_torque.diagnose(at_torque(0.02, 1)[0])
    assert torque.estimate_nm < 0.15
    assert not torque.in_calibrated_range


def test_scoring_a_stored_model_loads_neither_scikit_learn_nor_scipy():
    record = next(records(1))
    detectors = [fit(cls(), records(20)) for cls in DETECTORS]
    stored = {
        "states": [each.to_state() for each in detectors],
        "frequencies_hz": record.curve.frequencies_hz,
        "values": record.curve.values,
    }
    script = f"""
import sys
from boltwatch.models.features import Features
from boltwatch.records.record import Channel, FrequencyRecord
from boltwatch.models.state import unpack_state
from boltwatch.models.gaussian_process import detectors as gp
from boltwatch.models.mixture import detector as gmm, torque
stored = unpack_state(sys.stdin.buffer.read())
curve = FrequencyRecord((Channel("tip"),), stored["frequencies_hz"], stored["values"])
features = Features(None, None, None, level_rms={record.level_rms}, curve=curve)
classes = gmm.GmmDetector, gp.GpCurveDetector, gp.GpSurfaceDetector
print(*(cls.from_state(state).score(features) for cls, state in zip(classes, stored["states"])))
assert not {{"sklearn", "scipy"}} & set(sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], input=pack_state(stored))
    scores = [float(word) for word in output.split()]
    assert scores == pytest.approx([detector.score(record) for detector in detectors])

import gc
import subprocess
import sys
import weakref
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from boltwatch.models.baseline import FORMAT_VERSION, Baseline
from boltwatch.models.errors import TrainingRefusedError, UnreadableBaselineError
from boltwatch.models.features import Labels
from boltwatch.models.state import pack_state, unpack_state
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Conditions, FeatureRecord
from tests.models.structures import KINDS, Structure, as_response, as_signals, trained

STRUCTURE = Structure.plain()
JOINT = np.array([0.1, 0.3, 0.5, 1])


def at_torque(torque_nm):
    return STRUCTURE.shifted(-0.004 * (1 / torque_nm - 1.25) * JOINT)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def calibrated():
    rng, here = np.random.default_rng(0), Conditions("first", 21.0)
    torques_nm = [0.8] * 30 + [0.4, 0.2] * 6
    examples = [
        LabelledRecord.of(at_torque(t).shaken(rng), here, Labels(t == 0.8, t)) for t in torques_nm
    ]
    examples[3] = LabelledRecord.of(as_signals(np.zeros((2, 4096))))
    return train_baseline(examples)


def test_the_summary_says_what_was_learned_and_what_was_left_out(calibrated):
    summary = calibrated.summary
    assert (summary.records_used, summary.healthy_records) == (41, 29)
    assert [(each.index, "dead" in each.reason) for each in summary.left_out] == [(3, True)]
    assert (summary.held_back.records, summary.held_back.flagged) == (5, 0)
    assert (summary.assemblies, summary.temperatures_c) == (("first",), (21, 21))
    assert (summary.diagnoses, summary.torque_range_nm) == (("torque",), (0.2, 0.8))
    assert (calibrated.segment_s, calibrated.channels.reference) == (4.0, 0)
    band = calibrated.healthy_band
    assert ((band.low <= band.median) & (band.median <= band.high)).all()


def test_an_assessment_gives_shifts_torque_and_a_note_on_the_level(calibrated, rng):
    assessment = calibrated.assess(at_torque(0.3).shaken(rng))
    shifts = [mode.shift_ratio for mode in assessment.modes]
    assert shifts == pytest.approx(-0.004 * (1 / 0.3 - 1.25) * JOINT, abs=1e-4)
    assert assessment.torque.estimate_nm == pytest.approx(0.3, 0.03)
    assert not assessment.notes
    louder = calibrated.assess(as_signals(2 * STRUCTURE.shaken(rng).samples))
    assert any("outside the trained" in note for note in louder.notes)


def test_a_stored_result_is_judged_again_alike(calibrated, rng):
    for structure in (STRUCTURE, at_torque(0.3), STRUCTURE.without(1)):
        assessment = calibrated.assess(structure.shaken(rng))
        again = calibrated.reassess(assessment)
        assert (again.verdict, again.reason) == (assessment.verdict, assessment.reason)
        assert again.score == pytest.approx(assessment.score)
    assert trained(STRUCTURE, detector="frac").reassess(assessment).verdict == "invalid"


def test_a_change_outside_the_modes_is_not_judged_again_as_healthy(rng):
    rows = [
        FeatureRecord({"f1_hz": hz, "strain": e}) for hz, e in rng.normal([100, 5], 0.02, (30, 2))
    ]
    baseline = train_baseline([LabelledRecord.of(row) for row in rows])
    strained = baseline.assess(FeatureRecord({"f1_hz": 100, "strain": 9}))
    assert (strained.verdict, baseline.reassess(strained).verdict) == ("changed", "invalid")


@pytest.mark.parametrize("kind", KINDS)
def test_bytes_give_back_the_same_baseline(kind, rng):
    baseline, record = trained(STRUCTURE, kind), KINDS[kind](at_torque(0.2), rng)
    restored = Baseline.from_bytes(baseline.to_bytes())
    assert (restored.summary, restored.assess(record)) == (
        baseline.summary,
        baseline.assess(record),
    )


def test_the_spectral_settings_are_stored(calibrated):
    stored = unpack_state(calibrated.to_bytes())["extractor"]["source"]["spectra"]
    assert (stored["window"], stored["overlap"], stored["block_s"]) == ("periodic-hann", 0.5, 0.5)


def test_newer_or_damaged_bytes_are_refused(calibrated):
    packed = calibrated.to_bytes()
    state = unpack_state(packed)
    with pytest.raises(UnreadableBaselineError, match="upgrade"):
        Baseline.from_bytes(pack_state(state | {"format_version": FORMAT_VERSION + 1}))
    middle = 200  # Within the document, past its header, in which not every bit counts.
    flipped = packed[:middle] + bytes([packed[middle] ^ 1]) + packed[middle + 1 :]
    foreign = pack_state(state | {"detector": {"name": "os:system", "state": {}}})
    for damaged in (b"", packed[:-200], flipped, pack_state({}), foreign):
        with pytest.raises(UnreadableBaselineError, match="not a whole"):
            Baseline.from_bytes(damaged)


def test_scoring_imports_nothing_heavy(calibrated, tmp_path):
    (tmp_path / "model").write_bytes(calibrated.to_bytes())
    script = (
        "import sys; from boltwatch.models.baseline import Baseline;"
        "Baseline.from_bytes(open('model', 'rb').read());"
        "print(*{'sklearn', 'scipy.signal', 'scipy.stats', 'scipy.optimize'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip()


def test_lazy_examples_are_not_all_held_at_once():
    alive, counts, progress = weakref.WeakValueDictionary(), [], []

    def load(index):
        record = STRUCTURE.shaken(np.random.default_rng(index))
        alive[id(record.samples)] = record.samples
        counts.append(len(alive))
        return record

    records = [LabelledRecord(partial(load, index)) for index in range(80)]
    baseline = train_baseline(records, progress=lambda *done: progress.append(done))
    gc.collect()
    assert (max(counts) <= 25, len(alive), baseline.summary.records_used) == (True, 0, 80)
    assert progress[-1] == (80, 80)


SINE = np.sin(2 * np.pi * 106.1 * np.arange(4096) / 1024)


@pytest.mark.parametrize(
    ("make", "count", "reason"),
    [
        (STRUCTURE.shaken, 0, "no healthy record"),
        (STRUCTURE.shaken, 1, "too few"),
        (STRUCTURE.shaken, 6, "too few"),
        (STRUCTURE.row, 4, "too few"),
        (lambda rng: as_signals(rng.normal(size=(2, 4096))), 20, "no mode shows"),
        (lambda rng: as_signals(rng.normal(size=(1, 4096)), reference=False), 20, "no mode shows"),
        (lambda rng: as_signals(rng.normal([SINE, 2 * SINE], 0.01)), 20, "a sine of 106"),
        (lambda rng: as_signals(np.zeros((2, 4096))), 20, "is dead"),
        (lambda rng: as_signals(rng.normal(size=(2, 20))), 20, "20 samples"),
        (lambda rng: FeatureRecord({}), 20, "0 features"),
    ],
)
def test_useless_training_data_is_refused_with_the_reason(make, count, reason, rng):
    with pytest.raises(TrainingRefusedError, match=reason):
        train_baseline([LabelledRecord.of(make(rng)) for _ in range(count)])


def test_a_diagnosis_that_cannot_be_trained_costs_only_a_note(rng):
    examples = [
        LabelledRecord.of(STRUCTURE.row(rng), labels=Labels(True, nm)) for nm in [0.8, 0.7] * 15
    ]
    summary = train_baseline(examples).summary
    assert summary.diagnoses == ()
    assert summary.notes[0].startswith("no torque diagnosis")


@pytest.mark.parametrize(("falls", "is_missed"), [([1, 1, 1, 1], True), ([0, 9, 2, 0], False)])
def test_it_says_if_the_damage_that_it_was_shown_passes_for_warming(falls, is_missed, rng):
    tight = Structure.plain()
    loose = tight.shifted(-0.001 * np.array(falls))
    examples = [LabelledRecord.of(tight.response(rng)) for _ in range(10)]
    examples += [LabelledRecord.of(loose.response(rng), labels=Labels(False)) for _ in range(3)]
    notes = " ".join(train_baseline(examples).summary.notes)
    assert ("3 of 3 damaged records read healthy" in notes) == is_missed
    assert ("pass for warming" in notes) == is_missed


def test_a_sine_over_one_mode_has_steps_enough(rng):
    structure = Structure.plain([100])
    steps_hz = 100 + 0.5 * np.sinh(np.linspace(-3, 3, 21))

    def stepped():
        values = structure.transfer(steps_hz) * rng.normal(1, 0.003, len(steps_hz))
        return replace(as_response(steps_hz, values), level_rms=np.ones(len(steps_hz)))

    [mode] = train_baseline([LabelledRecord.of(stepped()) for _ in range(10)]).summary.modes
    assert mode.frequency_hz == pytest.approx(100, rel=1e-4)

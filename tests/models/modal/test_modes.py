from dataclasses import replace

import numpy as np
import pytest

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.channels import arrange
from boltwatch.models.extraction.faults import leaves_few_modes
from boltwatch.models.extraction.spectral import scaled
from boltwatch.models.modal.candidates import find_candidates
from boltwatch.models.modal.complex_fit import OFF_AXIS_HZ
from boltwatch.models.modal.fitting import fit_in_place, fit_poles
from boltwatch.models.modal.lines import Lines
from boltwatch.models.modal.tracking import track_modes
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Conditions
from tests.models.structures import KINDS, Structure, as_response, trained

SPECTRAL_KINDS = [kind for kind in KINDS if kind != "row"]


def frequencies_hz(finding):
    return np.array([mode.frequency_hz for mode in finding.modes])


@pytest.mark.slow
@pytest.mark.parametrize("kind", SPECTRAL_KINDS)
def test_modes_are_found_unaided_and_tracked_through_ten_percent_without_swapping(kind):
    # Lowered by a tenth, the upper of each close pair lands on the lower one's old place.
    structure = Structure.plain((60, 110, 122, 270, 300), samples=16384)
    baseline, rng = trained(structure, kind), np.random.default_rng(1)
    tolerance = 0.004 if kind == "ambient" else 0.0005
    assert frequencies_hz(baseline.summary) == pytest.approx(structure.frequencies_hz, tolerance)
    damping_ratios = [mode.damping_ratio for mode in baseline.summary.modes]
    assert damping_ratios == pytest.approx(structure.damping_ratios, 50 * tolerance + 0.1)

    for shifts in (-0.1, 0.1, [0, -0.01, -0.03, -0.1, -0.07]):
        moved = structure.shifted(shifts)
        assessment = baseline.assess(KINDS[kind](moved, rng))
        assert assessment.verdict == "changed"
        assert frequencies_hz(assessment) == pytest.approx(moved.frequencies_hz, 2 * tolerance)


@pytest.mark.parametrize("kind", SPECTRAL_KINDS)
def test_a_vanished_mode_is_a_change(kind):
    structure = Structure.plain(samples=16384)
    record = KINDS[kind](structure.without(2), np.random.default_rng(1))
    assessment = trained(structure, kind).assess(record)
    assert (assessment.verdict, assessment.missing_modes) == ("changed", (3,))
    assert "mode 3 (230" in assessment.reason or "mode 3 (229" in assessment.reason


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1000, 1012))
def test_random_structures_need_no_tuning(seed):
    rng = np.random.default_rng(seed)
    structure, kind = Structure.random(rng), SPECTRAL_KINDS[seed % 6]
    baseline = trained(structure, kind, seed=seed)

    found_hz = frequencies_hz(baseline.summary)
    errors = np.abs(found_hz[:, None] / structure.frequencies_hz - 1) / structure.damping_ratios
    assert np.count_nonzero(errors.min(axis=0) < 1.5) >= 0.6 * len(structure.frequencies_hz)
    warm = [baseline.assess(KINDS[kind](structure.shifted(-0.002), rng)) for _ in range(5)]
    assert [each.verdict for each in warm] == ["healthy"] * 5
    loose = structure.shifted(np.linspace(-0.01, -0.04, len(structure.frequencies_hz)))
    assert baseline.assess(KINDS[kind](loose, rng)).verdict == "changed"


@pytest.mark.parametrize("convention", [np.asarray, np.conj, np.abs])
def test_one_noise_free_mode_gives_one_mode_and_no_spurious_pole(convention):
    grid_hz = np.arange(0, 400.5, 0.5)
    values = Structure.plain([200], 0.01, derivative=0).transfer(grid_hz)
    baseline = train_baseline([LabelledRecord.of(as_response(grid_hz, convention(values)))] * 10)
    (mode,) = baseline.summary.modes
    assert (mode.frequency_hz, mode.damping_ratio) == pytest.approx((200, 0.01), 0.005)
    assert mode.frequency_hz == pytest.approx(200, abs=0.02)


def test_a_mode_seen_by_only_one_response_in_other_units_is_found():
    shapes = np.array([[1, -1, 0, 1], [0, 0, 1e-6, 0]])
    structure = Structure.plain(shapes=shapes)
    found_hz = frequencies_hz(trained(structure).summary)
    assert found_hz == pytest.approx(structure.frequencies_hz, 1e-4)


def test_the_stated_uncertainty_is_the_true_scatter():
    structure = Structure.plain(noise_db=20)
    baseline, rng = trained(structure), np.random.default_rng(1)
    features = [baseline.extract(structure.shaken(rng)) for _ in range(60)]
    errors = [(f.frequencies_hz - structure.frequencies_hz) / f.uncertainties_hz for f in features]
    assert 0.7 < np.sqrt(np.mean(np.square(errors))) < 1.6


def test_the_simulators_frequencies_are_identified_within_five_in_ten_thousand():
    rig = SimulatedRig(RigDesign(seed=1))
    baseline = train_baseline([LabelledRecord.of(arrange(rig.record())) for _ in range(10)])
    for torque_nm in (0.8, 0.3, 0.1):
        rig.adjust(SimulatorState(torque_nm=torque_nm))
        found_hz = frequencies_hz(baseline.assess(arrange(rig.record())))
        assert found_hz == pytest.approx(rig.true_modes().frequencies_hz, 5e-4)


def test_a_mode_too_slow_for_the_record_is_left_out():
    structure = replace(Structure.plain((0.3, 110, 230)), samples=2048)
    assert frequencies_hz(trained(structure).summary) == pytest.approx([110, 230], 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["noise", "magnitude"])
@pytest.mark.parametrize("counts", [(15, 15), (8, 8, 8, 8), (27, 3)])
def test_a_sharp_mode_that_differs_between_assemblies_is_still_one_mode(kind, counts):
    rng, joint = np.random.default_rng(0), np.array([0.1, 0.3, 0.6, 1])
    sharp = Structure.plain(damping_ratio=0.001, samples=8192)
    assemblies = [sharp.shifted(-0.02 * number * joint) for number in range(len(counts))]
    examples = [
        LabelledRecord.of(KINDS[kind](assemblies[number], rng), Conditions(str(number)))
        for number, count in enumerate(counts)
        for _ in range(count)
    ]
    baseline = train_baseline(examples)
    assert (len(baseline.summary.modes), baseline.summary.left_out) == (4, ())
    for shift, verdict in ((0, "healthy"), (-0.01, "changed"), (-0.07, "changed")):
        moved = assemblies[1].shifted(shift * joint)
        assessment = baseline.assess(KINDS[kind](moved, rng), Conditions("1"))
        assert assessment.verdict == verdict
        assert frequencies_hz(assessment) == pytest.approx(moved.frequencies_hz, 1e-3)


@pytest.mark.parametrize("kind", ["noise", "ambient", "magnitude"])
def test_modes_are_followed_through_a_fall_onto_each_others_places(kind):
    structure = Structure.plain((60, 110, 170, 270, 400), samples=16384)
    fallen = structure.shifted([-0.1, -0.2, -0.35, -0.37, -0.32])
    assessment = trained(structure, kind).assess(KINDS[kind](fallen, np.random.default_rng(1)))
    found = [mode.number - 1 for mode in assessment.modes]
    assert len(found) >= 5 - (kind == "ambient")  # By chance, one may be too faint.
    assert frequencies_hz(assessment) == pytest.approx(fallen.frequencies_hz[found], 0.01)
    assert assessment.cause == "joint"


@pytest.mark.parametrize("has_phase", [True, False])
def test_rounding_does_not_decide_where_a_search_through_noise_ends(has_phase):
    rng, grid_hz = np.random.default_rng(0), np.arange(1.0, 4000)
    starts_hz, distances_hz = np.linspace(250, 3750, 20) + 5j, []
    for reference, noise, rounding in rng.normal(size=(10, 3, len(grid_hz), 2)) @ [1, 1j]:
        exact = Lines(grid_hz, noise[None], reference, True, is_output_only=not has_phase)
        rounded = replace(exact, responses=exact.responses + 1e-7 * rounding)
        one, other = (fit_poles(lines, starts_hz)[0].poles_hz for lines in (exact, rounded))
        distances_hz.extend(np.abs(one - other))
    assert np.quantile(distances_hz, 0.9) < 0.02


def test_the_last_bit_of_a_very_loose_joints_samples_changes_none_of_its_modes():
    rig = SimulatedRig(RigDesign(seed=1), 5120.0)
    baseline = train_baseline([LabelledRecord.of(arrange(rig.record())) for _ in range(10)])
    rig.adjust(SimulatorState(torque_nm=0.05))
    for record in (arrange(rig.record()) for _ in range(20)):
        rounded = replace(record, samples=record.samples * np.float32(1 + 1e-7))
        one, other = baseline.extract(record), baseline.extract(rounded)
        sigmas = np.abs(one.frequencies_hz - other.frequencies_hz) / one.uncertainties_hz
        assert (np.isnan(one.frequencies_hz) == np.isnan(other.frequencies_hz)).all()
        assert np.nanmax(sigmas) < 0.05


def test_ambient_frequencies_scatter_little_more_than_the_cramer_rao_bound():
    structure = Structure.plain((40, 110, 230), 0.01, samples=10240)
    baseline, rng = trained(structure, "ambient"), np.random.default_rng(1)
    features = [baseline.extract(structure.shaken(rng, reference=False)) for _ in range(100)]
    bounds_hz = np.sqrt(0.01 * structure.frequencies_hz / (2 * np.pi * 10))
    scatters_hz = np.std([each.frequencies_hz for each in features], axis=0)
    assert 1 < np.mean(scatters_hz / bounds_hz) < 1.3
    stated_hz = np.median([each.uncertainties_hz for each in features], axis=0)
    assert stated_hz == pytest.approx(scatters_hz, 0.2)


def test_the_main_resonance_is_watched_and_a_thicket_of_small_peaks_is_not():
    rng = np.random.default_rng(0)
    thicket_hz = np.sort(rng.uniform(250, 450, 60))
    shapes = np.append([1, -0.5], rng.choice([-0.03, 0.03], 60))[None]
    board = Structure.plain((40, 110, *thicket_hz), 0.003, shapes=shapes, noise_db=50)
    board = replace(board, damping_ratios=np.append([0.02, 0.02], board.damping_ratios[2:]))
    assert frequencies_hz(trained(board, "impact").summary) == pytest.approx([40, 110], 0.002)


def test_a_small_mode_that_is_mistaken_in_healthy_records_is_not_watched():
    rng = np.random.default_rng(0)
    structure = Structure.plain(shapes=np.array([[1, -1, 1, -0.03]]))
    slipped = structure.shifted([0, 0, 0, 0.05])
    records = [(slipped if n % 12 == 5 else structure).shaken(rng) for n in range(24)]
    baseline = train_baseline([LabelledRecord.of(record) for record in records])
    assert frequencies_hz(baseline.summary) == pytest.approx([40, 110, 230], 1e-3)


def test_a_ripple_on_top_of_a_broad_peak_does_not_stand_in_for_it():
    grid_hz = np.arange(1, 8000) / 10
    magnitudes = np.abs(Structure.plain([400], 0.02).transfer(grid_hz))
    magnitudes[0, 4010] *= 1.5
    (pole_hz,) = find_candidates([Lines(grid_hz, magnitudes)]).poles_hz
    assert pole_hz == pytest.approx(400 + 8j, abs=4)


@pytest.mark.parametrize(("faint", "is_doubted"), [([], False), ([3], False), ([2, 3], True)])
def test_a_blurred_mode_beside_faint_ones_leaves_too_few_for_a_verdict(faint, is_doubted):
    structure = Structure.plain()
    extractor = trained(structure).extractor
    lines = extractor.source.lines(arrange(structure.shaken(np.random.default_rng(1))))
    tracked = track_modes(scaled(lines, extractor.scales), extractor.modes)
    tracked.found[faint] = False
    assert leaves_few_modes(np.arange(4) == 0, tracked, extractor.modes) == is_doubted
    assert not leaves_few_modes(np.zeros(4, bool), tracked, extractor.modes)


def test_a_pole_that_has_ended_exactly_on_a_line_can_be_fitted():
    grid_hz = np.arange(1.0, 200)
    spike = Lines(grid_hz, (grid_hz == 100)[None] + 0j)
    assert np.isfinite(fit_in_place(spike, np.array([100 + OFF_AXIS_HZ])).clarity).all()

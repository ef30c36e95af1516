"""Exported responses of the demo's beam, as other programs see them."""

import numpy as np
import pytest
import pyuff
from scipy.io import loadmat

import boltwatch as bw
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.files.writers.records import write_record
from tests.exports import READERS, peak_errors_db, phase_errors_deg
from tests.models.structures import Structure

ENOUGH_S = 210


@pytest.mark.slow
def test_the_peaks_are_true_and_the_units_right_in_pyuff_and_in_scipy(boltwatch, tmp_path):
    rig = SimulatedRig(RigDesign(), 5120.0)
    write_record(rig.record(ENOUGH_S), tmp_path / "run.tdms")

    outs = [f"--out={tmp_path}/frf.{extension}" for extension in READERS]
    assert not boltwatch("frf", tmp_path / "run.tdms", *outs).stderr

    system, response, coherence = pyuff.UFF(str(tmp_path / "frf.uff")).read_sets()
    assert (system["units_code"], response["func_type"], coherence["func_type"]) == (1, 4, 6)
    parts = ("abscissa", "ordinate", "orddenom")
    assert [response[f"{part}_axis_units_lab"] for part in parts] == ["Hz", "m/s", "m/s2"]
    assert (response["rsp_ent_name"], response["ref_ent_name"]) == ("tip", "base")
    found = loadmat(tmp_path / "frf.mat", simplify_cells=True)
    assert (found["names"], found["units"]) == ("tip", "(m/s)/(m/s2)")
    for extension, read in READERS.items():
        grid_hz, values, coherences = read(tmp_path / f"frf.{extension}")
        assert np.abs(peak_errors_db(rig, grid_hz, values)).max() < 1
        assert np.abs(phase_errors_deg(rig, grid_hz, values)).max() < 8
        assert np.interp(rig.true_modes().frequencies_hz, grid_hz, coherences).min() > 0.9


def test_the_plotted_curve_of_one_segment_has_the_true_peaks_and_so_has_the_band():
    rig = SimulatedRig(RigDesign(), 5120.0)
    baseline = bw.train([rig.record() for _ in range(12)])

    curve = baseline.examine(rig.record(), believed=frozenset(), with_curve=True).curve
    band = baseline.healthy_band

    assert np.abs(peak_errors_db(rig, curve.frequencies_hz, curve.values[0])).max() < 1
    assert np.abs(peak_errors_db(rig, band.frequencies_hz, band.median[0])).max() < 1
    at_peaks = np.interp(rig.true_modes().frequencies_hz, curve.frequencies_hz, curve.coherence[0])
    assert at_peaks.min() > 0.95
    assert len(curve.frequencies_hz) < len(baseline.extractor.grid_hz) + 6 * 12


@pytest.fixture
def hits(tmp_path):
    beam, rng = Structure.plain(noise_db=50), np.random.default_rng(0)
    (tmp_path / "hits").mkdir()
    for number in range(3):
        write_record(beam.struck(rng), tmp_path / f"hits/{number}.npz")
    return tmp_path / "hits"


@pytest.mark.parametrize("extension", ["uff", "mat", "csv", "npz"])
def test_written_responses_can_be_trained_on(tmp_path, extension):
    beam, rng = Structure.plain(damping_ratio=0.02, samples=1024), np.random.default_rng(0)
    paths = [tmp_path / f"{number}.{extension}" for number in range(12)]
    for path, shift in zip(paths, [0] * 11 + [-0.02], strict=True):
        struck = [beam.shifted(shift).struck(rng) for _ in range(2)]
        write_record(bw.frequency_response(struck, resolution_hz=0.5), path)

    baseline = bw.train(paths[:10])

    assert [baseline.score(path).verdict for path in paths[10:]] == ["healthy", "changed"]


def test_it_plots_by_the_extension(boltwatch, hits, tmp_path):
    said = boltwatch("frf", hits, "--out", tmp_path / "frf.svg").stdout

    assert "3 hits" in said
    drawn = (tmp_path / "frf.svg").read_text()
    assert all(label in drawn for label in ("Magnitude [dB]", "Phase [deg]", "Coherence"))


def test_a_band_keeps_its_lines_as_they_were(boltwatch, hits, tmp_path):
    options = "--band-hz", 100, 120, "--resolution-hz", 0.25
    boltwatch("frf", hits, *options, "--out", tmp_path / "band.npz")

    whole = bw.frequency_response(sorted(hits.iterdir()), resolution_hz=0.25)
    band = bw.read(tmp_path / "band.npz")
    kept = np.abs(whole.frequencies_hz - 110) <= 10
    np.testing.assert_allclose(band.values, whole.values[:, kept])
    np.testing.assert_allclose(band.coherence, whole.coherence[:, kept])


def test_a_mode_outside_the_band_asks_for_no_more_signal(boltwatch, tmp_path):
    beam = Structure.plain((40, 230), 0.005, samples=2**15, noise_db=50)
    write_record(beam.shaken(np.random.default_rng(0)), tmp_path / "run.npz")
    arguments = "frf", tmp_path / "run.npz", "--out", tmp_path / "frf.npz"

    assert "too short" in boltwatch(*arguments).stderr
    assert not boltwatch(*arguments, "--band-hz", 200, 300).stderr


def test_it_overwrites_no_input_and_no_other_recording(boltwatch, hits, tmp_path):
    for _ in range(2):
        boltwatch("frf", hits, "--out", tmp_path / "frf.npz")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.npz")}
    for arguments, cause in [
        ([hits, "--out", hits / "../hits/1.npz"], "is an input"),
        ([tmp_path / "frf.npz", "--out", tmp_path / "frf.npz"], "is an input"),
        (["--out", hits / "0.npz", hits / "1.npz"], "holds other data"),
        ([hits, "--out", tmp_path / "frf.xlsx"], "must end in one of .uff"),
        ([hits, "--band-hz", 120, 100, "--out", tmp_path / "a.mat"], "holds under two"),
        ([hits, tmp_path / "frf.npz", "--out", tmp_path / "a.mat"], "frf.npz has"),
    ]:
        assert cause in boltwatch("frf", *arguments, status=2).stderr
    assert before == {path: path.read_bytes() for path in before}

import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy import ndimage

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.service.cli.main import main

SHIFTS_PX = np.array([[0, 0], [0.25, -0.4], [7.5, 3.1], [19.8, -6.0]])


def save_speckle(path, shift_px=(0, 0), contrast=1.0, seed=0, size=200):
    spectrum = np.fft.fft2(np.random.default_rng(seed).normal(size=(size, size)))
    spectrum = ndimage.fourier_shift(ndimage.fourier_gaussian(spectrum, 1.5), shift_px[::-1])
    grey = 30000 + 20000 * contrast * np.fft.ifft2(spectrum).real
    Image.fromarray(grey.astype(np.uint16)).save(path)


@pytest.fixture
def folder(tmp_path):
    """Names whose alphabetical order is not their order, and a changing contrast."""
    for number, shift_px in zip((1, 2, 10, 11), SHIFTS_PX, strict=True):
        save_speckle(tmp_path / f"picture{number}.TIF", shift_px, 1 - number / 20)
    (tmp_path / "notes.txt").write_text("not a picture")
    return tmp_path


def track(folder, out, *options):
    arguments = ["track-points", folder, "--out", out, "--mm-per-pixel", "0.5", *options]
    return CliRunner().invoke(main, list(map(str, arguments)))


def tracked_px(folder, out, *options):
    result = track(folder, out, *options)
    assert result.exit_code == 0, result.output
    return read_record(out).positions_m / 0.5e-3


def test_known_shifts_are_recovered(folder):
    positions_px = tracked_px(folder, folder / "points.csv")
    assert positions_px[0, :2] == pytest.approx(np.array([[100, 100], [50, 50]]), abs=1e-3)
    assert np.abs(positions_px - positions_px[0] - SHIFTS_PX[:, np.newaxis]).max() < 0.005


def test_chosen_points_are_followed_in_their_order(folder):
    points = ["--point", "120.5,60", "--point", "40,90", "--point", "70,150"]
    last_px = tracked_px(folder, folder / "points.csv", *points)[-1]
    assert last_px - SHIFTS_PX[-1] == pytest.approx(
        np.array([[120.5, 60], [40, 90], [70, 150]]), abs=0.01
    )


def test_the_dic_challenges_tenth_of_a_pixel(measured_data, tmp_path):
    reference, still, moved = tracked_px(measured_data / "dic-speckle/sample5", tmp_path / "p.csv")
    assert moved - reference == pytest.approx(0.1, abs=0.01)
    assert (still - reference).mean(axis=0) == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda path: save_speckle(path, seed=1), [], "picture2.TIF: the point at 100,100 is lost"),
        (lambda path: save_speckle(path, contrast=0), [], "is lost"),
        (lambda path: save_speckle(path, size=150), [], "not the size of the first"),
        (lambda path: path.write_bytes(b"II*"), [], "picture2.TIF cannot be read"),
        (lambda path: save_speckle(path.with_stem("ref"), contrast=0), [], "no speckle"),
        (lambda path: None, ["--point", "5,100"], "must stay 20 pixels inside"),
        (lambda path: None, ["--point", "nan,100"], "must stay 20 pixels inside"),
        (lambda path: None, ["--point", "5"], "X,Y"),
        (lambda path: None, ["--mm-per-pixel", "nan"], "positive"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(folder, spoil, options, cause):
    spoil(folder / "picture2.TIF")
    result = track(folder, folder / "points.csv", *options)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (folder / "points.csv").exists()


def test_an_empty_folder_is_refused(tmp_path):
    assert "at least 2 pictures" in track(tmp_path, tmp_path / "points.csv").stderr


def test_a_missing_library_names_its_extra(folder, monkeypatch):
    monkeypatch.delitem(sys.modules, "boltwatch.acquisition.files.speckle", raising=False)
    monkeypatch.setitem(sys.modules, "skimage.feature", None)
    result = track(folder, folder / "points.csv")
    assert result.exit_code == 2
    assert "the images extra" in result.stderr

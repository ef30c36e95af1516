import numpy as np
import pytest

from tests.models.structures import Structure


def test_values_are_in_the_files_own_units(boltwatch, tmp_path):
    (tmp_path / "run.csv").write_text("time [ms],base [g],tip\n0,3,1\n2,-3,\n4,3,-1\n")

    (found,) = boltwatch("inspect", tmp_path / "run.csv", "--json").rows

    keys = ("name", "unit", "kind", "samples", "sample_rate_hz", "rms", "non_finite")
    assert [[channel[key] for key in keys] for channel in found["channels"]] == [
        ["base", "g", "time", 3, 500, 3, 0],
        ["tip", None, "time", 3, 500, 1, 1],
    ]


def test_the_rms_of_complex_values_is_that_of_their_magnitudes(boltwatch, tmp_path):
    np.savez(tmp_path / "run.npz", freq_hz=[1, 2], H=[3 + 4j, -5j])

    (channel,) = boltwatch("inspect", tmp_path / "run.npz", "--json").rows[0]["channels"]

    assert (channel["kind"], channel["rms"], channel["sample_rate_hz"]) == ("frequency", 5, None)


def test_it_says_what_scoring_would_need(boltwatch, tmp_path):
    (tmp_path / "run.csv").write_text("base\x1b[2J,tip\n1,2\n0,1\n")

    said = boltwatch("inspect", tmp_path / "run.csv").stdout

    assert "--sample-rate-hz" in said
    assert "\x1b" not in said


@pytest.mark.parametrize("axis", ["time [s]", "frequency [Hz]"])
def test_it_saves_a_plot_whatever_the_channels_are_called(boltwatch, tmp_path, axis):
    (tmp_path / "run.csv").write_text(f"{axis},$\\bad{{$ 加速度\n0,1\n1,3\n2,2\n", encoding="utf-8")

    boltwatch("inspect", tmp_path / "run.csv", "--plot", tmp_path / "run.png")

    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("extension", ["wav", "tdms", "uff", "lvm", "mat", "npz", "xlsx", "csv"])
def test_random_bytes_are_refused_in_one_line(boltwatch, tmp_path, extension):
    (tmp_path / f"run.{extension}").write_bytes(np.random.default_rng(0).bytes(5000))

    result = boltwatch("inspect", tmp_path / f"run.{extension}", status=2)

    assert result.stderr.startswith(f"Error: {tmp_path / 'run'}.{extension}: ")
    assert len(result.stderr.splitlines()) == 1


def test_it_says_which_channel_behaves_as_the_excitation(boltwatch, tmp_path):
    drive, tip = Structure.plain().shaken(np.random.default_rng(0)).samples
    np.savez(tmp_path / "run.npz", fs=1024, a=tip, b=drive)

    assert "'b' was taken as the reference" in boltwatch("inspect", tmp_path / "run.npz").stdout


def test_a_model_is_described_and_its_arrays_are_no_channels(boltwatch, study, tmp_path):
    said = boltwatch("inspect", study / "model", "--plot", tmp_path / "band.svg").stdout
    (found,) = boltwatch("inspect", study / "model", "--json").rows

    assert "auto detector on 40 time records of 2.5 s" in said and "array_" not in said
    assert "healthy" in (tmp_path / "band.svg").read_text()
    assert (found["format"], found["channels"]) == ("model", [])
    assert found["model"]["channels"][0] == {"name": "base", "unit": "m/s2", "role": "reference"}
    assert found["model"]["modes"][5]["frequency_hz"] == pytest.approx(1750, abs=5)
    assert found["model"]["torque_range_nm"] == [0.2, 0.8]

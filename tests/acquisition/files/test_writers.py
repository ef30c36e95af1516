import csv
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import pyuff
from nptdms import TdmsFile
from scipy.io import loadmat

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.acquisition.files.writers.results import Field, write_results
from boltwatch.acquisition.files.writers.tables import write_csv
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import (
    Channel,
    Conditions,
    FeatureRecord,
    FrequencyRecord,
    PointRecord,
    TimeRecord,
)

NOISE = np.random.default_rng(0).normal(size=(4, 101))
CHANNELS = (Channel("base", "m/s2"), Channel("tip", "m/s"))
FIELDS = [Field("time", "time"), Field("verdict", "text"), Field("torque", unit="Nm")]
NOON = datetime(2025, 6, 30, 12, 0, 0, 500_000, tzinfo=UTC)
RESULTS = [(NOON, "healthy", 0.8), (NOON, None, None), (NOON, "changed", 0.3)]


@pytest.mark.parametrize("extension", ["csv", "tdms", "uff", "mat", "npz"])
@pytest.mark.parametrize("rate_hz", [25600, 51200 / 31])
def test_a_time_record_comes_back(tmp_path, extension, rate_hz):
    record = TimeRecord(CHANNELS, NOISE[:2].astype(np.float32), rate_hz)
    write_record(record, tmp_path / f"run.{extension}")

    read = read_record(tmp_path / f"run.{extension}")

    assert read.channels == CHANNELS
    assert read.sample_rate_hz == pytest.approx(rate_hz, rel=5e-6)
    np.testing.assert_array_equal(read.samples, record.samples)


def test_wav_holds_only_whole_rates(tmp_path):
    samples = NOISE[:2].astype(np.float32)
    write_record(TimeRecord(CHANNELS, samples, 25600), tmp_path / "run.wav")

    with pytest.raises(BadInputError, match="not a whole number"):
        write_record(TimeRecord(CHANNELS, samples, 51200 / 31), tmp_path / "run.wav")

    np.testing.assert_array_equal(read_record(tmp_path / "run.wav").samples, samples)
    assert [path.name for path in tmp_path.iterdir()] == ["run.wav"]


@pytest.mark.parametrize("extension", ["csv", "tdms", "uff", "mat", "npz"])
@pytest.mark.parametrize("values", [NOISE[:2] + 1j * NOISE[2:], np.abs(NOISE[:2])])
@pytest.mark.parametrize("grid_hz", [np.arange(101) * 0.3125, np.geomspace(1, 2000, 101)])
def test_a_frequency_response_comes_back(tmp_path, extension, values, grid_hz):
    channels = (Channel("mid", "(m/s)/N", role="response"), Channel("tip", role="response"))
    write_record(FrequencyRecord(channels, grid_hz, values), tmp_path / f"run.{extension}")

    read = read_record(tmp_path / f"run.{extension}")

    assert read.channels == channels
    np.testing.assert_allclose(read.frequencies_hz, grid_hz, rtol=5e-6, atol=1e-12)
    np.testing.assert_allclose(read.values, values, rtol=1e-9)


STEPPED = FrequencyRecord(
    (
        Channel("Amp 1 -Y", "(m/s)/(m/s2)", role="response"),
        Channel("Träger, phase 2", "1", role="response"),
    ),
    np.geomspace(1, 2000, 101),
    NOISE[:2] + 1j * NOISE[2:],
    np.tanh(NOISE[:2]) ** 2,
    np.abs(NOISE[2]),
    np.abs(NOISE[2:]) / 100,
    direction="down",
    reference=Channel("shaker table", "m/s2", role="reference"),
    excitation="stepped_sine",
    conditions=Conditions("A2", 21.5),
)


@pytest.mark.parametrize("extension", ["csv", "tdms", "uff", "mat", "npz"])
def test_a_stepped_sine_comes_back_with_its_coherence_level_and_distortion(tmp_path, extension):
    write_record(STEPPED, path := tmp_path / f"run.{extension}")

    read = read_record(path)

    for name in ("values", "coherence", "level_rms", "distortion_ratio"):
        np.testing.assert_allclose(getattr(read, name), getattr(STEPPED, name), rtol=1e-9)
    if extension in ("csv", "tdms"):
        assert read.channels == (STEPPED.channels[0], replace(STEPPED.channels[1], unit=None))
        return
    assert (read.channels, read.reference) == (STEPPED.channels, STEPPED.reference)
    second = read_record(path, ReadOptions(channels=["1"]))
    np.testing.assert_allclose(second.coherence, STEPPED.coherence[1:], rtol=1e-9)
    if extension != "uff":
        assert (read.direction, read.excitation) == ("down", "stepped_sine")
        assert read.conditions == STEPPED.conditions


def test_uff_says_what_each_function_is_and_where_it_was_measured(tmp_path):
    write_record(STEPPED, tmp_path / "run.uff")

    system, *functions = pyuff.UFF(str(tmp_path / "run.uff")).read_sets()

    assert [system[key] for key in ("type", "units_code", "length", "force")] == [164, 1, 1, 1]
    keys = "func_type", "rsp_node", "rsp_dir", "ref_node", "ref_dir"
    keys += "ordinate_spec_data_type", "orddenom_spec_data_type"
    assert [tuple(each[key] for key in keys) for each in functions] == [
        (4, 1, -2, 3, 3, 11, 12),
        (4, 2, 3, 3, 3, 12, 12),
        (6, 1, -2, 3, 3, 0, 0),
        (6, 2, 3, 3, 3, 0, 0),
        (0, 1, -2, 3, 3, 0, 0),
        (0, 2, 3, 3, 3, 0, 0),
        (0, 3, 3, 0, 0, 12, 0),
    ]
    crowded = replace(STEPPED, frequencies_hz=1750 + np.geomspace(1e-4, 1, 101))
    with pytest.raises(BadInputError, match="six digits"):
        write_record(crowded, tmp_path / "run.uff")


def test_a_spectrum_with_no_reference_is_a_power_spectral_density_in_uff(tmp_path):
    channels = (Channel("tip", "(m/s2)/sqrt(Hz)", role="response"),)
    write_record(
        FrequencyRecord(channels, np.arange(9.0), np.full((1, 9), 3.0)), tmp_path / "a.uff"
    )

    density = pyuff.UFF(str(tmp_path / "a.uff")).read_sets(1)
    read = read_record(tmp_path / "a.uff")

    assert (density["func_type"], density["data"][0]) == (9, 9)
    assert density["ordinate_axis_units_lab"] == "(m/s2)^2/Hz"
    assert (read.channels, read.values[0, 0]) == (channels, 3)


@pytest.mark.parametrize("extension", ["csv", "npz"])
def test_points_and_frequencies_come_back(tmp_path, extension):
    path = tmp_path / f"run.{extension}"
    positions_m = NOISE[:, :6].reshape(4, 3, 2)

    write_record(PointRecord(positions_m), path)
    np.testing.assert_allclose(read_record(path).positions_m, positions_m)
    write_record(FeatureRecord({"f1_hz": 2.5, "f2_hz": 8.0}), path)
    assert read_record(path).values == {"f1_hz": 2.5, "f2_hz": 8.0}


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"]
    write_csv(tmp_path / "table.csv", ["=name"], [[text] for text in texts] + [[-1.5]])

    with (tmp_path / "table.csv").open(newline="") as stream:
        cells = [row[0] for row in csv.reader(stream)]

    assert cells == ["'=name", *(f"'{text}" for text in texts), "-1.5"]


def test_results_open_in_each_formats_usual_reader(tmp_path):
    for extension in ("csv", "tdms", "uff", "mat"):
        write_results(tmp_path / f"results.{extension}", FIELDS, iter(RESULTS))

    assert (tmp_path / "results.csv").read_text().splitlines()[:2] == [
        "time,verdict,torque [Nm]",
        "2025-06-30T12:00:00.500000+00:00,healthy,0.8",
    ]
    group = TdmsFile.read(tmp_path / "results.tdms")["Results"]
    assert group["time"][0] == np.datetime64("2025-06-30T12:00:00.5")
    assert list(group["verdict"][:]) == ["healthy", "", "changed"]
    np.testing.assert_array_equal(group["torque"][:], [0.8, np.nan, 0.3])
    times, torques = pyuff.UFF(str(tmp_path / "results.uff")).read_sets()
    assert times["data"][0] == NOON.timestamp()
    assert (torques["x"].tolist(), torques["data"].tolist()) == ([0, 2], [0.8, 0.3])
    variables = loadmat(tmp_path / "results.mat", simplify_cells=True)
    assert (variables["time"][0], variables["verdict"][2]) == (NOON.timestamp(), "changed")
    np.testing.assert_array_equal(variables["torque"], [0.8, np.nan, 0.3])
    assert variables["units"]["torque"] == "Nm"


def test_a_failure_half_way_keeps_the_old_file(tmp_path):
    def rows():
        yield [1]
        raise OSError("disk full")

    (tmp_path / "table.csv").write_text("old")

    with pytest.raises(OSError, match="disk full"):
        write_csv(tmp_path / "table.csv", ["a"], rows())

    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

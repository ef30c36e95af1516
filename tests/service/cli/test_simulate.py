import csv
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.service.cli.main import main

SMALL = ["--duration-s", "0.1", "--sample-rate-hz", "5120"]


def simulate(folder, *options):
    return CliRunner().invoke(main, ["simulate", str(folder), *SMALL, *options])


def manifest(folder):
    with (folder / "manifest.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_default_set_has_tight_and_loose_records_of_each_assembly(tmp_path):
    assert simulate(tmp_path / "new" / "set").exit_code == 0
    rows = manifest(tmp_path / "new" / "set")
    assert Counter((row["assembly"], row["state"]) for row in rows) == {
        (f"A{number}", state): count
        for number in (1, 2, 3, 4)
        for state, count in (("healthy", 20), ("damaged", 12))
    }
    assert all((row["torque [Nm]"] == "0.8") == (row["state"] == "healthy") for row in rows)
    temperatures_c = [float(row["temperature [degC]"]) for row in rows]
    assert (min(temperatures_c), max(temperatures_c)) == (18, 22)


@pytest.mark.parametrize("file_format", ["tdms", "wav", "npz", "csv", "uff"])
def test_records_read_back_at_their_levels(tmp_path, file_format):
    options = "--assemblies 1 --tight-records 1 --loose-records 0 --level-rms 4 --level-rms 12"
    simulate(tmp_path, *options.split(), "--response-channels", "2", "--format", file_format)
    records = [read_record(tmp_path / row["file"]) for row in manifest(tmp_path)]
    assert [record.samples.shape for record in records] == [(3, 512)] * 2
    assert [np.std(record.samples[0]) for record in records] == pytest.approx([4, 12], rel=0.15)


def test_patterns_name_the_bolt_and_keep_out_of_the_torque_calibration(tmp_path):
    options = "--assemblies 1 --tight-records 1 --loose-records 1 --torque-nm 0.2 --patterns"
    simulate(tmp_path, *options.split())
    assert [(row["pattern"], row["torque [Nm]"]) for row in manifest(tmp_path)] == [
        ("", "0.8"),
        ("outer bolts", "0.2"),
        ("bolt 1", ""),
        ("bolt 2", ""),
        ("bolt 3", ""),
    ]


@pytest.mark.parametrize(
    ("options", "speeds_rpm"),
    [
        ("ambient", [None] * 3),
        ("machine", [1480] * 3),
        ("machine --speed-rpm 1200 --speed-rpm 1700", [1200, 1700, 1200]),
    ],
)
def test_a_set_without_a_shaker_has_accelerometers_and_states_any_speed(
    tmp_path, options, speeds_rpm
):
    sizes = "--assemblies 1 --tight-records 3 --loose-records 0"
    assert simulate(tmp_path, *f"{sizes} --forcing {options}".split()).exit_code == 0
    rows = manifest(tmp_path)
    assert [row.get("speed_rpm") and float(row["speed_rpm"]) for row in rows] == speeds_rpm
    channels = read_record(tmp_path / rows[0]["file"]).channels
    assert [each.unit for each in channels] == ["m/s2"] * 4


def test_each_level_is_recorded_at_each_speed(tmp_path):
    options = "--assemblies 1 --tight-records 2 --loose-records 0 --forcing machine"
    options += " --level-rms 1 --level-rms 2 --speed-rpm 1200 --speed-rpm 1700"
    simulate(tmp_path, *options.split())
    pairs = {(float(row["level [m/s2]"]), float(row["speed_rpm"])) for row in manifest(tmp_path)}
    assert pairs == {(1, 1200), (2, 1200), (1, 1700), (2, 1700)}


def test_gains_drift_for_an_hour_between_records(tmp_path):
    options = "--assemblies 1 --tight-records 2 --loose-records 0 --temperature-swing-k 0"
    simulate(tmp_path, *options.split(), "--response-channels", "63", "--format", "npz")
    rig = SimulatedRig(RigDesign(response_channels=63), 5120, SimulatorState(assembly=1))
    first, second = (
        read_record(tmp_path / row["file"]).samples.std(axis=1) / rig.record(0.1).samples.std(1)
        for row in manifest(tmp_path)
    )
    assert first == pytest.approx(1)
    assert second.std() == pytest.approx(0.01 * np.sqrt(2 / (14 * 24)), rel=0.25)


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    result = simulate(tmp_path)
    assert (result.exit_code, "already in use" in result.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--torque-nm 30", "--torque-nm"),
        ("--level-rms nan", "--level-rms"),
        ("--assemblies 0", "--assemblies"),
        ("--speed-rpm 1000", "needs --forcing machine"),
        ("--forcing machine --speed-rpm -5", "--speed-rpm"),
        ("--damping-ratio 2", "--damping-ratio"),
        ("--seed -1", "--seed"),
        ("--assemblies 5000", "the limit is 100,000"),
        ("--duration-s 600 --sample-rate-hz 51200", "the limit is 20,000,000"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options, cause):
    result = simulate(tmp_path / "set", *options.split())
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "set").exists()

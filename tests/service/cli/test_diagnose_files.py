"""The diagnoses as a user reaches them: a manifest, `train` and `score`."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.eight_bolts import SCENARIOS, film_connection
from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.acquisition.files.writers.tables import write_csv
from boltwatch.records.record import PointRecord
from boltwatch.service.cli.main import main


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


def score(model, *inputs):
    return [json.loads(line) for line in run("score", model, *inputs, "--json").splitlines()]


def film_to(folder, scenario, series, specimens):
    """One file of several specimens, as a camera gives it."""
    pictures = [one.positions_m for one in film_connection(scenario, series, specimens)]
    path = folder / f"{scenario}-{series}.csv"
    write_record(PointRecord(np.concatenate(pictures)), path)
    return path


@pytest.fixture(scope="module")
def dic_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dic")
    rows = [
        [film_to(folder, name, series, 12).name, "damaged" if name != "S00" else "", series, name]
        for series in range(3)
        for name in SCENARIOS
    ]
    write_csv(folder / "manifest.csv", ["file", "state", "assembly", "pattern"], rows)
    run("train", folder / "manifest.csv", "--out", folder / "rows.model")
    return folder / "rows.model"


@pytest.mark.slow
def test_dic_files_of_a_later_series_get_a_verdict_and_their_rows(dic_model, tmp_path):
    results = score(dic_model, *(film_to(tmp_path, name, 10, 1) for name in SCENARIOS))
    assert [one["pattern"]["label"] for one in results] == list(SCENARIOS)
    assert [one["verdict"] for one in results] == ["healthy"] + 8 * ["changed"]


@pytest.mark.slow
def test_scoring_a_pattern_does_without_scikit_learn(dic_model, tmp_path):
    program = (
        "import sys; sys.modules['sklearn'] = None; "
        "from boltwatch.service.cli.main import main; main()"
    )
    arguments = ["score", dic_model, film_to(tmp_path, "S23", 10, 1), "--json"]
    output = subprocess.check_output([sys.executable, "-c", program, *arguments])
    assert json.loads(output)["pattern"]["label"] == "S23"


def test_a_declared_cantilever_has_its_crack_located_from_tables_of_frequencies(tmp_path):
    def write_table(name, count, **changes):
        design = RigDesign(structure="cantilever")
        true_hz = solve_modes(design, SimulatorState(**changes), 4.0).frequencies_hz[:6]
        rows = np.random.default_rng(count).normal(true_hz, 3e-5 * true_hz, (count, 6))
        write_csv(tmp_path / name, [f"f{mode}_hz" for mode in range(1, 7)], rows.tolist())
        return tmp_path / name

    model, beam = tmp_path / "beam.model", ["--length-mm", 1000, "--thickness-mm", 5]
    run("train", write_table("whole.csv", 30), "--out", model, *beam)
    later = write_table("later.csv", 1, crack_position_mm=620, crack_depth_mm=2, temperature_c=30)
    (result,) = score(model, later)
    assert result["verdict"] == "changed"
    assert result["crack"]["position_mm"] == pytest.approx(620, abs=2)
    assert result["crack"]["depth_mm"] == pytest.approx(2, abs=0.2)
    assert not result["crack"]["weak_clamp"]


@pytest.mark.parametrize("points", [[0, 1, 2, 3], [0, 1, 2, 3, 4, 4]])
def test_a_dic_file_of_other_points_is_invalid(dic_model, tmp_path, points):
    (record,) = film_connection("S00", 10, 1)
    write_record(PointRecord(record.positions_m[:, points]), tmp_path / "other.csv")
    (result,) = score(dic_model, tmp_path / "other.csv")
    assert result["verdict"] == "invalid"
    assert f"5 points, but this has {len(points)}" in result["reason"]

import json

import pytest
from click.testing import CliRunner

from boltwatch.service.cli.main import main

# Case fem-3 of `benchmarks.published_cracks`: 1 mm deep, 400 mm from the clamp.
HEALTHY = ["4.090", "25.627", "71.757", "140.63", "232.53", "347.46"]
DAMAGED = ["4.087", "25.601", "71.708", "140.588", "232.186", "347.447"]
HEADER = [f"{state}_f{mode}_hz" for state in ("healthy", "damaged") for mode in range(1, 7)]


@pytest.fixture
def locate(tmp_path):
    def run(rows, *options, header=HEADER, separator=","):
        path = tmp_path / "cracks.csv"
        path.write_text("\n".join(separator.join(row) for row in [header, *rows]))
        return CliRunner().invoke(
            main, ["locate-crack", str(path), "--length-mm", "1000", *options]
        )

    return run


def answers(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_row_gets_an_answer_with_the_public_fields(locate):
    result = locate([HEALTHY + DAMAGED, HEALTHY + HEALTHY], "--json", "--thickness-mm", "5")
    cracked, whole = answers(result)
    assert result.exit_code == 0
    assert cracked["low_mm"] < cracked["position_mm"] < 400 < cracked["high_mm"] < 405
    assert cracked["severity"] == pytest.approx(0.003, abs=2e-4)
    assert cracked["depth_mm"] == pytest.approx(1, abs=0.1)
    assert cracked["weak_clamp"] is False
    assert (whole["position_mm"], whole["line"]) == (None, 3)


def test_the_words_name_the_case(locate):
    rows = [["left", *HEALTHY, *DAMAGED], ["right", *HEALTHY, *HEALTHY]]
    cracked, whole = locate(rows, header=["Case", *HEADER]).stdout.splitlines()
    assert cracked.startswith("left: crack at 39")
    assert whole == "right: no crack; firm clamp"


def test_any_length_any_spelling_and_missing_modes(locate):
    header = [name.replace("_hz", " [Hz]").replace("_", " ").title() for name in HEADER]
    row = [cell.replace(".", ",") for cell in ["", *HEALTHY[1:], *DAMAGED]]
    result = locate([row], "--json", "--length-mm", "250", header=header, separator=";")
    assert answers(result)[0]["position_mm"] == pytest.approx(100, abs=0.5)
    assert answers(result)[0]["depth_mm"] is None


def test_a_bad_row_does_not_cost_the_rest(locate):
    rows = [[*HEALTHY, "x", *DAMAGED[1:]], HEALTHY + DAMAGED, HEALTHY + DAMAGED[::-1]]
    result = locate(rows, "--json")
    first, second, third = answers(result)
    assert result.exit_code == 2
    assert "line 2, column 'damaged_f1_hz'" in first["error"]
    assert second["position_mm"] == pytest.approx(400, abs=1.5)
    assert "line 4: mode 1 goes from" in third["error"]
    assert first["error"] in result.stderr


@pytest.mark.parametrize(
    ("header", "options", "cause"),
    [
        ([name.replace("damaged", "after") for name in HEADER], [], "no columns damaged_f1_hz"),
        (HEADER, ["--length-mm", "nan"], "--length-mm"),
        (HEADER, ["--thickness-mm", "nan"], "--thickness-mm"),
        (HEADER, ["--length-mm", "1", "--thickness-mm", "5"], "greater than"),
    ],
)
def test_refusals(locate, header, options, cause):
    result = locate([HEALTHY + DAMAGED], *options, header=header)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr

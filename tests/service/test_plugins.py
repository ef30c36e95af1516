"""The how-to's detector, installed as an outside package."""

import importlib
import json
import re
import shutil
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pydantic import ValidationError

from boltwatch.models.baseline import Baseline
from boltwatch.models.errors import TrainingRefusedError, UnreadableBaselineError
from boltwatch.records.record import FeatureRecord
from boltwatch.service.cli.main import main
from tests.models.structures import Structure, trained
from tests.service.bench import RIG

PAGE = (Path(__file__).parents[2] / "docs/how-to/add-a-detector.md").read_text("utf-8")
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
PROJECT = tomllib.loads(BLOCKS["toml"])["project"]
MODULE = "boltwatch_spread"
MISSING = "'spread' is missing: install the distribution boltwatch-spread"
STRUCTURE = Structure.plain()


class Site:
    """A folder on the path, in which packages are laid out as an installer does."""

    def __init__(self, folder):
        self.folder = folder

    def install(self, more_source="", distribution=PROJECT["name"], name=None):
        ((group, points),) = PROJECT["entry-points"].items()
        ((own_name, target),) = points.items()
        info = self.folder / f"{distribution.replace('-', '_')}-{PROJECT['version']}.dist-info"
        info.mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {PROJECT['version']}\n"
        )
        (info / "entry_points.txt").write_text(f"[{group}]\n{name or own_name} = {target}\n")
        (self.folder / f"{MODULE}.py").write_text(f"{BLOCKS['python']}\n{more_source}\n")
        self._forget()

    def uninstall(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self._forget()

    def _forget(self):
        sys.modules.pop(MODULE, None)
        importlib.invalidate_caches()


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path / "site")
    site.folder.mkdir()
    monkeypatch.syspath_prepend(site.folder)
    yield site
    site.uninstall()


def boltwatch(command, status=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


@pytest.mark.slow
def test_commands_train_evaluate_and_score_with_it_until_it_is_gone(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    states = [("healthy", STRUCTURE)] * 60 + [("loose", STRUCTURE.shifted(-0.02))] * 10
    rows = [[state, *each.row(rng).values.values()] for state, each in states]
    lines = ["state,f1_hz,f2_hz,f3_hz,f4_hz", *(",".join(map(str, row)) for row in rows)]
    Path("manifest.csv").write_text("\n".join(lines))
    train, evaluate = (line.removeprefix("boltwatch") for line in BLOCKS["sh"].splitlines())
    score = "score spread.model manifest.csv --json"
    site.install()

    assert "frac|spread" in boltwatch("train --help")
    assert "Trained the spread detector" in boltwatch(train)
    assert re.search(r"spread +0\.0 % \(.*\) +0\.0 % \(", boltwatch(evaluate))
    verdicts = [json.loads(line)["verdict"] for line in boltwatch(score).splitlines()]
    assert verdicts == ["healthy"] * 60 + ["changed"] * 10

    site.uninstall()
    assert MISSING in boltwatch(score, status=2)
    assert "choose one of auto, gmm," in boltwatch(train, status=2)


def test_a_rig_is_served_by_it_and_faults_while_it_is_gone(site, make_bench):
    site.install()
    bench = make_bench().commission(detector="spread")
    schema = bench.app.openapi()["components"]["schemas"]["Retraining"]["properties"]["detector"]
    assert schema["anyOf"][0]["enum"] == bench.get(f"{RIG}/setup")["detectors"]
    assert schema["anyOf"][0]["enum"][-1] == "spread"
    assert bench.health()["state"] == "healthy"
    assert "the spread index is" in bench.upload(10, looseness=1).json()["reason"]
    assert bench.alarm("joint")
    bench.upload(40)
    model = bench.client.get(f"{RIG}/baselines/1/file").content

    site.uninstall()
    bench.restart()
    assert bench.upload().json()["verdict"] == "invalid"
    assert MISSING in bench.alarm("baseline")["message"]
    assert bench.health()["state"] == "fault"
    assert '"detector":"spread"' in bench.client.get(f"{RIG}/baselines").raise_for_status().text
    assert bench.get(f"{RIG}/jobs")["items"][0]["task"]["settings"]["detector"] == "spread"
    imported = bench.client.post(f"{RIG}/baselines/import", content=model)
    assert (imported.is_client_error, MISSING in imported.text) == (True, True)
    retrained = bench.client.post(f"{RIG}/baselines/retrain", json={"detector": "spread"})
    assert (retrained.status_code, "choose one of auto, gmm," in retrained.text) == (422, True)

    site.install()
    assert bench.upload().json()["verdict"] == "healthy"
    assert bench.alarm("baseline")["state"] == "returned"


def test_a_configuration_cannot_name_an_unknown_detector(make_bench):
    with pytest.raises(ValidationError, match="no detector 'gnm': choose one of auto, gmm,"):
        make_bench(rigs=[{"name": "bench", "training": {"detector": "gnm"}}])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_library", "could not be loaded: ModuleNotFoundError"),
        ("raise SystemExit(1)", "could not be loaded: SystemExit"),
        ("SpreadDetector.fit = lambda *_: 1 / 0", "could not be trained: ZeroDivisionError"),
        ("SpreadDetector.outliers_ = [99]", "outliers_ must be"),
        ("SpreadDetector.to_state = lambda self: {'a': self}", "state that cannot be stored"),
        ("SpreadDetector.to_state = lambda self: {'a': np.nan}", "state that cannot be stored"),
        ("del SpreadDetector.from_state", "state that cannot be stored"),
        ("SpreadDetector.score = lambda *_: np.nan", "must be finite"),
        ("SpreadDetector.explain = lambda *_: 1.0", "gave no score"),
    ],
)
def test_a_faulty_one_is_refused_in_training_by_name(site, source, message):
    site.install(source)
    with pytest.raises(TrainingRefusedError, match=f"'spread' of boltwatch-spread.*{message}"):
        trained(STRUCTURE, "row", detector="spread")


@pytest.mark.parametrize("score", ["np.nan", "np.inf", "-1", "None", "1 / 0"])
def test_a_score_that_fails_later_is_invalid(site, score):
    site.install()
    packed = trained(STRUCTURE, "row", detector="spread").to_bytes()
    site.install(f"SpreadDetector.score = lambda *_: {score}")
    found = Baseline.from_bytes(packed).assess(STRUCTURE.row(np.random.default_rng(1)))
    assert (found.verdict, "'spread' of boltwatch-spread" in found.reason) == ("invalid", True)


def test_a_name_that_is_taken_trains_nothing_and_replaces_nothing(site):
    site.install()
    ours, theirs = (trained(STRUCTURE, "row", detector=name) for name in ("auto", "spread"))
    site.install(distribution="rival")
    with pytest.raises(TrainingRefusedError, match="boltwatch-spread and rival each have"):
        trained(STRUCTURE, "row", detector="spread")

    site.uninstall()
    site.install(distribution="rival")
    with pytest.raises(UnreadableBaselineError, match=MISSING):
        Baseline.from_bytes(theirs.to_bytes())

    site.install(distribution="usurper", name="auto")
    with pytest.raises(TrainingRefusedError, match="Boltwatch and usurper each have"):
        trained(STRUCTURE, "row")
    row = FeatureRecord({"f1_hz": 40, "f2_hz": 110, "f3_hz": 230, "f4_hz": 385})
    assert Baseline.from_bytes(ours.to_bytes()).assess(row) == ours.assess(row)


def test_it_gets_curves_unless_it_declines_and_may_say_more(site):
    record = STRUCTURE.shaken(np.random.default_rng(1))
    site.install()
    assert trained(STRUCTURE, detector="spread").extract(record).curve.coherence.max() > 0.99

    site.install(
        "from boltwatch.models.detectors.interface import Explanation\n"
        "SpreadDetector.uses_curve, SpreadDetector.outliers_ = False, [3]\n"
        "SpreadDetector.explain = lambda _, f: Explanation(f.level_rms / 2, 'it rattles', 'joint')"
    )
    baseline = trained(STRUCTURE, detector="spread")
    found = baseline.assess(replace(record, samples=4 * record.samples))
    assert baseline.extract(record).curve is None
    assert [each.index for each in baseline.summary.left_out] == [3]
    assert (found.verdict, found.reason, found.cause) == ("changed", "it rattles", "joint")

import gc
import importlib.metadata
import json
import os
import sys
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from boltwatch.service.cli.main import main

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from walking all the imported libraries again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(10_000)
        gc.enable()


def pytest_collection_modifyitems(items):
    """Begin with the long tests, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


@pytest.fixture(scope="session", autouse=True)
def remember_entry_points():
    """Each training looks through every installed package. A test that adds one adds a path."""
    usual_path, search = list(sys.path), importlib.metadata.entry_points
    remembered = cache(search)

    def entry_points(**selection):
        return (remembered if sys.path == usual_path else search)(**selection)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importlib.metadata, "entry_points", entry_points)
        yield


@pytest.fixture(scope="session")
def measured_data():
    """The folder of measured data, which belongs to its authors and is not shipped."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the measured data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def boltwatch():
    """Run a command in this process. With --json, the result's `rows` are its parsed lines."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            result.rows = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


@pytest.fixture(scope="session")
def study(boltwatch, tmp_path_factory):
    """A folder with 32 tight and 8 loose simulated records, their manifest, and a model."""
    folder = tmp_path_factory.mktemp("study") / "trial"
    boltwatch(
        *("simulate", folder, "--assemblies", 1, "--tight-records", 32, "--loose-records", 4),
        *("--torque-nm", 0.4, "--torque-nm", 0.2, "--sample-rate-hz", 5120),
    )
    boltwatch("train", folder / "manifest.csv", "--out", folder / "model")
    return folder

import pytest

import boltwatch as bw


@pytest.fixture(scope="session")
def paths(study):
    """32 tight, then 4 at 0.4 Nm and 4 at 0.2 Nm."""
    return sorted((study / "records").iterdir())


@pytest.fixture(scope="session")
def baseline(study):
    return bw.load(study / "model")


@pytest.fixture(scope="session")
def evaluation(study):
    return bw.evaluate(study / "manifest.csv")

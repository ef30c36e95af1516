import pytest


@pytest.fixture(autouse=True)
def fresh_census(monkeypatch):
    """On a loaded machine, even a small store's census may be slow enough to be used again."""
    monkeypatch.setattr("boltwatch.service.housekeeping.housekeeper._SLOW_CENSUS_S", float("inf"))

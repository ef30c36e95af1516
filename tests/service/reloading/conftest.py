import pytest


@pytest.fixture(autouse=True)
def no_waiting_for_remote_workers(monkeypatch):
    monkeypatch.setattr("boltwatch.service.reloading.reloader.REMOTE_ALLOWANCE_S", -60)

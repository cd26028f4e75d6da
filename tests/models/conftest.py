import pytest


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr("evolver.models.delivery._FIRST_BACKOFF", 0.002)

import pytest

from fleetup.waiting import loop
from support.fake_api import FakeApi


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(loop, "LONGEST_PAUSE", 0.01)
    monkeypatch.setattr(loop, "DENIED_GRACE", 0.1)
    with FakeApi() as fake:
        yield fake

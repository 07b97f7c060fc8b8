import pytest

from workers import extensions
from workers.rig import running_rig


@pytest.fixture
def small_rig(sqlite):
    """For what does not depend on the database."""
    with running_rig() as rig:
        yield rig


@pytest.fixture(autouse=True)
def own_extensions(monkeypatch):
    monkeypatch.setattr(extensions, "_functions", {})
    monkeypatch.setattr(extensions, "_providers", {})

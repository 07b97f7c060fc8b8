"""A pytest plugin for testing one's own processes: put `pytest_plugins = ["webapp.testing"]` in conftest.py."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import django
import pytest

from orchestrator.database import prepare
from orchestrator.database.home import embedded_database
from orchestrator.database.switching import using

if TYPE_CHECKING:
    from workers.rig import Rig

# Nothing that a test does may reach the real servers.
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
django.setup()


def database_allowed(request: pytest.FixtureRequest) -> AbstractContextManager[object]:
    """pytest-django, where it is installed, blocks every database but its own."""
    if request.config.pluginmanager.has_plugin("django"):
        unblocked: AbstractContextManager[object] = request.getfixturevalue("django_db_blocker").unblock()
        return unblocked
    return nullcontext()


@pytest.fixture(scope="session")
def casewright_template(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    file = tmp_path_factory.mktemp("casewright") / "casewright.sqlite3"
    with database_allowed(request), using(embedded_database(file)):
        prepare()
    return file


@pytest.fixture
def casewright_database(request: pytest.FixtureRequest, casewright_template: Path, tmp_path: Path) -> Iterator[None]:
    """An empty installation, whose CASEWRIGHT_HOME is `tmp_path / "home"`."""
    (tmp_path / "home").mkdir(exist_ok=True)
    file = Path(shutil.copy(casewright_template, tmp_path / "home"))
    with database_allowed(request), using(embedded_database(file)):
        yield


@pytest.fixture
def rig(casewright_database: None) -> Iterator["Rig"]:
    """Its clock stands still until the test moves it."""
    from workers.rig import running_rig

    with running_rig() as running:
        yield running

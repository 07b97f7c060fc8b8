import signal

import pytest
from django.core.management import call_command

from tests.support import databases, servers
from tests.support.cli import Casewright
from workers.rig import running_rig

pytest_plugins = ["webapp.testing"]
# A shell that runs the tests in the background has them ignore Ctrl-C, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def postgresql_template(django_db_blocker):
    with servers.postgresql_server() as server, databases.new_postgresql_database(server) as url:
        with django_db_blocker.unblock(), databases.using_url(url):
            call_command("migrate", verbosity=0)
        yield url.rsplit("/", 1)


@pytest.fixture
def sqlite(casewright_database):
    """The database of the `casewright` fixture's home, so a test can use both."""


@pytest.fixture
def postgresql(postgresql_template, django_db_blocker):
    """Yields the database's URL."""
    with (
        databases.new_postgresql_database(*postgresql_template) as url,
        django_db_blocker.unblock(),
        databases.using_url(url),
    ):
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Runs the test on each database. Transactions really commit."""
    request.getfixturevalue(request.param)
    return request.param


@pytest.fixture
def rig(database):
    with running_rig() as rig:
        yield rig


@pytest.fixture
def redis_url():
    with servers.redis_server() as url:
        yield url


@pytest.fixture
def casewright(tmp_path):
    return Casewright(tmp_path / "home")

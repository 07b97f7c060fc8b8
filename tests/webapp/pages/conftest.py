from contextlib import ExitStack

import pytest
from django.conf import settings
from playwright.sync_api import expect

from orchestrator.people.accounts import ensure_user
from tests.support.browser import chromium, visiting
from workers.rig import running_rig

expect.set_options(timeout=20_000)


@pytest.fixture
def rig(sqlite):
    """For pages whose queries are tested on both databases elsewhere."""
    with running_rig() as rig:
        yield rig


@pytest.fixture(scope="module")
def browser():
    # Playwright keeps an event loop in this thread, though nothing of ours runs in it.
    with pytest.MonkeyPatch.context() as patch, chromium() as browser:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield browser


@pytest.fixture
def visit(browser, sqlite, casewright):
    """Opens the real server's start page as a user."""
    casewright.env["CASEWRIGHT_SECRET_KEY"] = settings.SECRET_KEY
    with casewright.serving() as (address, _), ExitStack() as pages:
        yield lambda name, role, groups=(), **options: pages.enter_context(
            visiting(browser, address, ensure_user(name, [role], groups), **options)
        )

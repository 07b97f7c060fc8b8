import pytest

from tests.support.shop import Shop
from workers.rig import running_rig


@pytest.fixture
def shop(sqlite):
    with running_rig() as rig:
        yield Shop(rig)

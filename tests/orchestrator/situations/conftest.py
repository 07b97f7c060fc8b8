import pytest

from tests.support.bank import Bank


@pytest.fixture
def bank(rig):
    return Bank(rig)

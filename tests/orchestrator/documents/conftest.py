import pytest

from tests.support.documents import RULES


@pytest.fixture
def hub(rig):
    rig.deploy({"hub.rules.yaml": RULES})
    return rig

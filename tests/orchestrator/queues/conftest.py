import pytest

from tests.support.tasks import deploy_desk


@pytest.fixture
def rig(rig):
    deploy_desk(rig)
    return rig

import pytest

from workers.rig import running_rig


@pytest.fixture
def rig(sqlite):
    """For pages whose queries are tested on both databases elsewhere."""
    with running_rig() as rig:
        yield rig

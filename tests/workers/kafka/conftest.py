from contextlib import contextmanager
from threading import Event
from uuid import uuid4

import pytest

from tests.support.kafka import kafka_broker
from workers.kafka.bridge import start_threads


@pytest.fixture(scope="module")
def broker():
    with kafka_broker() as broker:
        yield broker


@pytest.fixture
def bridging(settings):
    """Runs a bridge in this process. All those of one test share a consumer group."""
    settings.KAFKA_GROUP = f"test-{uuid4().hex}"

    @contextmanager
    def running(broker):
        settings.KAFKA_SERVERS = broker.address.split(",")
        stop = Event()
        threads = start_threads(stop)
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    return running

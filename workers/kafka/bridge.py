"""Both directions, side by side."""

from threading import Event, Thread

from workers.kafka.clients import quieten_library
from workers.kafka.consuming import Intake
from workers.kafka.producing import Sender


def start_threads(stop: Event) -> list[Thread]:
    """When told to stop, each finishes its batch first."""
    quieten_library()
    threads = [Thread(target=Intake(stop).run, name="kafka-in"), Thread(target=Sender(stop).run, name="kafka-out")]
    for thread in threads:
        thread.start()
    return threads

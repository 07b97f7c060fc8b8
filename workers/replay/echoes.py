"""Events that the live solution caused itself: what its processes emitted, and what providers replied.

They are in the log, and the draft may cause them again. To count each once and no earlier than it was known, the
draft's own is held back, and the recorded one is logged in its place when its position comes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from bpmn.feel import Variables, dumps, loads
from orchestrator.replay.acts import gist
from orchestrator.replay.tape import LAG_US, Recorded

Key = tuple[str, str]


def emitted(event_type: str, fields: Variables) -> Key:
    """Its id and time come from its job, and so differ from run to run."""
    return event_type, dumps(sorted([name, gist(value)] for name, value in fields.items() if value is not None))


class Echoes:
    def __init__(self) -> None:
        self.coming: dict[Key, list[Recorded]] = defaultdict(list)
        self.keys: dict[int, Key] = {}
        self.caused: set[int] = set()
        self.left_out: Counter[str] = Counter()

    def expect(self, events: Iterable[Recorded]) -> None:
        for event in events:
            if event.is_echo:
                key = (event.type, event.id) if event.is_reply else emitted(event.type, loads(event.fields))
                self.keys[event.position] = key
                self.coming[key].append(event)

    def claim(self, key: Key, now_us: int) -> bool:
        """Whether a recorded event will stand for the one that the draft has just caused."""
        for event in self.coming.get(key, ()):
            if event.position not in self.caused and event.logged_us <= now_us + LAG_US:
                self.caused.add(event.position)
                return True
        return False

    def is_caused(self, event: Recorded) -> bool:
        return event.position in self.caused

    def passes(self, event: Recorded) -> bool:
        """Its position has come. Says whether it is to be logged."""
        key = self.keys.pop(event.position)
        self.coming[key].remove(event)
        if not self.coming[key]:
            del self.coming[key]
        is_logged = self.is_caused(event) or not event.needs_cause
        self.caused.discard(event.position)
        self.left_out[event.type] += not is_logged
        return is_logged

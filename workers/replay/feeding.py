"""Putting recorded events into a replay's log, as the draft declares them."""

from collections import Counter
from collections.abc import Mapping, Sequence

from bpmn.errors import Rejection
from bpmn.feel import dumps, loads
from orchestrator.events import log
from orchestrator.events.declared import event_types
from orchestrator.monitors import ticks
from orchestrator.monitors.models import Monitor
from orchestrator.replay.period import moment
from orchestrator.replay.tape import Recorded
from orchestrator.rules import Event, InvalidEvent
from orchestrator.rules.batches import CLOCK

Shape = tuple[object, ...]


class Feeder:
    def __init__(self) -> None:
        self.types = {name: declared for name, declared in event_types().items() if not declared.is_derived}
        self.fitting: set[Shape] = set()
        self.lacking: Counter[str] = Counter()
        """By type and field."""
        self.refused: Counter[str] = Counter()

    def takes(self, event: Recorded) -> bool:
        return event.type in self.types or event.type == CLOCK

    def feed(self, batch: Sequence[Recorded]) -> None:
        """All are quiet, or none. A record of the clock comes alone."""
        if batch[0].type == CLOCK:
            for monitor in Monitor.objects.all():
                ticks.log_time(monitor, batch[0].time_us)
            return
        results = log.log_checked(list(map(self.checked, batch)), publish=not batch[0].is_quiet)
        self.refused.update(str(result) for result in results if isinstance(result, Rejection))

    def checked(self, recorded: Recorded) -> log.Checked:
        declared, text = self.types[recorded.type], recorded.fields
        event = Event(recorded.type, recorded.id, recorded.time_us, loads(text))
        # An event whose fields have the names and kinds of one that passed unchanged needs no check.
        shape = (event.type, *event.fields, *map(type, event.fields.values()))
        if shape not in self.fitting:
            try:
                fields = declared.check({**event.fields, "id": event.id, "time": moment(event.time_us)}).fields
            except InvalidEvent as invalid:
                # Windows take old events as they are, as they would after a deployment.
                if not recorded.is_quiet:
                    raise Rejection(unfit(recorded, invalid, event.fields)) from None
                fields = event.fields
            else:
                if fields == event.fields:
                    self.fitting.add(shape)
            self.lacking.update(f"{event.type}.{name}" for name in declared.fields if name not in event.fields)
            event.fields, text = fields, dumps(fields)
        return log.Checked(declared, event, text, declared.document(event))


def unfit(event: Recorded, invalid: InvalidEvent, fields: Mapping[str, object]) -> str:
    which = f"the {event.type} of {moment(event.time_us):%Y-%m-%d %H:%M} UTC, at position {event.position}"
    if fields.get(invalid.field) is None:
        return (
            f"the draft needs the field `{invalid.field}`, and {which}, lacks it; declare it `optional`, "
            "or replay a period in which events have it"
        )
    return f"the draft's declaration of `{invalid.field}` does not fit {which}; change it, or replay another period"

"""Several tables as the log would hold them, without a log."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import merge
from itertools import repeat
from operator import itemgetter

import numpy as np

from bpmn.feel import loads
from orchestrator.ingestion.entries import Entry
from orchestrator.ingestion.reading import Reading
from orchestrator.rules import Event
from orchestrator.rules.admission import contradiction

id_of = itemgetter(2)


@dataclass
class Source(Reading):
    """It keeps eight bytes for each row, by which the few ids that may repeat are known in advance."""

    hashes: "array[int]" = field(default_factory=lambda: array("q"), init=False)

    def _note(self, entries: list[Entry]) -> None:
        self.hashes.extend(map(hash, map(id_of, entries)))

    def read_ids(self) -> "array[int]":
        hashes, self.hashes = self.hashes, array("q")
        return hashes if self.layout.has_ids else array("q", map(hash, map(id_of, self.in_order())))


def as_logged(sources: Sequence[Source]) -> Iterator[Event]:
    """In time order, and then in that of the sources, which have been read. A repeated id counts once."""
    to_come = repeated_hashes(sources)
    seen: dict[int, dict[tuple[str, str], Event]] = {}
    entries = merge(*(zip(source.in_order(), repeat(source)) for source in sources), key=lambda pair: pair[0][0])
    for position, ((time_us, type_name, id_, text, line, _), source) in enumerate(entries, 1):
        event = Event(type_name, id_, time_us, loads(text), position)
        if to_come and (hashed := hash(id_)) in to_come:
            first = seen.setdefault(hashed, {}).setdefault((type_name, id_), event)
            to_come[hashed] -= 1
            if not to_come[hashed]:
                del to_come[hashed], seen[hashed]
            if first is not event:
                if refusal := contradiction(source.layout.shapes[type_name].event_type, event, first):
                    source.refuse(line, type_name, refusal)
                else:
                    source.rows.repeated += 1
                continue
        yield event


def repeated_hashes(sources: Sequence[Source]) -> dict[int, int]:
    """How often each comes."""
    hashes = np.concatenate([np.frombuffer(source.read_ids(), np.int64) for source in sources])
    hashes.sort()
    repeated, counts = np.unique(hashes[1:][hashes[1:] == hashes[:-1]], return_counts=True)
    return dict(zip(repeated.tolist(), (counts + 1).tolist(), strict=True))

"""Following the log into a file's measures, a batch at a time. A new or changed measure starts at its beginning."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from orchestrator.database import query, transactional
from orchestrator.events import stored
from orchestrator.measures import mending, storing
from orchestrator.measures.models import StoredMeasure
from orchestrator.measures.reading import digest_of
from orchestrator.measures.tallying import Tally
from orchestrator.rules import RuleFile
from orchestrator.rules.measures import Measure
from orchestrator.rules.times import BEGINNING_US

EVENTS_MAX = 20_000
# Of the finest. Events that are far apart, or have many tags, fill a batch sooner.
BUCKETS_MAX = 30_000


@dataclass(frozen=True)
class Filling:
    """One measure, and the position up to which it is to go: that of its file's monitor, and never further.

    So what is stored is what the rules have seen, and they can read it in place of the events.
    """

    row: StoredMeasure
    measure: Measure
    derived: frozenset[str]
    """Those of its types that its file derives. The monitor has seen all of these, wherever they are in the log."""
    position: int
    log_end: int

    @property
    def is_behind(self) -> bool:
        has_more_derived = bool(self.derived) and self.row.derived_position < self.log_end
        return self.row.position < self.position or has_more_derived or mending.is_needed(self.row)

    def step(self) -> bool:
        """Says whether it has caught up."""
        row, sent = self.row, set(self.measure.of) - self.derived
        if row.position < self.position:
            self._take("position", sent, self.position)
        if self.derived and row.derived_position < self.log_end:
            self._take("derived_position", self.derived, self.log_end)
        if mending.is_needed(row):
            mending.mend_some(row, self.measure, self.taken)
        return not self.is_behind

    @property
    def taken(self) -> dict[str, int]:
        """By type, the last position that it holds."""
        row = self.row
        return {name: row.derived_position if name in self.derived else row.position for name in self.measure.of}

    def _take(self, cursor: str, types: Collection[str], end: int) -> None:
        row, stamp = self.row, storing.log_stamp()
        after = getattr(row, cursor)
        last = min(after + EVENTS_MAX, end) if types else end
        tally, revised = Tally(self.measure), set()
        for event, document in stored.between(after, last, types) if types else ():
            tally.add(event)
            if document:
                revised.add(document)
            if tally.size > BUCKETS_MAX:
                last = event.position
                break
        shares = list(tally.shares())
        replaced = Tally(self.measure, mending.replaced_versions(revised, last))
        latest_us = max([row.latest_us, *(at for group in tally.groups.values() for at in group.buckets)])

        @transactional
        def commit() -> None:
            storing.move_on(row, stamp, latest_us=latest_us, **{cursor: last})
            if shares:
                storing.add_tally(row, tally, shares)
            if revised:
                storing.mark_stale(row, replaced)

        commit()
        setattr(row, cursor, last)
        row.latest_us, row.commits = latest_us, row.commits + 1


def fillings(file: str, rules: RuleFile, rows: Mapping[str, StoredMeasure], position: int) -> list[Filling]:
    [(log_end,)] = query("SELECT coalesce(max(position), 0) FROM orchestrator_log")
    found = []
    for measure in rules.measures:
        digest = digest_of(measure)
        row = rows.get(digest) or new_row(file, digest, measure)
        derived = frozenset(name for name in measure.of if rules.event_types[name].is_derived)
        found.append(Filling(row, measure, derived, position, log_end))
    return found


@transactional
def new_row(file: str, digest: str, measure: Measure) -> StoredMeasure:
    defaults = {"definition": measure.definition, "latest_us": BEGINNING_US}
    return StoredMeasure.objects.get_or_create(file=file, digest=digest, defaults=defaults)[0]

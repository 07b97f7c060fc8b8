"""A stretch of the log through an evaluator, with the windows that it will need loaded together beforehand."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from orchestrator.rules.cache import Slot
from orchestrator.rules.derivations import RuleSet, Table
from orchestrator.rules.evaluator import Evaluator
from orchestrator.rules.event_types import Event, EventType, InvalidEvent
from orchestrator.rules.firing import LATEST
from orchestrator.rules.keys import EACH
from orchestrator.rules.recent import Timer
from orchestrator.rules.series import Place
from orchestrator.rules.streams import Stream

# The type of the records by which wall time moves the clock. No declared type can have this name.
CLOCK = "casewright.clock"


def run_batch(
    evaluator: Evaluator, events: Sequence[Event], timers: Sequence[Timer], entries_max: int, held: Container[int] = ()
) -> Event | None:
    """Returns the first event that was not taken, if the evaluator has fired as many timers as it may.

    The events at the `held` positions do not move the clock. Nor do the file's own, which a rerun has found.
    """
    evaluator.resume(timers)
    found = {name: known for name, known in evaluator.rules.types.items() if known.is_derived}
    prepare(evaluator, [event for event in events if event.type != CLOCK and event.type not in found], timers)
    documents = (found[event.type].document(event) for event in events if event.type in found)
    evaluator.recent.load_versions(set(filter(None, documents)))
    untaken = None
    for event in events:
        if event.type in found:
            evaluator.note(event)
        elif event.position in held:
            if event.type != CLOCK:
                evaluator.take_at(event, event.position, is_held=True)
        elif not (evaluator.advance(event.time_us) if event.type == CLOCK else evaluator.take(event)):
            untaken = event
            break
    for slot in evaluator.grown:
        evaluator.cache.weigh(slot[0], evaluator.cache.slots[slot])
    evaluator.cache.evict(entries_max)
    return untaken


def prepare(evaluator: Evaluator, events: Sequence[Event], timers: Sequence[Timer]) -> None:
    """A guess, which holds where derived events keep their trigger's key. What it misses is loaded singly."""
    rules = evaluator.rules
    earliest: dict[Slot, list[Place]] = {}

    @cache
    def by_match(event_type: str, rule: str = "", moment: int = 0) -> dict[str, list[Stream]]:
        tables = [t for t in rules.tables.get(event_type, ()) if t.moment == moment and rule in ("", t.rule)]
        found = defaultdict(list)
        for stream in dict.fromkeys(streams_behind(tables, rules, set())):
            found[stream.match].append(stream)
        return found

    def want(streams: dict[str, list[Stream]], trigger: Event, now_us: int) -> None:
        places = [(now_us, LATEST)]
        for match, alike in streams.items():
            if (key := trigger.key(match)) is not None:
                for stream in alike:
                    if earliest.setdefault((stream, key), places)[0][0] > now_us:
                        earliest[stream, key] = places

    clock_us = evaluator.clock_us
    for event in events:
        want(by_match(event.type), event, event.time_us)
        if event.time_us < clock_us:
            for stream in (stream for stream in rules.readers if event.type in stream.of):
                for reader in rules.readers[stream] if not stream.by.startswith(EACH) else ():
                    want({stream.by: [reader.triggers]}, event, event.time_us - reader.table.rows[0].after_us)
        else:
            clock_us = event.time_us
    for timer in timers:
        if timer.trigger:
            want(by_match(timer.trigger.type, timer.rule, timer.moment), timer.trigger, timer.due_us)
    triggers = [*events, *(timer.trigger for timer in timers if timer.trigger)]
    named = {name: list(documents_behind(name, rules)) for name in {event.type for event in triggers}}
    # An identity that is too long for a derived type is that rule's failure, and only spoils the guess.
    with suppress(InvalidEvent):
        evaluator.recent.load_versions({str(of.document(event)) for event in triggers for of in named[event.type]})
    evaluator.cache.touch(earliest)
    evaluator.cache.provide(evaluator.recent, earliest)


def documents_behind(trigger: str, rules: RuleSet) -> Iterator[EventType]:
    """Its own type, and those that it may lead to and whose identity it has too."""
    own, reached = rules.types[trigger], [trigger]
    for name in reached:
        reached += {table.rule for table in rules.tables.get(name, ())}.difference(reached)
        if (identity := rules.types[name].identity) and set(identity) <= set(own.identity):
            yield rules.types[name]


def streams_behind(tables: Iterable[Table], rules: RuleSet, seen: set[Table]) -> Iterator[Stream]:
    """Those that the tables read, and those that the tables which they set off at once read."""
    for table in tables:
        if table not in seen:
            seen.add(table)
            yield from table.streams
            yield from (rules.outputs[row] for row in table.rows if row.once)
            yield from streams_behind((t for t in rules.tables.get(table.rule, ()) if not t.moment), rules, seen)

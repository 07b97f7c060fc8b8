"""Arranging a file's rows for evaluation, and finding the faults that lie between them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from zoneinfo import ZoneInfo

from orchestrator.rules.derivations import Once, Reader, Row, RuleSet, Table
from orchestrator.rules.document import MistakeError
from orchestrator.rules.event_types import EventType
from orchestrator.rules.streams import Reading, Stream
from orchestrator.rules.windows import Window

Rules = Mapping[str, tuple[Row, ...]]
Readings = Mapping[str, tuple[Stream, Window, Reading]]


def tabulate(
    rules: Rules, types: Mapping[str, EventType], read: Sequence[Stream], zone: ZoneInfo, functions: tuple[str, ...]
) -> RuleSet:
    refuse_cycles(rules)
    readings = {r[0]: (stream, window, r) for stream in read for window, found in stream.readings for r in found}

    @cache
    def outputs_of(rule: str, once: Once) -> Stream:
        return Stream((rule,), once.by, once.by, zone, (Window((rule,), once.by, zone, length_us=once.per_us),))

    @cache
    def triggers_of(name: str, by: str) -> Stream:
        window = Window((name,), by, zone, length_us=1)
        return Stream((name,), by, by, zone, (window,), tuple(types[name].fields), keeps_rows=True)

    tables: dict[str, list[Table]] = defaultdict(list)
    readers: dict[Stream, list[Reader]] = defaultdict(list)
    for table in (table for rows in rules.values() for table in tables_of(rows, readings)):
        tables[table.trigger].append(table)
        used = {readings[name][:2] for row in table.rows for name in row.readings}
        # A window with no key would have every later trigger tried again. And one that has fired never is.
        for stream in (stream for stream in table.streams if stream.by and not table.always_fires):
            windows = tuple(window for of, window in used if of is stream)
            readers[stream].append(Reader(table, triggers_of(table.trigger, stream.match), windows))
    outputs = {row: outputs_of(row.rule, row.once) for rows in rules.values() for row in rows if row.once}
    streams = [*read, *outputs.values(), *(reader.triggers for found in readers.values() for reader in found)]
    return RuleSet(
        zone,
        types,
        rules,
        {name: tuple(found) for name, found in tables.items()},
        readings,
        outputs,
        {stream: tuple(found) for stream, found in readers.items()},
        tuple(dict.fromkeys(streams)),
        functions,
    )


def tables_of(rows: Sequence[Row], readings: Readings) -> Iterator[Table]:
    timings = list(dict.fromkeys([(0, ""), *(row.timing for row in rows)]))
    alike: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in rows:
        for trigger in row.each:
            alike[trigger, timings.index(row.timing)].append(row)
    told: set[str] = set()
    for (trigger, moment), found in alike.items():
        years = [row.years for row in rows if trigger in row.each]
        known = frozenset[int]().union(*filter(None, years)) if all(years) and trigger not in told else None
        told.add(trigger)
        streams = tuple(dict.fromkeys(readings[name][0] for row in found for name in sorted(row.readings)))
        own = tuple(stream for stream in streams if rows[0].rule in stream.of)
        withdraws = any(row.withdraws for row in found)
        yield Table(rows[0].rule, trigger, moment, tuple(found), streams, own, any(years), known, withdraws)


def refuse_cycles(rules: Rules) -> None:
    if cycle := endless_cycle(rules):
        message = f"these set each other off without end: {' -> '.join(cycle)}; give one of them an `after`"
        raise MistakeError(rules[cycle[0]][0].line, message)


def endless_cycle(rules: Rules) -> list[str]:
    """`at` is no delay that counts, as its time may have passed."""
    causes = {rule: {name for row in rows if not row.after_us for name in row.each} for rule, rows in rules.items()}
    try:
        TopologicalSorter(causes).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def idle_rows(rules: Rules) -> Iterator[tuple[Row, str]]:
    """Those that can never fire, and why."""
    idle = set(rules)
    while reached := {rule for rule in idle if any(name not in idle for row in rules[rule] for name in row.each)}:
        idle -= reached
    for rule, rows in rules.items():
        if rule in idle:
            yield rows[0], "no event from outside leads to this rule, so it never fires; add one to `each`"
        for row in rows:
            before = [other for other in rows[: row.number - 1] if other.when is None and other.timing == row.timing]
            before = [other for other in before if not other.years or (row.years and row.years <= other.years)]
            if set(row.each) <= {name for other in before for name in other.each} and not row.hears_withdrawals:
                cause = f"row {before[0].number} has no condition, so row {row.number} is never reached"
                yield row, f"{cause}; add a `when` on line {before[0].line}, or move that row last"

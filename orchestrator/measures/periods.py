"""One index of a measure over a period, rolled up, with its formulas."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from django.db.models import Max, Min

from bpmn.errors import Rejection, TooLarge
from bpmn.feel import Expression, ExpressionError, Value, Variables, compile_tree, to_text
from bpmn.feel.values import NUMBERS
from orchestrator.measures.finding import LiveMeasure
from orchestrator.measures.models import MeasureBucket, MeasureIndex
from orchestrator.measures.reading import rows_in
from orchestrator.measures.tallying import summed
from orchestrator.rules.document import unknown
from orchestrator.rules.formulas import TAGGED, TRIED, MeasureFormula, bucket_shape, formula_names, formula_of
from orchestrator.rules.functions import FUNCTIONS, as_function
from orchestrator.rules.grains import GRAINS, Grain, length_us, nests, start_us
from orchestrator.rules.keys import fields_read, key_in
from orchestrator.rules.summaries import FIGURES, Bucket, shown
from orchestrator.rules.times import BEGINNING_US, END_US, from_us

BUCKETS_MAX = 50_000
BUCKETS_USUAL = 400
FORMULA_LENGTH_MAX = 1000
# That one formula reads besides its own.
INDEXES_MAX = 20


@dataclass(frozen=True)
class Asked:
    key: str = ""
    start: str = ""
    end: str = ""
    every: str = ""
    formula: str = ""
    """One to try, besides those of the file."""


@dataclass(frozen=True)
class Figures:
    start: datetime | None
    count: int
    figures: dict[str, Variables]
    """For each signal that any of its events has."""
    formulas: dict[str, Value]


@dataclass(frozen=True)
class Period:
    index: MeasureIndex | None
    """None if no event has had this key."""
    every: str
    whole: Figures
    buckets: list[Figures]
    """Those with events, oldest first."""


Rows = Mapping[int | None, Variables]
"""Buckets as FEEL sees them, by start. Their sum is under None."""


def summarise(live: LiveMeasure, asked: Asked) -> Period:
    """Of the finest buckets that start in `[start, end)`. By default that is all of them."""
    key, period = live.key_for(asked.key), live.period_us(asked.start, asked.end)
    index = live.indexes.filter(key=key).first()
    every = checked_grain(live, asked.every) if asked.every else fitting_grain(live, index, *period)

    @cache
    def rows_of(name: str, key: str | None) -> Rows:
        if rows_of.cache_info().currsize > INDEXES_MAX:
            raise TooLarge(f"formulas may read {INDEXES_MAX} indexes")
        other = LiveMeasure(live.file, name, live.rules)
        buckets = rolled_up(other, key, checked_grain(other, every), *period)
        whole = {None: sum(buckets.values(), Bucket())}
        return {at: bucket.as_value(other.measure.signals) for at, bucket in (buckets | whole).items()}

    own, formulas = rows_of(live.name, key), formulas_of(live, asked.formula)
    scope_at = scopes(live, key, formulas, rows_of)
    names = scope_at(None)
    compiled = {name: compile_tree(formula.tree, formula.text, names) for name, formula in formulas.items()}

    def figures(at: int | None) -> Figures:
        row, scope = own[at], scope_at(at) if compiled else {}
        return Figures(
            None if at is None else from_us(at, live.measure.zone),
            row["count"],
            {name: shown(row[name]) for name in live.measure.signals if row[name]},
            {name: number_from(expression, scope) for name, expression in compiled.items()},
        )

    return Period(index, every, figures(None), [figures(at) for at in own if at is not None])


def as_table(live: LiveMeasure, period: Period) -> Iterator[list[Value]]:
    """The headings, and then a row for each bucket. A spreadsheet takes a time with a zone for text."""
    columns = [(signal, figure) for signal in live.measure.signals for figure in FIGURES]
    names = (f"{signal}_{figure}" for signal, figure in columns)
    yield ["index", "start", "start_utc", "count", *names, *period.whole.formulas]
    for bucket in period.buckets:
        figures = (bucket.figures.get(signal, {}).get(figure) for signal, figure in columns)
        assert bucket.start
        starts = (f"{at:%Y-%m-%d %H:%M:%S}" for at in (bucket.start, bucket.start.astimezone(UTC)))
        yield [period.index and period.index.label, *starts, bucket.count, *figures, *bucket.formulas.values()]


def rolled_up(live: LiveMeasure, key: str | None, every: str, from_us: int, before_us: int) -> dict[int, Bucket]:
    measure, grain = live.measure, GRAINS[every]
    index = live.indexes.filter(key=key).first()
    if index is None:
        return {}
    from_us, before_us = narrowed(index, from_us, before_us)
    rows: list[tuple[int, int, str]] = []
    for stretch in measure.stretches(measure.grains_within(grain), from_us, before_us):
        rows += rows_in(measure, [index.id], stretch, BUCKETS_MAX + 1)
    if len(rows) > BUCKETS_MAX:
        raise TooLarge(f"that makes more than {BUCKETS_MAX:,} buckets; ask for a shorter period or a longer `every`")
    return summed((start_us(grain, measure.zone, at), Bucket.from_text(text)) for _, at, text in rows)


def narrowed(index: MeasureIndex, from_us: int, before_us: int) -> tuple[int, int]:
    """An open end becomes one that a calendar can work with."""
    finest = MeasureBucket.objects.filter(series=index, grain=0)
    if from_us == BEGINNING_US:
        from_us = finest.aggregate(at=Min("start_us"))["at"] or 0
    if before_us == END_US:
        before_us = (finest.aggregate(at=Max("start_us"))["at"] or 0) + 1
    return from_us, before_us


def grains_of(live: LiveMeasure) -> dict[str, Grain]:
    return {name: grain for name, grain in GRAINS.items() if nests(live.measure.bucket, grain)}


def checked_grain(live: LiveMeasure, every: str) -> str:
    if every not in GRAINS:
        raise Rejection(unknown("period", every, GRAINS))
    if every not in (possible := grains_of(live)):
        raise Rejection(f"the buckets of {live.name} do not divide into {every}s; ask for one of {', '.join(possible)}")
    return every


def fitting_grain(live: LiveMeasure, index: MeasureIndex | None, from_us: int, before_us: int) -> str:
    first_us, end_us = narrowed(index, BEGINNING_US, END_US) if index else (0, 0)
    spread_us, possible = min(end_us, before_us) - max(first_us, from_us), grains_of(live)
    fitting = (name for name, grain in possible.items() if spread_us < length_us(grain) * BUCKETS_USUAL)
    return next(fitting, list(possible)[-1])


def formulas_of(live: LiveMeasure, tried: str) -> dict[str, MeasureFormula]:
    """One that is tried may also name the measure's own signals, and other indexes of it."""
    rules = live.rules
    formulas = {name: rules.formulas[name] for name in live.formulas}
    if len(tried) > FORMULA_LENGTH_MAX:
        raise Rejection(f"a formula has at most {FORMULA_LENGTH_MAX:,} characters")
    if tried.strip():
        names = formula_names(rules.windows, rules.parameters, rules.formulas)
        names |= {TAGGED: None} | {k: v for k, v in bucket_shape(rules.windows[live.name]).items() if k != "start"}
        try:
            formulas[TRIED] = formula_of(tried, names, rules.windows, rules.formulas)
        except ExpressionError as error:
            raise Rejection(f"formula: {error}") from None
    return formulas


def scopes(
    live: LiveMeasure, key: str, formulas: Mapping[str, MeasureFormula], rows_of: Callable[[str, str | None], Rows]
) -> Callable[[int | None], Variables]:
    """A window whose `for` is a constant stands for that index, and any other for the one that is looked at."""
    rules, read = live.rules, {}
    for name in {name for formula in formulas.values() for name in formula.windows}:
        window = rules.windows[name]
        assert window.measure
        own = key if fields_read(window.match) else key_in({}, window.match)
        read[name] = rows_of(rules.measures[window.measure], own)
    constants = FUNCTIONS | {name: known.value for name, known in rules.parameters.items()}
    own_rows = rows_of(live.name, key)
    now: list[int | None] = [None]

    def tagged(tags: Value) -> Value:
        return rows_of(live.name, live.key_for(to_text(tags))).get(now[0])

    constants[TAGGED] = as_function(tagged)

    def scope_at(at: int | None) -> Variables:
        now[0] = at
        return constants | own_rows[at] | {name: rows.get(at) for name, rows in read.items()}

    return scope_at


def number_from(expression: Expression, scope: Variables) -> Value:
    return value if type(value := expression(scope)) in NUMBERS else None

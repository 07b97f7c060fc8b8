"""A `*.rules.yaml` file, read and checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TypeVar

from bpmn.errors import Finding, InvalidFiles
from orchestrator.rules.declarations import (
    checked_name,
    measures_in,
    read_event_type,
    read_key,
    read_window,
    read_zone,
    taken_names,
    with_labelling,
    with_tags,
)
from orchestrator.rules.derivations import BUILT_IN, RuleSet
from orchestrator.rules.document import Entry, MistakeError, read_document, unknown
from orchestrator.rules.event_types import EventType
from orchestrator.rules.features import FeatureSet
from orchestrator.rules.formulas import TAGGED, TRIED, MeasureFormula, read_formula
from orchestrator.rules.headings import Lane, evident_document, read_document_type, read_lane
from orchestrator.rules.hints import with_hint
from orchestrator.rules.measures import Measure
from orchestrator.rules.parameters import Parameter, read_parameter
from orchestrator.rules.planning import Planner
from orchestrator.rules.rows import count_arguments, derived_type, infer_kinds, read_rule
from orchestrator.rules.tabulating import idle_rows, tabulate
from orchestrator.rules.times import DEFAULT_ZONE
from orchestrator.rules.topics import (
    Call,
    Consumed,
    Post,
    Production,
    read_call,
    read_consumed,
    read_message,
    read_post,
    read_production,
)
from orchestrator.rules.training import Training, read_training
from orchestrator.rules.windows import Window

T = TypeVar("T")
# Where an event can be published, and what else may be said of each.
TARGETS = {"message": ["correlate"], "topic": ["key"], "url": ["credential"], "call": ["reply", "with", "cache"]}


@dataclass(frozen=True)
class Publication:
    """A BPMN message that each event of a type sends. `correlate` names the field that holds its key."""

    message: str
    correlate: str | None = None


Route = Publication | Production | Post | Call


@dataclass(frozen=True)
class RuleFile:
    event_types: dict[str, EventType]
    windows: dict[str, Window]
    feature_sets: dict[str, FeatureSet]
    routes: dict[str, list[Route]]
    """By the name of the event type."""
    consumed: dict[str, Consumed]
    """By Kafka topic."""
    parameters: dict[str, Parameter]
    rule_set: RuleSet | None
    """None if it derives nothing."""
    warnings: list[Finding]
    training: dict[str, Training]
    """By the model's name."""
    lanes: dict[str, Lane]
    """By Kafka topic."""
    formulas: dict[str, MeasureFormula]

    @cached_property
    def measures(self) -> dict[Measure, str]:
        """Each with the name of its first window."""
        return measures_in(self.windows)

    @cached_property
    def measures_read(self) -> set[Measure | None]:
        return {stream.longest[0].measure for stream in self.rule_set.streams} if self.rule_set else set()

    def routes_of(self, kind: type[T]) -> dict[str, T]:
        return {name: route for name, routes in self.routes.items() for route in routes if isinstance(route, kind)}

    @property
    def publications(self) -> dict[str, Publication]:
        return self.routes_of(Publication)

    @property
    def productions(self) -> dict[str, Production]:
        return self.routes_of(Production)

    @property
    def lookups(self) -> set[tuple[str, str]]:
        """Each event type with a field that its events are found by, which is empty for a global window."""
        by_windows = {(name, window.by) for window in self.windows.values() for name in window.of}
        by_windows |= {(name, of.by) for of in (self.rule_set.streams if self.rule_set else ()) for name in of.of}
        by_windows -= {(name, measure.by) for measure in self.measures if measure.tagging for name in measure.of} - {
            (name, window.by) for window in self.windows.values() if not window.bucket for name in window.of
        }
        found = by_windows | {(name, sent.correlate) for name, sent in self.publications.items() if sent.correlate}
        # An entity's page shows all events that name it.
        entities = {by for _, by in found} if self.rule_set else set()
        return found | {(name, by) for name, known in self.event_types.items() for by in entities & known.fields.keys()}


def read_rules(file: str, content: bytes) -> RuleFile:
    try:
        return read_sections(file, read_document(content))
    except MistakeError as mistake:
        findings = [Finding(file, str(mistake), line=mistake.line)]
    except InvalidFiles as invalid:
        findings = list(invalid.findings)
    raise InvalidFiles([replace(each, message=with_hint(each.message, content, each.line)) for each in findings])


def read_sections(file: str, root: Entry) -> RuleFile:
    required = [] if "consume" in root.entries() else ["events"]
    optional = ["events", "timezone", "windows", "features", "publish", "consume", "rules", "parameters", "functions"]
    optional += ["documents", "lanes", "training", "formulas"]
    sections = root.options(required, optional[len(required) :])

    def read_each(section: str, read: Callable[[Entry], T]) -> dict[str, T]:
        """Reports a section's mistakes together, and then stops: the next would only echo them."""
        results, findings = {}, []
        for entry in sections[section].entries().values() if section in sections else ():
            try:
                results[entry.name] = read(entry)
            except MistakeError as mistake:
                findings.append(Finding(file, str(mistake), entry.name, mistake.line))
        if findings:
            raise InvalidFiles(findings)
        return results

    zone = read_zone(sections["timezone"]) if "timezone" in sections else DEFAULT_ZONE
    declared = read_each("events", lambda entry: read_event_type(entry, zone))
    types = read_each("events", lambda entry: with_labelling(entry, declared))
    derived = read_each("rules", lambda entry: derived_type(entry, types, zone))
    undeclared = {name: sections["rules"].entries()[name] for name in derived if name not in types}
    types |= derived
    documents = read_each("documents", lambda entry: read_document_type(entry, types))
    types = {name: documents.get(name) or evident_document(known) for name, known in types.items()}
    lanes = read_each("lanes", lambda entry: read_lane(entry, types))
    taken = taken_names(types)
    parameters = read_each("parameters", lambda entry: read_parameter(entry.named(checked_name(entry, taken))))
    measures: dict[str, Window] = {}
    windows = read_each("windows", lambda entry: read_window(entry, types, zone, parameters, measures))
    formulas: dict[str, MeasureFormula] = {}
    named = {*taken, *parameters, *windows, TRIED, TAGGED}
    read_each(
        "formulas", lambda entry: read_formula(entry.named(checked_name(entry, named)), windows, parameters, formulas)
    )
    functions = read_functions(sections.get("functions"), {*taken, *parameters, *windows, *formulas})
    planner = Planner(types, windows, parameters, functions, formulas)
    infer_kinds(undeclared, planner)
    rules = read_each("rules", lambda entry: read_rule(entry, planner))
    types = planner.types
    count_arguments(chain(*rules.values()), functions)
    feature_sets = read_each("features", lambda entry: read_feature_set(entry, Planner(types, windows, parameters)))
    training = read_each("training", lambda entry: read_training(entry, feature_sets))
    routes = read_each("publish", lambda entry: read_routes(entry, types))
    consumed = read_each("consume", lambda entry: read_consumed(entry, types))
    derives = any(known.is_derived for known in types.values())
    rule_set = tabulate(rules, types, planner.streams(), zone, functions) if derives else None
    warnings = [Finding(file, why, row.rule, row.line) for row, why in idle_rows(rules)]
    types = {name: with_tags(known, windows) for name, known in types.items()}
    return with_keys(
        RuleFile(
            types, windows, feature_sets, routes, consumed, parameters, rule_set, warnings, training, lanes, formulas
        )
    )


def read_functions(entry: Entry | None, taken: set[str]) -> tuple[str, ...]:
    """Those that rules may call besides FEEL's: its own, and the Python functions that the file names."""
    items = entry.items() if entry else ()
    return *BUILT_IN, *(checked_name(item.named(item.text()), {*BUILT_IN, *taken}) for item in items)


def read_feature_set(entry: Entry, planner: Planner) -> FeatureSet:
    options = entry.options(["of", "values"], ["let"])
    trigger = planner.types[options["of"].choice("event", planner.types)]
    planner.enter([trigger.name])
    steps = []
    for let in options["let"].entries().values() if "let" in options else ():
        steps.append((let.name, planner.define(checked_name(let, planner.names), let).expression))
    labels = {}
    for feature in options["values"].entries().values():
        parts = feature.options(["value"], ["label"]) if feature.is_mapping else {"value": feature}
        steps.append((feature.name, planner.define(checked_name(feature, planner.names), parts["value"]).expression))
        labels[feature.name] = parts["label"].text() if "label" in parts else feature.name
    if not labels:
        raise options["values"].mistake("`values` needs at least one feature, as in `amount: event.amount`")
    if any(selection.window.bucket for selection in planner.readings):
        raise entry.mistake("features are read as of an earlier position, which a window with `bucket` cannot be")
    return FeatureSet(checked_name(entry), trigger, labels, planner.streams(), tuple(steps))


def read_routes(entry: Entry, types: Mapping[str, EventType]) -> list[Route]:
    if entry.name not in types:
        raise entry.mistake(unknown("event", entry.name, types))
    event_type = types[entry.name]
    options = entry.options(optional=[name for target, details in TARGETS.items() for name in (target, *details)])
    for target, details in TARGETS.items():
        if target not in options and (given := [detail for detail in details if detail in options]):
            raise entry.mistake(f"`{target}` is missing; add it, or remove `{given[0]}`")
    if not options:
        raise entry.mistake("`message` is missing; add it, or a Kafka `topic`, a `url` or a provider to `call`")
    routes: list[Route] = []
    if "message" in options:
        correlate = read_key(options["correlate"], [event_type]) if "correlate" in options else None
        routes.append(Publication(read_message(options["message"]), correlate))
    if "topic" in options:
        routes.append(read_production(options, event_type))
    if "url" in options:
        routes.append(read_post(options))
    if "call" in options:
        routes.append(read_call(options, event_type, types))
    return routes


def with_keys(rules: RuleFile) -> RuleFile:
    keys = {name: set(event_type.identity) for name, event_type in rules.event_types.items()}
    for name, field in rules.lookups:
        keys[name].add(field)
    for name, production in rules.productions.items():
        keys[name].add(production.key or "")
    for name, known in rules.event_types.items():
        keys[name].update((known.heading.concerns, known.heading.reported_by or "") if known.heading else ())
    inputs = rules.rule_set.inputs if rules.rule_set else ()
    types = {
        name: replace(known, keys=frozenset(keys[name] - {""}), moves_clock=name in inputs)
        for name, known in rules.event_types.items()
    }
    return replace(rules, event_types=types, rule_set=rules.rule_set and replace(rules.rule_set, types=types))

"""What one element does with variables, as far as the files tell."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import NamedTuple

from bpmn.diagram import Element, usage
from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import (
    Assignment,
    Call,
    Conditional,
    Constant,
    Decide,
    Formula,
    Job,
    Message,
    MultiInstance,
    Raised,
    Script,
    Signal,
)
from bpmn.dmn import Decision
from bpmn.expressions import Program, decision_results
from bpmn.feel import Expression
from bpmn.feel.names import Route
from bpmn.forms import Form
from bpmn.forms.fields import Field

COUNTERS = [f"{of}{which}Instances" for of in ("nrOf", "numberOf") for which in ("", "Completed", "Active")]


@dataclass(frozen=True)
class Names:
    """Variables that something sets, each with its members where those are known."""

    known: Mapping[str, frozenset[str] | None] = field(default_factory=dict)
    is_open: bool = False
    """Whether it may set any others too."""

    @classmethod
    def of(cls, names: Iterable[str | None] | None) -> "Names":
        return ANY if names is None else cls(dict.fromkeys(filter(None, names)))

    @classmethod
    def union(cls, parts: Iterable["Names"]) -> "Names":
        known: dict[str, frozenset[str] | None] = {}
        is_open = False
        # Many calls may bring the very same names.
        for part in {id(part): part for part in parts}.values():
            is_open |= part.is_open
            for name, members in part.known.items():
                earlier = known.get(name, members)
                known[name] = None if earlier is None or members is None else earlier | members
        return cls(known, is_open)


ANY = Names(is_open=True)


class Topic(NamedTuple):
    reads: tuple[str, ...]
    sets: Names


@dataclass(frozen=True)
class Library:
    """What the other files define. Whatever is not here may set anything."""

    forms: Mapping[str, Form] = field(default_factory=dict)
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    topics: Mapping[str, Topic] = field(default_factory=dict)
    messages: Mapping[str, Names] = field(default_factory=dict)
    """What those carry that come from elsewhere than a process."""


class Read(NamedTuple):
    route: Route
    element: str
    line: int | None
    by: str = "it"


def constant(formula: Formula | None) -> str:
    return str(formula.value) if isinstance(formula, Constant) else ""


def targets(assignments: Iterable[Assignment]) -> Names:
    return Names.of(assignment.target[0] for assignment in assignments)


def own_names(element: Element) -> Names:
    """Those that exist only for it and for what it holds."""
    names: list[str | None] = ["activationCount"] if element.activation else []
    if isinstance(element.work, Decide) and element.work.shape != "natural":
        names.append(decision_results.NAME)
    if element.loop:
        names.append("loopCounter")
    if isinstance(loop := element.loop, MultiInstance):
        names += [loop.item, loop.index, loop.output_variable, *COUNTERS]
    jobs = [work for work in (element.work, *(hook.work for hook in element.hooks)) if isinstance(work, Job)]
    given = [each for job in jobs for each in (targets(job.parameters), Names.of(job.headers))]
    return Names.union([Names.of(names), targets(element.inputs), *given])


def results(element: Element, library: Library) -> Names:
    """Of its work or its events, but for what a call or a message brings from another process."""
    found = [_of_work(element.work, library), Names.of([element.payload_variable])]
    for event in element.catches:
        if isinstance(event, Raised) and event.kind != "cancel":
            found += [ANY, Names.of([event.code_variable, event.message_variable])]
        # Whoever makes a condition true may be outside.
        elif isinstance(event, Signal | Conditional) or (isinstance(event, Message) and not constant(event.name)):
            found.append(ANY)
    return Names.union(found)


def side_effects(element: Element, library: Library) -> Names:
    """What it sets around itself, whether or not its results stay with it."""
    collected = element.loop.output_collection if isinstance(element.loop, MultiInstance) else None
    hooked = [_of_work(hook.work, library) for hook in element.hooks]
    return Names.union([targets(element.outputs), Names.of([collected]), *hooked])


def _of_work(work: object, library: Library) -> Names:
    match work:
        case Job(topic=topic):
            return library.topics[constant(topic)].sets if constant(topic) in library.topics else ANY
        case Script():
            return Names.of(usage.sets(work))
        case HumanWork(form=key):
            return Names.of(_keys(form.fields)) if (form := library.forms.get(constant(key))) else ANY
        case Decide(decision=key):
            return _of_decision(work, library.decisions.get(constant(key)))
        case Call(returned=returned):
            return targets(passing.only for passing in returned if passing.only)
    return Names()


def _keys(parts: Iterable[Field]) -> Iterator[str]:
    for part in parts:
        yield from part.path[:1] or _keys(part.children)


def _of_decision(work: Decide, decision: Decision | None) -> Names:
    decision = decision.as_spiffs if decision and work.shape == "variables" else decision
    columns = [column.name for column in decision.table.outputs] if decision and decision.table else []
    if work.shape == "variables":
        return (
            Names.of(name.partition(".")[0] or decision.variable for name in columns) if decision and columns else ANY
        )
    has_members = len(columns) > 1 and work.shape in ("natural", "singleResult")
    return Names({work.result: frozenset(columns) if has_members else None} if work.result else {})


def reads(element: Element, library: Library) -> Iterator[Read]:
    """What it cannot do without. A name that it tests for itself, as in `is defined(x)`, is left out."""
    work = element.work.given if isinstance(element.work, Call) else element.work
    own = [work, element.loop, element.inputs, element.outputs, element.hooks, element.catches, element.throws]
    routes = list(routes_in((*own, element.activation, element.payload)))
    if isinstance(element.loop, MultiInstance) and isinstance(listed := element.loop.collection, Expression):
        routes += [(name,) for name in listed.names if name == listed.text]
    yield from (Read(route, element.id, element.line) for route in routes)
    for flow in element.outgoing:
        yield from (Read(route, flow.id, flow.line) for route in routes_in(flow.condition))
    if isinstance(work, Decide) and (decision := library.decisions.get(constant(work.decision))):
        by = f"the decision {decision.key}"
        yield from (Read((name,), element.id, element.line, by) for name in sorted(decision.needed))
    if isinstance(work, Job) and (topic := library.topics.get(constant(work.topic))):
        yield from (Read((name,), element.id, element.line, constant(work.topic)) for name in topic.reads)


def routes_in(part: object) -> Iterator[Route]:
    """Of every formula in a part of the model."""
    if isinstance(part, Expression):
        yield from (route for route in part.needed if not route[0].startswith("`"))
    elif isinstance(part, Program):
        yield from ((name,) for name in sorted(usage.reads(part) or ()) if not name.startswith("`"))
    elif isinstance(part, tuple):
        yield from (route for each in part for route in routes_in(each))
    elif is_dataclass(part) and not isinstance(part, Element | Constant):
        yield from routes_in(tuple(getattr(part, each.name) for each in fields(part)))

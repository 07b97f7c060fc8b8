"""Whether tokens can all come to an end, from a start or from where they were moved.

Each scope's tokens are played through its diagram, with every condition going either way. They can get stuck only at
joins. One token is moved at a time, in one order: which goes first changes no deadlock, and keeps the search small.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, combinations
from typing import NamedTuple

from bpmn.diagram.model import Element, Flow, Formula, Process, Raised, Terminate
from bpmn.engine.instance import Instance
from bpmn.engine.specs.base import FAULTS, Spec, walk
from bpmn.engine.specs.build import ProcessSpec
from bpmn.engine.specs.containers import Subprocess
from bpmn.engine.specs.gateways import ComplexGateway, EventGateway, ExclusiveGateway, InclusiveGateway, Join, Quorum
from bpmn.engine.surgery.nesting import label
from bpmn.engine.tokens import WORKING, Token

# Work is counted in the tokens of the markings that are looked at, and a step costs as much as some more.
WORK_MAX, WORK_PER_ELEMENT, WORK_PER_STEP = 300_000, 400, 10
FREE, FIRED = "#free", "#fired"


class Spot(NamedTuple):
    name: str
    via: str = FREE
    """At a join: the flow that the token came by, or the mark of a complex gateway that has fired this round."""


Marking = tuple[Spot, ...]


@dataclass(frozen=True)
class Outlook:
    can_finish: bool
    stuck: dict[str, Marking]
    """The joins at which tokens may be left, each with an example."""


def markings(instance: Instance) -> dict[int, tuple[Spec, Marking]]:
    """By scope, for those that have a join at which tokens can get stuck."""
    return {
        scope.id: (spec, net.marking([*_spots(scope), *map(Spot, scope.internal_data.get("left", ()))]))
        for scope in instance.tasks.values()
        if scope.inner and isinstance(spec := scope.task_spec, Subprocess) and (net := _net(spec)).matters
    }


def _spots(scope: Token) -> Iterator[Spot]:
    for token in scope.inner.values():
        spec, notes = token.task_spec, token.internal_data
        waits = token.stage <= WORKING and (isinstance(spec, Quorum) or "via" in notes)
        yield Spot(spec.name, notes.get("via", "") if waits else FREE)
        if "fired" in notes:
            yield Spot(spec.name, FIRED)


def obstacles(instance: Instance, before: dict[int, tuple[Spec, Marking]], renamed: Mapping[str, str]) -> list[str]:
    """What the instance has run into since `before`. What could go wrong then, or on any run, is not counted."""
    found = []
    for number, (spec, marking) in markings(instance).items():
        if before.get(number) == (spec, marking):
            continue
        outlook = _outlook(spec, marking)
        if outlook.can_finish and not outlook.stuck:
            continue
        usual = [_outlook(spec, start) for start in _net(spec).starts]
        known = {name for each in usual for name in each.stuck}
        was_lost = False
        if number in before:
            earlier = _outlook(*before[number])
            known |= {renamed.get(name, name) for name in earlier.stuck}
            was_lost = not earlier.can_finish and before[number][0] is not spec
        is_lost = not (outlook.can_finish or was_lost) and any(each.can_finish for each in usual)
        if blamed := [name for name in outlook.stuck if is_lost or name not in known]:
            specs = spec._wf_spec.task_specs
            name = min(blamed, key=lambda name: isinstance(specs[name], InclusiveGateway))
            found.append(_explained(specs[name], outlook.stuck[name], outlook.can_finish))
        elif is_lost:
            found.append(f"no end of {label(spec.element)} could be reached")
    return list(dict.fromkeys(found))


def _explained(join: Spec, marking: Marking, can_finish: bool) -> str:
    empty = [flow.source for flow in join.element.incoming if Spot(join.name, flow.id) not in marking]
    sources = " or ".join(label(join._wf_spec.task_specs[source].element) for source in empty)
    wanted = f"a token from {sources}" if empty else "more tokens"
    return f"the join {label(join.element)} {'might' if can_finish else 'would'} wait for ever for {wanted}"


def deadlocks(process: Process) -> Iterator[tuple[Element, str]]:
    """The joins at which a run from a start may be left waiting. One that waits only for such another is left out."""
    specs = ProcessSpec(process).task_specs
    catches = (event for element in process.elements.values() if element.interrupting for event in element.catches)
    interrupting = [event.code for event in catches if isinstance(event, Raised) and event.kind == "escalation"]
    for scope in (spec for spec in specs.values() if isinstance(spec, Subprocess)):
        net, found = Net(scope, interrupting), dict[Element, str]()
        work = min(WORK_PER_ELEMENT * (len(net.matters) + 20), WORK_MAX) // max(len(net.starts), 1)
        for start in sorted(net.starts):
            outlook = net.outlook(start, work)
            for marking in dict.fromkeys(outlook.stuck.values()):
                joins = [specs[spot.name] for spot in marking if _can_jam(specs[spot.name])]
                if join := min(joins, key=lambda join: net.order[join.name], default=None):
                    found.setdefault(join.element, _explained(join, marking, outlook.can_finish))
        yield from found.items()


@lru_cache(maxsize=4096)
def _outlook(scope: Spec, first: Marking) -> Outlook:
    return _net(scope).outlook(first, WORK_MAX)


class Net:
    """The elements directly inside one scope."""

    def __init__(self, scope: Spec, interrupting: Collection[Formula | None] = ()) -> None:
        """`interrupting` are the codes of the escalations that are known to end it, with None for all."""
        self.specs: dict[str, Spec] = scope._wf_spec.task_specs
        inside = [self.specs[child.id] for child in scope.element.children]
        joins = [spec for spec in inside if _can_jam(spec)]
        self.ends = {spec for spec in inside if joins and _ends_scope(spec, interrupting)}
        self.matters = {spec.name for spec in walk([*joins, *self.ends], "inputs")}
        """What leads to such a join, or ends the scope. A token anywhere else will come to its own end."""
        entries = [[start] for start in scope.element.start_events] + [scope.element.entries]
        self.starts = {self.marking(Spot(entry.id) for entry in each) for each in entries if each}
        self.order = _flow_order(inside)

    def outlook(self, first: Marking, work: int) -> Outlook:
        """Depth first, so that a split with too many outcomes to try does not hide what lies beyond it."""
        can_finish, seen = False, set[Marking]()
        stuck: dict[str, Marking] = {}
        pending = [iter([first])]
        while pending:
            if (marking := next(pending[-1], None)) is None:
                pending.pop()
            elif (work := work - len(marking) - WORK_PER_STEP) < 0:
                # Too many to tell, so only what has been found speaks against it.
                return Outlook(True, stuck)
            elif marking not in seen:
                seen.add(marking)
                following = self.following(marking)
                if (one := next(following, None)) is not None:
                    pending.append(chain([one], following))
                else:
                    can_finish |= not marking
                    stuck = {spot.name: marking for spot in marking} | stuck
        return Outlook(can_finish, stuck)

    def marking(self, spots: Iterable[Spot]) -> Marking:
        return tuple(sorted(spot for spot in spots if spot.name in self.matters))

    def following(self, marking: Marking) -> Iterator[Marking]:
        # The furthest goes first, so one branch is played out before the next, and their choices don't multiply.
        if free := max((spot for spot in marking if spot.via == FREE), key=self._progress, default=None):
            rest, spec = _without(marking, [free]), self.specs[free.name]
            if spec in self.ends:
                yield ()
            else:
                yield from (self._arrived(rest, spots) for spots in self._departures(spec))
            return
        # Joins that wait for whatever may still come are asked last, and in every order.
        joins = [self.specs[name] for name in dict.fromkeys(spot.name for spot in marking)]
        for join in sorted(joins, key=lambda join: isinstance(join, InclusiveGateway)):
            if taken := self._taken_by(join, marking):
                rest = _without(marking, taken)
                passed = join.activity.name if isinstance(join, Quorum) else join.name
                yield self.marking(rest if isinstance(join, ComplexGateway) else [*rest, Spot(passed)])
                if not isinstance(join, InclusiveGateway):
                    return

    def _progress(self, spot: Spot) -> int:
        return self.order[spot.name]

    def _taken_by(self, join: Spec, marking: Marking) -> list[Spot]:
        here = [spot for spot in marking if spot.name == join.name]
        if isinstance(join, Quorum):
            return here[: join.element.tokens_needed] if len(here) >= join.element.tokens_needed else []
        flows = {spot.via for spot in here}
        if isinstance(join, InclusiveGateway):
            feeding = (join._feeds.get(self.specs[spot.name]) for spot in marking if spot.name != join.name)
            goes = not any(fed and fed.isdisjoint(flows) for fed in feeding)
            goes = goes and (FIRED in flows or not isinstance(join, ComplexGateway))
        else:
            goes = len(flows) == len(join.element.incoming)
        return list(set(here)) if goes else []

    def _departures(self, spec: Spec) -> Iterator[list[Spot]]:
        beside = [Spot(event.name) for event in spec.catchers_attached if not event.element.interrupting]
        for flows in _routes(spec):
            spots = [self._spot_after(flow) for flow in flows] * spec.element.tokens_made
            yield spots
            yield from ([*spots, extra] for extra in beside)
        yield from ([Spot(event.name)] for event in spec.catchers_attached if event.element.interrupting)

    def _spot_after(self, flow: Flow) -> Spot:
        target = self.specs[flow.target]
        return Spot(target.name, "" if isinstance(target, Quorum) else flow.id if target.notes_arrival else FREE)

    def _arrived(self, rest: list[Spot], spots: list[Spot]) -> Marking:
        now = list(rest)
        for spot in spots:
            now.append(spot)
            gateway = self.specs[spot.name]
            if isinstance(gateway, ComplexGateway) and Spot(spot.name, FIRED) not in now:
                count = sum(each.name == spot.name and each.via != FREE for each in now)
                now += [Spot(spot.name, FIRED), Spot(spot.name)] if _may_activate(gateway, count) else []
        return self.marking(now)


_net = lru_cache(maxsize=512)(Net)


def _flow_order(inside: list[Spec]) -> dict[str, int]:
    """Each element comes after those that lead to it, loops apart."""
    finished: list[str] = []
    seen: set[Spec] = set()
    roots = sorted(inside, key=lambda spec: bool(spec.inputs))
    pending = [("", iter(roots))]
    while pending:
        if (spec := next(pending[-1][1], None)) is None:
            finished.append(pending.pop()[0])
        elif spec not in seen:
            seen.add(spec)
            pending.append((spec.name, iter(spec.outputs)))
    return {name: number for number, name in enumerate(reversed(finished))}


def _without(marking: Marking, spots: list[Spot]) -> list[Spot]:
    rest = list(marking)
    for spot in spots:
        rest.remove(spot)
    return rest


def _can_jam(spec: Spec) -> bool:
    return isinstance(spec, Quorum | ComplexGateway) or (type(spec) is Join and spec.notes_arrival)


def _ends_scope(spec: Spec, interrupting: Collection[Formula | None]) -> bool:
    return any(
        isinstance(event, Terminate)
        or (
            isinstance(event, Raised)
            and (event.kind != "escalation" or None in interrupting or event.code in interrupting)
        )
        for event in spec.element.throws
    )


def _may_activate(gateway: Spec, count: int) -> bool:
    assert gateway.element.activation
    try:
        condition = gateway.element.activation
        return not condition.names <= {"activationCount"} or condition({"activationCount": count}) is not False
    except FAULTS:
        return True


def _routes(spec: Spec) -> Iterator[list[Flow]]:
    """Each set of flows by which a token may leave."""
    flows, default = spec.element.outgoing, spec.element.default
    if flows and (isinstance(spec, EventGateway) or (isinstance(spec, ExclusiveGateway) and spec.is_conditional)):
        yield from ([flow] for flow in flows)
    elif isinstance(spec, ExclusiveGateway) or not spec.is_conditional:
        yield flows[:1] if isinstance(spec, ExclusiveGateway) else flows
    else:
        always = [flow for flow in flows if flow.condition is None and flow.id != default]
        maybe = [flow for flow in flows if flow.condition and flow.id != default]
        otherwise = [flow for flow in flows if flow.id == default]
        if always or otherwise:
            yield always if always and isinstance(spec, InclusiveGateway) else always + otherwise
        for size in range(1, len(maybe) + 1):
            yield from ([*always, *chosen] for chosen in combinations(maybe, size))

"""Giving a running process another diagram. Its tokens keep their numbers, so what they wait for stays as it is."""

from collections.abc import Mapping
from functools import lru_cache

from bpmn.diagram.model import Process
from bpmn.engine import scopes
from bpmn.engine.commands import Migrate
from bpmn.engine.effects import ProcessMigrated
from bpmn.engine.instance import Instance
from bpmn.engine.specs.base import Spec
from bpmn.engine.specs.build import specs_of
from bpmn.engine.specs.compensation import Undo
from bpmn.engine.specs.containers import Subprocess
from bpmn.engine.specs.gateways import Join
from bpmn.engine.specs.loops import Body
from bpmn.engine.surgery import carrying
from bpmn.engine.surgery.moving import rejoin
from bpmn.engine.surgery.nesting import arm, enclosing, label, open_scope
from bpmn.engine.tokens import ARMED, WORKING, Token
from bpmn.errors import Blocked, NotFound


@lru_cache(maxsize=64)
def mapping_by_id(source: Process, target: Process) -> dict[str, str]:
    """The elements that have the same id in both."""
    there = enclosing(specs_of(target))
    return {id: id for id in enclosing(specs_of(source)) if id in there}


def faults_of(source: Process, target: Process, mapping: Mapping[str, str]) -> list[str]:
    """What is wrong with a mapping, whatever the instance."""
    here, there = enclosing(specs_of(source)), enclosing(specs_of(target))
    faults = [f"the source version has no element {id!r}" for id in mapping if id not in here]
    return faults + [f"the target version has no element {id!r}" for id in mapping.values() if id not in there]


class Migration:
    def __init__(self, instance: Instance, order: Migrate) -> None:
        if -order.call not in instance.tasks or order.call < 0:
            raise NotFound("this instance has ended")
        self.instance, self.order, self.process = instance, order, instance.tasks[-order.call]
        self.source, self.target = map(instance.catalog.process, (self.process.version, order.version))
        self.specs = specs_of(self.target)
        self.mapping = order.mapping | {self.source.body.id: self.target.body.id}
        self.blockers: list[str] = []
        self.unarmed: list[tuple[Token, list[Spec]]] = []
        self.is_rearranged = False

    def carry_out(self) -> None:
        tokens = [self.process, *(each for each in self.process.descendants() if each.call == self.order.call)]
        visits = [token for token in tokens if not token.task_spec.listens]
        old = {token.id: token.task_spec for token in tokens}
        new = {token.id: spec for token in visits if (spec := self._successor(token))}
        self._stop_if_blocked()
        tasks = [
            told for token in visits if token.wait == "task" and (told := carrying.relabelled(token, new[token.id]))
        ]
        moved: list[tuple[int, str]] = []
        self.instance.effects.append(
            ProcessMigrated(self.order.call, self.process.version, self.order.version, moved, tasks)
        )
        self.process.version = self.order.version
        for token in visits:
            if token.id in new:
                self._carry_over(token, new[token.id])
        for token in visits:
            if token.id > 0 and token.id not in new:
                self._dissolve(token)
        for token in visits[1:]:
            if token.alive:
                self._nest(token)
        self._stop_if_blocked()
        moved += [
            (t.id, t.task_spec.element.id)
            for t in tokens[1:]
            if t.alive and t.task_spec.element.id != old[t.id].element.id
        ]
        self._settle()

    def _stop_if_blocked(self) -> None:
        if self.blockers:
            raise Blocked(self.blockers)

    def renamed(self, name: str) -> Spec | None:
        id, mark, suffix = name.partition("#")
        return self.specs.task_specs.get(self.mapping[id] + mark + suffix) if id in self.mapping else None

    def _successor(self, token: Token) -> Spec | None:
        old = token.task_spec
        if token is self.process:
            return self.specs.start
        new = self.renamed(old.name)
        if old.element.id not in self.mapping:
            # A subprocess that is gone gives up what it holds.
            if not (isinstance(old, Subprocess) and token.stage == WORKING and not old.is_item):
                self.blockers.append(
                    f"it is at {label(old.element)}, which is not mapped to an element of the new version"
                )
        elif new is None or (type(new) is not type(old) and not (_has_not_begun(token) and _is_like(old, new))):
            there = self.target.elements.get(self.mapping[old.element.id], self.target.body)
            self.blockers.append(
                f"{label(old.element)} is under way, and {label(there)} is another kind of step, or repeats otherwise"
            )
        return new

    def _carry_over(self, token: Token, new: Spec) -> None:
        old, token.task_spec = token.task_spec, new
        carrying.carry_notes(token, self.renamed)
        if isinstance(new, Join) and "via" in token.internal_data and token.stage <= WORKING:
            self._carry_arrival(token, old)
        kept = carrying.listeners_kept(old, new, self.mapping, self.order.renewed) | carrying.carry_hooks(token, old)
        for listener in list(token.listeners.values()):
            if successor := kept.get(listener.task_spec):
                carrying.carry_listener(listener, successor)
            else:
                listener.cancel()
        # One that had a forerunner and has no token is spent, and stays so.
        due = (new.boundaries if token.stage >= ARMED else []) + (new.listeners if token.stage == WORKING else [])
        self.unarmed.append((token, [spec for spec in due if spec not in kept.values()]))

    def _carry_arrival(self, token: Token, old: Spec) -> None:
        came = next(flow for flow in old.element.incoming if flow.id == token.internal_data["via"])
        if flow := carrying.flow_like(came, token.task_spec, self.renamed(came.source)):
            token.internal_data["via"] = flow.id
        elif len(token.scope.inner) > 1:
            # Its branch is gone, and has nothing more to give.
            token.cancel()
        else:
            self.blockers.append(f"it came to {label(old.element)} from {came.source}, which no longer leads there")

    def _dissolve(self, scope: Token) -> None:
        parent, outside = scope.scope, scopes.visible(scope.scope)
        if clashes := [name for name, value in scope.data.items() if outside.get(name, value) != value]:
            self.blockers.append(
                f"{label(scope.task_spec.element)} is not mapped, and its own {clashes[0]} would be lost"
            )
        for token in list(scope.inner.values()):
            self._adopt(parent, token)
        carrying.carry_notes(scope, self.renamed)
        if done := scope.internal_data.get("done"):
            parent.internal_data.setdefault("done", []).extend(done)
            scopes.charge(parent, sum(record["weight"] for record in done))
        scope.cancel()
        scopes.put(parent, {name: value for name, value in scope.data.items() if name not in outside}, local=True)

    def _nest(self, token: Token) -> None:
        """Open the subprocesses that the new version has around a token. Its neighbours share them."""
        spec, scope = token.task_spec, token.scope
        if isinstance(spec, Undo) or not isinstance(scope.task_spec, Subprocess):
            return
        around = [self.specs.start, *enclosing(self.specs)[spec.element.id]]
        if scope.task_spec not in around:
            self.blockers.append(f"{label(spec.element)} is no longer inside {label(scope.task_spec.element)}")
            return
        for outer in around[around.index(scope.task_spec) + 1 :]:
            if isinstance(outer, Body):
                self.blockers.append(f"{label(spec.element)} is now inside {label(outer.element)}, which repeats")
                return
            opened = next((each for each in scope.inner.values() if each.task_spec is outer), None)
            if opened is None or opened.stage != WORKING:
                opened = open_scope(scope, outer)
                self.unarmed.append((opened, outer.boundaries + outer.listeners))
            self._adopt(scope := opened, token)

    def _adopt(self, scope: Token, token: Token) -> None:
        del token.scope.inner[token.id]
        token.scope, scope.inner[token.id], self.is_rearranged = scope, token, True

    def _settle(self) -> None:
        instance = self.instance
        if self.is_rearranged:
            # A snapshot lists a scope before what it holds.
            instance.tasks = {token.id: token for token in (instance.task_tree, *instance.task_tree.descendants())}
        instance.spec = instance.task_tree.task_spec._wf_spec
        rejoin(instance)
        for token, listeners in self.unarmed:
            arm(token, listeners)


def _has_not_begun(token: Token) -> bool:
    return token.stage <= ARMED and not token.inner


def _is_like(old: Spec, new: Spec) -> bool:
    """An item stays an item, and what the diagram does not show stays what it is."""
    return old.is_item == new.is_item and old.shown and new.shown and not isinstance(new, Join)

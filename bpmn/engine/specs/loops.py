"""Loops and multi-instances. The body has the element's flows and boundary events; each item is a token inside it."""

from typing import Generic, TypeVar, cast

from SpiffWorkflow.specs import WorkflowSpec

from bpmn.diagram.model import Element, MultiInstance, StandardLoop
from bpmn.engine import readings, scopes
from bpmn.engine.specs.base import Spec
from bpmn.engine.tokens import Fault, Token
from bpmn.feel import Value, Variables

LIVE_ITEMS_MAX = 1000
L = TypeVar("L")


class Body(Spec, Generic[L]):
    is_body = True

    def __init__(self, process: WorkflowSpec, element: Element, item: Spec, suffix: str = "") -> None:
        super().__init__(process, element, suffix)
        self.loop = cast(L, element.loop)
        self.item = item
        item.is_item = True


class LoopBody(Body[StandardLoop]):
    def execute(self, token: Token) -> bool:
        token.data["loopCounter"] = 0
        if self.loop.test_before and not self._goes_on(token, 0):
            return True
        token.launch(self.item)
        return False

    def _goes_on(self, token: Token, rounds: int) -> bool:
        condition = self.loop.condition
        if rounds == self.loop.maximum:
            return False
        return condition is None or readings.holds(condition, scopes.view(token) | {"loopCounter": rounds})

    def inner_leaving(self, token: Token, inner: Token) -> None:
        rounds = token.internal_data.get("rounds", 0) + 1
        token.internal_data.update(again=self._goes_on(inner, rounds), rounds=rounds)

    def inner_left(self, token: Token, inner: Token) -> None:
        token.data["loopCounter"] = token.internal_data["rounds"]
        if token.internal_data["again"]:
            token.launch(self.item)
        else:
            token.finish()


class MultiInstanceBody(Body[MultiInstance]):
    def __init__(self, process: WorkflowSpec, element: Element, item: Spec, suffix: str = "") -> None:
        super().__init__(process, element, item, suffix)
        if self.loop.needs_output:
            item.reserved = self.loop.output_variable

    def execute(self, token: Token) -> bool:
        collection = self._collection(token)
        items = list(collection.values()) if isinstance(collection, dict) else collection
        total = self._total(token, items)
        if total > token.workflow.limits.items:
            raise Fault(f"a multi-instance may have {token.workflow.limits.items:,} items at most, not {total:,}")
        notes: Variables = {"total": total, "started": 0, "completed": 0}
        if items is not None and self.loop.item:
            notes["items"] = items
        if self.loop.output:
            notes["outputs"] = [None] * total
            if isinstance(collection, dict):
                notes["keys"] = list(collection)
        weight = scopes.weigh(notes)
        scopes.make_room(token, weight)
        scopes.charge(token, weight)
        token.internal_data.update(notes)
        self._fill(token)
        return not total

    def _collection(self, token: Token) -> list[Value] | Variables | None:
        if self.loop.collection is None:
            return None
        scope = scopes.view(token)
        found = self.loop.collection(scope)
        if type(found) is list or (type(found) is dict and self.loop.takes_dict):
            return found
        raise readings.unfit("the collection", "a list", self.loop.collection, found, scope)

    def _total(self, token: Token, items: list[Value] | None) -> int:
        if self.loop.count is None:
            return len(items or ())
        total = readings.count("the loop cardinality", self.loop.count, token)
        if items is not None and total > len(items):
            raise Fault(f"the loop cardinality is {total}, but the collection has {len(items)} items")
        return total

    def _fill(self, token: Token) -> None:
        loop, notes = self.loop, token.internal_data
        while notes["started"] < notes["total"] and len(token.inner) < (1 if loop.sequential else LIVE_ITEMS_MAX):
            index = notes["started"]
            notes["started"] += 1
            item = token.launch(self.item)
            item.internal_data["index"] = index
            own: Variables = {loop.output_variable: None} if loop.output_variable and not loop.needs_output else {}
            own[loop.index] = index + loop.first_index
            if loop.item and "items" in notes:
                own[loop.item] = notes["items"][index]
            elif loop.item:
                own[loop.item] = index
            scopes.put(item, own, local=True)
        counters = _counters("nrOf", notes["total"], notes["completed"], len(token.inner))
        if token.workflow.condition_listeners:
            token.workflow.changes += [(token, name, "update") for name in counters]
        token.data.update(counters)

    def inner_leaving(self, token: Token, inner: Token) -> None:
        loop, notes = self.loop, token.internal_data
        if loop.needs_output and loop.output_variable not in inner.data:
            raise Fault(f"this item has not set its output `{loop.output_variable}`; set that in the item, and retry")
        if loop.output or loop.until:
            numbers = notes["total"], notes["completed"] + 1, len(token.inner) - 1
            scope = scopes.view(inner) | _counters("nrOf", *numbers) | _counters("numberOf", *numbers)
            is_enough = loop.until is not None and readings.holds(loop.until, scope)
            if loop.output:
                output = loop.output(scope)
                weight = scopes.weigh(output, 2) - scopes.weigh(None)
                scopes.make_room(token, weight)
                scopes.charge(token, weight)
                notes["outputs"][inner.internal_data["index"]] = output
            if is_enough:
                notes["enough"] = True
        notes["completed"] += 1

    def inner_left(self, token: Token, inner: Token) -> None:
        if "enough" in token.internal_data:
            token.clear()
        else:
            self._fill(token)
        super().inner_left(token, inner)

    def collect(self, token: Token) -> None:
        if self.loop.output_collection:
            scopes.charge(token, -token.weight)
            notes = token.internal_data
            outputs = dict(zip(notes["keys"], notes["outputs"], strict=False)) if "keys" in notes else notes["outputs"]
            scopes.write(token.scope, {self.loop.output_collection: outputs})


def _counters(prefix: str, total: int, completed: int, active: int) -> Variables:
    return {f"{prefix}Instances": total, f"{prefix}CompletedInstances": completed, f"{prefix}ActiveInstances": active}

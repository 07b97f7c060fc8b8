"""Variables that are read but never set.

A worker, or whoever starts a process, may set any name. So a read is blamed only if none of those can have come before
it, or if its name looks like a slip for one that is set.
"""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

from bpmn.analysis.graph import first_inside, next_to, reach
from bpmn.analysis.spelling import Spellings
from bpmn.analysis.supply import GIVEN, Supply, elements_of
from bpmn.analysis.uses import Names, Read, reads, routes_in, targets
from bpmn.diagram import Element, Process
from bpmn.diagram.model import Job
from bpmn.errors import Finding

FINDINGS_MAX = 30


class Variables:
    """Those of one process."""

    def __init__(self, process: Process, supply: Supply) -> None:
        self.process, self.supply = process, supply
        self.names = Names.union([supply.given[process.key], supply.made[process.key]])

    def findings(self, file: str) -> list[Finding]:
        found: dict[str, Finding] = {}
        for element, read, local in self._reads():
            name = read.route[0]
            holders = [names for names in (*local, self.names) if name in names.known]
            path = ".".join(map(str, read.route[: 2 if holders else 1]))
            if path not in found and len(found) < FINDINGS_MAX:
                fault = self._member_fault(read, holders) if holders else self._fault(element, name, local)
                if fault:
                    found[path] = Finding(file, f"{read.by} reads {path}, {fault}", read.element, read.line)
        return list(found.values())

    def from_outside(self) -> list[str]:
        """What is read, and left to its start, a worker or a message to set."""
        return sorted(
            {
                read.route[0]
                for element, read, local in self._reads()
                if all(read.route[0] not in names.known for names in (*local, self.names))
                and self._may_be_set(element, local)
            }
        )

    def _reads(self) -> Iterator[tuple[Element, Read, list[Names]]]:
        supply, body, row = self.supply, self.process.body, self.process.row
        for element in elements_of(self.process):
            local = [supply.own[scope] for scope in supply.outwards(element)]
            local += [
                each for scope in supply.outwards(element) if scope.keeps_results for each in supply.brought_by(scope)
            ]
            yield from ((element, read, local) for read in reads(element, supply.library))
        # A queue's columns are worked out whenever there is a task.
        for route in routes_in((row, *row.columns.values())):
            yield body, Read(route, body.id, body.line), [self.names]

    def _fault(self, element: Element, name: str, local: list[Names]) -> str | None:
        near = [known for names in local for known in Spellings(islice(names.known, 50)).meant_by(name)]
        # A mapping from order_id to orderId is no slip.
        renamed = {*targets(element.inputs + element.outputs).known, *self.supply.results[element].known}
        renamed |= set(targets(element.work.parameters).known if isinstance(element.work, Job) else ())
        meant = next((known for known in (*near, *self._spellings.meant_by(name)) if known not in renamed), None)
        if self._may_be_set(element, local):
            return meant and f"which nothing here sets; did you mean {meant}? If not, list it in the property {GIVEN}"
        meant = meant or _nearest(name, self.names.known)
        return "which is never set; " + (f"did you mean {meant}?" if meant else "set it before, or correct the name")

    def _member_fault(self, read: Read, holders: list[Names]) -> str | None:
        """An event may have more fields than are declared, so only a slip is blamed."""
        name, *path = read.route
        members = Names.union(Names({name: names.known[name]}) for names in holders).known[name]
        if members and path and path[0] not in members and (meant := _nearest(str(path[0]), members, 0.8)):
            return f"but {name} has no such field; did you mean {name}.{meant}?"
        return None

    def _may_be_set(self, element: Element, local: list[Names]) -> bool:
        if GIVEN in self.process.properties and self.supply.is_settled:
            return False
        is_open = any(names.is_open for names in (self.supply.given[self.process.key], *local))
        return is_open or not self.supply.is_settled or element in self._after_strangers

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.names.known)

    @cached_property
    def _after_strangers(self) -> set[Element]:
        """The elements that can run after, or beside, one that may set anything."""
        process, parents = self.process, self.supply.parents
        strangers = [
            element for element in elements_of(process) if any(names.is_open for names in self.supply.set_by(element))
        ]
        before: dict[Element, list[Element]] = {element: [] for element in elements_of(process)}

        def onwards(element: Element) -> list[Element]:
            return [*next_to(element, process), *first_inside(element, process)]

        for element in before:
            for follower in onwards(element):
                before[follower].append(element)
        forks = [element for element in reach(strangers, before.__getitem__) if _forks(element)]
        around = reach(strangers, lambda element: [parents[element]] if element in parents else [])
        # What is set inside a subprocess is there for what follows it, and for its own output mappings.
        followers = [follower for scope in around for follower in next_to(scope, process)]
        handlers = [child for scope in around for child in scope.children if child.triggered_by_event]
        return around | reach([*strangers, *forks, *followers, *handlers], onwards)


def _forks(element: Element) -> bool:
    """Whether several tokens can come of it."""
    chooses = element.kind in ("exclusiveGateway", "eventBasedGateway")
    beside = element.boundaries + [start for child in element.children for start in child.start_events]
    is_split = (len(element.outgoing) > 1 and not chooses) or len(element.entries) > 1
    return is_split or element.loop is not None or any(not event.interrupting for event in beside)


def _nearest(name: str, known: Collection[str], cutoff: float = 0.7) -> str | None:
    return next(iter(get_close_matches(name[:100], list(islice(known, 1000)), 1, cutoff)), None)

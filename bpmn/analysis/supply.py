"""Which variables each process can have, with those that reach it through calls and messages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bpmn.analysis.uses import ANY, Library, Names, constant, own_names, results, side_effects, targets
from bpmn.diagram import Element, Process
from bpmn.diagram.model import Call, Message

GIVEN = "casewright:given"
"""The property in which a process lists all the variables that come from outside."""
ROUNDS_MAX = 20


class Supply:
    def __init__(self, processes: Sequence[Process], library: Library) -> None:
        self.processes = {process.key: process for process in processes}
        self.library = library
        self.parents: dict[Element, Element] = {}
        self.callers: dict[str, list[tuple[Process, Element]]] = defaultdict(list)
        self.senders: dict[str, list[tuple[Process, Element]]] = defaultdict(list)
        self.own: dict[Element, Names] = {}
        self.results: dict[Element, Names] = {}
        self.side_effects: dict[Element, Names] = {}
        for process in processes:
            for element in elements_of(process):
                self._note(process, element)
        self.given = dict.fromkeys(self.processes, Names())
        """What a process starts with."""
        self.made = dict.fromkeys(self.processes, Names())
        """What its elements set."""
        self.returned = dict.fromkeys(self.processes, Names())
        self.carried: dict[str, Names] = {}
        self.is_settled = any(not self._pass_on() for _ in range(ROUNDS_MAX))

    def _note(self, process: Process, element: Element) -> None:
        self.parents |= dict.fromkeys(element.children, element)
        self.own[element] = own_names(element)
        self.results[element] = results(element, self.library)
        self.side_effects[element] = side_effects(element, self.library)
        if isinstance(element.work, Call):
            self.callers[constant(element.work.process)].append((process, element))
        for name in _messages(element.throws):
            self.senders[name].append((process, element))

    def _pass_on(self) -> bool:
        """Take the names across one more call or message. Whether any were new."""
        before = dict(self.given), dict(self.made), self.carried
        self.carried = dict(self.library.messages)
        for name, senders in self.senders.items():
            self.carried[name] = Names.union([self.carried.get(name, Names()), *self._sent(senders)])
        for key, process in self.processes.items():
            self.given[key] = Names.union(self._given(process))
            self.made[key] = Names.union(names for each in elements_of(process) for names in self.set_by(each))
            self.returned[key] = Names.union([self.made[key], Names(self.given[key].known)])
        return before != (self.given, self.made, self.carried)

    def _sent(self, senders: list[tuple[Process, Element]]) -> Iterator[Names]:
        yield from (ANY if element.payload else targets(element.inputs) for _, element in senders)
        yield from self._visible([each for each in senders if not (each[1].inputs or each[1].payload)])

    def _given(self, process: Process) -> Iterator[Names]:
        callers = self.callers[process.key]
        if GIVEN in process.properties:
            yield Names.of(name.strip() for name in process.properties[GIVEN].split(","))
        elif not callers and any(start.kind == "plain" for start in process.starts):
            yield ANY
        for caller, element in callers:
            assert isinstance(element.work, Call)
            for passing in element.work.given:
                if passing.only or passing.local:
                    yield targets([passing.only]) if passing.only else self.own[element]
                else:
                    yield from self._visible([(caller, element)])

    def _visible(self, places: list[tuple[Process, Element]]) -> Iterator[Names]:
        for key in {process.key for process, _ in places}:
            yield from (self.given[key], self.made[key])
        yield from (self.own[scope] for _, element in places for scope in self.outwards(element))

    def outwards(self, element: Element | None) -> Iterator[Element]:
        while element:
            yield element
            element = self.parents.get(element)

    def brought_by(self, element: Element) -> list[Names]:
        """Its results, which its own output mappings always see."""
        found = [self.results[element], *(self.carried.get(name, ANY) for name in _messages(element.catches))]
        if isinstance(call := element.work, Call) and any(passing.only is None for passing in call.returned):
            found.append(self.returned.get(constant(call.process), ANY))
        return found

    def set_by(self, element: Element) -> list[Names]:
        return [self.side_effects[element], *(() if element.keeps_results else self.brought_by(element))]


def elements_of(process: Process) -> list[Element]:
    return [process.body, *process.elements.values()]


def _messages(events: Sequence[object]) -> list[str]:
    return [name for event in events if isinstance(event, Message) and (name := constant(event.name))]

"""Boxed expressions, read from XML."""

from dataclasses import dataclass, replace

from lxml.etree import QName
from lxml.etree import _Element as Element

from bpmn.dmn import boxes
from bpmn.dmn.boxes import NULL, Box, Parameters
from bpmn.dmn.hit_policies import evaluate_table
from bpmn.dmn.source import Source, children, tag_of
from bpmn.dmn.table import Table
from bpmn.dmn.table_reader import TableReader
from bpmn.dmn.type_reader import Types
from bpmn.feel.limits import NESTING_MAX

TEXT_LENGTH_MAX = 20_000
ITERATIONS = {"for": "return", "some": "satisfies", "every": "satisfies", "filter": "match"}
BOXED = (
    *("literalExpression", "decisionTable", "context", "invocation", "list", "relation", "functionDefinition"),
    *("conditional", *ITERATIONS),
)


@dataclass(frozen=True)
class BoxReader:
    source: Source
    types: Types

    def logic(self, parent: Element) -> Table | Box | None:
        """A table stays a table at the top of a decision or knowledge model, so that it can be shown."""
        element = next(iter(children(parent, *BOXED)), None)
        if element is None or (tag_of(element) == "literalExpression" and not element.findtext("{*}text", "").strip()):
            return None
        is_table = tag_of(element) == "decisionTable"
        return TableReader(self.source, self.types).table(element) if is_table else self.box(element)

    def inside(self, parent: Element | None) -> Box:
        elements = [] if parent is None else children(parent, *BOXED)
        return self.box(elements[0]) if elements else NULL

    def box(self, element: Element) -> Box:
        if sum(1 for _ in element.iterancestors()) > NESTING_MAX:
            self.source.refuse(element, f"boxed expressions are nested more than {NESTING_MAX} elements deep")
            return NULL
        wanted = None if tag_of(element) == "functionDefinition" else self.types.enforced(element)
        box = self.untyped(element)
        if len(box.text) > TEXT_LENGTH_MAX:  # each box around it would hold a copy
            box = replace(box, text=box.text[:TEXT_LENGTH_MAX] + "\N{HORIZONTAL ELLIPSIS}")
        return boxes.typed(box, wanted, f"the value of a <{tag_of(element)}>")

    def untyped(self, element: Element) -> Box:
        match tag_of(element):
            case "literalExpression":
                return self.source.expression(element) or NULL
            case "decisionTable":
                table = TableReader(self.source, self.types).table(element)
                return replace(table.parts, run=lambda scope: evaluate_table(table, scope).result)
            case "context":
                return self.context(element)
            case "invocation":
                bindings = {self.name(part, "parameter"): self.inside(part) for part in children(element, "binding")}
                return boxes.invocation(self.inside(element), bindings)
            case "list":
                return boxes.listed([self.box(item) for item in children(element, *BOXED)])
            case "relation":
                columns = [column.get("name", "") for column in children(element, "column")]
                return boxes.listed([self.row(row, columns) for row in children(element, "row")])
            case "functionDefinition":
                parameters = self.parameters(element)
                with self.source.knowing(parameters):
                    return boxes.function(parameters, self.inside(element))
            case "conditional":
                return boxes.conditional(*(self.part(element, tag) for tag in ("if", "then", "else")))
        kind, variable = tag_of(element), element.get("iteratorVariable", "item")
        self.source.learn([variable])
        return boxes.iteration(kind, variable, self.part(element, "in"), self.part(element, ITERATIONS[kind]))

    def part(self, element: Element, tag: str) -> Box:
        if (part := element.find(f"{{*}}{tag}")) is None:
            self.source.refuse(element, f"a <{tag_of(element)}> needs its <{tag}>")
        return self.inside(part)

    def name(self, element: Element, tag: str) -> str:
        named = element.find(f"{{*}}{tag}")
        if named is None or not named.get("name"):
            self.source.refuse(element, f"a <{tag_of(element)}> needs a <{tag}> with a name")
        return "" if named is None else named.get("name", "")

    def context(self, element: Element) -> Box:
        parts, result = children(element, "contextEntry"), None
        if parts and parts[-1].find("{*}variable") is None:
            result = self.inside(parts.pop())
        entries: dict[str, Box] = {}
        for part in parts:
            name, box = self.name(part, "variable"), self.inside(part)
            if name in entries:
                self.source.refuse(part, f"the context has two entries named {name}; rename one")
            if children(part, "functionDefinition"):
                entries[name] = box.given(name)
            else:
                entries[name] = boxes.typed(box, self.types.enforced(part.find("{*}variable")), f"the entry {name}")
        return boxes.context(list(entries.items()), result)

    def row(self, element: Element, columns: list[str]) -> Box:
        cells = [self.box(cell) for cell in children(element, *BOXED)]
        if len(cells) != len(columns):
            self.source.refuse(element, f"the row needs {len(columns)} cells, as its relation has")
            return NULL
        return boxes.row(columns, cells)

    def parameters(self, function: Element) -> Parameters:
        kind = next((str(value) for name, value in function.items() if QName(name).localname == "kind"), "FEEL")
        if not kind.upper().startswith("F"):
            self.source.refuse(function, f"a function of the kind {kind} cannot run here; use FEEL, or a service task")
        declared = children(function, "formalParameter")
        return {parameter.get("name", ""): self.types.enforced(parameter) for parameter in declared}

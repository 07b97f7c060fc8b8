"""DMN 1.1 to 1.5 XML, read into decisions. What cannot run is refused, with every reason at once."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from typing import cast

from lxml.etree import QName
from lxml.etree import _Element as Element

from bpmn.dmn.cells import Cell, feel_cell, juel_cell
from bpmn.dmn.decision import Decision
from bpmn.dmn.hit_policies import AGGREGATIONS, BY_PRIORITY, MULTIPLE_HIT, SINGLE_HIT
from bpmn.dmn.table import Input, Output, Rule, Table
from bpmn.errors import Finding, InvalidFiles, Rejection
from bpmn.expressions import OPENINGS, compile_condition
from bpmn.feel import Expression, Value, compile_expression
from bpmn.feel.limits import NESTING_MAX
from bpmn.xml import parse_xml

NAMESPACE = re.compile(r"https?://www\.omg\.org/spec/DMN/\d{8}(?:/MODEL/?|/dmn(?:11)?\.xsd)?")
INPUT_VARIABLE = "{http://camunda.org/schema/1.0/dmn}inputVariable"
UNSUPPORTED = ("import", "businessKnowledgeModel", "decisionService")
BOXED = (
    "context",
    "invocation",
    "list",
    "relation",
    "functionDefinition",
    "conditional",
    "filter",
    "for",
    "some",
    "every",
)
ADVICE = "use a decision table or a literal expression"
NULL = compile_expression("null")


def read_decisions(file: str, xml: bytes) -> list[Decision]:
    root = parse_xml(file, xml)
    reader = Reader(file, root)
    if QName(root).localname != "definitions" or not NAMESPACE.fullmatch(QName(root).namespace or ""):
        reader.refuse(root, f"expected the definitions of DMN 1.1 to 1.5, but found {root.tag}")
    decisions = [] if reader.findings else reader.decisions()
    if reader.findings:
        raise InvalidFiles(reader.findings)
    return decisions


def children(element: Element, *names: str) -> list[Element]:
    return list(element.iterchildren(*(f"{{*}}{name}" for name in names)))


def text_of(element: Element | None) -> str:
    return "" if element is None else (element.findtext("{*}text") or "").strip()


def key_of(decision: Element) -> str:
    return decision.get("id") or decision.get("name", "")


class Reader:
    def __init__(self, file: str, root: Element) -> None:
        self.file, self.root = file, root
        self.findings: list[Finding] = []
        named = root.iter("{*}inputData", "{*}decision", "{*}variable", "{*}itemComponent", "{*}output")
        # Only a name with a space or a symbol needs the parser's attention.
        self.names = {name for element in named if not (name := element.get("name", "_")).isidentifier()}

    def refuse(self, element: Element, message: str) -> None:
        ids = (part.get("id") for part in (element, *element.iterancestors()))
        line = cast("int | None", element.sourceline)
        self.findings.append(Finding(self.file, message, next(filter(None, ids), None), line))

    @contextmanager
    def blaming(self, element: Element) -> Iterator[None]:
        try:
            yield
        except Rejection as rejection:
            self.refuse(element, str(rejection))

    def decisions(self) -> list[Decision]:
        for element in children(self.root, *UNSUPPORTED):
            self.refuse(element, f"<{QName(element).localname}> is not supported; {ADVICE} in this file")
        elements: dict[str, Element] = {}
        for element in children(self.root, "decision"):
            if elements.setdefault(key_of(element), element) is not element or not key_of(element):
                self.refuse(element, "each decision needs an id of its own")
        requirements = {key: self.requirements(element, elements) for key, element in elements.items()}
        decisions: dict[str, Decision] = {}
        for key in self.ordered(requirements, elements):
            element = elements[key]
            name, variable = element.get("name") or key, element.find("{*}variable")
            result_name = name if variable is None else variable.get("name", name)
            required = tuple(decisions[other] for other in requirements[key])
            decisions[key] = Decision(key, name, result_name, self.logic(element), required)
        return [decisions[key] for key in elements if key in decisions]

    def requirements(self, decision: Element, elements: dict[str, Element]) -> list[str]:
        keys = []
        for required in decision.iterfind("{*}informationRequirement/{*}requiredDecision"):
            namespace, _, key = required.get("href", "").rpartition("#")
            if key in elements and namespace in ("", self.root.get("namespace")):
                keys.append(key)
            else:
                self.refuse(required, f"it requires the decision {key}, which is not in this file")
        return keys

    def ordered(self, requirements: dict[str, list[str]], elements: dict[str, Element]) -> list[str]:
        try:
            order = list(TopologicalSorter(requirements).static_order())
        except CycleError as error:
            self.refuse(elements[error.args[1][0]], f"decisions require one another: {' > '.join(error.args[1])}")
            return []
        depths: dict[str, int] = {}
        for key in order:
            depths[key] = 1 + max((depths[other] for other in requirements[key]), default=0)
            if depths[key] == NESTING_MAX + 1:
                self.refuse(elements[key], f"its requirements are more than {NESTING_MAX} deep")
        return order

    def logic(self, decision: Element) -> Table | Expression:
        if tables := children(decision, "decisionTable"):
            return self.table(tables[0])
        if boxed := children(decision, *BOXED):
            self.refuse(boxed[0], f"the boxed expression <{QName(boxed[0]).localname}> is not supported; {ADVICE}")
        elif not text_of(decision.find("{*}literalExpression")):
            self.refuse(decision, f"the decision has no logic; {ADVICE}")
        return self.expression(decision.find("{*}literalExpression")) or NULL

    def source(self, element: Element) -> str:
        """The element's text, inside `${...}` if it is JUEL."""
        text = text_of(element)
        language = (element.get("expressionLanguage") or self.root.get("expressionLanguage") or "feel").lower()
        if language == "juel":
            return text if text.startswith(OPENINGS) else f"${{{text}}}"
        if "feel" not in language:
            raise Rejection(f"the expression language {language} is not supported; use FEEL or JUEL")
        return text

    def expression(self, element: Element | None) -> Expression | None:
        if element is not None and text_of(element) not in ("", "-"):
            with self.blaming(element):
                return compile_condition(self.source(element), self.names)
        return None

    def table(self, element: Element) -> Table:
        policy, aggregation = element.get("hitPolicy", "UNIQUE"), element.get("aggregation")
        inputs = tuple(map(self.input, children(element, "input")))
        outputs = tuple(self.output(output, policy) for output in children(element, "output"))
        if policy not in SINGLE_HIT + MULTIPLE_HIT:
            self.refuse(element, f"the hit policy {policy} is not one of {', '.join(SINGLE_HIT + MULTIPLE_HIT)}")
        if aggregation and (aggregation not in AGGREGATIONS or policy != "COLLECT" or len(outputs) != 1):
            self.refuse(element, f"an aggregation is one of {', '.join(AGGREGATIONS)}, with COLLECT and one output")
        if not outputs or (len(outputs) > 1 and len({output.name for output in outputs} - {""}) < len(outputs)):
            self.refuse(element, "a table needs one output, or several that each have a name of their own")
        if policy in BY_PRIORITY and not any(output.priorities for output in outputs):
            self.refuse(element, f"the hit policy {policy} needs an output that lists its values, highest first")
        rules = (self.rule(rule, n, inputs, len(outputs)) for n, rule in enumerate(children(element, "rule"), 1))
        return Table(policy, aggregation, inputs, outputs, tuple(rules))

    def input(self, element: Element) -> Input:
        source = element.find("{*}inputExpression")
        type_ref = "" if source is None else source.get("typeRef", "").rpartition(":")[2]
        label = element.get("label") or text_of(source)
        return Input(label, self.expression(source) or NULL, type_ref, element.get(INPUT_VARIABLE) or "cellInput")

    def output(self, element: Element, policy: str) -> Output:
        name, listed = element.get("name", ""), text_of(element.find("{*}outputValues"))
        priorities: list[Value] = []
        if policy in BY_PRIORITY:
            with self.blaming(element):
                priorities = compile_expression(f"[{listed}]")({})
        default = self.expression(element.find("{*}defaultOutputEntry"))
        return Output(element.get("label") or name, name, default, tuple(priorities))

    def rule(self, element: Element, number: int, inputs: tuple[Input, ...], output_count: int) -> Rule:
        tests, results = children(element, "inputEntry"), children(element, "outputEntry")
        if (len(tests), len(results)) != (len(inputs), output_count):
            self.refuse(
                element, f"the rule needs {len(inputs)} input and {output_count} output cells, as its table has"
            )
        description = (element.findtext("{*}description") or "").strip()
        cells = tuple(map(self.cell, tests, inputs))
        return Rule(element.get("id") or str(number), description, cells, tuple(map(self.expression, results)))

    def cell(self, element: Element, column: Input) -> Cell | None:
        if text_of(element) not in ("", "-"):
            with self.blaming(element):
                text = self.source(element)
                if text.startswith(OPENINGS):
                    return juel_cell(compile_condition(text), column.variable)
                return feel_cell(text, column.variable, self.names)
        return None

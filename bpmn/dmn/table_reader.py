"""A decision table, read from XML."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import zip_longest

from lxml.etree import _Element as Element

from bpmn.dmn import boxes
from bpmn.dmn.boxes import Box
from bpmn.dmn.hit_policies import AGGREGATIONS, BY_PRIORITY, MULTIPLE_HIT, SINGLE_HIT
from bpmn.dmn.python import may_be_spiffs
from bpmn.dmn.source import Source, children, line_of, text_of
from bpmn.dmn.table import Input, Output, Rule, Table, as_text
from bpmn.dmn.type_reader import Types
from bpmn.dmn.types import ItemType
from bpmn.feel import Value, compile_expression

INPUT_VARIABLE = "{http://camunda.org/schema/1.0/dmn}inputVariable"
LOCAL_TIME = re.compile(r'date and time\("[\d-]+T[\d:.]+"\)')


@dataclass(frozen=True)
class TableReader:
    source: Source
    types: Types

    def table(self, element: Element) -> Table:
        refuse = self.source.refuse
        policy, aggregation = element.get("hitPolicy", "UNIQUE"), element.get("aggregation") or None
        if policy == "UNIQUE" and self.source.language == "python":
            policy = "FIRST"  # as SpiffWorkflow runs it, and its users' last rows count on
        rows = children(element, "rule")
        is_local = any(LOCAL_TIME.search(text_of(cell)) for row in rows for cell in children(row, "inputEntry"))
        tests = zip_longest(*(map(text_of, children(row, "inputEntry")) for row in rows), fillvalue="")
        textual = {at for at, cells in enumerate(tests) if any('"' in cell for cell in cells)}
        inputs = tuple(self.input(each, is_local, at in textual) for at, each in enumerate(children(element, "input")))
        columns = [(column, self.column_type(column, column, "outputValues")) for column in children(element, "output")]
        outputs = tuple(self.output(column, wanted, policy) for column, wanted in columns)
        if len(outputs) > 1 and may_be_spiffs(self.source.root):
            outputs = tuple(replace(output, name=output.name or output.label) for output in outputs)
        if policy not in SINGLE_HIT + MULTIPLE_HIT:
            refuse(element, f"the hit policy {policy} is not one of {', '.join(SINGLE_HIT + MULTIPLE_HIT)}")
        if aggregation and (aggregation not in AGGREGATIONS or policy != "COLLECT" or len(outputs) != 1):
            refuse(element, f"an aggregation is one of {', '.join(AGGREGATIONS)}, with COLLECT and one output")
        if not outputs or (len(outputs) > 1 and len({output.name for output in outputs} - {""}) < len(outputs)):
            refuse(element, "a table needs one output, or several that each have a name of their own")
        if policy in BY_PRIORITY and not any(output.priorities for output in outputs):
            refuse(element, f"the hit policy {policy} needs an output that lists its values, highest first")
        wanted = [wanted for _, wanted in columns]
        rules = tuple(self.rule(row, number, inputs, wanted) for number, row in enumerate(rows, 1))
        return Table(policy, aggregation, inputs, outputs, rules, line_of(element), may_be_spiffs(self.source.root))

    def column_type(self, column: Element, typed: Element | None, values: str) -> ItemType | None:
        wanted = self.types.named(typed)
        listed = None if self.source.is_loose else self.source.listed(column.find(f"{{*}}{values}"))
        return (
            ItemType(wanted.name if wanted else "of its column", wanted or "Any", allowed=listed) if listed else wanted
        )

    def input(self, element: Element, is_local: bool, is_textual: bool) -> Input:
        written = element.find("{*}inputExpression")
        box, wanted = self.source.expression(written) or boxes.NULL, self.column_type(element, written, "inputValues")
        # The modeler fills in `string` unasked, so it counts only where the cells hold text.
        if is_textual and self.makes_text(wanted):
            box = boxes.mapped(box, as_text)
        if wanted:
            box = self.fitting(box, wanted, f"the input {box.text}")
        if is_local and self.source.is_loose:
            box = boxes.mapped(box, without_zone)
        listed = self.source.listed(element.find("{*}inputValues")) if self.source.is_loose else None
        label, variable = element.get("label") or text_of(written), element.get(INPUT_VARIABLE) or "cellInput"
        return Input(element.get("id", ""), label, box, variable, wanted, listed)

    def makes_text(self, wanted: ItemType | None) -> bool:
        is_camunda7 = self.source.platform == "Camunda Platform" and self.source.language != "python"
        return is_camunda7 and wanted is not None and wanted.base == "string"

    def fitting(self, box: Box, wanted: ItemType, what: str) -> Box:
        """Only allowed values are enforced. A cell that meets a value of another type says so itself."""
        box = box if wanted.base == "string" else boxes.mapped(box, wanted.read)
        line = wanted.lineage()
        if self.source.is_loose or any(part.is_list for part in line) or not any(part.allowed for part in line):
            return box
        return boxes.typed(box, wanted, what)

    def output(self, element: Element, wanted: ItemType | None, policy: str) -> Output:
        name, listed = element.get("name", ""), text_of(element.find("{*}outputValues"))
        priorities: list[Value] = []
        if policy in BY_PRIORITY:
            inherited = (part.allowed.text for part in (wanted.lineage() if wanted else ()) if part.allowed)
            with self.source.blaming(element):
                values = compile_expression(f"[{listed or next(inherited, '')}]")({})
                priorities = values if type(values) is list else []
        default = self.result(element.find("{*}defaultOutputEntry"), wanted)
        label = element.get("label") or name
        return Output(element.get("id", ""), label, name, default, tuple(priorities), self.makes_text(wanted))

    def result(self, element: Element | None, wanted: ItemType | None) -> Box | None:
        box = self.source.expression(element)
        return self.fitting(box, wanted, f"the output {box.text}") if box and wanted else box

    def rule(self, element: Element, number: int, inputs: tuple[Input, ...], wanted: list[ItemType | None]) -> Rule:
        tests, results = children(element, "inputEntry"), children(element, "outputEntry")
        if (len(tests), len(results)) != (len(inputs), len(wanted)):
            cells = f"{len(inputs)} input and {len(wanted)} output cells"
            self.source.refuse(element, f"the rule needs {cells}, as its table has")
        notes = [
            (element.findtext("{*}description") or "").strip(),
            *map(text_of, children(element, "annotationEntry")),
        ]
        return Rule(
            element.get("id") or str(number),
            "; ".join(dict.fromkeys(filter(None, notes))),
            tuple(map(self.source.cell, tests, (column.variable for column in inputs))),
            tuple(map(self.result, results, wanted)),
            line_of(element),
        )


def without_zone(value: Value) -> Value:
    """Camunda 7 compares a date variable with times that have no zone, in the server's. Ours is UTC."""
    if type(value) is datetime and value.tzinfo and 1 < value.year < 9999:
        return value.astimezone(UTC).replace(tzinfo=None)
    return value

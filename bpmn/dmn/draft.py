"""The 2013 draft of DMN 1.0, which early Camunda editors wrote: its columns hold the cells, and rules point at them."""

from copy import deepcopy

from lxml.etree import SubElement
from lxml.etree import _Element as Element

from bpmn.dmn.source import children, tag_of

ROOT = "{http://www.omg.org/spec/DMN/20130901}Definitions"
OUTPUT_NAME = "{http://camunda.org/schema/1.0/dmn}output"


def upgraded(root: Element) -> Element:
    """The same tree, changed into the form of DMN 1.1."""
    for element in root.iter("{*}Decision", "{*}DecisionTable", "{*}LiteralExpression"):
        element.tag = tag_of(element)[0].lower() + tag_of(element)[1:]
    for table in root.iter("decisionTable"):
        columns = children(table, "clause")
        for column in columns:
            column.tag = "input" if children(column, "inputExpression") else "output"
            column.set("label", column.get("name", ""))
            column.set("name", column.get(OUTPUT_NAME) or column.get("name", ""))
        cells = {cell.get("id"): cell for column in columns for cell in children(column, "inputEntry", "outputEntry")}
        for rule in children(table, "rule"):
            named = (cells.get((link.text or "").strip()) for link in children(rule, "condition", "conclusion"))
            by_column = {cell.getparent(): cell for cell in named if cell is not None}
            for column in columns:
                if column in by_column:
                    rule.append(deepcopy(by_column[column]))
                else:
                    SubElement(rule, f"{column.tag}Entry")
    return root

"""SpiffWorkflow's tables, whose cells are Python. Constants and plain paths are compiled; the rest is sandboxed."""

import ast
import re
import warnings
from dataclasses import replace
from functools import partial

from lxml.etree import _Element as Element

from bpmn.dmn import boxes
from bpmn.dmn.boxes import Box
from bpmn.dmn.cells import Cell, feel_cell, foreign_cell
from bpmn.dmn.table import Table
from bpmn.feel import Literal, Name, Node, Path, compile_tree, from_python, syntax
from bpmn.feel.limits import SOURCE_LENGTH_MAX, within_stack
from bpmn.scripts import compile_python

SANDBOX_OPERATIONS = 1000
STRING = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?""")
COMPARISON = re.compile(r"(==|!=|<=|>=|<|>)(.*)", re.DOTALL)
# With every string emptied: what is Python, and is not FEEL or means something else there.
SIGNS = re.compile(
    r"""\b(?:True|False|None)\b|[\w\]]\[(?:""|''|0)\]|^(?:not )?in [\[(]|\b(?:len|int|float|str)\("""
    r"|^(?!.*\bthen\b)\S.* if \S",
    re.DOTALL,
)
FEEL_SIGNS = re.compile(r"""\b(?:true|false|null)\b|\.\.|^[$#]\{|^not\(|^(?:""|\d+)\s*,|&&|\|\|""")


def may_be_spiffs(root: Element) -> bool:
    """SpiffArena's files do not name their tool or their language: they look like Camunda's."""
    return "camunda" in root.get("namespace", "")


def first_sign_in(root: Element) -> Element | None:
    """The first cell that can only be Python, unless another cannot be."""
    if not may_be_spiffs(root) or any(
        (part.get("expressionLanguage") or "python") != "python" for part in root.iter("{*}*")
    ):
        return None
    texts = {
        cell: STRING.sub(lambda string: string[0][0] * 2, cell.findtext("{*}text") or "").strip()
        for cell in root.iter("{*}inputEntry", "{*}inputExpression", "{*}outputEntry")
    }
    signs = (cell for cell, text in texts.items() if SIGNS.search(text) or (text == "''" and is_test(cell)))
    return None if any(map(FEEL_SIGNS.search, texts.values())) else next(signs, None)


def is_test(cell: Element) -> bool:
    return str(cell.tag).endswith("inputEntry")


def as_spiffs(table: Table) -> Table:
    """As SpiffWorkflow runs it: the first match under UNIQUE, a label for a missing name, "" for an empty output."""
    nothing = boxes.constant("", "")
    return replace(
        table,
        hit_policy="FIRST" if table.hit_policy == "UNIQUE" else table.hit_policy,
        outputs=tuple(replace(each, name=each.name or each.label, makes_text=False) for each in table.outputs),
        rules=tuple(replace(rule, outputs=tuple(cell or nothing for cell in rule.outputs)) for rule in table.rules),
    )


def parsed(text: str) -> ast.expr | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body if len(text) <= SOURCE_LENGTH_MAX else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def as_feel(node: ast.expr | None) -> Node | None:
    match node:
        case ast.Constant(None | int() | float() | str() as value):
            return Literal(from_python(value))
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return Literal(from_python(-value))
        case ast.Name(name):
            return Name(name)
        case ast.Attribute(base, name) | ast.Subscript(base, ast.Constant(str(name))):
            return Path(inner, name) if type(inner := as_feel(base)) in (Name, Path) and inner else None
    return None


@within_stack()
def expression(text: str) -> Box:
    node = as_feel(parsed(text))
    return boxes.of_tree(node, compile_tree(node, text)) if node else boxes.literal(compile_python(text))


@within_stack()
def cell(text: str, variable: str) -> Cell:
    """A value to equal, the rest of a comparison such as `> 5` or `in [1, 2]`, or a condition on `?`."""
    operator, operand = match.groups() if (match := COMPARISON.match(text)) else ("==", text)
    if type(value := as_feel(parsed(operand))) is Literal:
        test = syntax.UnaryTest(operator.replace("==", "="), value)
        return feel_cell(text, (test,), False, variable, partial(compile_tree, text=text))
    source = re.sub(rf"{STRING.pattern}|\?", lambda part: variable if part[0] == "?" else part[0], text)
    if source == text:
        source = f"{variable} == ({text})" if parsed(text) else f"{variable} {text}"
    return foreign_cell(text, compile_python(source), variable, SANDBOX_OPERATIONS)

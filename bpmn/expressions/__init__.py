"""Attributes as modelers write them: `=feel`, JUEL's `${...}`, or plain text. All give the same `Expression`."""

from collections.abc import Iterable

from bpmn.expressions.juel import OPENINGS
from bpmn.expressions.methods import JavaCall
from bpmn.expressions.programs import Program
from bpmn.expressions.templates import compile_juel, compile_names, compile_statement
from bpmn.feel import Expression, compile_tree, parse

__all__ = ["OPENINGS", "JavaCall", "Program", "compile_condition", "compile_names", "compile_statement", "compile_text"]


def compile_text(text: str) -> Expression:
    """Text that is neither FEEL nor JUEL stands for itself."""
    return compile_condition(text) if text.lstrip().startswith("=") else compile_juel(text)


def compile_condition(text: str, names: Iterable[str] = ()) -> Expression:
    """Text that is not JUEL is FEEL, with or without its `=`."""
    source = text.strip()
    if source.startswith(OPENINGS):
        return compile_juel(source)
    # A space takes the place of the sign, so that an error's column is the one that the user sees.
    return compile_tree(parse(" " + source[1:] if source.startswith("=") else source, names), source)

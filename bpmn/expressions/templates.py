"""Text with `${...}` in it, compiled to a value, a statement or a list of names."""

from collections.abc import Sequence

from bpmn.expressions import execution
from bpmn.expressions.juel import OPENING, Parser, constant
from bpmn.expressions.operators import to_string
from bpmn.expressions.programs import Changes, Program
from bpmn.feel import Expression, Scope, Value
from bpmn.feel.expression import Code, Frame
from bpmn.feel.limits import spend_on_text, spend_on_value, within_stack


@within_stack()
def compile_juel(text: str) -> Expression:
    """One `${...}` alone gives its value; with text around it, or with none at all, the result is text."""
    if not OPENING.search(text):
        return Expression(text, constant(text), metered=False)
    parser = Parser(text)
    return Expression(text, combined(parser.template()), parser.reads)


@within_stack()
def compile_statement(text: str, in_task: bool = False, for_effect: bool = False) -> Program:
    """An expression that may also set variables, and `in_task` speak of `task`.

    If it is run only `for_effect`, any method that it calls on a name must be a bean's.
    """
    parser = Parser(text, may_write=True, in_task=in_task)
    expression = Expression(text, combined(parser.template()), parser.reads)
    if for_effect and parser.calls and not parser.writes:
        raise parser.java_call(parser.calls[0])

    def run(scope: Scope) -> Changes:
        changes = Changes()
        changes.value = expression({**scope, execution.CHANGES: changes})
        return changes

    sets = None if None in parser.writes else frozenset(filter(None, parser.writes))
    return Program(text, run, None if parser.reads_any else expression.names, sets)


@within_stack()
def compile_names(text: str) -> Expression:
    """`leads,${teams}` as one list. Each part between commas may give a name, names with commas, or a list."""
    parser = Parser(text)
    groups: list[list[str | Code]] = [[]]
    for part in parser.template():
        first, *others = part.split(",") if isinstance(part, str) else [part]
        groups[-1].append(first)
        groups += [[other] for other in others]
    codes = [combined(group) for group in groups]

    def run(frame: Frame) -> list[Value]:
        names: list[Value] = []
        for value in (code(frame) for code in codes):
            more = value.split(",") if type(value) is str else value if type(value) is list else [value]
            spend_on_value(more)
            names += more
        return names

    return Expression(text, run, parser.reads)


def combined(parts: Sequence[str | Code]) -> Code:
    codes = [part for part in parts if not isinstance(part, str)]
    if len(codes) == 1 and not any(part.strip() for part in parts if isinstance(part, str)):
        return codes[0]
    return joined([constant(part) if isinstance(part, str) else part for part in parts])


def joined(parts: Sequence[Code]) -> Code:
    def run(frame: Frame) -> str:
        texts = [to_string(part(frame)) for part in parts]
        spend_on_text(sum(map(len, texts)))
        return "".join(texts)

    return run

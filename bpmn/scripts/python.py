"""Python text, compiled to what the engine runs: an `Expression` or a `Program`."""

import ast
import builtins
from datetime import UTC, datetime
from typing import Any

from bpmn.expressions.programs import EXECUTION, Changes, Program
from bpmn.feel import NOW, Expression, ExpressionError, Scope, Value, Variables
from bpmn.feel.limits import within_stack
from bpmn.scripts import sandbox
from bpmn.scripts.crossing import Outward, inward
from bpmn.scripts.source import PRELUDE, Names, call, lowered, parse

MODULES = frozenset(
    "base64 collections copy csv dataclasses datetime decimal functools hashlib itertools json math random re "  # noqa: SIM905
    "statistics time typing".split()
)
# SpiffArena's scripts have these without an import. A variable of the same name goes first.
GIVEN = {name: f"import {name}" for name in ("decimal", "json", "math", "random", "re", "time")}
GIVEN |= {name: f"from datetime import {name}" for name in ("datetime", "timedelta")}
HOST_OBJECTS = frozenset({"dateparser", "pytz", "uuid", "execution"})
BUILTINS = frozenset(vars(builtins)) - {"open", "input", "exit", "quit", "help", "compile", "__import__"}
REFLECTION = frozenset({"locals", "globals", "vars", "eval", "exec"})
NO_TIME = datetime(1970, 1, 1, tzinfo=UTC)


class Unavailable(ExpressionError):
    """Python that needs a module or a function that the sandbox does not have."""


def compile_python(text: str) -> Expression:
    """One expression, such as a condition or the cell of a table."""
    with within_stack():
        tree = parse(text, "eval")
        assert isinstance(tree, ast.Expression)
        code = Code(text, [ast.Expr(tree.body)], is_script=False)
    literal = tree.body.value if isinstance(tree.body, ast.Constant) else ...
    if literal is None or isinstance(literal, str | int | float):
        value = Outward().take(literal)
        return Expression(text, lambda _: value, metered=False)
    return Expression(text, lambda frame: code.value(frame[0]), [((name,), True) for name in code.reads], metered=False)


def compile_python_script(text: str) -> Program:
    """The names that it binds to data become variables. Its value is that of its last line."""
    with within_stack():
        tree = parse(text, "exec")
        assert isinstance(tree, ast.Module)
        code = Code(text, tree.body, is_script=True)
    if code.reflects:
        return Program(text, code.changes, None, None)
    return Program(text, code.changes, frozenset(code.reads), frozenset(code.names.stored))


class Code:
    def __init__(self, text: str, statements: list[ast.stmt], is_script: bool) -> None:
        self.text, self.is_script = text, is_script
        self.names = names = Names()
        for statement in statements:
            names.visit(statement)
        free = names.read.keys() - BUILTINS - GIVEN.keys()
        lacking = (names.modules - MODULES) | (free & HOST_OBJECTS) | (free & names.called - names.bound)
        if lacking:
            raise Unavailable(f"the sandbox has no {', '.join(sorted(lacking))}")
        self.reads = [name for name in names.read if name in free and name not in names.called]
        self.reflects = not REFLECTION.isdisjoint(names.called)
        last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else None
        value = last.value if isinstance(last, ast.Expr) else ast.Constant(None)
        parts = [call("__export", ast.Dict([ast.Constant("")], [value])), call("__export", call("locals"))]
        ending = ast.Expr(ast.Tuple(list(parts), ast.Load()) if is_script else call("__plain", value))
        self.code, self.lines = lowered([*statements, ast.copy_location(ending, last) if last else ending])

    def value(self, scope: Scope) -> Value:
        return Outward().take(self._run(scope, self._visible(scope)))

    def changes(self, scope: Scope) -> Changes:
        before, outward = self._visible(scope), Outward()
        match self._run(scope, before):
            case ((dict(last), _), (dict(data), list(gone))):
                after = outward.take(data, before)
                changed = {
                    name: value for name, value in after.items() if name not in before or _differs(value, before[name])
                }
                return Changes(outward.take(last.get("")), changed, removed=[name for name in before if name in gone])
        raise ExpressionError("the script has replaced a name that starts with __, which the sandbox needs")

    def _visible(self, scope: Scope) -> Variables:
        names = scope.keys() if self.reflects else scope.keys() & self.names.mentioned
        return {name: scope[name] for name in sorted(names) if name.isidentifier() and not name.startswith("__")}

    def _run(self, scope: Scope, variables: Variables) -> Any:
        now = scope.get(NOW) or NO_TIME
        imports = [line for name, line in GIVEN.items() if name in self.names.read and name not in variables]
        inputs = {name: inward(value) for name, value in variables.items()}
        seed = f"{now}{scope.get(EXECUTION)}{self.text}" if "random" in self.text else ""
        try:
            return sandbox.run("\n".join([PRELUDE, *imports]), self.code, inputs, now, seed)
        except sandbox.Failure as failure:
            line = self.lines.get(failure.line or 0)
            what = "the script" if self.is_script else f"the expression {self.text[:100]!r}"
            place = f" on line {line}" if line and self.is_script else ""
            raise ExpressionError(f"{what} failed{place}: {failure}") from None


def _differs(after: Value, before: Value) -> bool:
    """To Python, True equals 1."""
    return repr(after) != repr(before)

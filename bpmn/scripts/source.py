"""What a script's text says: the names that it uses, and the same program in the Python that the sandbox knows."""

import ast
import textwrap
import warnings
from dataclasses import dataclass, field

from bpmn.feel import ExpressionError
from bpmn.feel.limits import SOURCE_LENGTH_MAX

# It runs in the sandbox, before the script.
PRELUDE = """
import datetime as __dates, decimal as __decimal
__GONE = lambda: None
__SCALARS = (bool, int, float, str, bytes, __decimal.Decimal, __dates.date, __dates.time, __dates.timedelta)
__LISTS = (list, tuple, set, frozenset, range, type({}.keys()), type({}.values()), type({}.items()))

def print(*values, **options):
    pass

def __member(base, name, isinstance=isinstance, getattr=getattr, dict=dict):
    return base[name] if isinstance(base, dict) and name in base else getattr(base, name)

def __is_data(value, isinstance=isinstance, kinds=(dict, *__SCALARS, *__LISTS)):
    return value is None or isinstance(value, kinds)

def __plain(value, isinstance=isinstance, dict=dict, type=type):
    if value is None or isinstance(value, __SCALARS):
        return value
    if isinstance(value, dict):
        return {key: __plain(item) for key, item in value.items()}
    if isinstance(value, __LISTS):
        return [__plain(item) for item in value]
    raise TypeError(f"a variable cannot hold a {type(value).__name__}")

def __export(names):
    own = {name: value for name, value in names.items() if not name.startswith("__")}
    data = {name: __plain(value) for name, value in own.items() if __is_data(value)}
    return data, [name for name, value in own.items() if value is __GONE]
"""
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def parse(text: str, mode: str) -> ast.AST:
    """Parsing runs nothing."""
    if len(text) > SOURCE_LENGTH_MAX:
        raise ExpressionError(f"the script is longer than {SOURCE_LENGTH_MAX:,} characters; split it")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(f"({text}\n)" if mode == "eval" else textwrap.dedent(text), mode=mode)
    except SyntaxError as error:
        raise ExpressionError(f"this is not Python: {error.msg} on line {error.lineno}") from None
    except (ValueError, MemoryError):
        raise ExpressionError("this is not Python, or is nested too deep") from None


@dataclass
class Names:
    read: dict[str, None] = field(default_factory=dict)
    """Before the script itself has set them, in the order of the text."""
    bound: set[str] = field(default_factory=set)
    stored: set[str] = field(default_factory=set)
    """Bound to what may be data."""
    mentioned: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)

    def visit(self, node: ast.AST, inner: set[str] | None = None) -> None:
        """`inner` holds the names of the function or comprehension that the node is in."""
        if isinstance(node, SCOPES + COMPREHENSIONS):
            (self.bound if inner is None else inner).add(getattr(node, "name", ""))
            shared = {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}
            self.stored |= shared
            inner = ({name for part in ast.walk(node) for name in _binds(part)} | (inner or set())) - shared
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self.visit(ast.Name(node.target.id, ast.Load()), inner)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id not in (inner or ()):
            self.called.add(node.func.id)
        elif isinstance(node, ast.Import):
            self.modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            self.modules.add((node.module or ".").partition(".")[0])
        elif isinstance(node, ast.Name) and node.id not in (inner or ()):
            self.mentioned.add(node.id)
            if not isinstance(node.ctx, ast.Store) and node.id not in self.bound:
                self.read[node.id] = None
        if inner is None:
            self.bound.update(_binds(node))
            self.stored.update(() if isinstance(node, ast.alias) else _binds(node))
        children = list(ast.iter_child_nodes(node))
        for child in reversed(children) if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr) else children:
            self.visit(child, inner)


def _binds(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return [name]
        case ast.alias(name=name, asname=alias):
            return [alias or name.partition(".")[0]]
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.FunctionDef(name=name):
            return [name]
    return []


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


class Lowering(ast.NodeTransformer):
    """The sandbox has no `del` and no `globals()`, and SpiffArena lets `order.total` read a dict."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in ("globals", "vars") and not node.args:
            return call("locals")
        method = node.func.attr if isinstance(node.func, ast.Attribute) else None
        if isinstance(node.func, ast.Attribute):
            node.func = node.func.value
        self.generic_visit(node)
        if method:
            node.func = ast.Attribute(node.func, method, ast.Load())
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return call("__member", node.value, ast.Constant(node.attr)) if isinstance(node.ctx, ast.Load) else node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        self.generic_visit(node)
        return [ast.copy_location(step, node) for target in node.targets for step in _deleting(target)]


def _deleting(target: ast.expr) -> list[ast.stmt]:
    match target:
        case ast.Tuple(elts=targets) | ast.List(elts=targets):
            return [step for each in targets for step in _deleting(each)]
        case ast.Subscript(slice=ast.Slice()):
            return [ast.Assign([target], ast.List([], ast.Load()))]
        case ast.Subscript(value=base, slice=key):
            return [ast.Expr(ast.Call(ast.Attribute(base, "pop", ast.Load()), [key], []))]
    return [ast.Assign([target], ast.Name("__GONE", ast.Load()))]


def lowered(statements: list[ast.stmt]) -> tuple[str, dict[int, int]]:
    """The code for the sandbox, and for each of its lines the one that the user wrote."""
    tree = ast.fix_missing_locations(Lowering().visit(ast.Module(statements, [])))
    try:
        code = ast.unparse(tree)
        again = ast.parse(code)
    except (ValueError, SyntaxError, MemoryError) as error:
        raise ExpressionError(f"the sandbox cannot take this script: {error}") from None
    written, made = ([node.lineno for node in ast.walk(each) if isinstance(node, ast.stmt)] for each in (tree, again))
    return code, dict(zip(made, written, strict=False))

"""Turning the expressions of features and rules into work that does not grow with its windows.

`count(w)`, and the `sum`, `mean`, `min` and `max` of `w.f`, are read from running sums. In `w[fraud and ...]`, the
conditions that depend on the row alone are tested once, as it arrives. Only a window read another way keeps its rows.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from bpmn.feel import ExpressionError, Value, compile_tree, parse
from bpmn.feel.limits import too_deep
from bpmn.feel.syntax import (
    Between,
    Binary,
    Call,
    Context,
    Filter,
    In,
    Interval,
    Lambda,
    List,
    Literal,
    Logic,
    Loop,
    Name,
    Negation,
    Node,
    Path,
    UnaryTest,
    children,
    rewrite,
    walk,
)
from orchestrator.rules.derivations import Formula
from orchestrator.rules.document import Entry
from orchestrator.rules.event_types import READABLE_ENVELOPE, EventType
from orchestrator.rules.formulas import MeasureFormula, bucket_shape
from orchestrator.rules.functions import FUNCTIONS, as_function
from orchestrator.rules.keys import EACH, fields_read
from orchestrator.rules.names import COMPARISONS, Many, Shape, shape_of, shapes_of
from orchestrator.rules.parameters import Parameter, resolved
from orchestrator.rules.peers import OF_OTHERS, held
from orchestrator.rules.series import Series, Span
from orchestrator.rules.streams import FIELDS, Reading, Stream
from orchestrator.rules.times import from_us
from orchestrator.rules.windows import Window
from orchestrator.rules.withdrawals import STANDS, may_be_withdrawn

AGGREGATES = {"sum": Series.sum, "mean": Series.mean, "min": Series.least, "max": Series.greatest}
ENDS = {"min": Series.earliest_us, "max": Series.latest_us}
INERT = (Literal, Negation, Path, List, Interval, UnaryTest)


@dataclass(frozen=True)
class Selection:
    """Those of a window's events that meet a condition."""

    window: Window
    condition: Node | None = None


class Planner:
    """All that one planner compiles shares its streams."""

    def __init__(
        self,
        types: Mapping[str, EventType],
        windows: Mapping[str, Window],
        parameters: Mapping[str, Parameter],
        functions: Collection[str] = (),
        formulas: Mapping[str, MeasureFormula] | None = None,
    ) -> None:
        self.formulas = formulas or {}
        self.types, self.windows, self.parameters, self.functions = dict(types), windows, parameters, functions
        self.triggers: list[EventType] = []
        self.names: dict[str, Shape] = {}
        self.aliases: dict[str, Node] = {}
        """The `let` names that stand for all others in a window, or for a field of them."""
        self.readings: dict[Selection, list[Reading]] = defaultdict(list)

    def enter(self, triggers: Collection[str]) -> dict[str, Shape]:
        """Start on the expressions for events of these types."""
        self.triggers, self.aliases = [self.types[name] for name in triggers], {}
        self.names = dict.fromkeys([*FUNCTIONS, *self.functions, *self.formulas])
        self.names |= {name: shape_of(Literal(known.value), {}) for name, known in self.parameters.items()}
        self.names |= {name: Many(self.row_shape(window)) for name, window in self.windows.items()}
        self.names |= {"event": self.event_shape(triggers), "now": "date and time"}
        return self.names

    def event_shape(self, types: Collection[str]) -> dict[str, Shape]:
        shapes = shapes_of(READABLE_ENVELOPE)
        for name, shape in (field for of in types for field in shapes_of(self.types[of].fields).items()):
            shapes[name] = shape if shapes.get(name, shape) == shape else None
        return shapes

    def row_shape(self, window: Window) -> dict[str, Shape]:
        return bucket_shape(window) if window.bucket else self.event_shape(window.of)

    def kinds(self, window: Window) -> dict[str, str]:
        """Of the fields that its events have. A bucket's change while it is open, so none counts."""
        types = () if window.bucket else window.of
        return {name: field.kind for of in types for name, field in self.types[of].fields.items()}

    def resolved(self, entry: Entry) -> Entry:
        return resolved(entry, self.parameters)

    def define(self, name: str, entry: Entry) -> Formula:
        formula, shape = self.compile(entry, name)
        tree, self.names[name] = parse(entry.text(), self.names), shape
        if self.others(tree.base if isinstance(tree, Path) else tree, ()):
            self.aliases[name] = tree
        return Formula(formula.expression, formula.readings, name in self.aliases)

    def compile(self, entry: Entry, name: str = "") -> tuple[Formula, Shape]:
        try:
            tree = parse(entry.text(), self.names)
            shape, planned = shape_of(tree, self.names), self.planned(tree, ())
            names = (node.name for node in walk(planned) if isinstance(node, Name))
            read = (name for name in names if name.startswith("`") and name != FIELDS)
            return Formula(compile_tree(planned, entry.text(), self.names), tuple(dict.fromkeys(read))), shape
        except ExpressionError as error:
            raise entry.mistake(f"{name or entry.name}: {error}") from None
        except RecursionError:
            raise entry.mistake(f"{name or entry.name}: {too_deep()}") from None

    def planned(self, tree: Node, shadowed: Collection[str]) -> Node:
        """`shadowed` holds the names that mean something else here, such as a loop's variable."""

        def replace(node: Node) -> Node | None:
            match node:
                case Call(Name("count" | "sum" | "mean" as function), (of,), ()) if figure := self.of_others(
                    function, of, shadowed
                ):
                    return figure
                case Call(Name("count"), (rows,), ()) if selection := self.whole_selection(rows, shadowed):
                    return self.reading(selection, Series.count)
                case Call(Name(function), (Path(rows, field),), ()) if function in AGGREGATES:
                    if selection := self.whole_selection(rows, shadowed):
                        return self.aggregate(function, selection, field)
                case Path(Name("event"), field) if "event" not in shadowed and self.is_in_each_trigger(field):
                    return Path(Name(FIELDS), field)
                case Name(name) if name in self.windows and name not in shadowed:
                    return self.reading(Selection(self.windows[name]), Series.listed)
                case Name(name) if name in self.formulas and name not in shadowed:
                    return self.planned(self.formulas[name].in_a_rule, ())
                case Name(name) if name in self.parameters and name not in shadowed:
                    return Literal(self.parameters[name].value)
                case Call(Name(name), arguments, keywords) if name in FUNCTIONS and name not in shadowed:
                    return Call(Literal(FUNCTIONS[name]), tuple(self.planned(a, shadowed) for a in arguments), keywords)
                case Filter():
                    return self.planned_filter(node, shadowed)
                case Loop(kind, variables, sources, body):
                    sources = self.planned_in_turn(variables, sources, shadowed)
                    return Loop(kind, variables, sources, self.planned(body, {*shadowed, *variables}))
                case Context(keys, values):
                    return Context(keys, self.planned_in_turn(keys, values, shadowed))
                case Lambda(parameters, types, body):
                    return Lambda(parameters, types, self.planned(body, {*shadowed, *parameters}))
            return None

        return rewrite(tree, replace)

    def aggregate(self, function: str, selection: Selection, field: str) -> Node | None:
        window = selection.window
        if self.kinds(window).get(field) == "number":
            return self.reading(selection, AGGREGATES[function], field)
        if field == "time" and function in ENDS and not window.bucket:
            as_time = as_function(lambda time_us: None if time_us is None else from_us(time_us, window.zone))
            return Call(Literal(as_time), (self.reading(selection, ENDS[function]),), ())
        return None

    def of_others(self, function: str, of: Node, shadowed: Collection[str]) -> Node | None:
        if isinstance(of, Name) and of.name not in shadowed:
            of = self.aliases.get(of.name, of)
        rows, field = (of.base, of.member) if isinstance(of, Path) else (of, "")
        if (others := self.others(rows, shadowed)) is None:
            return None
        selection, by, key = others
        if function != "count" and self.kinds(selection.window).get(field) != "number":
            return None
        # One's own are found by their rows.
        self.reading(selection, Series.listed)
        reading = self.reading(selection, held, "" if function == "count" else field)
        return Call(Literal(OF_OTHERS), (reading, Literal(function), Literal(by), self.planned(key, shadowed)), ())

    def others(self, node: Node, shadowed: Collection[str]) -> tuple[Selection, str, Node] | None:
        """For `w[party != event.party]`: what it chooses from, the field, and the text that is left out."""
        if not isinstance(node, Filter) or "event" in shadowed:
            return None
        selection, rest = self.selection(node, shadowed)
        selection = selection or self.whole_selection(node.base, shadowed)
        if not (selection and isinstance(rest, Binary) and rest.operator == "!="):
            return None
        for own, key in ((rest.left, rest.right), (rest.right, rest.left)):
            if isinstance(own, Name) and isinstance(key, Path) and key.base == Name("event"):
                kinds = self.row_shape(selection.window).get(own.name), shape_of(key, self.names)
                return (selection, own.name, key) if kinds == ("string", "string") else None
        return None

    def is_in_each_trigger(self, field: str) -> bool:
        return all(field in trigger.fields for trigger in self.triggers)

    def planned_in_turn(
        self, names: tuple[str, ...], values: tuple[Node, ...], shadowed: Collection[str]
    ) -> tuple[Node, ...]:
        return tuple(self.planned(value, {*shadowed, *names[:index]}) for index, value in enumerate(values))

    def planned_filter(self, node: Filter, shadowed: Collection[str]) -> Node:
        selection, rest = self.selection(node, shadowed)
        base = self.reading(selection, Series.listed) if selection else self.planned(node.base, shadowed)
        return Filter(base, self.planned(rest, {*shadowed, "event"})) if rest else base

    def whole_selection(self, node: Node, shadowed: Collection[str]) -> Selection | None:
        if isinstance(node, Name) and node.name in self.windows and node.name not in shadowed:
            return Selection(self.windows[node.name])
        selection, rest = self.selection(node, shadowed) if isinstance(node, Filter) else (None, None)
        return None if rest else selection

    def selection(self, node: Filter, shadowed: Collection[str]) -> tuple[Selection | None, Node | None]:
        """The part of a filter that can be applied as events arrive, and what is left of its condition."""
        whole = self.whole_selection(node.base, shadowed) if isinstance(node.base, Name) else None
        # Leaving events out of a counted window would make it reach further back.
        if whole is None or whole.window.count or whole.window.bucket:
            return None, node.selector
        selector, kinds = node.selector, self.kinds(whole.window)
        conditions = selector.operands if isinstance(selector, Logic) and selector.operator == "and" else (selector,)
        early = [condition for condition in conditions if tests_row_alone(condition, kinds)]
        if not early:
            return None, selector
        rest = [condition for condition in conditions if condition not in early]
        return Selection(whole.window, all_of(early)), all_of(rest) if rest else None

    def reading(self, selection: Selection, read: Callable[[Series, Span, str], Value], field: str = "") -> Name:
        match = selection.window.match
        if selection.window.bucket and (versioned := [of for of in selection.window.of if self.types[of].identity]):
            raise ExpressionError(
                f"it reads buckets, which cannot take back a replaced version of {versioned[0]} in time; "
                "read a window without `bucket`, whose count, sum, mean, min and max are as quick"
            )
        if match.startswith(EACH):
            raise ExpressionError("it reads a window with `by_each`; add `for` there, to say which key to look up")
        for trigger in self.triggers:
            if lacking := sorted(fields_read(match) - trigger.fields.keys()):
                remedy = "declare that field, or add `for` to the window"
                raise ExpressionError(f"it reads a window by `{lacking[0]}`, which {trigger.name} lacks; {remedy}")
        readings = self.readings[selection]
        # No expression can spell this name, so nothing shadows it.
        reading = (f"`{read.__name__} {field} {list(self.readings).index(selection)}`", read, field)
        if reading not in readings:
            readings.append(reading)
        return Name(reading[0])

    def streams(self) -> tuple[Stream, ...]:
        alike: dict[object, list[Selection]] = defaultdict(list)
        for selection in self.readings:
            window = selection.window
            form = window.count > 0, window.bucket, window.measure
            alike[window.of, window.by, window.match, selection.condition, form].append(selection)
        return tuple(map(self.stream, alike.values()))

    def stream(self, selections: list[Selection]) -> Stream:
        windows = [selection.window for selection in selections]
        readings = [reading for selection in selections for reading in self.readings[selection]]
        sliding = sorted((window for window in windows if window.length_us), key=lambda window: window.reach_us)
        condition = selections[0].condition
        if any(may_be_withdrawn(self.types[name]) for name in windows[0].of):
            condition = all_of([STANDS, *filter(None, [condition])])
        return Stream(
            of=windows[0].of,
            by=windows[0].by,
            match=windows[0].match,
            zone=windows[0].zone,
            fields=tuple(self.kinds(windows[0])),
            condition=compile_tree(condition) if condition else None,
            summed=tuple({field for _, _, field in readings if field}),
            keeps_rows=not windows[0].bucket and any(read is Series.listed for _, read, _ in readings),
            readings=tuple((selection.window, tuple(self.readings[selection])) for selection in selections),
            longest=(*sliding[-1:], *(window for window in windows if not window.length_us)),
        )


def tests_row_alone(condition: Node, kinds: Mapping[str, str]) -> bool:
    """Whether it is a test, rather than an index, and needs nothing but the row."""
    match condition:
        case Name(name):
            return kinds.get(name) == "boolean"
        case Call(Name("not"), (operand,), ()):
            return tests_row_alone(operand, kinds)
        case Logic(_, operands):
            return all(tests_row_alone(operand, kinds) for operand in operands)
        case Binary(operator, left, right) if operator in COMPARISONS:
            return is_field_or_constant(left, kinds) and is_field_or_constant(right, kinds)
        case Between() | In():
            return all(is_field_or_constant(part, kinds) for part in children(condition))
    return False


def is_field_or_constant(node: Node, kinds: Mapping[str, str]) -> bool:
    """These cannot fail, which matters as they are evaluated outside any one event's features."""
    if isinstance(node, Name):
        return node.name in kinds
    return isinstance(node, INERT) and all(is_field_or_constant(part, kinds) for part in children(node))


def all_of(conditions: list[Node]) -> Node:
    """A lone condition that might be a number is not left to be taken for an index."""
    first = conditions[0]
    if len(conditions) == 1 and isinstance(first, Binary) and first.operator in COMPARISONS:
        return first
    return Logic("and", (*conditions, Literal(True)))

"""Formulas over measures. In one, a window's name stands for the summary of its buckets."""

from collections.abc import Mapping
from dataclasses import dataclass

from bpmn.feel import ExpressionError, Node, parse, walk
from bpmn.feel.syntax import Call, Name, rewrite
from orchestrator.rules.document import Entry
from orchestrator.rules.functions import FUNCTIONS
from orchestrator.rules.names import Shape, shape_of
from orchestrator.rules.parameters import Parameter, description_in
from orchestrator.rules.summaries import FIGURES, MERGED
from orchestrator.rules.windows import Window

# Formulas that use each other twice would double with each.
NODES_MAX = 2000
# The name of one that is only tried, and the function by which that reads other indexes.
TRIED, TAGGED = "formula", "tagged"


@dataclass(frozen=True)
class MeasureFormula:
    text: str
    tree: Node
    """With the formulas that it uses written out."""
    windows: tuple[str, ...]
    description: str = ""

    @property
    def in_a_rule(self) -> Node:
        """There, a window's name is the list of its buckets."""

        def summarised(node: Node) -> Node | None:
            return Call(Name("summary"), (node,)) if isinstance(node, Name) and node.name in self.windows else None

        return rewrite(self.tree, summarised)


def bucket_shape(window: Window) -> dict[str, Shape]:
    summary = dict.fromkeys([*MERGED, *FIGURES], "number")
    return {"start": "date and time", "count": "number", **dict.fromkeys(window.signals, summary)}


def formula_names(
    windows: Mapping[str, Window], parameters: Mapping[str, Parameter], formulas: Mapping[str, MeasureFormula]
) -> dict[str, Shape]:
    measures: dict[str, Shape] = {name: bucket_shape(window) for name, window in windows.items() if window.bucket}
    return dict.fromkeys([*FUNCTIONS, *parameters, *formulas]) | measures


def formula_of(
    text: str, names: Mapping[str, Shape], windows: Mapping[str, Window], formulas: Mapping[str, MeasureFormula]
) -> MeasureFormula:
    if (shape := shape_of(written := parse(text, names), names)) not in (None, "number"):
        hint = "" if isinstance(shape, str) else "; name a figure, as in `measures.price.mean`"
        raise ExpressionError(f"a formula must give a number{hint}")
    tree = rewrite(written, lambda at: formulas[at.name].tree if isinstance(at, Name) and at.name in formulas else None)
    if len(nodes := list(walk(tree))) > NODES_MAX:
        raise ExpressionError(f"with the formulas that it uses, it has more than {NODES_MAX:,} parts; simplify it")
    read = (node.name for node in nodes if isinstance(node, Name) and node.name in windows)
    return MeasureFormula(text, tree, tuple(dict.fromkeys(read)))


def read_formula(
    entry: Entry, windows: Mapping[str, Window], parameters: Mapping[str, Parameter], before: dict[str, MeasureFormula]
) -> MeasureFormula:
    """It may use those `before` it, and joins them."""
    options = entry.options(["value"], ["description"]) if entry.is_mapping else {"value": entry}
    try:
        made = formula_of(options["value"].text(), formula_names(windows, parameters, before), windows, before)
    except ExpressionError as error:
        raise entry.mistake(f"{entry.name}: {error}") from None
    if not made.windows:
        raise entry.mistake("a formula reads a window with `bucket`, as in `measures.price.max - measures.price.min`")
    before[entry.name] = MeasureFormula(made.text, made.tree, made.windows, description_in(options))
    return before[entry.name]

"""Overlaps, gaps and rules that can never count, found by running a table's own cells on sample inputs.

A set of rules is an int with a bit for each. A cell that does more than compare with constants "may" match anything,
and nothing is reported that rests on it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from bpmn.dmn.boxes import Box
from bpmn.dmn.decision import Decision
from bpmn.dmn.hit_policies import SINGLE_HIT
from bpmn.dmn.samples import Sample, samples_for
from bpmn.dmn.sieve import Sieve, positions_in
from bpmn.dmn.table import Rule, Table
from bpmn.dmn.types import ItemType
from bpmn.errors import Finding
from bpmn.feel import Value
from bpmn.feel.comparison import equal
from bpmn.feel.text import to_literal

# Each bounds one stage to a fraction of a second. Past it, less is reported.
CELL_OPERATIONS_MAX = 3_000_000
COMBINATIONS_MAX = 300_000
COLUMNS_MAX = 100
FINDINGS_OF_A_KIND_MAX = 10


class Matches(NamedTuple):
    surely: int
    maybe: int
    possible: bool


Example = tuple[tuple[str, Value], ...]
Regions = dict[Matches, Example]


def analyse(decision: Decision) -> list[Finding]:
    """The faults of its own table, if it has one. Each finding gives an example input and a remedy."""
    table = decision.table
    if table is None or table.hit_policy not in SINGLE_HIT or not table.rules or len(table.inputs) > COLUMNS_MAX:
        return []
    regions, is_complete = regions_of(decision, table)
    kinds = [gaps(decision, table, regions)]
    if table.hit_policy in ("UNIQUE", "ANY"):
        kinds.append(overlaps(decision, table, regions))
    if table.hit_policy == "FIRST" and is_complete:
        kinds.append(hidden_rules(decision, table, regions))
    return [finding for kind in kinds for _, finding in zip(range(FINDINGS_OF_A_KIND_MAX), kind, strict=False)]


def regions_of(decision: Decision, table: Table) -> tuple[Regions, bool]:
    """Each set of rules that some input matches, with such an input; and whether those are all."""
    everything = (1 << len(table.rules)) - 1
    regions: Regions = {Matches(everything, everything, True): ()}
    groups: dict[str, list[int]] = {}
    for index, column in enumerate(table.inputs):
        if any(rule.inputs[index] for rule in table.rules):
            groups.setdefault(column.expression.text, []).append(index)
    is_complete, operations = True, CELL_OPERATIONS_MAX // max(len(groups), 1)
    # Long ints take longer to combine.
    combinations = COMBINATIONS_MAX // max(len(groups), 1) // (1 + len(table.rules) // 2000)
    for text, columns in groups.items():
        others = [table.inputs[indexes[0]].expression for other, indexes in groups.items() if other != text]
        answers = answers_of(decision, table, columns, others, operations)
        narrowed: Regions = {}
        room = max(combinations // len(answers), 1)
        is_complete &= len(regions) <= room
        for region, example in list(regions.items())[:room]:
            for answer, sample in answers.items():
                both = Matches(
                    region.surely & answer.surely, region.maybe & answer.maybe, region.possible and answer.possible
                )
                if both not in narrowed:
                    narrowed[both] = (*example, (text, sample.value)) if sample else example
        regions = narrowed
    return regions, is_complete


def answers_of(
    decision: Decision, table: Table, columns: list[int], others: list[Box], operations: int
) -> dict[Matches, Sample | None]:
    """How the rules answer to each sample of one input, which several columns may test."""
    everything, expression = (1 << len(table.rules)) - 1, table.inputs[columns[0]].expression
    cells = [(n, cell) for n, rule in enumerate(table.rules) for index in columns if (cell := rule.inputs[index])]
    sieve = Sieve((n, cell) for n, cell in cells if cell.constants)
    unknown = sum({1 << n for n, cell in cells if not cell.constants})
    inputs = [table.inputs[index] for index in columns]
    is_computed = decision.kind != "decision" or not expression.route or not expression.names <= decision.names
    samples = samples_for(
        inputs, declared_type(decision, expression), [cell for cell, _ in sieve.cells.values()], is_computed
    )
    if samples is None or len(samples) * sieve.operations > operations:
        return {Matches(everything - sum({1 << n for n, _ in cells}), everything, True): None}
    is_tied = any(are_tied(expression, other, decision) for other in others)
    answers: dict[Matches, Sample | None] = {}
    for sample in samples:
        refused, undecided = sieve.rules_answering(sample.value)
        maybe = everything & ~refused
        answers.setdefault(Matches(maybe & ~unknown & ~undecided, maybe, sample.possible and not is_tied), sample)
    return answers


def declared_type(decision: Decision, expression: Box) -> ItemType | None:
    """That of the input data, decision or parameter that an input reads."""
    if not expression.route:
        return None
    declared = {node.variable: node.type for _, node in decision.requires} | decision.parameters
    found = declared.get(expression.route[0])
    for step in expression.route[1:]:
        found = found and next((part.components[step] for part in found.lineage() if step in part.components), None)
    return found


def are_tied(one: Box, other: Box, decision: Decision) -> bool:
    """Whether the value of one input may limit that of the other, as with `age` and `age > 18`."""
    if one.route and other.route and one.names | other.names <= decision.names:
        return one.route[: len(other.route)] == other.route[: len(one.route)]
    # What is worked out by a required decision may rest on any variable that such a decision reads.
    indirect = frozenset[str]().union(*(node.logic.names for node in decision.plan if node.logic))
    first, second = (box.names if box.names <= decision.names else box.names | indirect for box in (one, other))
    return bool(first & second)


def spelled(example: Example) -> str:
    return (
        "when " + " and ".join(f"{text} is {to_literal(value)[:80]}" for text, value in example)
        if example
        else "for any input"
    )


def gaps(decision: Decision, table: Table, regions: Regions) -> Iterator[Finding]:
    example = regions.get(Matches(0, 0, True))
    if example is not None and not any(column.default for column in table.outputs):
        message = f"no rule matches {spelled(example)}, so the result is null; add a rule, or a default output"
        yield Finding(decision.file, message, decision.key, table.line)


def overlaps(decision: Decision, table: Table, regions: Regions) -> Iterator[Finding]:
    reported = 0
    for region, example in regions.items():
        if region.possible and region.surely:
            first = next(positions_in(region.surely))
            for _, second in zip(range(20), positions_in(region.surely & ~reported & ~(1 << first)), strict=False):
                rule = table.rules[second]
                if table.hit_policy == "UNIQUE" or disagree(table.rules[first], rule):
                    reported |= 1 << second
                    demand = "allows only one" if table.hit_policy == "UNIQUE" else "needs their outputs to agree"
                    message = (
                        f"rules {first + 1} and {second + 1} both match {spelled(example)}, but the hit policy "
                        f"{table.hit_policy} {demand}; narrow one of them, or use FIRST"
                    )
                    yield Finding(decision.file, message, rule.id, rule.line)


def disagree(one: Rule, other: Rule) -> bool:
    pairs = zip(one.outputs, other.outputs, strict=True)
    return any(a and b and a.constant and b.constant and not equal(a.constant[0], b.constant[0]) for a, b in pairs)


def hidden_rules(decision: Decision, table: Table, regions: Regions) -> Iterator[Finding]:
    reachable = 0
    for region in regions:
        # The first that surely matches, and those before it that may.
        reachable |= region.maybe & (((region.surely & -region.surely) << 1) - 1)
    for number in positions_in(~reachable & ((1 << len(table.rules)) - 1)):
        rule, matching = table.rules[number], (region for region in regions if region.maybe >> number & 1)
        if best := max(matching, key=lambda region: region.possible, default=None):
            first = next(positions_in(best.surely)) + 1
            reason = f"earlier rules take all its inputs, as rule {first} does {spelled(regions[best])}"
            message = f"rule {number + 1} can never be the first to match: {reason}; move it up, or remove it"
        else:
            message = f"rule {number + 1} can never match, as no value meets its cells; correct them, or remove it"
        yield Finding(decision.file, message, rule.id, rule.line)

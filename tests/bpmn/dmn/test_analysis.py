import itertools
import random
import re
from decimal import Decimal

import pytest

from bpmn.dmn import analyse, read_decisions
from bpmn.dmn.table import matching_rules
from bpmn.feel import compile_expression
from tests.support.decisions import decision, definitions, entry, table


def read(logic):
    return read_decisions("a.dmn", definitions(decision("d", logic)))[0]


def messages(text, policy="UNIQUE"):
    return [finding.message for finding in analyse(read(table(text, policy)))]


def test_an_overlap_is_found_with_its_line_an_example_and_a_remedy():
    [finding] = analyse(read(table("x => y \n <= 5 => 1 \n >= 5 => 2", "UNIQUE")))

    assert str(finding) == (
        "a.dmn:3: r2: rules 1 and 2 both match when x is 5, but the hit policy UNIQUE allows only one; "
        "narrow one of them, or use FIRST"
    )


@pytest.mark.parametrize(
    ("text", "policy", "message"),
    [
        ("x => y \n <= 5 => 1 \n >= 6 => 2", "UNIQUE", "no rule matches when x is 5.5"),
        ('x | k => y \n - | true => 1 \n "a" | false => 2', "FIRST", 'x is "something else" and k is false'),
        ('x => y \n < date("2030-01-01") => 1 \n > @"2030-01-01" => 2', "ANY", "when x is 2030-01-01"),
        ("x => y \n > 0 => 1 \n > 9 => 2 \n - => 3", "FIRST", "rule 2 can never be the first to match"),
        ("x => y \n [5..1] => 1 \n - => 3", "FIRST", "rule 1 can never match"),
        ("x => y \n > 0 => 1 \n - => 2", "ANY", "needs their outputs to agree"),
    ],
)
def test_a_fault_is_found(text, policy, message):
    [found] = messages(text, policy)

    assert message in found


@pytest.mark.parametrize(
    ("text", "policy"),
    [
        ("x => y \n > 0 => 1 \n - => 1", "ANY"),
        ("x => y \n > 0 => 1", "COLLECT"),
        ("x | x => y \n < 5 | - => 1 \n - | >= 5 => 2", "UNIQUE"),
        ("x | x > 4 => y \n <= 4 | - => 1 \n - | true => 2", "UNIQUE"),
        ("count(x) => y \n 0 => 1 \n >= 1 => 2", "UNIQUE"),
        ("x => y \n < limit => 1 \n >= limit => 2", "UNIQUE"),
        ("x => y \n odd(?) => 1 \n 2 => 2 \n - => 3", "FIRST"),
        ("x => y \n true => 1 \n false => 2 \n - => 3", "FIRST"),
        ('x => y \n < "m" => 1 \n >= "m" => 2', "UNIQUE"),
    ],
)
def test_there_is_no_false_alarm(text, policy):
    assert messages(text, policy) == []


def test_a_columns_type_and_listed_values_close_gaps():
    whole = table("x => y \n <= 5 => 1 \n >= 6 => 2").replace("<inputExpression", '<inputExpression typeRef="integer"')
    listed = table("x => y \n 1 => 1 \n 2 => 2").replace("</input>", entry("inputValues", "1, 2") + "</input>")

    assert analyse(read(whole)) == analyse(read(listed)) == []


CELLS = ["-", "-", "1", "< 2", ">= 2", "[1..3)", "not(2)", "> 3", "<= 1, 3"]
GRID = list(itertools.product([Decimal(n) / 2 for n in range(9)], repeat=2))


@pytest.mark.parametrize("seed", range(40))
def test_findings_agree_with_trying_every_input(seed):
    chance = random.Random(seed)
    text = "a | b => y" + "".join(f"\n{chance.choice(CELLS)} | {chance.choice(CELLS)} => 1" for _ in range(4))
    every = read(table(text, "COLLECT")).table

    def hits(a=0, b=0):
        return [int(rule.id[1:]) for rule in matching_rules(every, [a, b], {})]

    def hits_for(message):
        return hits(**{name: compile_expression(n)({}) for name, n in re.findall(r"\b([ab]) is (-?[\d.]+)", message)})

    tried, unique, first = [hits(a, b) for a, b in GRID], messages(text), messages(text, "FIRST")
    gaps, overlaps = [m for m in unique if m.startswith("no rule")], [m for m in unique if m.startswith("rules")]
    assert (bool(gaps), bool(overlaps)) == ([] in tried, any(len(found) > 1 for found in tried))
    assert not any(map(hits_for, gaps)) and all(len(hits_for(message)) > 1 for message in overlaps)
    hidden = {int(message.split()[1]) for message in first if "can never" in message}
    assert hidden == {1, 2, 3, 4} - {found[0] for found in tried if found}

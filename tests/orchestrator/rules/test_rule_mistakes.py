"""Rules as people type them."""

import pytest

from bpmn.errors import InvalidFiles
from orchestrator.rules import read_rules

GOOD = """\
events:
  Pay: {fields: {card: string, amount: number}}
windows:
  week: {of: Pay, by: card, last: P7D}
rules:
  Large:
    each: Pay
    when: event.amount > 5
    emit: {card: event.card}
publish:
  Large: {message: large}
"""
WHEN, EMIT = "event.amount > 5", "{card: event.card}"


def read(text):
    return read_rules("a.rules.yaml", text.encode())


@pytest.mark.parametrize(
    ("right", "wrong", "line", "says"),
    [
        ("each: Pay", "each: pay", 7, "did you mean `Pay`"),
        ("each: Pay", "each: Pay, Large", 7, "in brackets"),
        ("each: Pay", "each: [Pay, Large]", 6, "Large -> Large; give one of them an `after`"),
        ("each: Pay", "each: Pay\n    once: P1D", 8, "per: P1D"),
        ("each: Pay", "each: Pay\n    because: {event.card} paid", 8, "put the words in quotes"),
        ("    when", "\twhen", 8, "indent with spaces"),
        (WHEN, "event.amont > 5", 8, "did you mean `amount`"),
        (WHEN, "count(weak) > 1", 8, "did you mean `week`"),
        (WHEN, "event.amount == 5", 8, "one `=`"),
        (WHEN, "event.amount > 5 AND true", 8, "small letters"),
        (WHEN, "event.card = 'C1'", 8, "double quotes"),
        (WHEN, 'event.amount > "5"', 8, "compares a number with a string"),
        (WHEN, "week.amount > 5", 8, "take one item"),
        (WHEN, "now - event.time > 5", 8, "duration with a number"),
        (WHEN, "now - event.time > P1D", 8, '@"P1D"'),
        (WHEN, "event.amount", 8, "needs a boolean"),
        (WHEN, "avg(week.amount) > 5", 8, "mean()"),
        (WHEN, "risk(1) > 5", 8, "under `functions`"),
        (WHEN, "distance(event.card) < 5", 8, "needs a point"),
        (WHEN, 'score("m") > 0.5', 6, 'as in score("model"'),
        (EMIT, '{level: "GOLD"}', 9, "two kinds"),
        (EMIT, "{card: week[-1].card}", 9, "in quotes"),
        (EMIT, "{card:event.card}", 9, "a space after each colon"),
        ("message: large", "url: example.com", 11, "begins with http"),
        ("message: large", "url: 'https://ann:secret@example.com'", 11, "no password"),
        ("message: large", "call: bureau", 11, "`reply` is missing"),
        ("message: large", "call: bureau, reply: Large", 11, "cannot be the reply"),
        ("message: large", "message: large, cache: P1D", 11, "`call` is missing"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_what_to_write(right, wrong, line, says):
    with pytest.raises(InvalidFiles) as refusal:
        read(GOOD.replace(right, wrong))

    [finding] = refusal.value.findings
    assert (finding.line, says in finding.message) == (line, True), finding.message


@pytest.mark.parametrize(
    ("rule", "line", "says"),
    [
        ("Tier:\n  - {each: Pay, emit: {}}\n  - {each: Pay, when: 'true', emit: {}}", 8, "row 1 has no condition"),
        ("Echo: {each: Echo, after: P1D, emit: {}}", 6, "it never fires"),
    ],
)
def test_a_row_that_can_never_fire_is_a_warning(rule, line, says):
    [warning] = read(GOOD.replace("rules:\n", f"rules:\n  {rule}\n")).warnings

    assert (warning.line, says in warning.message) == (line, True)


def test_a_file_as_windows_saves_it_means_the_same():
    rules = read("\ufeff" + GOOD.replace("\n", "\r\n"))

    assert (rules.event_types, rules.routes) == (read(GOOD).event_types, read(GOOD).routes)

import json

import pytest

from orchestrator.rules import read_rules
from orchestrator.situations.tables import glossary, row_in_words
from tests.support.bank import RULES


def conditions(when):
    text = RULES.replace("event.amount >= large", json.dumps(when))
    rules = read_rules("bank", text.encode())
    return row_in_words(rules, rules.rule_set.rules["LargeDeposit"][0]).conditions


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("event.amount >= large", "its amount is at least 1,000"),
        ("count(large_10d) < needed", "there have been fewer than 3 large deposits in the last 10 days"),
        ("count(all_this_week) > 0", "there has been a deposit this week"),
        ("count(tier) = 0", "there has been no “tier changed” event"),
        ("activity[-1].id = event.id", "no later deposit or transfer has come"),
        ('tier[-1].level in ("a", "b")', "the tier\N{RIGHT SINGLE QUOTATION MARK}s level is “a” or “b”"),
        (
            "sum(deposits_3d.amount) > 25000",
            "the sum of the amounts of the deposits in the last 3 days is more than 25,000",
        ),
        ("(event.amount + 1) * 2 in (1..5]", "(its amount plus 1) times 2 is more than 1 and at most 5"),
        (
            "event.amount - (1 - 2) = 0 or event.place = null",
            "either its amount minus (1 minus 2) is 0, or its place is missing",
        ),
        (
            'count(deposits_3d[time > now - @"PT6H"]) > 1',
            "the number of deposits in the last 3 days (where the time is after now minus 6 hours) is more than 1",
        ),
    ],
)
def test_a_condition_is_said_in_english(when, words):
    assert conditions(when) == [words]


def test_only_the_part_that_has_no_english_stays_as_written():
    when = 'event.amount between 1 and 5 and matches(event.account,\n "x and y") and event.amount != 3'

    assert conditions(when) == [
        "its amount is between 1 and 5",
        '`matches(event.account, "x and y")`',
        "its amount is not 3",
    ]


def test_the_glossary_says_what_each_term_is_and_which_rules_use_it():
    terms = {term.name: term for kind in glossary(read_rules("bank", RULES.encode())).values() for term in kind}

    assert (
        terms["history"].meaning
        == "The deposits in the last 365 days, for each account, as one summary of amount every day"
    )
    assert terms["Deposit"].used_by == ["LargeDeposit", "MovedOn", "Dormant"]
    assert ("place", "optional point") in terms["Deposit"].fields

"""The example's model on transactions that it was not trained on, from an empty log."""

from datetime import timedelta

import pytest

from benchmarks.scratch_log import with_labels
from tests.support.handbook import handbook
from tests.support.rules import flag_rates


@pytest.mark.parametrize("cards", ["CUSTOMER_ID < 100", "CUSTOMER_ID % 50 = 7"])
def test_with_no_labels_it_flags_a_few_in_a_thousand_and_most_are_frauds(sqlite, cards):
    flagged, frauds = flag_rates(handbook(cards))

    assert 0.001 <= flagged <= 0.01
    assert frauds > 0.5


@pytest.mark.parametrize("first", [3000, 20_000])
def test_it_flags_a_few_in_a_thousand_while_cards_have_hardly_any_history(sqlite, first):
    flagged, _ = flag_rates(handbook(f"TRANSACTION_ID < {first}"))

    assert 0.001 <= flagged <= 0.01


def test_with_labels_it_also_finds_bad_terminals_and_most_flags_are_still_frauds(sqlite):
    flagged, frauds = flag_rates(with_labels(handbook("CUSTOMER_ID < 100"), timedelta(days=7)))

    assert 0.007 <= flagged <= 0.015
    assert frauds > 0.5

"""Tags, places and parameters as people and their tools write them."""

import pytest

from orchestrator.measures.places import places_in
from orchestrator.rules.document import Entry, MistakeError
from orchestrator.rules.parameters import read_value
from orchestrator.rules.words import words_in


@pytest.mark.parametrize(
    "cell",
    [
        """['Apple, Inc.', "Macy's"]""",
        """['Apple, Inc.' "Macy's"]""",
        """('Apple, Inc.', "Macy's")""",
        """{"Apple, Inc.",Macy's}""",
        "\u201cApple, Inc.\u201d\uff0cMacy's",
    ],
)
def test_a_quoted_tag_keeps_its_comma(cell):
    assert words_in(cell) == ["Apple, Inc.", "Macy's"]


@pytest.mark.parametrize("cell", ["10, 20", "1.25; 2.50", "'t Hooft, 90's", "Apple (US), Tech (all)"])
def test_what_only_resembles_a_point_or_a_quote_is_two_tags(cell):
    assert words_in(cell) == cell.replace(";", ",").split(", ")


@pytest.mark.parametrize(
    "cell",
    ["(-33.92, 18.42)", "-33,92; 18,42", "33.92° S, 18.42° E", "POINT(18.42 -33.92)", "{'Lat': -33.92, 'Lon': 18.42}"],
)
def test_a_point_is_no_list_of_names(cell):
    assert list(places_in(words_in(cell))) == [("", -33.92, 18.42)]


@pytest.mark.parametrize("cell", ["Oslo; 59.9, 10.7; 60, 5.3", "Oslo | (59.9, 10.7), (60, 5.3)"])
def test_a_cell_holds_several_points(cell):
    assert list(places_in(words_in(cell))) == [("Oslo", None, None), ("", 59.9, 10.7), ("", 60, 5.3)]


def test_a_parameter_is_true_or_false_in_any_letter_case():
    assert [read_value(Entry.holding("on", 1, text)) for text in ("True", "FALSE")] == [True, False]


@pytest.mark.parametrize("text", ["0,5", "10,000", "1.000,50", "10_000", "5%"])
def test_a_parameter_that_is_nearly_a_number_does_not_become_text(text):
    with pytest.raises(MistakeError, match="not a plain number"):
        read_value(Entry.holding("limit", 1, text))
    assert read_value(Entry.holding("limit", 1, f'"{text}"')) == text

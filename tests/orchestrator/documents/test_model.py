import random

import pytest

from bpmn.errors import InvalidFiles
from orchestrator.documents.differences import changes
from orchestrator.rules import InvalidEvent, read_rules


def document_type(fields, options="{}"):
    text = f"events:\n  Form: {{fields: {{party: string, {fields}}}}}\ndocuments:\n  Form: {options}"
    return read_rules("f.rules.yaml", text.encode()).event_types["Form"]


def checked(known, **fields):
    return known.check({"id": "1", "time": "2024-01-01T00:00:00Z", "party": "p"} | fields).fields


@pytest.mark.parametrize(
    ("fields", "options", "sent", "period"),
    [
        ("month: date", "{}", {"month": "2024-02-10"}, "2024-02"),
        ("year: number", "{}", {"year": 2023}, "2023"),
        ("period: string", "{}", {"period": "2024-Q3"}, "2024-Q3"),
        ("period: string", "{}", {"period": "2024-13"}, "None"),
        ("term: date", "{period: term, covers: P2M}", {"term": "2024-02-01"}, "2024-01-01 to 2024-02-29"),
        ("a: date, b: date", "{period: [a, b]}", {"a": "2024-01-01", "b": "2024-12-31"}, "2024"),
        ("month: date", "{}", {"month": "9999-12-31"}, "9999-12"),
    ],
)
def test_the_period_follows_from_declared_fields(fields, options, sent, period):
    known = document_type(fields, options)
    assert str(known.heading.header(checked(known, **sent)).period) == period


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        ({"anomalies": [{"field": "pya", "message": "odd"}]}, "did you mean `pay`"),
        ({"anomalies": [{"field": "pay"}]}, "each have a `message`"),
        ({"trail": [{"field": "pay[0]", "note": "seen"}]}, "paths such as"),
        ({"sources": {"pay": {"id": "1"}}}, "`type` and the `id`"),
        ({"phase": "lost"}, "one of filed, checked"),
    ],
)
def test_a_mark_that_points_at_nothing_is_refused(marks, words):
    with pytest.raises(InvalidEvent, match=words):
        checked(document_type("pay: number", "{phases: [filed, checked]}"), pay=1, **marks)


def test_a_field_of_another_kind_is_no_mark_and_a_type_can_opt_out():
    assert checked(document_type("anomalies: number"), anomalies=2)["anomalies"] == 2
    assert document_type("pay: number", "false").heading is None
    with pytest.raises(InvalidFiles, match="unknown field `boss`"):
        document_type("pay: number", "{reported_by: boss}")


def test_unless_a_file_says_more_parties_have_only_the_documents_that_are_filed_and_corrected():
    text = b"""
events:
  Report: {fields: {party: string, year: number}, identity: [party, year]}
  Registered: {fields: {party: string, trade: string}}
  Examined: {fields: {party: string, withdrawn: optional boolean}, identity: party}
documents: {Shown: {parties_may: read}, Listed: {}}
rules:
  Suspect: {each: Report, identity: party, emit: {party: event.party}}
  Listed: {each: Report, emit: {party: event.party}}
  Shown: {each: Report, emit: {party: event.party}}
"""
    rights = {name: known.heading.parties_may for name, known in read_rules("f", text).event_types.items()}

    assert {name: may for name, may in rights.items() if may != "nothing"} == {"Report": "publish", "Shown": "read"}


def test_differences_name_the_field_and_an_inserted_line_is_one_change():
    lines = [{"amount": n} for n in range(5)]
    after = {"a": {"b": True}, "lines": [{"amount": 9}, *lines[:4], {"amount": 7}], "new": "x"}
    assert changes({"a": {"b": 1}, "lines": lines, "gone": 1}, after) == [
        ("a.b", 1, True),
        ("lines[1]", None, {"amount": 9}),
        ("lines[6].amount", 4, 7),
        ("new", None, "x"),
        ("gone", 1, None),
    ]


def test_the_changes_to_a_list_account_for_all_that_differs():
    chance = random.Random(3)
    for _ in range(200):
        before, after = ([chance.randint(1, 4) for _ in range(chance.choice([0, 3, 9, 400]))] for _ in range(2))
        found = changes({"l": before}, {"l": after})
        assert sum((change.after or 0) - (change.before or 0) for change in found) == sum(after) - sum(before)
        assert bool(found) == (before != after)

from datetime import UTC, datetime, timedelta
from random import Random

from bpmn.feel import limits
from orchestrator.rules import read_rules
from orchestrator.rules.evaluator import Evaluator
from orchestrator.rules.series import Series

START = datetime(2024, 1, 1, tzinfo=UTC)
RULES = """
events: {Report: {fields: {party: string, form: number, revenue: optional number}, identity: [party, form]}}
windows: {peers: {of: Report, last: P9D}}
rules:
  Compared:
    each: Report
    let: {others: "peers[CONDITION].revenue"}
    emit: {n: count(others), total: sum(others), average: mean(others), MORE}
"""
MORE = 'highest: max(others), of_form: "sum(peers[form = 1 and CONDITION].revenue)"'


def compared(reports, condition="party != event.party", more=MORE):
    file = read_rules("a.rules.yaml", RULES.replace("MORE", more).replace("CONDITION", condition).encode())
    evaluator = Evaluator(file.rule_set, {}, 1000)
    for position, (hours, fields) in enumerate(reports, 1):
        sent = fields | {"id": position, "time": START + timedelta(hours=hours)}
        evaluator.take_at(file.event_types["Report"].check(sent), position)
    assert not evaluator.failures
    return [item.event.fields for item in evaluator.derived]


def test_figures_over_the_others_equal_a_walk_through_corrections_gaps_and_late_events():
    random = Random(1)
    reports = [
        (
            hour - random.choice([0] * 9 + [30]),
            {"party": random.randrange(12), "form": random.randrange(3), "revenue": random.randrange(80) or None},
        )
        for hour in range(400)
    ]

    assert compared(reports) == compared(reports, "not(party = event.party)")


def test_a_crowded_segment_with_corrections_is_not_walked(monkeypatch):
    monkeypatch.setattr(limits, "OPERATIONS_MAX", 100)
    lookups, index = [], Series._index
    monkeypatch.setattr(Series, "_index", lambda series, place: lookups.append(place) or index(series, place))
    reports = [(0, {"party": n % 500, "form": 1, "revenue": n}) for n in range(1000)]

    assert compared(reports, more="")[-1] == {"n": 499, "total": sum(range(500, 999)), "average": 749}
    assert len(lookups) < 10 * len(reports)

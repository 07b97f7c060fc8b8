"""Reasoning steps of the three kinds, live and in a backtest."""

from datetime import date, timedelta
from pathlib import Path

import pytest

from bpmn.errors import InvalidFiles
from orchestrator import solutions
from orchestrator.examples import examples
from orchestrator.monitors import failures
from orchestrator.monitors.models import RuleFailure
from orchestrator.rules import read_rules
from orchestrator.rules.evaluator import Failure
from orchestrator.rules.replay import Backtest, Replay
from orchestrator.solutions.files import read_folder
from tests.support.monitoring import ANALYST
from workers.rig import START
from workers.rule_functions import functions_in

FILES = {
    name: content for name, content in read_folder(examples()["tax_monitoring"]).items() if "scenarios" not in name
}
RULES = "tax_monitoring.rules.yaml"
MAY = date(2029, 5, 1)
FILED = "events: {Filed: {fields: {party: string, year: number, amount: number}, identity: [party, year]}}\n"


def numbered(events):
    return [{"id": n, "time": START + timedelta(seconds=n), "party": "p"} | event for n, event in enumerate(events)]


def backtest(events, files=FILES):
    rules = read_rules(RULES, files[RULES])
    replay = Replay(rules.rule_set, functions_in(files, rules.rule_set), 10_000)
    return list(Backtest([replay]).play(rules.event_types[event["type"]].check(event) for event in numbered(events)))


@pytest.fixture(params=["backtest", "live"])
def derive(request):
    """Gives the fields of the events of one type."""

    def live(events, type, files=FILES):
        rig = request.getfixturevalue("small_rig")
        rig.deploy(files)
        for event in numbered(events):
            rig.log(event.pop("type"), **event)
        return rig.events(type)

    def backtested(events, type, files=FILES):
        return [item.event.fields for item in backtest(events, files) if item.event.type == type]

    return live if request.param == "live" else backtested


def payroll(month, wages):
    return {"type": "PayrollReport", "month": month, "wages": wages}


def vat(month, turnover):
    return {"type": "VatReturn", "month": month, "turnover": turnover}


def tax_return(year, wages, deductions=0):
    return {"type": "TaxReturn", "year": year, "wages": wages, "deductions": deductions}


def test_a_finding_is_published_only_when_there_is_one_and_withdrawn_once(derive):
    events = [payroll(MAY, 100), vat(MAY, 100), vat(MAY, 10), vat(MAY, 100), vat(MAY, 101), payroll(MAY, 900)]

    findings = derive(events, "PayrollAboveTurnover")

    assert [(f["month"], f["wages"], f["withdrawn"]) for f in findings] == [
        (MAY, 100, False),
        (MAY, None, True),
        (MAY, 900, False),
    ]
    assert findings[1]["trail"] == [{"note": "Withdrawn, as it no longer holds after VatReturn 3."}]


def test_a_withdrawn_finding_leaves_the_windows_and_takes_with_it_what_rested_on_it(derive):
    gaps = [
        event for month in range(1, 5) for event in (payroll(date(2029, month, 1), 9), vat(date(2029, month, 1), 1))
    ]
    corrections = [vat(date(2029, month, 1), 99) for month in (1, 2)]

    patterns = derive(gaps + corrections, "RepeatedPayrollGap")

    assert [(p["findings"], p["withdrawn"]) for p in patterns] == [(3, False), (4, False), (3, False), (None, True)]


def test_a_withdrawal_sets_off_only_the_rows_that_ask_about_it(derive):
    rules = """
rules:
  High: {each: Filed, identity: [party, year], when: event.amount > 5, withdraw: true,
         emit: {party: event.party, year: event.year}}
  Heard:
    - {each: High, emit: {news: '"found"'}}
    - {each: High, when: event.withdrawn, emit: {news: '"gone"'}}
"""
    filed = [{"type": "Filed", "year": 2024, "amount": amount} for amount in (9, 1)]

    assert [e["news"] for e in derive(filed, "Heard", {RULES: (FILED + rules).encode()})] == ["found", "gone"]


def test_a_withdrawal_starts_no_process(small_rig):
    rules = """
rules:
  High: {each: Filed, identity: [party, year], when: event.amount > 5, withdraw: true,
         emit: {party: event.party, year: event.year}}
publish: {High: {message: examine, correlate: party}}
"""
    examine = Path(__file__).with_name("examine.bpmn").read_bytes()
    small_rig.deploy({RULES: (FILED + rules).encode(), "examine.bpmn": examine})

    for n, amount in enumerate((9, 1)):
        small_rig.log("Filed", id=n, party="p", year=2024, amount=amount)

    assert (len(small_rig.events("High")), len(small_rig.runs("examine"))) == (2, 1)


def test_a_correction_gets_the_decision_of_its_own_year(derive):
    statement = {"type": "IncomeStatement", "employer": "e", "year": 2024, "wages": 170_000, "withheld": 9}
    events = [statement, tax_return(2024, 170_000), tax_return(2025, 170_000), tax_return(2024, 1, deductions=55_000)]

    assessed = derive(events, "Assessment")

    assert [(a["year"], a["tax"]) for a in assessed] == [(2024, 25_000), (2025, 16_800), (2024, 12_500)]
    assert [anomaly["field"] for anomaly in assessed[2]["anomalies"]] == ["wages", "deductions"]
    assert assessed[2]["sources"]["wages"] == [{"type": "IncomeStatement", "id": "0"}]
    assert assessed[2]["sources"]["deductions"] == [{"type": "TaxReturn", "id": "3"}]


def test_a_year_with_no_rules_is_set_aside_until_it_has_some(small_rig):
    small_rig.deploy(FILES)
    small_rig.log("TaxReturn", id="1", party="p", year=2026, wages=200_000, deductions=0)
    [failure] = RuleFailure.objects.all()
    assert failure.reason.startswith("there are no rules for 2026")

    small_rig.deploy(FILES | {RULES: FILES[RULES].replace(b"year: 2025", b"year: 2025..")})
    failures.retry([failure.id], ANALYST)
    small_rig.settle()

    assert [event["tax"] for event in small_rig.events("Assessment")] == [24_000]


def test_years_may_have_their_own_delays_and_a_missing_one_is_told_once():
    rules = """
rules:
  Due:
    - {year: 2020..2023, each: Filed, after: 1 second, emit: {year: event.year}}
    - {year: [2024], each: Filed, after: 20 days, emit: {year: event.year}}
"""
    filed = [{"type": "Filed", "year": year, "amount": 1} for year in (2024, 2021, 2019, 2023)]

    output = backtest(filed, {RULES: (FILED + rules).encode()})

    assert [o.reason[:27] if isinstance(o, Failure) else o.event.fields["year"] for o in output] == [
        "there are no rules for 2019",
        2021,
    ]


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("year: last", "`year` must be such as 2024"),
        ("year: 2025..2024", "`year` must be such as 2024"),
        ("withdraw: true", "`withdraw` needs an `identity`"),
        ("withdraw: true, identity: party, once: {per: P1D}", "either `once` or `withdraw`"),
        ('when: decide("x")', "give `decide` its arguments by position"),
    ],
)
def test_a_mistaken_step_is_refused(row, complaint):
    with pytest.raises(InvalidFiles, match=complaint):
        read_rules(RULES, f"{FILED}rules: {{Step: {{each: Filed, {row}, emit: {{party: event.party}}}}}}".encode())


def test_a_missing_decision_is_a_warning_and_then_a_failure(small_rig):
    files = {name: content for name, content in FILES.items() if name != "assessment_2025.dmn"}

    deployed = solutions.deploy(solutions.from_files(files))

    assert "the decision assessment_2025 is neither in this solution nor deployed" in str(deployed.warnings)
    assert "there is no decision `assessment_2025`" in backtest([tax_return(2025, 1)], files)[0].reason


def test_a_process_reads_documents_and_publishes_a_finding_that_feeds_a_monitor(rig):
    rules = f"""{FILED[:-2]}, Swing: {{fields: {{party: string, change: number}}}}}}
rules:
  Large: {{each: Filed, when: event.amount > 100, emit: {{party: event.party}}}}
  Noted: {{each: Swing, emit: {{change: event.change}}}}
publish: {{Large: {{message: examine}}}}
"""
    rig.deploy({RULES: rules.encode(), "examine.bpmn": Path(__file__).with_name("examine.bpmn").read_bytes()})

    for n, (party, year, amount) in enumerate([("p", 2024, 1), ("p", 2024, 50), ("q", 2025, 500), ("p", 2025, 700)]):
        rig.log("Filed", id=n, party=party, year=year, amount=amount)

    assert [run.ended_at() for run in rig.runs("examine")] == ["nothing_found", "found"]
    assert [event["change"] for event in rig.events("Noted")] == [650]
    assert [source["id"] for source in rig.events("Swing")[0]["sources"]["change"]] == ["1", "3"]

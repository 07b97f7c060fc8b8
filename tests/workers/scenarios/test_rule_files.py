"""Sheets for rule files."""

from workers.scenarios import run_sheets

RULES = """\
parameters: {limit: 900}
events: {Pay: {fields: {amount: number}}}
rules:
  Large: {each: Pay, when: event.amount > limit, emit: {}}
  Later: {each: Pay, after: P1D, emit: {}}
"""
SHEET = """\
Scenario,Pinned,As deployed,Misspelt
Parameters,pay,,pay
with limit,100,,
with limt,,,100
Event,Pay,Pay,Pay
with amount,500,500,500
Expect event,Large,Large,Large
times,1,0,1
"""


def test_a_case_can_pin_a_parameter_and_a_rule_that_never_fired_is_not_covered():
    report = run_sheets({"pay.rules.yaml": RULES.encode(), "scenarios.csv": SHEET.encode()})

    [failure] = report.failures
    assert (failure.element, "did you mean `limit`" in failure.message) == ("D4", True)
    assert [(part.total, list(part.missed.values())) for part in report.coverage] == [(2, ["Later"])]


def test_a_registered_function_runs_and_its_failure_fails_the_case(casewright, tmp_path):
    (tmp_path / "mine.py").write_text("from workers import function\nfunction('tenth')(lambda n: 10 // n)")
    (solution := tmp_path / "pay").mkdir()
    (solution / "pay.rules.yaml").write_text(RULES.replace("> limit", "> tenth(event.amount)") + "functions: [tenth]")
    (solution / "scenarios.csv").write_text(
        "Scenario,Five,Zero\nEvent,Pay,Pay\nwith amount,5,0\nExpect event,Large,Pay"
    )
    casewright.env["CASEWRIGHT_HANDLERS"] = "mine"

    done = casewright("scenarios", solution, cwd=tmp_path, check=False)

    assert "passed  Five" in done.stdout
    assert "this made Large fail: tenth failed" in done.stdout

"""How fast expressions, decision tables and the storage form are: `python -m benchmarks.expressions`."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import count
from time import process_time
from timeit import repeat

from SpiffWorkflow.bpmn.workflow import BpmnWorkflow
from SpiffWorkflow.camunda.parser import CamundaParser

from benchmarks import verdict
from bpmn.dmn import read_decisions
from bpmn.expressions import compile_condition
from bpmn.feel import Variables, dumps, loads

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LABELS = [{"fraud": n % 2 == 0, "tx_time": NOW - timedelta(days=n), "amount": Decimal(n)} for n in range(30)]
SCOPE: Variables = {"score": Decimal("0.7"), "amount": 120, "now": NOW, "labels": LABELS}
STORED: Variables = {
    "event": {"id": "t-1", "time": NOW, "card": "c-1", "terminal": "t-9", "amount": Decimal("12.50")},
    "features": {f"feature_{n}": Decimal(n) / 8 if n % 2 else n for n in range(32)},
    "score": Decimal("0.0123"),
    "action": "approve",
}
RATES_MIN = {
    "score >= 0.5 and amount > 100": 500_000,
    "${score >= 0.5 && amount > 100}": 250_000,
    'count(labels[fraud and tx_time <= now - @"P7D"])': 20_000,
    "amount / max([1, median(labels.amount)])": 50_000,
}
STORAGE_RATE_MIN = 50_000
TIMES_SPIFF_MIN = 20
COUNTRIES = ("NO", "SE", "DK", "FI", "DE", "FR", "ES", "IT", "PL", "NL")
COLUMNS = ("country", "amount", "amount")
PROCESS = b"""<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:camunda="http://camunda.org/schema/1.0/bpmn"><process id="p" isExecutable="true">
  <startEvent id="start"/><sequenceFlow id="flow" sourceRef="start" targetRef="decide"/>
  <businessRuleTask id="decide" camunda:decisionRef="fee"/></process></definitions>"""


def report(what: str, work: Callable[[], object], target: int) -> None:
    runs = target // 10
    rate = runs / min(repeat(work, timer=process_time, number=runs, repeat=5))
    print(f"{what}: {rate:,.0f}/s, target at least {target:,}: {verdict(rate >= target)}")


def fee_table() -> bytes:
    """100 rules of three cells, in the syntax that FEEL and SpiffWorkflow share. Both stop at the first match."""

    ids = count()

    def cells(tag: str, *texts: object) -> str:
        return "".join(f'<{tag} id="e{next(ids)}"><text>{text}</text></{tag}>' for text in texts)

    rules = (
        cells("inputEntry", f'"{country}"', f"&gt;= {band * 100}", f"&lt; {band * 100 + 100}")
        + cells("outputEntry", 10 * number + band)
        for number, country in enumerate(COUNTRIES)
        for band in range(10)
    )
    inputs = "".join(f'<input id="i{n}">{cells("inputExpression", name)}</input>' for n, name in enumerate(COLUMNS))
    return f"""<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="fees"><decision id="fee">
        <decisionTable id="table" hitPolicy="POLICY">{inputs}<output id="o" name="fee"/>
        {"".join(f'<rule id="r{n}">{rule}</rule>' for n, rule in enumerate(rules))}
        </decisionTable></decision></definitions>""".encode()


def compare_with_spiff() -> None:
    """Each rule is hit once. SpiffWorkflow's UNIQUE stops at the first match, so it is set against our FIRST."""
    cases = [{"country": country, "amount": amount} for country in COUNTRIES for amount in range(50, 1000, 100)]
    parser = CamundaParser()
    parser.add_bpmn_str(PROCESS)
    parser.add_dmn_str(fee_table().replace(b"POLICY", b"UNIQUE"))
    task = BpmnWorkflow(parser.get_spec("p")).get_next_task(spec_name="decide")

    def theirs(case: Variables) -> object:
        task.data = case
        return task.task_spec.dmnEngine.result(task)["fee"]

    def seconds(decide: Callable[[Variables], object], runs: int) -> float:
        assert [decide(case) for case in cases] == list(range(100))
        times = repeat(lambda: list(map(decide, cases)), timer=process_time, number=runs, repeat=5)
        return min(times) / runs / len(cases)

    spiff_s = seconds(theirs, 1)
    for policy in ("FIRST", "UNIQUE"):
        [decision] = read_decisions("fees.dmn", fee_table().replace(b"POLICY", policy.encode()))
        ours_s = seconds(lambda case: decision.evaluate(case).result, 20)  # noqa: B023
        print(
            f"a table of 100 rules, {policy}: {ours_s * 1e6:,.0f} µs, SpiffWorkflow {spiff_s * 1e6:,.0f} µs: "
            f"{spiff_s / ours_s:.0f} times as fast, target at least {TIMES_SPIFF_MIN}: "
            + verdict(spiff_s / ours_s >= TIMES_SPIFF_MIN)
        )


def main() -> None:
    for text, target in RATES_MIN.items():
        report(text, partial(compile_condition(text), SCOPE), target)
    compare_with_spiff()
    report("dumps of 39 values", partial(dumps, STORED), STORAGE_RATE_MIN)
    report("loads of 39 values", partial(loads, dumps(STORED)), STORAGE_RATE_MIN)


if __name__ == "__main__":
    main()

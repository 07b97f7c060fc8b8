"""The cost of stepping with a load and a save at each wait, beside stock SpiffWorkflow, and how it grows."""

import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import pairwise

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer

from benchmarks import verdict
from bpmn.diagram import Process, read_diagram
from bpmn.dmn import Decision, read_decisions
from bpmn.engine import Stepper, step
from bpmn.engine.commands import Complete, Start
from bpmn.engine.effects import Effect, JobCreated, ProcessEnded, TaskCreated
from bpmn.feel import Variables, dumps, to_json

NOW = datetime(2027, 1, 4, tzinfo=UTC)
TRANSACTION: Variables = {"id": "t-000123", "card": "4711", "terminal": "815", "amount": Decimal("57.16")}
FEATURES: Variables = {"features": {f"card_amount_mean_{days}d": Decimal(days * 137) / 100 for days in range(1, 33)}}
RESULTS: dict[str, Variables] = {"features": FEATURES, "score": {"score": Decimal("0.03")}}
TABLE = b"""<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="d" name="d" namespace="d">
<decision id="triage" name="triage"><decisionTable hitPolicy="FIRST">
<input id="i"><inputExpression typeRef="number"><text>score</text></inputExpression></input><output name="verdict"/>
<rule id="a"><inputEntry><text>>= 0.9</text></inputEntry><outputEntry><text>"decline"</text></outputEntry></rule>
<rule id="b"><inputEntry><text>>= 0.5</text></inputEntry><outputEntry><text>"review"</text></outputEntry></rule>
<rule id="c"><inputEntry><text>-</text></inputEntry><outputEntry><text>"approve"</text></outputEntry></rule>
</decisionTable></decision></definitions>"""


def node(kind: str, name: str, extension: str = "", inside: str = "", attributes: str = "") -> str:
    return f'<{kind} id="{name}" {attributes}><extensionElements>{extension}</extensionElements>{inside}</{kind}>'


def flow(source: str, target: str, condition: str = "") -> str:
    inside = condition and f"<conditionExpression>{condition}</conditionExpression>"
    return f'<sequenceFlow id="{source}-{target}" sourceRef="{source}" targetRef="{target}">{inside}</sequenceFlow>'


def chain(*names: str) -> str:
    return "".join(flow(*pair) for pair in pairwise(names))


def job(name: str, inside: str = "") -> str:
    return node("serviceTask", name, f'<zeebe:taskDefinition type="{name}"/>', inside)


def diagram(*parts: str) -> bytes:
    return (
        '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" '
        'xmlns:zeebe="http://camunda.org/schema/zeebe/1.0"><process id="p" isExecutable="true">'
        f'<startEvent id="start"/><endEvent id="end"/>{"".join(parts)}</process></definitions>'
    ).encode()


def fraud_flow(stock: bool) -> bytes:
    """Stock SpiffWorkflow waits at user tasks, and gets a one-line script for the table, which flatters it."""
    script = "<script>verdict = 'decline' if score >= 0.9 else 'review' if score >= 0.5 else 'approve'</script>"
    table = '<zeebe:calledDecision decisionId="triage" resultVariable="verdict"/>'
    return diagram(
        *(node("userTask", name) if stock else job(name) for name in ("features", "score")),
        node("scriptTask", "triage", inside=script) if stock else node("businessRuleTask", "triage", table),
        node("exclusiveGateway", "route", attributes='default="route-flagged"'),
        node("endEvent", "flagged"),
        chain("start", "features", "score", "triage", "route", "flagged"),
        flow("route", "end", 'verdict == "approve"' if stock else '=verdict = "approve"'),
    )


def line(length: int, wait_every: int) -> bytes:
    names = [f"t{number}" for number in range(length)]
    tasks = (node("task" if number % wait_every else "userTask", name) for number, name in enumerate(names))
    return diagram(*tasks, chain("start", *names, "end"))


def diamonds(count: int) -> bytes:
    parts, last = [], "start"
    for number in range(count):
        fork, join, left, right = (f"{part}{number}" for part in ("fork", "join", "left", "right"))
        parts += [node("parallelGateway", fork), node("parallelGateway", join), job(left), job(right)]
        parts += [chain(last, fork, left, join), chain(fork, right, join)]
        last = join
    return diagram(*parts, flow(last, "end"))


def loop(rounds: int) -> bytes:
    return diagram(
        node("scriptTask", "add", '<zeebe:script expression="=n + 1" resultVariable="n"/>'),
        node("exclusiveGateway", "again", attributes='default="again-end"'),
        chain("start", "add", "again", "end"),
        flow("again", "add", f"={rounds} > n"),
    )


def multi_instance(items: int) -> bytes:
    settings = f'inputCollection="=for i in 1..{items} return i" inputElement="item"'
    extension = f'<zeebe:loopCharacteristics {settings} outputCollection="all" outputElement="=item"/>'
    return diagram(
        job("each", node("multiInstanceLoopCharacteristics", "many", extension)), chain("start", "each", "end")
    )


class OneProcess:
    def __init__(self, xml: bytes) -> None:
        [self.only] = read_diagram("benchmark.bpmn", xml).processes
        [self.table] = read_decisions("triage.dmn", TABLE)

    def process(self, version: int) -> Process:
        return self.only

    def find_process(self, key: str, caller: int) -> None:
        return None

    def find_decision(self, key: str, caller: int) -> Decision:
        return self.table

    def find_calendar(self, key: str, caller: int) -> None:
        return None


def completions(effects: list[Effect]) -> list[Complete]:
    waits = (effect for effect in effects if isinstance(effect, JobCreated | TaskCreated))
    return [Complete(wait.token, RESULTS.get(wait.element, {})) for wait in waits]


def run_ours(catalog: OneProcess) -> None:
    result = step(None, Start(1, TRANSACTION | {"n": 0}), NOW, catalog)
    waiting = completions(result.effects)
    while waiting:
        result = step(result.snapshot, waiting.pop(), NOW, catalog)
        waiting += completions(result.effects)
    assert isinstance(result.effects[-1], ProcessEnded)


def run_in_batches(catalog: OneProcess) -> None:
    first = step(None, Start(1), NOW, catalog)
    snapshot, waiting, effects = first.snapshot, completions(first.effects), first.effects
    while waiting:
        stepper = Stepper(snapshot, NOW, catalog)
        effects = [effect for command in waiting[:500] for effect in stepper.step(command)]
        snapshot, waiting = stepper.save(), waiting[500:] + completions(effects)
    assert isinstance(effects[-1], ProcessEnded)


def stock_runner(xml: bytes) -> Callable[[], None]:
    parser = BpmnParser()
    parser.add_bpmn_str(xml)
    spec, serializer = parser.get_spec("p"), BpmnWorkflowSerializer()
    given, results = json.loads(to_json(TRANSACTION)), json.loads(to_json(RESULTS))

    def run() -> None:
        workflow = BpmnWorkflow(spec)
        workflow.task_tree.data.update(given)
        while True:
            workflow.do_engine_steps()
            saved = serializer.serialize_json(workflow)
            if workflow.is_completed():
                return
            workflow = serializer.deserialize_json(saved)
            task = workflow.get_next_task(state=TaskState.READY)
            task.data.update(results.get(task.task_spec.name, {}))
            task.run()

    return run


def cpu_ms(run: Callable[[], None], times: int = 1) -> float:
    """The best of five rounds; the first also warms the caches."""

    def one_round() -> float:
        began = time.process_time()
        for _ in range(times):
            run()
        return (time.process_time() - began) * 1000 / times

    return min(one_round() for _ in range(5))


def report(figure: str, target: str, is_met: bool) -> None:
    print(f"{figure}; target {target}: {verdict(is_met)}")


def beside_stock(name: str, ours: bytes, stock: bytes, factor: int) -> None:
    our_ms, stock_ms = cpu_ms(partial(run_ours, OneProcess(ours)), 200), cpu_ms(stock_runner(stock), 5)
    figure = f"{name}: {our_ms:.3f} ms, stock {stock_ms:.1f} ms, {stock_ms / our_ms:.0f} times cheaper"
    report(figure, f"{factor} times", stock_ms / our_ms >= factor)


def growth(name: str, make: Callable[[int], bytes], size: int, run: Callable[[OneProcess], None] = run_ours) -> None:
    small, large = (cpu_ms(partial(run, OneProcess(make(count)))) for count in (size // 10, size))
    figure = f"{name} of {size // 10:,} and {size:,}: {small:.1f} and {large:.1f} ms, {large / small:.1f} times"
    report(figure, "linear (at most 15 times)", large / small <= 15)


def snapshot_size() -> None:
    snapshot = step(None, Start(1, TRANSACTION, "4711"), NOW, OneProcess(fraud_flow(stock=False))).snapshot
    size = len(snapshot) - len(dumps(TRANSACTION))
    report(f"a waiting instance of the fraud flow: {size} bytes beside its variables", "under 2 KB", size < 2000)


def main() -> None:
    beside_stock("fraud flow", fraud_flow(stock=False), fraud_flow(stock=True), 10)
    beside_stock("50 elements, 10 of them waits", line(48, 5), line(48, 5), 25)
    growth("loops", loop, 10_000)
    growth("multi-instances, completed 500 jobs at a time,", multi_instance, 10_000, run_in_batches)
    growth("parallel diamonds", diamonds, 20)
    growth("lines of tasks", partial(line, wait_every=1), 2000)
    snapshot_size()


if __name__ == "__main__":
    main()

"""How long a designer waits: for a large diagram to be checked and deployed, and for `lint` from a cold start."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks import verdict
from benchmarks.harness import scratch_home
from tests.support.cli import Casewright
from tests.support.diagrams import after, process

ELEMENTS, RUNS, TARGET_S = 500, 5, 1.0


def long(key: str) -> bytes:
    """Blocks of ten: a script, a choice, and a job beside a task with a deadline."""
    diagram = process(key)
    for n in range(ELEMENTS // 10):
        diagram.script(f"sum{n}", f"=amount + {n}", f"total{n}").exclusive(f"if{n}").otherwise().to(f"merge{n}")
        diagram.at(f"if{n}").when(f"=total{n} > 100").parallel(f"fork{n}").service_task(f"job{n}").to(f"join{n}")
        diagram.at(f"fork{n}").user_task(f"task{n}", on_timeout=after("P1D").to(f"done{n}")).exclusive(f"done{n}")
        diagram.parallel(f"join{n}").exclusive(f"merge{n}")
    return bytes(diagram.end().xml())


def wide(key: str, split: str) -> bytes:
    """Branches that each make a choice, so there are far more ways through than could be tried."""
    diagram = process(key).add(split, "fork").at(None).add(split, "join").parallel("again").to("last")
    diagram.at("again").task("beside").parallel("last").end()
    for n in range(ELEMENTS // 4):
        diagram.at("fork").when(f"=wanted{n}" if split == "inclusiveGateway" else None).exclusive(f"if{n}")
        diagram.when(f"=amount > {n}").service_task(f"job{n}").exclusive(f"merge{n}").to("join")
        diagram.at(f"if{n}").otherwise().user_task(f"task{n}").to(f"merge{n}")
    return bytes(diagram.xml())


def report(label: str, runs: list[Callable[[], object]]) -> None:
    times_s = []
    for run in runs:
        began = time.perf_counter()
        run()
        times_s.append(time.perf_counter() - began)
    print(f"{label}: {median(times_s):.2f} s, at most {max(times_s):.2f} s ({verdict(median(times_s) <= TARGET_S)})")


def main() -> None:
    with scratch_home() as home:
        from orchestrator.examples import examples
        from orchestrator.solutions import deploy, from_files

        print(f"The median of {RUNS} runs; the target is {TARGET_S:.0f} s.")
        shapes: dict[str, Callable[[str], bytes]] = {
            "long": long,
            "parallel": partial(wide, split="parallelGateway"),
            "inclusive": partial(wide, split="inclusiveGateway"),
        }
        for name, shape in shapes.items():
            solutions = [from_files({f"{name}{n}.bpmn": shape(f"{name}{n}")}) for n in range(RUNS)]
            runs: list[Callable[[], object]] = [partial(deploy, each, topics=[]) for each in solutions]
            report(f"{ELEMENTS} elements, {name}, checked and deployed", runs)

        casewright, file = Casewright(home), examples()["card_fraud"] / "fraud_case.bpmn"
        report("lint on fraud_case.bpmn, in a new process", [partial(casewright, "lint", file)] * RUNS)


if __name__ == "__main__":
    main()

"""Cases that were recorded from Camunda 7, played against the pure engine."""

import gzip
import json
from collections import Counter
from decimal import Decimal

from bpmn.engine import effects as fx
from bpmn.engine.commands import Complete, SetVariables, Start, ThrowError
from tests.support.engine import Run, Shelf

OBSERVED = {"user_tasks": fx.TaskCreated, "external_tasks": fx.JobCreated, "timers": fx.TimerSet}
TARGETS = {
    "complete_user": fx.TaskCreated,
    "complete_external": fx.JobCreated,
    "bpmn_error": fx.JobCreated,
    "fire_timer": fx.TimerSet,
}


def read_cases(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line, parse_float=Decimal) for line in lines]


def replay(case, pick=0):
    """`pick` chooses among open items that share an element; no case depends on it."""
    shelf = Shelf(*(xml.encode() for xml in case["resources"].values()))
    run = Run(shelf).do(Start(shelf.find_process(case["process"], 0), case["variables"]))
    compare("the start", case["expect"], observe(run))
    for number, action in enumerate(case["steps"], 1):
        outcome = perform(run, action, pick)
        compare(f"step {number}", action["expect"], outcome | observe(run))
    completed = run.completed()
    compare("the end", case["completed"], {element: completed[element] for element in case["completed"]})


def compare(where, expected, actual):
    # As text, so that true is not 1.
    expected, actual = (json.dumps(side, sort_keys=True, default=float) for side in (expected, actual))
    assert actual == expected, f"after {where}: expected {expected}, got {actual}"


def observe(run):
    state = {name: Counter(wait.element for wait in run.open(kind)) for name, kind in OBSERVED.items()}
    state["incidents"] = [wait.cause for wait in run.open(fx.IncidentRaised)]
    state["variables"] = {} if run.ended else run.variables()
    return {"ended": run.ended} | {name: part for name, part in state.items() if part}


def perform(run, action, pick):
    values = action.get("variables", {})
    match action["do"]:
        case "message":
            waiting = [wait for wait in run.subscriptions("message", action["name"]) if wait.call == 0]
            if waiting:
                run.do(Complete(waiting[0].token, values))
            return {"accepted": bool(waiting)}
        case "signal":
            run.signal(action["name"])
        case "set_variable":
            run.do(SetVariables({action["name"]: action["value"]}))
        case verb:
            waits = run.open(TARGETS[verb], action["element"])
            for wait in waits if action.get("all") else [waits[pick]]:
                failed = verb == "bpmn_error"
                run.do(ThrowError(wait.token, action["code"], "", values) if failed else Complete(wait.token, values))
    return {}

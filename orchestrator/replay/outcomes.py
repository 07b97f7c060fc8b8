"""What came of instances. The stored history and a replay's database are read alike."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from msgspec import Struct

from bpmn import engine
from bpmn.diagram import Process
from bpmn.engine.effects import DecisionEvaluated, MessageSent
from bpmn.feel import loads, to_json
from orchestrator import catalog
from orchestrator.database import query
from orchestrator.learning.labels import WEIGHT
from orchestrator.processes import history
from orchestrator.processes.alerts import alerts_in
from orchestrator.processes.models import Incident, Instance, Job, Subscription, Task, Timer
from orchestrator.replay.period import Period, moment
from orchestrator.rules.times import to_us

FLAGS = "casewright:flags"
ENDED, WAITING, STOPPED, DERIVED = "ended", "waiting", "stopped", "derived"
LETTERS = {letter: kind for letter, kind in history.KINDS.items() if kind in (DecisionEvaluated, MessageSent)}


class Root(NamedTuple):
    id: int
    process: str
    version_id: int
    business_key: str
    start_key: str | None
    event: int | None
    end_element: str | None
    started_at: datetime
    ended_at: datetime | None


def twin_name(started_as: int | None, process: str, business_key: str) -> str:
    """What a root has in common with its twin on the other side. One with a recorded start goes by its live id."""
    return f"#{started_as}" if started_as else f"{process} {business_key}"


class Outcome(Struct, array_like=True, gc=False):
    decides: str | None
    """An event's type and id, or a start's name. None for what only follows from a decision, such as a case."""
    state: str
    place: str
    """The ids of its end, or of where it stands."""
    words: str
    values: dict[str, list[str]]
    """The results of each decision table, or a derived event's fields."""
    flags: str | None = None
    """The event that it singles out, by type and id."""
    about: str | None = None
    """The event behind it that no rule derived."""
    root: int | None = None
    name: str = ""
    process: str = ""
    tasks: dict[str, int] = {}
    """How many it gave to people, by process and element."""


def roots_in(instances: QuerySet[Instance]) -> list[Root]:
    return list(map(Root._make, instances.filter(call=0).order_by("id").values_list(*Root._fields)))


def outcomes_of(
    roots: Collection[Root], origins: Mapping[int, int], period: Period, is_replayed: bool = False
) -> Iterator[Outcome]:
    """Of those that belong to the period. `origins` gives the live id of each that has a recorded start."""
    deployed, ids = catalog.current(), [root.id for root in roots]
    processes = {id: catalog.process_of(deployed.version(id)) for id in {root.version_id for root in roots}}
    flagging = {id: flagging_ends(each) for id, each in processes.items()}
    events, facts = events_at([root.event for root in roots if root.event]), facts_of(ids)
    tasks, alerted = work_in(ids, period)
    standing = standing_of([root.id for root in roots if not root.ended_at])
    for root in roots:
        event, time_us, is_derived = events.get(root.event or 0, (None, None, False))
        if root.id in origins:
            belongs = True
        elif root.event and not root.start_key:
            belongs = time_us is not None and period.holds(time_us)
        elif root.id in alerted:
            belongs = alerted[root.id]
        elif root.event:
            belongs = time_us is not None and period.holds(time_us)
        else:
            belongs = is_replayed or period.began_us <= to_us(root.started_at) <= period.ended_us
        if belongs:
            name, end = twin_name(origins.get(root.id), root.process, root.business_key), root.end_element
            decides = name if root.id in origins else event if time_us and period.holds(time_us) else None
            state, place, words = standing.get(root.id) or (ENDED, end or "", name_of(processes[root.version_id], end))
            tables, has_alerted = ending_in(facts.get(root.id, ()))
            is_flagged = has_alerted or root.id in tasks or end in flagging[root.version_id]
            decides = None if is_derived else decides
            yield Outcome(
                *(decides, state, place, words, tables, decides if is_flagged else None, event),
                *(root.id, name, root.process, dict(tasks.get(root.id, {}))),
            )


def name_of(process: Process, element: str | None) -> str:
    return "Cancelled" if element is None else process.name_of(element)


def events_at(positions: list[int]) -> dict[int, tuple[str, int | None, bool]]:
    """The name and time of each, and whether a rule derived it."""
    sql = """SELECT e.position, e.type || ' ' || e.event_id, e.time_us, d.position FROM orchestrator_event e
             LEFT JOIN orchestrator_derivation d ON d.position = e.position WHERE e.position = ANY(%s)"""
    return {
        position: (name, time_us, derived is not None) for position, name, time_us, derived in query(sql, positions)
    }


def flagging_ends(process: Process) -> list[str]:
    return process.properties.get(FLAGS, "").replace(",", " ").split()


def facts_of(roots: list[int]) -> dict[int, list[Struct]]:
    """Their decisions and messages. Other steps are not even decoded."""
    found: dict[int, list[Struct]] = defaultdict(list)
    sql = "SELECT root_id, facts FROM orchestrator_step WHERE root_id = ANY(%s) AND (facts LIKE %s OR facts LIKE %s)"
    for root, facts in query(f"{sql} ORDER BY root_id, id", roots, *(f'%["{letter}",%' for letter in LETTERS)):
        found[root] += [LETTERS[row[0]](*row[1:]) for row in loads(facts) if row[0] in LETTERS]
    return found


def ending_in(facts: Iterable[Struct]) -> tuple[dict[str, list[str]], bool]:
    """The results of an instance's tables, and whether it has sent an alert. A spot check is none."""
    tables: dict[str, list[str]] = {}
    has_alerted = False
    for fact in facts:
        if isinstance(fact, DecisionEvaluated):
            tables.setdefault(fact.decision, []).append(to_json(fact.result))
        elif isinstance(fact, MessageSent):
            alert = fact.variables.get("alert")
            has_alerted |= "alert" in fact.variables and not (isinstance(alert, dict) and alert.get(WEIGHT))
    return tables, has_alerted


def work_in(roots: list[int], period: Period) -> tuple[dict[int, Counter[str]], dict[int, bool]]:
    """The tasks of each case; and for each that has alerts, whether any is of the period."""
    sql = """SELECT t.root_id, i.process || ' ' || t.element, t.ended_at IS NULL OR t.ended_at >= %s
             FROM orchestrator_task t JOIN orchestrator_instance i ON i.id = t.instance_id WHERE t.root_id = ANY(%s)"""
    tasks: dict[int, Counter[str]] = defaultdict(Counter)
    for root, place, was_open in query(sql, moment(period.began_us), roots):
        tasks[root][place] += bool(was_open)
    alerted = {}
    for root, snapshot in query("SELECT id, snapshot FROM orchestrator_instance WHERE id = ANY(%s)", list(tasks)):
        alerts = alerts_in(engine.variables(snapshot))
        if times := [alert.time for alert in (alerts.all if alerts else ()) if isinstance(alert.time, datetime)]:
            alerted[root] = any(period.holds(to_us(time)) for time in times if time.tzinfo)
    return tasks, alerted


def standing_of(roots: list[int]) -> dict[int, tuple[str, str, str]]:
    """The state, place and words of running instances. Work speaks before the events that would interrupt it."""
    deployed, found = catalog.current(), dict.fromkeys(roots, (WAITING, "", "Waits"))
    kinds = (
        (Timer, WAITING, ""),
        (Subscription, WAITING, ""),
        (Job, WAITING, ""),
        (Task, WAITING, "AND w.ended_at IS NULL"),
        (Incident, STOPPED, "AND w.resolved_at IS NULL"),
    )
    for model, state, is_open in kinds if roots else ():
        cause = "w.cause" if model is Incident else "''"
        sql = f"""SELECT w.root_id, i.version_id, w.element, {cause} FROM {model._meta.db_table} w
                  JOIN orchestrator_instance i ON i.id = w.instance_id WHERE w.root_id = ANY(%s) {is_open}"""
        for root, version, element, why in query(f"{sql} ORDER BY w.element", roots):
            name = name_of(catalog.process_of(deployed.version(version)), element)
            found[root] = state, element, f"Incident at {name}: {why[:200]}" if why else f"Waits at {name}"
    return found

"""Driving processes from a test: the real engine, storage and handlers, on a clock that the test moves."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from django.db.models import Min, Model

from bpmn.errors import NotFound
from bpmn.feel import Variables, from_python
from orchestrator import clock, monitors, processes, solutions
from orchestrator.events import log_events, stored
from orchestrator.events.models import Delivery
from orchestrator.processes import apply_one, history, leases, models
from orchestrator.processes.instances import variables_of
from orchestrator.rules.times import DEFAULT_ZONE
from workers.embedded import drain
from workers.handlers import Handler, load_handlers
from workers.rule_functions import functions_for
from workers.runner import LEASE

START = datetime(2030, 1, 7, 9, tzinfo=UTC)


class Rig:
    """After each action it runs the handlers, and returns when everything waits again."""

    def __init__(self, handlers: Mapping[str, Handler] | None = None) -> None:
        self.now = START
        self.handlers = dict(load_handlers() if handlers is None else handlers)
        self.watchers = monitors.Watchers(functions_for, monitors.ticks.exact_time_us)

    def deploy(self, solution: str | Path | Mapping[str, bytes]) -> solutions.Deployed:
        """A path, a shipped example's name, or files by name."""
        if isinstance(solution, Mapping):
            return solutions.deploy(solutions.from_files(solution))
        return solutions.deploy(solutions.find_solution(str(solution)))

    def serve(self, topic: str, function: Callable[..., Any], batch: int | None = None) -> None:
        """Stand in for a topic's handler."""
        self.handlers[topic] = Handler(topic, function, batch)

    def start(self, process: str, /, business_key: str = "", **variables: object) -> "Run":
        return Run(self, self.do(processes.StartProcess(process, from_python(variables), business_key)).instance)

    def send(self, message: str, key: str = "", /, **variables: object) -> "Run | None":
        """Returns the instance that took it, or None if it is held."""
        instance = self.do(processes.SendMessage(message, key, from_python(variables))).instance
        return instance and Run(self, instance)

    def log(self, type: str, /, **fields: object) -> "Run | None":
        """Log an event, by default at the rig's time. Returns the instance that it started, if any."""
        [logged] = log_events([from_python({"type": type, "time": self.now} | fields)])
        if isinstance(logged, Exception):
            raise logged
        self.settle()
        instance = models.Instance.objects.filter(event=logged.position).first()
        return Run(self, instance.id) if instance else None

    def events(self, type: str) -> list[Variables]:
        """Those of a type, sent or derived, in the order of the log."""
        logged = stored.between(0, monitors.log_end(), [type])
        return [event.as_variables(DEFAULT_ZONE) for event, _ in logged]

    def runs(self, process: str) -> list["Run"]:
        ids = models.Instance.objects.filter(process=process).order_by("id").values_list("id", flat=True)
        return [Run(self, id) for id in ids]

    def advance(self, **duration: float) -> None:
        """Let time pass, such as `hours=4`. Each timer and retry on the way happens at its own time."""
        self.advance_to(self.now + timedelta(**duration))

    def advance_to(self, until: datetime) -> None:
        while self.now < until:
            columns: dict[type[Model], str] = dict.fromkeys([models.Timer, models.Trigger, models.Task], "due")
            columns |= dict.fromkeys([models.Job, Delivery], "available_at")
            coming = (
                model._default_manager.filter(**{f"{column}__gt": self.now}).aggregate(first=Min(column))["first"]
                for model, column in columns.items()
            )
            self.now = min([until, *filter(None, coming), *monitors.ticks.coming_after(self.now)])
            self.settle()

    def do(self, command: processes.Command) -> Any:
        result = apply_one(command)
        self.settle()
        return result

    def settle(self) -> None:
        with self.watchers:
            drain(self.handlers, self.watchers)


@dataclass(frozen=True)
class Run:
    """An instance, read afresh for each question."""

    rig: Rig
    id: int

    @property
    def variables(self) -> Variables:
        return variables_of(self.stored())

    def ended_at(self) -> str | None:
        """The id of its end event."""
        return self.stored().end_element

    def waiting_at(self) -> set[str]:
        return set(self.path().active)

    def path(self) -> history.Path:
        instance = self.stored()
        return history.path_in(history.steps_of(instance.tree), instance.call)

    def incidents(self) -> list[models.Incident]:
        return list(models.Incident.objects.filter(root=self.stored().tree, resolved_at=None).order_by("id"))

    def complete(self, element: str, /, **variables: object) -> None:
        """Complete the oldest open task or job of an element, here or in a called process."""
        here = {"root": self.stored().tree, "element": element}
        if task := models.Task.objects.filter(**here, state=models.State.ACTIVE).order_by("id").first():
            self.rig.do(processes.CompleteTask(task.id, from_python(variables)))
        elif (job := models.Job.objects.filter(**here).order_by("id").first()) and leases.claim(
            job.topic, "rig", 1, LEASE, [job.id]
        ):
            self.rig.do(processes.CompleteJob(job.id, "rig", variables=from_python(variables)))
        else:
            raise NotFound(f"{element} has no open task or job; the instance waits at {sorted(self.waiting_at())}")

    def stored(self) -> models.Instance:
        return models.Instance.objects.get(id=self.id)


@contextmanager
def running_rig() -> Iterator[Rig]:
    rig = Rig()
    with clock.following(lambda: rig.now):
        yield rig

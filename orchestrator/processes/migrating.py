"""Moving instances to another version. Their tasks, jobs, timers and incidents stay the rows that they were."""

from collections.abc import Callable, Mapping
from functools import cache

from bpmn.engine import commands as orders
from bpmn.engine.effects import ProcessMigrated
from bpmn.engine.surgery.migrating import faults_of, mapping_by_id
from bpmn.errors import Blocked, Conflict, NotFound
from orchestrator.catalog import Catalog, process_of
from orchestrator.catalog.models import Kind, Version
from orchestrator.database import query, update_rows
from orchestrator.people.actors import Role
from orchestrator.processes.commands import MigrateInstance, MigrationPlan
from orchestrator.processes.instances import locked_places
from orchestrator.processes.models import Incident, Instance, Job, Subscription, Task, Timer
from orchestrator.processes.task_four_eyes import lost_track
from orchestrator.processes.wave import Wave
from orchestrator.processes.writes import InstanceRow


def full_mapping(catalog: Catalog, plan: MigrationPlan) -> dict[str, str]:
    """Refuses a plan that names what is not there."""
    versions = catalog.version(plan.source), catalog.version(plan.target)
    if any(version.kind != Kind.PROCESS for version in versions):
        raise NotFound("a migration goes from one version of a process to another")
    source, target = map(process_of, versions)
    if faults := faults_of(source, target, plan.mapping):
        raise Blocked(faults)
    return (mapping_by_id(source, target) if plan.by_id else {}) | plan.mapping


def revision_for(catalog: Catalog, target: Version) -> int:
    """The last at which it was the newest, so that an instance takes the forms and decisions that went with it."""
    successor = Version.objects.filter(kind=Kind.PROCESS, key=target.key, number__gt=target.number).order_by("number")
    return next((int(version.deployment_id) - 1 for version in successor[:1]), catalog.revision)


def desk(wave: Wave, commands: list[MigrateInstance]) -> Callable[[MigrateInstance], None]:
    place_of = locked_places(wave, commands)
    revision_of = cache(lambda target: revision_for(wave.catalog, target))
    rewrites = Rewrites()
    wave.beforehand.append(rewrites.write_instances)
    wave.beforehand.append(rewrites.write_tasks)
    wave.afterwards.append(rewrites.write_waits)

    def migrate(command: MigrateInstance) -> None:
        command.actor.require(Role.SERVICE)
        (root, call), plan = place_of(command), command.plan
        mapping, target = full_mapping(wave.catalog, plan), wave.catalog.version(plan.target)
        instance = wave.running(root, call)
        if instance.version_id != plan.source:
            actual = wave.catalog.version(instance.version_id)
            raise Conflict(
                f"the instance {command.id} is on version {actual.number} of {actual.key}, not on the plan's source"
            )
        source = wave.catalog.version(plan.source)
        if lost := list(lost_track(instance.id, process_of(source), process_of(target), mapping)):
            raise Blocked(lost)
        if instance.process != target.key:
            check_keys_are_free(instance, target.key, rewrites)
        order = orders.Migrate(target.id, mapping, frozenset(plan.renewed), call)
        # A tree looks up its decisions at one revision, which a called instance may only move forward.
        revision = revision_of(target)
        with wave.at_revision(root, max(revision, wave.roots[root].revision) if call else revision):
            noted = {
                "source": source.number,
                "target": target.number,
                "mapping": renames(mapping),
            }
            done = wave.step(root, order, command, **noted)
        instance.process, instance.version_id = target.key, target.id
        instance.revision = revision
        rewrites.add(root, instance, next(each for each in done if isinstance(each, ProcessMigrated)), renames(mapping))

    return migrate


def renames(mapping: Mapping[str, str]) -> dict[str, str]:
    return {old: new for old, new in mapping.items() if old != new}


def check_keys_are_free(instance: InstanceRow, process: str, rewrites: "Rewrites") -> None:
    """Another process may have its own instance for the same key."""
    rewrites.write_instances()
    there = Instance.objects.filter(process=process)
    request = Instance.objects.filter(id=instance.id).values("request_id")
    if instance.start_key and there.filter(start_key=instance.start_key, ended_at=None).exists():
        raise Blocked([f"{process} has an active instance for the key {instance.start_key!r} already"])
    if there.filter(request_id__in=request).exists():
        raise Blocked([f"{process} has an instance that was started with the same id already"])


class Rewrites:
    def __init__(self) -> None:
        self.instances: dict[int, InstanceRow] = {}
        self.elements: dict[tuple[int, int], str] = {}
        self.labels: dict[tuple[int, int], tuple[str, str | None]] = {}
        self.renamed: dict[int, list[tuple[int, dict[str, str]]]] = {}
        """By root: an instance, and its elements' new ids."""

    def add(self, root: int, instance: InstanceRow, migrated: ProcessMigrated, renamed: dict[str, str]) -> None:
        self.instances[instance.id] = instance
        self.elements |= {(root, token): element for token, element in migrated.moved}
        self.labels |= {(root, token): (name, form) for token, name, form in migrated.tasks}
        if renamed:
            self.renamed.setdefault(root, []).append((instance.id, renamed))

    def write_instances(self) -> None:
        rows = [(row.process, row.version_id, row.revision, row.id) for row in self.instances.values()]
        update_rows(Instance, ("process", "version_id", "revision"), rows)
        self.instances.clear()

    def write_waits(self) -> None:
        if self.elements:
            for model in (Job, Timer, Subscription, Incident):
                found = rows_of(model._meta.db_table, self.elements)
                update_rows(model, ("element",), [(self.elements[token], id) for id, token in found])

    def write_tasks(self) -> None:
        """Finished ones are renamed too, as four-eyes looks them up by their element."""
        if self.renamed:
            sql = "SELECT id, root_id, instance_id, element, four_eyes FROM orchestrator_task WHERE root_id = ANY(%s)"
            rows = []
            for id, root, instance, element, four_eyes in query(sql, list(self.renamed)):
                ids = [element, *four_eyes.split()]
                for renamed in (renamed for migrated, renamed in self.renamed[root] if migrated == instance):
                    ids = [renamed.get(each, each) for each in ids]
                rows.append((ids[0], " ".join(ids[1:]), id))
            update_rows(Task, ("element", "four_eyes"), rows)
        if self.labels:
            found = rows_of(Task._meta.db_table, self.labels)
            update_rows(Task, ("name", "form"), [(*self.labels[token], id) for id, token in found])


def rows_of(table: str, tokens: Mapping[tuple[int, int], object]) -> list[tuple[int, tuple[int, int]]]:
    rows = query(f"SELECT id, root_id, token FROM {table} WHERE root_id = ANY(%s)", list({root for root, _ in tokens}))
    return [(id, (root, token)) for id, root, token in rows if (root, token) in tokens]

"""Erasing one subject. Its own instances, events and messages go whole; elsewhere its name is blotted out.

Each transaction is small, and what is left can be found again. So an erasure that was interrupted is simply repeated.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any, get_args

from django.db.models import Exists, Model, OuterRef, Q

from bpmn.diagram import Process
from bpmn.engine.effects import WaitKind
from bpmn.errors import Conflict, Rejection
from orchestrator import catalog, clock
from orchestrator.audit.log import record
from orchestrator.cases.models import AttachmentContent
from orchestrator.catalog.models import Blob, Deployment, File, ModelVersion, Version
from orchestrator.database import query, transactional
from orchestrator.documents.models import DocumentDraft
from orchestrator.events.models import Event, Filing
from orchestrator.monitors.forgetting import erase_events
from orchestrator.people.actors import Actor, Role
from orchestrator.people.models import Identity, User
from orchestrator.processes import CancelInstance, apply
from orchestrator.processes.models import Instance
from orchestrator.processes.models.links import Link
from orchestrator.reports.conditions import equal_to
from orchestrator.reports.figures import versions_of
from orchestrator.reports.following import catch_up, lock_reports
from orchestrator.reports.models import Stay, Term, Trace
from orchestrator.reports.terms import Kind, declared_fields, digest
from orchestrator.retention.deleting import delete_trees, dependants
from orchestrator.retention.mentions import MESSAGES, Table, tables
from orchestrator.retention.subjects import DISTINCT_LENGTH, ERASED, Subject
from orchestrator.streams.models import SetAside
from orchestrator.tables.records import chunks

batches = partial(chunks, size=200)
# Work goes on meanwhile, and may copy the subject to a table that has been searched.
PASSES_MAX = 3
INDEXES = (Link, Term, Trace, Stay)
DELETED_WHOLE = (*MESSAGES, DocumentDraft)
BEYOND_REACH: dict[type[Model], str] = {
    AttachmentContent: "files of other cases",
    **dict.fromkeys((Blob, File, Version, ModelVersion, Deployment), "deployed files"),
    **dict.fromkeys((User, Identity), "user accounts"),
}


@dataclass
class Findings:
    """What an erasure would do, or has done. The counts are by a plural, such as "notes"."""

    deleted: Counter[str] = field(default_factory=Counter)
    blotted: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)
    """What still names the subject afterwards, and needs a person's decision."""
    running: list[int] = field(default_factory=list)
    """Those of the subject's own instances that have not ended."""

    roots: list[int] = field(default_factory=list)
    rows: dict[type[Model], list[Any]] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.deleted or self.blotted)


def preview(subject: Subject, by: Actor) -> Findings:
    by.require(Role.ADMIN)
    check_not_structural(subject)
    catch_up()
    found = Findings()
    positions = search(next(table for table in tables() if table.model is Event), subject, found)
    # A tombstone keeps its id, which may hold the subject.
    for batch in batches(positions):
        found.rows.setdefault(Event, []).extend(
            Event.objects.filter(pk__in=batch).exclude(time_us=None).values_list("pk", flat=True)
        )
        ids = Event.objects.filter(pk__in=batch).values_list("event_id", flat=True)
        found.left["ids of erased events"] += sum(map(subject.is_in, ids))
    found.deleted["events"] = len(found.rows.get(Event, ()))
    own = count_own(subject, positions, found)
    for table in tables():
        gone = set(positions) if table.model is Filing else own
        if table.model is not Event and (keys := search(table, subject, found, but_for=gone)):
            if table.model in BEYOND_REACH:
                found.left[BEYOND_REACH[table.model]] += len(keys)
                continue
            found.rows[table.model] = keys
            counts = found.deleted if table.model in (*DELETED_WHOLE, SetAside) else found.blotted
            counts[plural(table.model)] += len(keys)
    found.deleted, found.left = +found.deleted, +found.left
    return found


def search(table: Table, subject: Subject, found: Findings, but_for: Collection[int] = ()) -> list[Any]:
    keys, doubtful = table.mentioning(subject, but_for)
    if table.model not in INDEXES:
        found.left[f"{BEYOND_REACH.get(table.model) or plural(table.model)} that may mean it"] += doubtful
    return keys


def count_own(subject: Subject, positions: list[int], found: Findings) -> set[int]:
    """Returns the ids of the subject's instances, with those that they call."""
    roots = Instance.objects.filter(root=None).values_list("id", flat=True)
    ids = {*roots.filter(business_key=subject.name), *roots.filter(start_key=subject.name)}
    naming = Term.objects.filter(name__in=[digest(name) for name in subject.fields]).values_list("instance", flat=True)
    if subject.is_ambiguous:
        # The order 42 is not the customer 42's if it names another, nor is what the event 42 has started.
        namesakes = Event.objects.filter(pk=OuterRef("event"), event_id=subject.name)
        for batch in batches(list(ids)):
            ids.difference_update(roots.filter(Exists(namesakes), id__in=batch))
            ids.difference_update(naming.filter(instance__in=batch).exclude(kind=Kind.NULL))
    ids.update(roots.filter(id__in=naming.filter(as_term(subject))))
    for batch in batches(positions):
        ids.update(roots.filter(event__in=batch))
    found.roots = sorted(ids)
    for batch in batches(found.roots):
        called = list(Instance.objects.filter(root__in=batch).values_list("id", flat=True))
        ids.update(called)
        found.running += roots.filter(id__in=batch, ended_at=None).order_by("id")
        found.deleted["instances"] += len(batch) + len(called)
        for dependant in dependants():
            if dependant.model not in (*INDEXES, AttachmentContent):
                sql = f"SELECT count(*) FROM {dependant.model._meta.db_table} WHERE {dependant.where()}"
                found.deleted[plural(dependant.model)] += query(sql, [*batch, *called])[0][0]
    return ids


def erase(subject: Subject, by: Actor, reason: str = "", cancel_running: bool = False) -> Findings:
    done, found = Findings(), preview(subject, by)
    if found.running and not cancel_running:
        listed = ", ".join(map(str, found.running[:10])) + (", …" if len(found.running) > 10 else "")
        raise Conflict(
            f"instances of this subject are still running ({listed}); let them end, or choose to cancel them"
        )
    # First, so that an interrupted erasure is on record too.
    counts = {"deleted": dict(found.deleted), "blotted": dict(found.blotted), "cancelled": len(found.running)}
    transactional(record)(by.name, "EraseSubject", "one subject", subject.blotted(reason), **counts)
    for _ in range(PASSES_MAX):
        if found.is_empty or (found.running and not cancel_running):
            break
        carry_out(subject, found, by)
        done.deleted += found.deleted
        done.blotted += found.blotted
        done.running += found.running
        found = preview(subject, by)
    arrived = found.deleted.total() + found.blotted.total()
    done.left = found.left + Counter({"rows that arrived meanwhile; erase again": arrived})
    return done


def carry_out(subject: Subject, found: Findings, by: Actor) -> None:
    # Before the instances, whose end would let these start new ones.
    for model in DELETED_WHOLE:
        for batch in batches(found.rows.get(model, [])):
            transactional(model._base_manager.filter(pk__in=batch).delete)()
    # Others' messages may be held until they end.
    for batch in batches(found.running):
        apply([CancelInstance(id, reason="erasure", actor=by) for id in batch])
    catch_up()
    for batch in batches(found.roots):
        delete_trees(batch)
    # After the instances, which are found by them.
    for batch in batches(found.rows.get(Event, [])):
        erase_events(batch)
    for table in tables():
        if table.model not in (*DELETED_WHOLE, Event):
            for batch in batches(found.rows.get(table.model, [])):
                blot(table, batch, subject, by)


@transactional
def blot(table: Table, keys: Sequence[Any], subject: Subject, by: Actor) -> None:
    lock_reports()
    rows = table.model._base_manager.filter(pk__in=keys)
    if table.owner and table.model is not Filing:
        owners = Instance.objects.filter(id__in=list(rows.values_list(table.owner, flat=True)))
        roots = list({root or id for id, root in owners.values_list("id", "root")})
        query("SELECT id FROM orchestrator_instance WHERE id = ANY(%s) ORDER BY id FOR UPDATE", roots)
    if table.model in INDEXES:
        rows.delete()
    elif table.model is SetAside:
        # The row stays, so that a redelivery adds nothing.
        rows.filter(outcome=None).update(outcome=SetAside.Outcome.DISCARDED, settled_at=clock.now(), settled_by=by.name)
        rows.update(key=None, value=b"", record_id=None, reason=ERASED)
    else:
        for row in rows.select_for_update():
            if changed := table.blotted(row, subject):
                rows.filter(pk=row.pk).update(**changed)
        if table.model is Instance and subject.fields:
            delete_terms(subject, keys)


def delete_terms(subject: Subject, roots: Sequence[int]) -> None:
    """Those of the named fields. They may hold a number, which no search for text finds."""
    declared = {name for process in processes() for name in declared_fields(process)}
    names = [digest(name) for name in declared | subject.fields if name.rpartition(".")[2] in subject.fields]
    trees = Instance.objects.filter(Q(id__in=roots) | Q(root__in=roots))
    Term.objects.filter(as_term(subject), name__in=names, instance__in=trees).delete()


def as_term(subject: Subject) -> Q:
    is_number = subject.name.isascii() and subject.name.isdecimal() and not subject.name.startswith("0")
    return equal_to(subject.name) | equal_to(Decimal(subject.name)) if is_number else equal_to(subject.name)


def check_not_structural(subject: Subject) -> None:
    """Blotting out such a word would break instances."""
    if subject.everywhere and len(subject.name) < DISTINCT_LENGTH:
        raise Rejection("this is too short to erase everywhere; name the variables that hold it")
    words = [*get_args(WaitKind), "SendMessage", "SendSignal", "Deliver"]
    for process in processes():
        for element in process.elements.values():
            words += [element.id, *(flow.id for flow in element.outgoing)]
    if subject.is_in(words):
        raise Rejection(
            "this is a word of the engine's or an id in a diagram; give what identifies one person or thing"
        )


def processes() -> Iterator[Process]:
    deployed = catalog.current()
    return (catalog.process_of(deployed.version(version)) for version in versions_of())


def plural(model: type[Model]) -> str:
    names = {"outgoing": "outgoing records", "setaside": "set-aside records", "attachment": "files"}
    names |= {"term": "search entries", "auditentry": "audit entries", "step": "history steps"}
    names |= {"filing": "headers of documents"}
    return names.get(model.__name__.lower(), str(model._meta.verbose_name_plural))

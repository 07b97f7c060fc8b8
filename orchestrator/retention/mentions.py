"""Every place where text is stored, searched for a subject. A new table is searched unless it is exempted here."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from django.apps import apps
from django.db import connection, models
from django.db.models import Func, Model, Q, QuerySet
from django.db.models.functions import Cast
from django.db.models.lookups import GreaterThan, IContains

from bpmn.feel import Value, dumps, loads
from orchestrator.catalog import models as catalog
from orchestrator.events import models as events
from orchestrator.measures.models import MeasureBucket, StoredMeasure
from orchestrator.monitors.models import Monitor, Partition, PendingTimer
from orchestrator.outbox.models import Outgoing
from orchestrator.people import models as people
from orchestrator.processes.models import ExpiredMessage, HeldMessage, Instance
from orchestrator.processes.models.unread import Unread
from orchestrator.reports.models import Path, Tally
from orchestrator.retention.deleting import dependants
from orchestrator.retention.subjects import ERASED, Subject
from orchestrator.scoring.models import FeatureNames

EXEMPT = (
    FeatureNames,
    *(Unread, Tally, Path, people.Token, people.KeyMark, catalog.Revision),
    *(events.Log, events.Lookup, events.Answer, Monitor, PendingTimer, Partition),
    *(StoredMeasure, MeasureBucket),
)
"""They hold only ids, digests, sums and names from diagrams and rule files."""
STRUCTURAL = {"process", "element", "end_element", "action", "kind", "topic", "type", "form", "sha256", "fingerprint"}
"""Likewise, as columns."""
ROLLED_UP = {"cells", "missing", "counts", "bins"}
"""Columns of figures by a model's input."""
MESSAGES = (HeldMessage, ExpiredMessage, Outgoing)
ROWS_AT_ONCE = 100

Column = Any


@dataclass(frozen=True)
class Table:
    model: type[Model]
    columns: list[Column]
    owner: str | None
    """The ORM's way from a row to the instance that it belongs to, or from a filing to its event."""

    def mentioning(self, subject: Subject, but_for: Collection[int] = ()) -> tuple[list[Any], int]:
        """The keys of the rows, but for those of some instances, and the number of others that may mean the subject.

        It reads the whole table, and locks nothing.
        """
        rows = self.candidates(subject).annotate(owned_by=models.F(self.owner or "pk"))
        size = 1 if any(isinstance(column, models.BinaryField) for column in self.columns) else ROWS_AT_ONCE
        keys, doubtful, likeness = [], 0, replace(subject, everywhere=True)
        for row in rows.iterator(size):
            if not (self.owner and row.owned_by in but_for) and self.blotted(row, likeness):
                if self.blotted(row, subject) or (self.model in MESSAGES and row.key == subject.name):
                    keys.append(row.pk)
                else:
                    doubtful += 1
        return keys, doubtful

    def candidates(self, subject: Subject) -> QuerySet[Any]:
        tests = [holding(column, spelling) for column in self.columns for spelling in subject.spellings]
        return self.model._base_manager.filter(Q(*tests, _connector=Q.OR))

    def blotted(self, row: Model, subject: Subject) -> dict[str, Value]:
        """The new value of each column that holds the subject."""
        unique = {name for each in row._meta.constraints for name in getattr(each, "fields", ())}
        changed = {}
        for column in self.columns:
            stored = getattr(row, column.attname)
            stored = bytes(stored) if isinstance(stored, memoryview) else stored
            replacement = f"[erased {row.pk}]" if column.unique or column.name in unique else ERASED
            if (new := blotted_column(stored, subject, replacement)) != stored:
                changed[column.name] = new
        return changed


def blotted_column(stored: Value, subject: Subject, replacement: str) -> Value:
    """Stored values are read as such, so that a date or an escape is not taken for a word."""
    if isinstance(stored, str) and stored.startswith(("[", "{")):
        # Text that only looks like them can fail in any way.
        with suppress(Exception):
            value = loads(stored)
            new = subject.blotted(value, replacement)
            return stored if new == value else dumps(new)
    return subject.blotted(stored, replacement)


def holding(column: Column, spelling: str) -> Any:
    if isinstance(column, models.BinaryField):
        wanted = models.Value(spelling.encode(), models.BinaryField())
        if connection.vendor == "sqlite":
            place = Func(column.name, wanted, function="instr", output_field=models.IntegerField())
        else:
            place = Func(
                wanted, column.name, function="position", arg_joiner=" IN ", output_field=models.IntegerField()
            )
        return GreaterThan(place, 0)
    return IContains(Cast(column.name, models.TextField()), spelling)


def text_columns(model: type[Model]) -> Iterator[Column]:
    kinds = models.TextField, models.CharField, models.JSONField, models.BinaryField
    for column in model._meta.concrete_fields:
        if isinstance(column, kinds) and not (
            column.choices or column.primary_key or column.name in STRUCTURAL | ROLLED_UP
        ):
            yield column


@cache
def tables() -> list[Table]:
    """Instances come first: once a snapshot is clean, no new step can copy the subject from it."""
    owners: dict[Any, str] = {Instance: "id"} | {dependant.model: dependant.lookup for dependant in dependants()}
    owners[events.Filing] = "position"
    searched = [model for model in apps.get_app_config("orchestrator").get_models() if model not in EXEMPT]
    searched.sort(key=lambda model: model is not Instance)
    return [Table(model, columns, owners.get(model)) for model in searched if (columns := list(text_columns(model)))]

"""Deleting instances, with every row that hangs on them. The tables are found by their foreign keys."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.apps import apps
from django.db.models import ForeignKey, Model

from orchestrator.database import execute, query, transactional
from orchestrator.processes.models import Instance
from orchestrator.reports.following import catch_up, lock_reports
from orchestrator.reports.models import Tally

BATCH = 500


@dataclass(frozen=True)
class Dependant:
    """A table whose rows belong to an instance, by `link` or through the row of another that it points at."""

    model: type[Model]
    link: "ForeignKey[Any, Any]"
    parent: "Dependant | None" = None

    @property
    def is_by_root(self) -> bool:
        return self.parent.is_by_root if self.parent else self.link.name == "root"

    @property
    def lookup(self) -> str:
        """The ORM's way from a row to its instance."""
        return f"{self.link.name}__{self.parent.lookup}" if self.parent else self.link.name

    def where(self) -> str:
        """Takes a list of ids of instances."""
        if self.parent is None:
            return f"{self.link.column} = ANY(%s)"
        parent = self.parent.model._meta
        return f"{self.link.column} IN (SELECT {parent.pk.column} FROM {parent.db_table} WHERE {self.parent.where()})"

    def delete(self, ids: list[int]) -> int:
        return execute(f"DELETE FROM {self.model._meta.db_table} WHERE {self.where()}", ids)


def links_of(model: type[Model]) -> "list[ForeignKey[Any, Any]]":
    """`root` comes first, as it is the one with an index."""
    links = [field for field in model._meta.concrete_fields if isinstance(field, ForeignKey)]
    return sorted(links, key=lambda link: link.name != "root")


@cache
def dependants() -> list[Dependant]:
    """Each comes before the table that it points at."""
    found: dict[Any, Dependant | None] = {Instance: None}
    while more := {
        model: Dependant(model, link, found[link.related_model])
        for model in apps.get_models(include_auto_created=True)
        if model not in found and (link := next((k for k in links_of(model) if k.related_model in found), None))
    }:
        found |= more
    return [dependant for dependant in reversed(found.values()) if dependant]


@transactional
def delete_trees(roots: Collection[int]) -> int:
    """Root instances, with all that they call. Returns how many were still there."""
    lock_reports()
    locking = "SELECT id FROM orchestrator_instance WHERE id = ANY(%s) ORDER BY id FOR UPDATE"
    locked = [id for (id,) in query(locking, list(roots))]
    all_ids = locked + [id for (id,) in query("SELECT id FROM orchestrator_instance WHERE root_id = ANY(%s)", locked)]
    for dependant in dependants():
        dependant.delete(locked if dependant.is_by_root else all_ids)
    execute("DELETE FROM orchestrator_instance WHERE id = ANY(%s)", all_ids)
    return len(locked)


@transactional
def delete_called(ids: list[int]) -> None:
    """Ended instances whose roots stay. Their steps are those of the roots, and stay too."""
    lock_reports()
    called = Instance.objects.filter(id__in=ids)
    for dependant in dependants():
        rows = dependant.model._base_manager.all()
        if not dependant.is_by_root:
            dependant.delete(ids)
        elif path := path_to_instance(dependant):
            rows.filter(**{f"{dependant.lookup}__in": called.values("root"), f"{path}__in": ids}).delete()
    Instance.objects.filter(caller__in=ids, root__in=called.values("root")).update(caller=None)
    execute("DELETE FROM orchestrator_instance WHERE id = ANY(%s)", ids)


def path_to_instance(dependant: Dependant) -> str | None:
    """None for rows that are the whole tree's, such as notes."""
    if dependant.parent and (rest := path_to_instance(dependant.parent)):
        return f"{dependant.link.name}__{rest}"
    return "instance" if any(link.name == "instance" for link in links_of(dependant.model)) else None


def delete_instances_of(versions: dict[int, str]) -> None:
    """Running or not, a batch in each transaction. `versions` gives the key of each."""
    catch_up()
    for is_root, delete in ((True, delete_trees), (False, delete_called)):
        for version, process in versions.items():
            instances = Instance.objects.filter(process=process, version=version, root__isnull=is_root)
            instances = instances if is_root else instances.exclude(ended_at=None)
            last = 0
            while batch := list(instances.filter(id__gt=last).order_by("id").values_list("id", flat=True)[:BATCH]):
                delete(batch)
                last = batch[-1]


def forget_counts(versions: Collection[int]) -> None:
    lock_reports()
    Tally.objects.filter(version__in=versions).delete()

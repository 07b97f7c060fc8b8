"""Removing instances without a trace, as when their deployment is removed."""

from collections.abc import Collection

from bpmn.errors import Conflict
from orchestrator.database import execute
from orchestrator.processes import models
from orchestrator.processes.instances import owned_by

BATCH = 1000
BY_ROOT = (
    models.Job,
    models.Timer,
    models.Subscription,
    models.Task,
    models.Incident,
    models.Step,
    models.DeclaredType,
    models.Instance,
)


def erase_instances_of(versions: Collection[int]) -> None:
    """With all that they call, and their history. Call it in a transaction."""
    instances = models.Instance.objects.filter(version__in=versions)
    roots = instances.filter(root=None).select_for_update().order_by("id").values_list("id", flat=True)
    last = 0
    while batch := list(roots.filter(id__gt=last)[:BATCH]):
        erase_trees(batch)
        last = batch[-1]
    # What is left was called by processes that stay.
    if running := instances.filter(ended_at=None).first():
        raise Conflict(f"the instance {running.id} was called from another deployment; cancel {running.tree} first")
    for kept_when_done in (models.Task, models.Incident):
        kept_when_done.objects.filter(owned_by(instances)).delete()
    models.Instance.objects.filter(caller__in=instances, root__in=instances.values("root")).update(caller=None)
    instances.delete()


def erase_trees(roots: list[int]) -> None:
    tasks = "SELECT id FROM orchestrator_task WHERE root_id = ANY(%s)"
    execute(f"DELETE FROM orchestrator_candidate WHERE task_id IN ({tasks})", roots)
    for model in BY_ROOT:
        execute(f"DELETE FROM {model._meta.db_table} WHERE root_id = ANY(%s)", roots)
    execute("DELETE FROM orchestrator_instance WHERE id = ANY(%s)", roots)

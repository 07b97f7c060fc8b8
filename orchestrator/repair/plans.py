"""Preparing a migration: what maps to what, and which instances could not follow."""

from collections.abc import Sequence
from dataclasses import dataclass

from bpmn.diagram.model import Element
from bpmn.errors import Blocked
from orchestrator import catalog
from orchestrator.people.actors import Actor
from orchestrator.processes import MigrateInstance, MigrationPlan, rehearse
from orchestrator.processes.migrating import full_mapping
from orchestrator.repair.working import ITEMS_PER_TRANSACTION
from orchestrator.tables.records import chunks


@dataclass(frozen=True)
class Comparison:
    mapped: list[tuple[Element, Element]]
    removed: list[Element]
    """An instance that is at one of these is blocked until it is mapped."""
    added: list[Element]


def compare(plan: MigrationPlan) -> Comparison:
    deployed = catalog.current()
    mapping = full_mapping(deployed, plan)
    source, target = (catalog.process_of(deployed.version(id)) for id in (plan.source, plan.target))
    taken = {*mapping.values(), target.body.id}
    return Comparison(
        mapped=[(source.elements[old], target.elements[new]) for old, new in mapping.items()],
        removed=[each for id, each in source.elements.items() if id not in mapping and each is not source.body],
        added=[each for id, each in target.elements.items() if id not in taken],
    )


def blockers(plan: MigrationPlan, instances: Sequence[int], actor: Actor) -> dict[int, list[str]]:
    """A dry run: why each instance that cannot migrate cannot. It takes as long as migrating them would."""
    full_mapping(catalog.current(), plan)
    found = {}
    for ids in chunks(instances, ITEMS_PER_TRANSACTION):
        # As items of a batch they would write no audit entries.
        results = rehearse([MigrateInstance(id, plan, actor=actor, batch=0) for id in ids])
        for id, result in zip(ids, results, strict=True):
            if isinstance(result, Exception):
                found[id] = result.reasons if isinstance(result, Blocked) else [str(result)]
    return found

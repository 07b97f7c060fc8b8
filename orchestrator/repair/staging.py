"""What an admin needs in order to stage a repair, and to see what it would do."""

from dataclasses import dataclass

from bpmn.engine.positions import Position, positions
from orchestrator import catalog
from orchestrator.processes import RepairInstance, rehearse
from orchestrator.processes.definitions import Definitions
from orchestrator.processes.models import Instance
from orchestrator.processes.repairing import Difference, mark_of


@dataclass(frozen=True)
class Stage:
    mark: str
    """Give it to `RepairInstance`, which is then refused if the instance has moved since."""
    positions: list[Position]
    """Of this instance, without those of what it calls."""


def stage_of(instance: Instance) -> Stage:
    root = instance.root or instance
    found = positions(root.snapshot or "", Definitions(catalog.current(), root.revision))
    return Stage(mark_of(root.snapshot), [each for each in found if each.call == instance.call])


def preview(repair: RepairInstance) -> Difference:
    """Raises what applying it would."""
    [result] = rehearse([repair])
    if isinstance(result, Exception):
        raise result
    assert isinstance(result, Difference)
    return result

from random import Random

import pytest
from lxml import etree

from bpmn.engine import Limits, Stepper
from bpmn.engine import effects as fx
from bpmn.engine.commands import Cancel, Retry
from bpmn.errors import InvalidFiles, NotFound
from tests.support.engine import start
from tests.support.random_diagrams import VARIABLES, Generator, next_command


@pytest.mark.parametrize("seed", range(150))
def test_saving_after_every_step_changes_nothing_and_the_end_leaves_no_wait(seed):
    random = Random(seed)
    run = start(Generator(random).xml(), **VARIABLES)
    first, seen, commands = run.snapshot, len(run.effects), []
    while not run.ended:
        assert len(commands) < 5000, "the instance is stuck"
        commands.append(Cancel() if seed % 5 == 0 and random.random() < 0.1 else next_command(run, random))
        run.do(commands[-1])

    unsaved = Stepper(first, run.now, run.shelf)

    assert [effect for command in commands for effect in unsaved.step(command)] == run.effects[seen:]
    assert unsaved.save() == run.snapshot
    assert run.all(fx.IncidentRaised) == []
    assert run.waits == {}


def damaged(xml, random):
    """With a few flows led elsewhere, and elements or attributes dropped or changed."""
    root = etree.fromstring(xml)
    for _ in range(random.randint(1, 3)):
        parts = [part for process in root.iter("{*}process") for part in process.iterdescendants() if part.attrib]
        part, other = random.choice(parts), random.choice(parts)
        match random.randrange(6):
            case 0:
                part.getparent().remove(part)
            case 1:
                del part.attrib[random.choice(part.keys())]
            case 2:
                part.tag = other.tag
            case _:
                flow = random.choice(list(root.iter("{*}sequenceFlow")) or [part])
                nodes = [node for node in flow.getparent() if node.get("id") and not node.get("sourceRef")]
                flow.set(random.choice(["sourceRef", "targetRef"]), random.choice(nodes or [part]).get("id", ""))
    return etree.tostring(root)


@pytest.mark.parametrize("seed", range(150))
def test_a_damaged_diagram_is_refused_or_runs_without_losing_track_of_a_wait(seed):
    random = Random(seed)
    try:
        run = start(damaged(Generator(random).xml(), random), limits=Limits(steps=300), **VARIABLES)
    except (InvalidFiles, NotFound):
        return
    for _ in range(30):
        if not run.ended and len(run.effects) < 20_000:
            incidents = run.open(fx.IncidentRaised)
            retries = incidents and random.random() < 0.1
            run.do(Retry(incidents[0].token) if retries else next_command(run, random))

    assert run.ended or run.do(Cancel()).ended

"""Moves and migrations at random moments of random diagrams."""

import re
from collections import Counter
from random import Random

import pytest
from lxml import etree

from bpmn.engine import commands as orders
from bpmn.engine import effects as fx
from bpmn.engine import step
from bpmn.engine.positions import positions
from bpmn.engine.surgery.migrating import mapping_by_id
from bpmn.errors import InvalidFiles, Rejection
from tests.support.engine import start
from tests.support.random_diagrams import VARIABLES, Generator, next_command

SEEDS = 60


def live_calls(run):
    """The version that each running process started on."""
    return {0: 0} | {each.call: each.version for each in run.all(fx.ProcessCalled) if each.call in run.visits}


def finish(run, random):
    for _ in range(5000):
        if run.ended:
            assert run.waits == {}
            return
        assert run.open(fx.IncidentRaised) == []
        run.do(next_command(run, random))
    raise AssertionError(f"stuck at {[each.element for each in positions(run.snapshot, run.shelf)]}")


def wander(run, random):
    for _ in range(random.randrange(8)):
        if not run.ended:
            run.do(next_command(run, random))
    return not run.ended


@pytest.mark.parametrize("seed", range(SEEDS))
def test_migrating_to_an_identical_version_and_back_changes_nothing_at_any_step(seed):
    random = Random(seed)
    xml = Generator(random).xml()
    run = start(xml, **VARIABLES)
    count = len(run.shelf.processes)
    run.shelf.deploy(xml)
    for _ in range(40):
        if run.ended:
            break
        call, version = random.choice(list(live_calls(run).items()))
        mapping, snapshot = mapping_by_id(run.shelf.process(version), run.shelf.process(version + count)), run.snapshot
        for source, target in ((version, version + count), (version + count, version)):
            done = step(snapshot, orders.Migrate(target, mapping, call=call), run.now, run.shelf)
            assert done.effects == [fx.ProcessMigrated(call, source, target, [], [])]
            snapshot = done.snapshot
        assert snapshot == run.snapshot
        run.do(next_command(run, random))


def random_move(run, random):
    call, version = random.choice(list(live_calls(run).items()))
    here = [each for each in positions(run.snapshot, run.shelf) if each.call == call]
    process = run.shelf.process(version)
    element = random.choice([each for each in process.elements.values() if each is not process.body])
    place = {"call": call, "inside": random.choice([None, None, None, random.choice(here).scope])}
    return random.choice(
        [
            orders.CancelToken(random.choice(here).token),
            orders.CancelElement(random.choice(here).element, call),
            orders.StartBefore(element.id, one_item=random.random() < 0.3, **place),
            orders.StartAfter(element.id, **place),
            *(orders.StartOnFlow(flow.id, **place) for flow in element.outgoing[:1]),
        ]
    )


def test_every_move_that_is_accepted_can_still_finish_and_leaves_no_wait():
    outcomes = Counter()
    for seed in range(SEEDS * 3):
        random = Random(seed)
        run = start(Generator(random).xml(), **VARIABLES)
        for _ in range(4):
            if wander(run, random):
                try:
                    run.do(orders.Modify(tuple(random_move(run, random) for _ in range(random.randint(1, 3)))))
                    outcomes["accepted"] += 1
                except Rejection as refusal:
                    outcomes["could not finish" in str(refusal)] += 1
        finish(run, random)

    assert outcomes["accepted"] > outcomes[True] > SEEDS / 10


def redrawn(xml, random):
    """With steps inserted on some flows, some taken out, and a few given other ids. Returns the new ids too."""
    root = etree.fromstring(xml)
    main = root.find("{*}process")
    for number, flow in enumerate(random.choices(list(main.iter("{*}sequenceFlow")), k=3)):
        if not flow.get("sourceRef").startswith("race"):
            scope, new = flow.getparent(), f"new{number}"
            etree.SubElement(scope, flow.tag.replace("sequenceFlow", "userTask"), id=new)
            etree.SubElement(scope, flow.tag, id=f"from{number}", sourceRef=new, targetRef=flow.get("targetRef"))
            flow.set("targetRef", new)
    for fork in main.iter("{*}parallelGateway"):
        if fork.get("id").startswith("fork") and random.random() < 0.3:
            scope, new = fork.getparent(), f"more{fork.get('id')}"
            join = f"join{int(fork.get('id')[4:]) + 1}"
            if scope.find(f"*[@id='{join}']") is not None:
                etree.SubElement(scope, flow.tag.replace("sequenceFlow", "userTask"), id=new)
                etree.SubElement(scope, flow.tag, id=f"to{new}", sourceRef=fork.get("id"), targetRef=new)
                etree.SubElement(scope, flow.tag, id=f"from{new}", sourceRef=new, targetRef=join)
    for event in list(main.iter("{*}boundaryEvent")):
        if event.find("{*}timerEventDefinition") is not None and random.random() < 0.3:
            for part in [event, *event.getparent().findall(f"*[@sourceRef='{event.get('id')}']")]:
                part.getparent().remove(part)
    ids = [part.get("id") for part in main.iterdescendants() if part.get("id") and not part.get("sourceRef")]
    renamed = {id: f"{id}x" for id in ids if random.random() < 0.3}
    return re.sub(
        r'"(\w+)"', lambda found: f'"{renamed.get(found[1], found[1])}"', etree.tostring(root).decode()
    ).encode(), renamed


def test_every_migration_that_is_accepted_can_still_finish_and_leaves_no_wait():
    outcomes = Counter()
    for seed in range(SEEDS * 3):
        random = Random(seed)
        xml = Generator(random).xml()
        run = start(xml, **VARIABLES)
        target, (other, renamed) = len(run.shelf.processes), redrawn(xml, random)
        try:
            run.shelf.deploy(other)
        except InvalidFiles:
            continue
        old, new = run.shelf.process(0), run.shelf.process(target)
        mapping = mapping_by_id(old, new) | {
            id: to for id, to in renamed.items() if id in old.elements and to in new.elements
        }
        if wander(run, random):
            try:
                run.do(orders.Migrate(target, mapping))
                outcomes["accepted"] += 1
            except Rejection as refusal:
                outcomes["could not finish" in str(refusal)] += 1
        finish(run, random)

    assert outcomes["accepted"] > SEEDS and outcomes[True] > 0

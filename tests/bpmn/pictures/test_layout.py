import random
import re

import pytest
from lxml import etree

from bpmn.pictures import with_layout, with_requirements_layout
from orchestrator.examples import examples
from tests.support import decisions
from tests.support.diagrams import Path, after, definitions, path, process, signal, started_by
from tests.support.pictures import drawings, faults, holds

DRAWN = (examples()["card_fraud"] / "card_fraud.bpmn").read_bytes()


def drawing(xml):
    [only] = drawings(xml)[1]
    return only


def tangle(chance, name, size, depth=0):
    """Any graph at all: loops, self-loops, twin flows and islands."""
    graph, ids = Path(name), [f"{name}_{number}" for number in range(size)]
    for id in ids:
        kind = chance.choice(["task", "task", "exclusiveGateway", "intermediateThrowEvent", "subProcess"][: 5 - depth])
        body = tangle(chance, id, 4, depth + 1) if kind == "subProcess" else None
        events = [after("PT1S").to(chance.choice(ids)) for _ in range(chance.choice([0, 0, 1, 3]) * (kind == "task"))]
        graph.at(None).add(kind, id, body=body, boundaries=events, name="word " * chance.randrange(9))
    for _ in range(size + size // 3):
        graph.at(chance.choice(ids)).to(chance.choice(ids))
    return graph


@pytest.mark.parametrize("seed", range(40))
def test_in_any_graph_no_shapes_overlap_and_flows_go_round_them(seed):
    assert list(faults(with_layout("p.bpmn", tangle(random.Random(seed), "p", 14).xml()))) == []


def test_the_main_way_is_one_line_with_branches_below_and_loops_above():
    diagram = process("p").exclusive("again").task("a").exclusive("ok").task("b").end("done")
    diagram.at("ok").to("again").at("ok").end("given_up")
    diagram.event_subprocess("aside", started_by(signal("s"), "heard").end("noted"))

    laid = drawing(with_layout("p.bpmn", diagram.xml()))

    xs, ys = zip(*(laid.shapes[id].centre for id in ("start", "again", "a", "ok", "b", "done")), strict=True)
    assert (list(xs), len(set(ys))) == (sorted(set(xs)), 1)
    assert laid.lines["ok-again"][1][1] < ys[0] < laid.shapes["given_up"].y < laid.shapes["aside"].y


def test_nodes_lie_in_their_lanes_and_lanes_in_their_pools():
    lanes = """<laneSet><lane id="top"><flowNodeRef>start</flowNodeRef><flowNodeRef>z</flowNodeRef></lane>
        <lane id="both"><childLaneSet><lane id="empty"/><lane id="low"><flowNodeRef>a</flowNodeRef></lane>
        </childLaneSet></lane></laneSet><startEvent"""
    pools = """<collaboration id="c"><participant id="us" processRef="p"/><participant id="them"/>
        <messageFlow id="m" sourceRef="a" targetRef="them"/></collaboration><process"""
    xml = process("p").task("a").subprocess("z", path().task("inner")).xml().decode()

    laid = drawing(with_layout("p.bpmn", xml.replace("<startEvent", lanes).replace("<process", pools).encode()))

    nested = [("us", "top"), ("us", "both"), ("both", "low"), ("low", "a"), ("top", "z"), ("z", "inner")]
    assert all(holds(laid.shapes[outer], laid.shapes[inner]) for outer, inner in nested)
    assert (laid.lines["m"][0][1], laid.lines["m"][-1][1]) == (laid.shapes["a"].bottom, laid.shapes["them"].y)


def test_each_process_of_a_file_gets_a_diagram():
    xml = with_layout("p.bpmn", definitions(Path("p").task("a"), Path("q").task("b")))

    assert [list(each.shapes) for each in drawings(xml)[1]] == [["a"], ["b"]]


def test_a_file_that_is_drawn_stays_as_it_is_in_any_encoding():
    text = DRAWN.decode().replace("Approved", "Geprüft")

    laid = with_layout("p.bpmn", text.replace("UTF-8", "ISO-8859-1").encode("latin-1"))

    assert laid == etree.tostring(etree.fromstring(text.encode()), encoding="unicode")


def test_missing_flows_are_added_between_the_shapes_as_they_lie():
    laid = with_layout("p.bpmn", re.sub(rb"(?s)<bpmndi:BPMNEdge.*?</bpmndi:BPMNEdge>", b"", DRAWN))

    assert drawing(laid).shapes == drawing(with_layout("p.bpmn", DRAWN)).shapes
    assert list(faults(laid)) == []


def test_a_diagram_that_lacks_a_node_is_laid_out_anew():
    assert list(faults(with_layout("p.bpmn", DRAWN.replace(b'bpmnElement="decide"', b'bpmnElement="gone"')))) == []


def test_a_decision_stands_above_those_that_it_requires():
    table = decisions.table("x => y\n1 => 2")
    parts = [decisions.decision(key, table, needs) for key, needs in {"a": "", "b": "", "top": "ab"}.items()]

    root = etree.fromstring(with_requirements_layout("d.dmn", decisions.definitions(*parts)))

    tops = {shape.get("dmnElementRef"): int(shape[0].get("y")) for shape in root.iter("{*}DMNShape")}
    assert tops["top"] < tops["a"] == tops["b"]
    assert len(root.findall(".//{*}DMNEdge")) == 2

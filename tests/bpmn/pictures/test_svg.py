import pytest
from lxml import etree

from bpmn.errors import InvalidFiles
from bpmn.pictures import to_svg
from tests.support.diagrams import Path, after, definitions, for_each, message, on, process


def groups(content, *arguments):
    root = etree.fromstring(to_svg("p.bpmn", content, *arguments))
    return {group.get("data-element"): group for group in root.iter("{*}g")}


def words(group):
    return "".join(span.text for span in group.iter("{*}tspan"))


def test_a_name_stays_text():
    name = "<script>alert(1)</script> & more"

    task = groups(process("p").task("a", name=name).xml())["a"]

    assert words(task).replace(" ", "") == name.replace(" ", "")
    assert {etree.QName(tag).localname for tag in task.iter()} == {"g", "rect", "text", "tspan"}


def test_a_path_is_marked_by_more_than_colour():
    marks = {"taken": {"start": 1, "start-a": 3}, "active": {"a": 1200}, "failed": {"a": 1, "gone": 1}}

    drawn = groups(process("p").task("a").end("z").xml(), "p", marks)

    assert [drawn[id].get("data-mark") for id in ("start", "start-a", "a", "z")] == ["taken", "taken", "failed", None]
    assert [words(drawn[id]) for id in ("start", "start-a", "a")] == ["✓", "✓ 3", "!▶ 1,200"]


def test_each_kind_of_element_looks_different():
    diagram = process("p").task("task").user_task("user").service_task("service").call("call", "q")
    diagram.task("each", loop=for_each("=x")).task("in_turn", loop=for_each("=x", sequential=True))
    diagram.exclusive("or").parallel("and").inclusive("any").catch("in", message("m")).throw("out", message("m"))
    diagram.task("host", boundaries=[after("PT1S", "stops"), on(message("m"), "goes_on", interrupting=False)]).end("z")

    drawn = {id: group for id, group in groups(diagram.xml()).items() if "-" not in id and id != "host"}

    keys = ("d", "fill", "stroke-width", "stroke-dasharray")
    assert (
        len({str([[part.get(key) for key in keys] for part in group]) for group in drawn.values()}) == len(drawn) == 15
    )


def test_it_shows_the_process_that_is_asked_for():
    assert list(groups(definitions(Path("p").task("a"), Path("q").task("b")), "q")) == ["b"]


@pytest.mark.parametrize("content", [b"<", b"<html/>"])
def test_what_is_no_diagram_is_refused(content):
    with pytest.raises(InvalidFiles):
        to_svg("p.bpmn", content)

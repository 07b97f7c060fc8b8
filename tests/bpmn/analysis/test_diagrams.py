import random

import pytest

from bpmn.analysis import check_diagram
from bpmn.engine import effects as fx
from bpmn.engine.commands import Start
from bpmn.errors import InvalidFiles
from tests.support.diagrams import (
    TERMINATE,
    Path,
    after,
    error,
    escalation,
    for_each,
    link,
    on,
    path,
    process,
    repeat,
    started_by,
    timer,
)
from tests.support.engine import Run, Shelf


def warnings(diagram):
    found = check_diagram("p.bpmn", diagram if isinstance(diagram, bytes) else diagram.xml()).warnings
    assert all(finding.line and "; " in finding.message for finding in found)
    return {finding.element: finding.message for finding in found}


def refusal(xml):
    with pytest.raises(InvalidFiles) as refused:
        check_diagram("p.bpmn", xml)
    [finding] = refused.value.findings
    return finding


def choice():
    diagram = process("p").exclusive("choose").when("=a").task("yes").end()
    return diagram.at("choose").otherwise().task("no").end()


def test_a_misspelt_condition_is_refused_and_not_dropped():
    xml = choice().xml().replace(b"conditionExpression", b"conditionExpresion")

    finding = refusal(xml)

    assert (finding.element, finding.message.endswith("write conditionExpression")) == ("choose-yes", True)
    assert b"conditionExpresion" in xml.splitlines()[finding.line - 1]


def test_a_misspelt_attribute_is_refused():
    diagram = process("p").task("each", loop=for_each("=items")).end()

    assert "write isSequential" in refusal(diagram.xml().replace(b"isSequential", b"isSequentail")).message


def test_a_harmless_deviation_from_the_schema_is_one_warning():
    found = warnings(process("p").task("a", colour="red").task("b", colour="red").end())

    assert list(found) == ["a"] and "'colour' is not allowed; remove it" in found["a"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"loop": repeat("=again") + for_each("=items")}, "either a loop or a multi-instance"),
        ({"loop": repeat("23")}, "never true or false"),
        ({"loop": repeat("until the customer agrees")}, "is a description"),
    ],
)
def test_what_is_sure_to_run_wrongly_is_refused(options, reason):
    finding = refusal(process("p").task("work", **options).end().xml())

    assert (finding.element, reason in finding.message) == ("work", True)


@pytest.mark.parametrize("condition", ["again", "not(done)", "a and b", "=more to do", "${true}"])
def test_a_bare_condition_is_not_taken_for_a_description(condition):
    assert warnings(process("p").task("work", loop=repeat(condition)).end()) == {}


def test_a_part_that_is_cut_off_is_named_once_at_its_beginning():
    found = warnings(process("p").end().task("lost", on_timeout=after("PT1H").end()).task("next").end())

    assert list(found) == ["lost"] and "nor the 4 after it" in found["lost"]


def test_a_loop_that_nothing_enters_and_a_link_that_nothing_throws_are_unreachable():
    diagram = process("p").end().task("a").task("b").to("a").at(None).catch("landing", link("L")).end()

    assert set(warnings(diagram)) == {"a", "landing"}


def test_what_only_an_event_starts_is_reachable():
    diagram = process("p").task("book", undo=path().task("unbook"), on_timeout=after("PT1H").end())
    diagram.subprocess("any", path().task("one").at(None).task("two"), kind="adHocSubProcess")
    diagram.event_subprocess("late", started_by(timer("P1D")).end()).throw("jump", link("L"))
    diagram.at(None).catch("landing", link("L")).end()

    assert not [message for message in warnings(diagram).values() if "schema" not in message]


def test_a_flow_without_a_condition_hides_those_after_it():
    diagram = process("p").exclusive("choose").task("yes").end().at("choose").when("=a").task("no", name="Refuse").end()

    assert "taken instead of choose-no (to Refuse)" in warnings(diagram)["choose"]


def branches(split, join, width=2):
    diagram = process("p").add(f"{split}Gateway", "split").at(None).add(f"{join}Gateway", "join").end()
    for n in range(width):
        diagram.at("split").when(None if split == "parallel" else f"=c{n}").task(f"t{n}").to("join")
    return diagram


@pytest.mark.parametrize(
    ("split", "join", "verdict"),
    [
        ("exclusive", "parallel", "would wait for ever"),
        ("inclusive", "parallel", "might wait for ever"),
        ("parallel", "parallel", None),
        ("exclusive", "inclusive", None),
        ("inclusive", "inclusive", None),
    ],
)
def test_a_join_is_blamed_only_if_its_split_can_starve_it(split, join, verdict):
    found = warnings(branches(split, join))

    assert verdict in found["join"] if verdict else not found


@pytest.mark.parametrize(("event", "jams"), [(None, True), (TERMINATE, False), (error("E"), False)])
def test_a_boundary_event_that_leaves_a_branch_jams_the_join_unless_it_ends_all(event, jams):
    diagram = branches("parallel", "parallel").at("split").task("slow", on_timeout=after("PT1H").end("out", event))

    assert list(warnings(diagram.to("join"))) == ["join"] * jams


@pytest.mark.parametrize("interrupting", [True, False])
def test_an_escalation_that_leaves_a_branch_jams_the_join_unless_it_interrupts(interrupting):
    inner = branches("parallel", "parallel").at("split").exclusive("if").when("=fine").to("join")
    inner.at("if").otherwise().end("up", escalation("E"))
    catcher = on(escalation("E"), interrupting=interrupting).end()

    found = warnings(Path("outer").start("first").subprocess("inner", inner, boundaries=[catcher]).end())

    assert list(found) == ["join"] * (not interrupting)


def test_a_deadlock_is_found_among_and_beyond_more_choices_than_could_be_tried():
    wide = process("p").parallel("fork").at(None).parallel("all").inclusive("some").at(None).inclusive("enough")
    wide.exclusive("one").at(None).parallel("jam").end()
    for n in range(40):
        wide.at("fork").exclusive(f"a{n}").when("=c").task(f"b{n}").exclusive(f"m{n}").to("all")
        wide.at(f"a{n}").otherwise().to(f"m{n}").at("some").when(f"=c{n}").task(f"t{n}").to("enough")
    wide.at("one").when("=c").to("jam").at("one").otherwise().task("other").to("jam")

    assert list(warnings(wide)) == ["jam"]


def test_a_loop_that_makes_ever_more_tokens_is_given_up_without_blame():
    diagram = process("p").task("again").parallel("fork").to("again").at("fork").parallel("join").end()

    assert warnings(diagram.at("fork").task("beside").to("join")) == {}


@pytest.mark.parametrize("seed", range(60))
def test_a_deadlock_is_reported_exactly_if_some_run_meets_one(seed):
    dice, size = random.Random(seed), 6
    kinds = [dice.choice(["parallel", "exclusive"]) for _ in range(size)]
    diagram, choices = process("p").to("g0"), []
    for n, kind in enumerate(kinds):
        diagram.at(None).add(f"{kind}Gateway", f"g{n}")
        later = dice.sample(range(n + 2, size + 1), 1) if n + 1 < size and dice.random() < 0.5 else []
        for target in later:
            choices += [f"c{n}"] * (kind == "exclusive")
            diagram.when(f"=c{n}" if kind == "exclusive" else None).to(f"g{target}").at(f"g{n}")
        diagram.to(f"g{n + 1}")
    shelf = Shelf(diagram.at(None).end(f"g{size}"))
    inputs = [{name: bool(bits >> n & 1) for n, name in enumerate(choices)} for bits in range(2 ** len(choices))]

    runs = [Run(shelf).do(Start(0, each)) for each in inputs]

    jams = any(not any(isinstance(effect, fx.ProcessEnded) for effect in run.effects) for run in runs)
    assert any("for ever" in message for message in warnings(diagram).values()) == jams

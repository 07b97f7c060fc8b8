"""What Camunda 7's own attributes mean, where the recorded cases do not show it."""

import pytest

from bpmn.engine import effects as fx
from tests.support import diagrams as d
from tests.support.engine import start


def parameters(direction, **sources):
    parts = (d.tag(f"camunda:{direction}Parameter", source, name=name) for name, source in sources.items())
    return "".join(parts)


def mapped(*parts):
    return d.tag("camunda:inputOutput", "".join(parts))


def out(source, target, **attributes):
    return d.tag("camunda:out", source=source, target=target, **attributes)


def calling(key, called, extensions, *boundaries):
    return d.process(key).add(
        "callActivity", f"call_{called}", calledElement=called, extensions=extensions, boundaries=boundaries
    )


@pytest.mark.parametrize(
    ("event", "interrupting"), [(d.error("no"), True), (d.escalation("no"), True), (d.escalation("no"), False)]
)
def test_what_is_thrown_out_of_called_processes_brings_their_out_mappings(event, interrupting):
    top = calling("top", "middle", out("why", "told"), d.on(event, interrupting=interrupting).user_task("handle"))
    bottom = d.process("bottom").user_task("check").end("refused", event)

    run = start(top.user_task("next"), calling("middle", "bottom", out("reason", "why")), bottom)

    assert run.complete("check", reason="stolen", secret=1).variables() == {"told": "stolen"}
    assert "handle" in run.waiting_at()


def test_the_variables_of_a_workers_error_leave_a_called_process_only_by_its_out_mappings():
    top = calling("top", "bottom", out("reason", "why"), d.on(d.error("no")).user_task("handle"))

    run = start(top, d.process("bottom").service_task("check"), amount=5).fail("check", "no", reason="x", amount=0)

    assert run.variables() == {"amount": 5, "why": "x"}


def test_an_out_mapping_that_fails_on_an_error_is_an_incident():
    broken = d.tag("camunda:out", sourceExpression="${reason}", target="why")
    top = calling("top", "bottom", broken, d.on(d.error("no")).user_task("handle"))

    run = start(top, d.process("bottom").service_task("check")).fail("check", "no")

    assert "reason is not defined" in run.incident().cause
    assert run.retry().fail("check", "no", reason="x").waiting_at() == ["handle"]


def test_a_local_out_mapping_is_seen_by_the_output_parameters_only():
    extensions = out("score", "score", local=True) + mapped(parameters("output", doubled="${score * 2}"))

    run = start(calling("top", "bottom", extensions).user_task("next"), d.process("bottom").user_task("rate"), score=1)

    assert run.complete("rate", score=4).variables() == {"score": 1, "doubled": 8}


def test_a_local_in_mapping_reads_the_input_parameters_only():
    extensions = mapped(parameters("input", a="${b + 1}")) + "".join(
        d.tag("camunda:in", source=name, target=name, local=True) for name in "ab"
    )

    run = start(calling("top", "bottom", extensions), d.process("bottom").user_task("rate"), b=1)

    assert run.variables("rate") == {"a": 2, "b": None}


def test_a_parameter_does_not_hide_a_variable_from_those_after_it():
    inputs = parameters("input", a="${b}", b="${a}", new="${a + 10}", newer="${new + 10}")
    outputs = parameters("output", a="${a * 100}", local="${a}", n="${n + 1}", later="${n}")
    diagram = d.process("p").add("userTask", "work", extensions=mapped(inputs, outputs)).user_task("next")
    run = start(diagram, a=1, b=2, n=0)

    assert run.variables("work") == {"a": 2, "b": 1, "n": 0, "new": 11, "newer": 21}
    assert run.complete("work").variables() == {"a": 200, "b": 2, "local": 2, "n": 1, "later": 1}


def test_the_key_of_a_map_entry_may_be_an_expression():
    entries = d.tag("camunda:map", d.tag("camunda:entry", "${n}", key="${name}"))
    diagram = d.process("p").add("userTask", "work", extensions=mapped(parameters("input", map=entries)))

    assert start(diagram, name="age", n=7).variables("work")["map"] == {"age": 7}
    assert "key" in start(diagram, name=None, n=7).incident().cause


@pytest.mark.parametrize(("script", "result"), [("approved", "approved"), ("Dear ${name}", "Dear Ann"), ("${1+1}", 2)])
def test_a_juel_script_is_text_outside_its_braces(script, result):
    inline = mapped(parameters("output", mapped=d.tag("camunda:script", script, scriptFormat="juel")))
    attributes = {"scriptFormat": "juel", "camunda:resultVariable": "result"}
    diagram = d.process("p").add("scriptTask", inside=d.tag("script", script), attributes=attributes, extensions=inline)

    variables = start(diagram.user_task("next"), name="Ann").variables()

    assert variables["result"] == variables["mapped"] == result


def offered_to(groups):
    return d.process("p").add("userTask", "work", attributes={"camunda:candidateGroups": groups})


def test_each_candidate_between_commas_may_be_a_list():
    run = start(offered_to("leads, ${teams},eu-${city.replace(',', '}')},"), teams=["a", "b"], city="x,y")

    assert run.open(fx.TaskCreated)[0].candidate_groups == ("leads", "a", "b", "eu-x}y")


def test_candidates_that_are_null_do_not_open_the_task_to_everyone():
    assert "candidate groups" in start(offered_to("${a},${b}"), a=None, b=None).incident().cause


@pytest.mark.parametrize("nobody", [[], ""])
def test_candidates_that_come_to_nobody_do_not_open_the_task_to_everyone(nobody):
    run = start(offered_to("${teams}"), teams=nobody)

    assert "nobody" in run.incident().cause
    assert run.set(teams=["a"]).retry().open(fx.TaskCreated)[0].candidate_groups == ("a",)


def test_a_conditional_event_waits_on_null_but_not_on_text():
    run = start(d.process("p").catch("wait", d.condition("${paid}")).end("done"), paid=None)

    assert run.waiting_at() == []
    assert "true or false" in run.set(paid="true").incident().cause
    assert run.set(paid=True).retry().ended_at() == "done"


@pytest.mark.parametrize(
    "text",
    [
        "'abab'.indexOf('a', 1) == 2 && 'abab'.indexOf('a', -1) == 0",
        "'a'.compareTo('c') == -2 && 'abc'.compareTo('a') == 2 && 'a'.compareTo('a') == 0",
        "(7 / 2).longValue() == 3",
        "dateTime().plusDays(1).toDate().after(now()) && !now().before(now())",
    ],
)
def test_javas_everyday_methods_work_in_a_condition(text):
    assert start(d.process("p").exclusive("choice").when(f"${{{text}}}").end("held")).ended_at() == "held"

"""Whatever is uploaded, the readers raise only our own errors, and what they accept runs."""

from contextlib import suppress
from copy import deepcopy
from datetime import date, timedelta
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from bpmn.errors import InvalidFiles
from bpmn.expressions import compile_statement, compile_text
from bpmn.expressions.lookalikes import compile_lookalike
from bpmn.expressions.methods import METHODS
from bpmn.feel import NOW, ExpressionError, dumps, from_python
from bpmn.scripts import compile_python, compile_python_script
from tests.support import diagrams as d
from tests.support.engine import MONDAY
from tests.support.walking import walks


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


SCOPE = {"n": 2, "big": Decimal("1e6000"), "s": '{"a": [1]}', "l": [1, "a", None], "m": {"a": {"b": 1}}, "no": None}
SCOPE |= {"at": MONDAY, "day": date.max, "span": timedelta(1), "raw": b"x", NOW: MONDAY}
ATOMS = [*SCOPE.keys() - {NOW}, "0", "-1", "1.5", "99999999999", "''", "'('", "'$.a[0]'", "true", "now()", "S(s)"]
ATOMS += ["execution.id", "execution.variables", "vars:gt(n, 1)", "execution.setVariable('x', l)", "task.name"]
FORMS = [f"X {operator} X" for operator in ("+", "/", "%", "==", "<", "&&")] + [
    "X[X]",
    "X.a",
    "X ? X : X",
    "-X",
    "S(X)",
]
FORMS += [f"X.{name}({', '.join('#' * count)})".replace("#", "X") for name, count in METHODS]


def filled(form, parts):
    first, *rest = form.split("X")
    return first + "".join(f"({part}){text}" for part, text in zip(parts, rest, strict=False))


JUEL = st.recursive(
    st.sampled_from(sorted(ATOMS)),
    lambda inner: st.builds(filled, st.sampled_from(FORMS), st.lists(inner, min_size=5, max_size=5)),
    max_leaves=15,
)


@seeded(500)
@given(JUEL, st.integers(0, 200), st.text("${}()[].,:?'\\ a1", max_size=2))
def test_any_juel_gives_a_storable_value_or_an_expression_error(source, cut, noise):
    for text in (f"${{{source}}}", f"${{{source[:cut]}{noise}{source[cut + 1 :]}}}"):
        with suppress(ExpressionError):
            dumps(from_python(compile_text(text)(SCOPE)))
        with suppress(ExpressionError):
            compile_statement(text, in_task=True).run(SCOPE)
        with suppress(ExpressionError):
            dumps(from_python(compile_lookalike(text[2:-1])(SCOPE)))


WORDS = (
    "n l m s x = += ( ) [ ] { } , : . ; del if else for in lambda def import global not * 1 'a' f'{m.a}' locals() \0"
)


@seeded(300)
@given(st.lists(st.sampled_from([*WORDS.split(), "\n", "\n "]), max_size=7).map(" ".join))
def test_any_python_runs_or_gives_an_expression_error(text):
    with suppress(ExpressionError):
        compile_python(text)(SCOPE)
    with suppress(ExpressionError):
        compile_python_script(text).run(SCOPE)


def rich_diagram():
    script = d.tag("camunda:script", "a = 1", scriptFormat="python")
    listeners = d.tag("camunda:executionListener", script, event="start")
    listeners += d.tag("camunda:executionListener", event="end", expression="${bean.run(a)}")
    mapped = d.tag("camunda:inputOutput", d.tag("camunda:inputParameter", "${bean.ask()}", name="b"))
    inner = d.path().start("begin").service_task("job", undo=d.path().task("undo")).throw("back", d.compensation())
    diagram = d.process("p", extensions=listeners).subprocess("sub", inner, extensions=listeners + mapped)
    diagram.event_subprocess("aside", d.started_by(d.error(), "failed").end("sorry", extensions=listeners))
    diagram.add("userTask", "look", extensions=listeners + d.tag("camunda:taskListener", event="all", **{"class": "A"}))
    diagram.task("each", loop=d.for_each("=[1, 2]"), extensions=mapped, on_timeout=d.after("PT1H", "late").end("over"))
    diagram.inclusive("g").when("${bean.may()}").call("call", "other").end("end", d.signal("done"))
    diagram.at("g").otherwise().event_gateway("wait").catch("came", d.message("Go"), extensions=listeners).to("look")
    return etree.fromstring(diagram.xml())


RICH = rich_diagram()
TAGS = sorted({element.tag for element in RICH.iter()})
VALUES = sorted({value for element in RICH.iter() for value in element.attrib.values()} | {"", "${", "=", "#", "-1"})
NAMES = sorted({name for element in RICH.iter() for name in element.attrib})
EDITS = st.tuples(
    st.sampled_from(["drop", "move", "copy", "rename", "set", "unset", "text"]),
    *(st.integers(0, 500) for _ in range(2)),
    *map(st.sampled_from, (TAGS, NAMES, VALUES)),
)


def edit(root, kind, first, second, tag, name, value):
    elements = list(root.iter())[1:]
    element, other = elements[first % len(elements)], elements[second % len(elements)]
    if kind == "drop" and len(root) > 1:
        element.getparent().remove(element)
    elif kind in ("move", "copy") and element not in (other, *other.iterancestors()):
        other.append(element if kind == "move" else deepcopy(element))
    elif kind == "rename":
        element.tag = tag
    elif kind == "set":
        element.set(
            sorted(element.attrib)[second % len(element.attrib)] if element.attrib and first % 2 else name, value
        )
    elif kind == "unset" and element.attrib:
        del element.attrib[sorted(element.attrib)[second % len(element.attrib)]]
    else:
        element.text = value


@seeded(250)
@given(st.lists(EDITS, max_size=3))
def test_a_damaged_diagram_is_refused_or_runs(edits):
    root = deepcopy(RICH)
    for each in edits:
        edit(root, *each)
    try:
        list(walks("p.bpmn", etree.tostring(root), seeds=1))
    except InvalidFiles:
        assert edits

"""Runaway scripts and expressions get a refusal or an incident, in a process whose time and memory are capped."""

import subprocess
import sys
from xml.sax.saxutils import escape

import pytest

from bpmn.engine import Limits
from bpmn.scripts import sandbox
from tests.support import diagrams as d
from tests.support.dialects import p
from tests.support.engine import start
from tests.support.programs import ROOT, capped

RUN = """
import sys
from bpmn.errors import Rejection
from tests.support.engine import start
try:
    run = start(sys.stdin.buffer.read(), text="a" * 5000 + "!")
    print(run.variables()["r"] if run.ended else run.incident().cause)
except Rejection as rejection:
    print(str(rejection)[-300:])
"""


def script(text, language="python"):
    content = d.tag("script", escape(text))
    return p().add("scriptTask", "x", inside=content, scriptFormat=language, **{"camunda:resultVariable": "r"})


def juel(text):
    return script(f"${{{text}}}", "juel")


BAD = {
    "an endless loop": (script("while True:\n  try: pass\n  except BaseException: pass"), "more than 1 s"),
    "a huge text": (script("a = 'a' * 10**10"), "MB of memory"),
    "a huge number": (script("a = 9 ** 9 ** 9"), "MB of memory"),
    "a long number": (script("a = 9 ** 99999"), "outside the range"),
    "endless recursion": (script("def f(): f()\nf()"), "RecursionError"),
    "a list that holds itself": (script("a = []\na.append(a)"), "RecursionError"),
    "a doubling list": (script("a = [1]\nfor _ in range(60): a = [a, a]"), "more than 1 s|MB of memory"),
    "one text many times": (script("a = ['a' * 10**6] * 10**5"), "MB"),
    "a flood of prints": (script("while True: print('a' * 10**6)"), "more than 1 s"),
    "a backtracking pattern in Python": (script("bool(re.match('(a+)+$', text))"), "False"),
    "a pattern with a back reference": (script(r"bool(re.match(r'(a+)+\1$', text))"), "more than 1 s|backtrack|False"),
    "a backtracking pattern in JUEL": (juel("text.matches('(a+)+')"), "False"),
    "a growing text": (juel("text" + ".replace('a', text)" * 3), "characters"),
    "nested brackets": (juel("(" * 5000), "nested"),
    "a long chain": (juel("text" + ".trim()" * 10_000), "nested"),
    "nested JSON": (juel(f"S('{'[' * 50_000}')"), "nested"),
    "nested Python": (p().exclusive("g").when("a == " + "-" * 50_000 + "1").end(), "nested"),
}


@pytest.mark.parametrize("case", BAD)
def test_runaway_work_is_stopped_within_the_cap(case):
    diagram, expected = BAD[case]
    xml = diagram.xml().replace(
        b"<definitions", b'<definitions xmlns:s="http://spiffworkflow.org/bpmn/schema/1.0/core"'
    )

    done = subprocess.run(
        [sys.executable, "-c", RUN],
        input=xml,
        capture_output=True,
        cwd=ROOT,
        preexec_fn=capped(1024),
        check=False,
        timeout=90,
    )

    assert done.returncode == 0, done.stderr.decode()[-2000:]
    assert any(part in done.stdout.decode() for part in expected.split("|")), done.stdout


def test_many_slow_scripts_use_up_the_steps_and_do_not_hold_the_instance(monkeypatch):
    monkeypatch.setattr(sandbox, "TIME_S_MAX", 0.06)
    monkeypatch.setattr(sandbox, "SLOW_S", 0.03)
    diagram = script("while True: pass")
    diagram.nodes[-1].content += d.for_each("=for n in 1..50 return n")

    run = start(diagram, limits=Limits(steps=1000))

    assert sum("more than 1 s" in incident.cause for incident in run.open()) <= 10


def test_an_endless_loop_through_a_script_is_stopped_after_few_runs():
    run = start(script("n += 1").to("x"), limits=Limits(steps=1000), n=0)

    assert "is a loop endless" in run.incident().cause
    assert run.variables()["n"] <= 50

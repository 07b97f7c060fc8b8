import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from bpmn.feel import NOW, ExpressionError, YearsMonths
from bpmn.scripts import Unavailable, compile_python, compile_python_script

MONDAY = datetime(2027, 1, 4, 9, tzinfo=UTC)


def run(text, **scope):
    return compile_python_script(text).run(scope | {NOW: MONDAY})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("price * 1.5", Decimal("3.75")),
        ("price >= 2.5 and not tags", False),
        ("order.total + order['total']", 14),
        ("[tag.upper() for tag in tags]", ["A", "B"]),
        ("f'{price:.2f}'", "2.50"),
        ("json.loads('{\"a\": 0.1}')", {"a": Decimal("0.1")}),
        ("datetime.now() + timedelta(days=1)", datetime.fromisoformat("2027-01-05T09:00")),
        ("{1: (2, 3)}", {"1": [2, 3]}),
        ("order.keys()", ["total"]),
        ("True or missing", True),
        ("'price' in locals()", True),
        ("id + type", 3),
    ],
)
def test_an_expression_means_what_it_means_in_python(text, expected):
    scope = {"price": Decimal("2.50"), "tags": ["a", "b"], "order": {"total": 7}, "id": 1, "type": 2, NOW: MONDAY}
    assert compile_python(text)(scope) == expected


def test_a_script_gives_back_only_the_data_that_it_changed():
    script = "import math\ndef twice(x): return 2 * x\nb = twice(a)\nitems.append(b)\ndel old, box['k']\nflag = True\nb"

    changes = run(script, a=2, items=[1], old=0, box={"k": 1}, flag=1, other=3)

    assert changes.variables == {"b": 4, "items": [1, 4], "box": {}, "flag": True}
    assert (changes.removed, changes.value) == (["old"], 4)


def test_values_cross_exactly():
    values = [Decimal("0.1"), Decimal("0.1234567890123456789012345678901234"), 10**40, b"\0", "é😀", None]
    values += [date(2027, 1, 4), time(9, 30), MONDAY, MONDAY.replace(microsecond=1), timedelta(days=1, seconds=2)]
    assert run("copied = values", values=values).variables == {"copied": values}


def test_the_parts_that_a_script_leaves_alone_keep_their_zeros_zones_and_types():
    kept = {"price": Decimal("1.50"), "at": MONDAY.astimezone(ZoneInfo("Europe/Berlin")), "term": YearsMonths(3)}
    assert repr(run("order['n'] = 1", order=kept).variables["order"]) == repr(kept | {"n": 1})


def test_a_script_says_what_it_reads_and_sets():
    script = compile_python_script("total = total + sum(x.price for x in items)\nfor n in range(3): last = n * rate")

    assert (script.names, script.sets) == ({"total", "items", "rate"}, {"total", "n", "last"})
    assert compile_python_script("a = locals().get('b')").names is None


def test_a_failure_names_the_line_as_it_was_written():
    with pytest.raises(ExpressionError, match="line 4: NameError: name 'missing' is not defined"):
        run("# one\n\na = 1\nb = missing\nc = 3")


@pytest.mark.parametrize("text", ["import socket", "import os", "open('notes.txt')", "user = get_current_user()"])
def test_what_the_sandbox_lacks_is_named_before_it_runs(text):
    with pytest.raises(Unavailable, match="the sandbox has no"):
        compile_python_script(text)


def test_a_script_cannot_read_a_file(tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    with pytest.raises(ExpressionError, match="PermissionError"):
        run("text = eval('open')(path).read()", path=str(tmp_path / "notes.txt"))


def test_time_and_chance_are_those_of_the_step():
    script = "time.sleep(3600)\nat = time.time()\nluck = random.random()"

    assert run(script).variables["at"] == MONDAY.timestamp()
    assert run(script) == run(script)


def test_threads_do_not_see_each_others_variables():
    double = compile_python("n * 2")
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda n: double({"n": n}), range(100))) == list(range(0, 200, 2))


FORKING = """
import os, pickle, sys, threading
from unittest import mock
from bpmn.scripts import compile_python, relay
double = compile_python("n * 2")
assert "pydantic_monty" not in sys.modules
assert double({"n": 1}) == 2
if not (child := os.fork()):
    with mock.patch.object(relay.subprocess, "Popen", wraps=relay.subprocess.Popen) as started:
        threads = [threading.Thread(target=double, args=[{"n": 3}]) for _ in range(2)]
        for thread in threads:
            thread.start()
            thread.join()
        assert double({"n": 4}) == 8
    assert started.call_count == 1, "a relay is left behind for each thread"
    # As when Celery's soft time limit strikes between a question and its answer.
    with mock.patch.object(pickle, "load", side_effect=KeyboardInterrupt):
        try:
            double({"n": 5})
        except KeyboardInterrupt:
            pass
    sys.exit(double({"n": 21}))
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 42
assert double({"n": 2}) == 4
if not (child := os.fork()):
    sys.exit()
os.waitpid(child, 0)
"""


def test_the_sandbox_loads_on_first_use_and_serves_a_forked_child():
    # Every process that it starts holds this pipe, so the run returns only once they have all ended.
    ran = subprocess.run([sys.executable, "-c", FORKING], stderr=subprocess.PIPE, text=True, timeout=60, check=False)

    assert (ran.returncode, ran.stderr) == (0, "")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("best = float('inf')", "`best` holds inf"),
        ("a = {'b': [math.nan]}", "`a` holds nan"),
        ("-math.inf", "the result"),
    ],
)
def test_infinity_and_nan_are_refused_by_name(text, said):
    with pytest.raises(ExpressionError, match=said):
        run(text)

import subprocess
import sys

from tests.support.decisions import decision, definitions, table
from tests.support.programs import ROOT


def casewright(*arguments):
    return subprocess.run([sys.executable, ROOT / "manage.py", *arguments], capture_output=True, text=True)


def test_feel_prints_json_and_warns_of_a_missing_variable():
    run = casewright("feel", "-a + 0.2 + sum(get or else(b, 0)) + count([c])", "--with", '{"a": 0.1}')

    assert (run.stdout, run.stderr) == ("1.1\n", "c is not defined, so it was read as null\n")


def test_decide_prints_the_result_or_explains_why_not(tmp_path):
    file = tmp_path / "a.dmn"
    file.write_bytes(definitions(decision("d", table('score => action \n > 0.5 => "review"'))))

    decided, refused = casewright("decide", file, "--with", '{"score": 0.7}'), casewright("decide", file)

    assert (decided.stdout, decided.stderr) == ('"review"\n', "Matched: r1\n")
    assert refused.returncode == 1
    assert refused.stderr.startswith("casewright: decision d: score is not defined")

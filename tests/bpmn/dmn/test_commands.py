import subprocess
import sys

from tests.support.decisions import decision, definitions, imports, knowledge, literal, node, table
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


def test_decide_finds_imports_beside_the_file_and_warns_of_faults_and_other_errors(tmp_path):
    share = node("decision", "share", literal("lib.part(n)"), needs=["urn:lib#part"])
    (tmp_path / "lib.dmn").write_bytes(definitions(knowledge("part", "n", literal("1 / n")), namespace="urn:lib"))
    (tmp_path / "a.dmn").write_bytes(definitions(imports("lib", "urn:lib"), share, node("decision", "x", literal("("))))

    run = casewright("decide", tmp_path / "a.dmn", "--decision", "share", "--with", '{"n": 0}')

    assert (run.returncode, run.stdout) == (0, "null\n")
    assert "would be an incident: `1 / n` fails: it divides by zero" in run.stderr
    assert "cannot be deployed" in run.stderr

import subprocess
import sys

from tests.support.diagrams import after, process


def test_a_copy_of_an_example_is_deployed_changed_and_deployed_again(casewright, tmp_path):
    folder = tmp_path / "mine"
    casewright("new", "card_fraud", folder)
    assert "process fraud_case: version 1" in casewright("deploy", folder).stdout
    table = folder / "card_decision.dmn"
    table.write_text(table.read_text().replace("0.9", "0.95"))

    assert casewright("deploy", folder).stdout == "decision card_decision: version 2\n"
    assert "not empty" in casewright("new", "card_fraud", folder, check=False).stderr


def test_lint_warns_fails_if_strict_and_stores_nothing(casewright, tmp_path):
    (file := tmp_path / "p.bpmn").write_bytes(process("p").service_task("block", "block-card").end().xml())

    lenient, strict = casewright("lint", file), casewright("lint", file, "--strict", check=False)

    assert "block: no handler serves the topic block-card" in lenient.stdout
    assert (strict.returncode, casewright.home.exists()) == (1, False)


def test_a_broken_diagram_is_refused_by_file_and_element(casewright, tmp_path):
    (file := tmp_path / "p.bpmn").write_bytes(process("p").script("sum", "=1 +", "x").end().xml())

    refused = casewright("deploy", file, check=False)

    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("casewright: p.bpmn:")
    assert ": sum: " in refused.stderr


def test_users_test_their_own_processes_with_the_plugin(casewright, tmp_path):
    diagram = process("claim").service_task("check").user_task("review", on_timeout=after("PT4H").end("late")).end()
    (tmp_path / "claim.bpmn").write_bytes(diagram.xml())
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["webapp.testing"]')
    (tmp_path / "checks.py").write_text("from workers import handler\nhandler('check')(lambda job: {'ok': True})")
    (tmp_path / "test_claim.py").write_text(
        "def test_claim(rig):\n"
        "    rig.deploy('claim.bpmn')\n"
        "    claim = rig.start('claim')\n"
        "    rig.advance(hours=4)\n"
        "    assert (claim.ended_at(), claim.variables) == ('late', {'ok': True})\n"
    )
    env = casewright.env | {"CASEWRIGHT_HANDLERS": "checks"}
    del env["DJANGO_SETTINGS_MODULE"]

    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "1 passed" in done.stdout, done.stdout + done.stderr
    assert not casewright.home.exists()


def test_lint_lists_what_is_left_to_others_and_loads_no_heavy_library(casewright, tmp_path):
    diagram = process("p").service_task("block", "block-card", inputs={"card": "=number"}).end()
    (file := tmp_path / "p.bpmn").write_bytes(diagram.xml())
    casewright.env["PYTHONPROFILEIMPORTTIME"] = "1"

    done = casewright("lint", file)

    assert "handler to write: block-card, for block\nnote: p reads but never sets number;" in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded & {"lxml", "numpy", "numba", "duckdb", "holidays", "celery", "kafka", "pydantic_monty"} == {"lxml"}

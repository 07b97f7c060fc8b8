import pytest

from orchestrator.processes import StartProcess, apply_one
from tests.support.diagrams import process
from tests.support.instances import deploy
from tests.support.programs import free_port
from tests.support.servers import wait_until
from workers.rig import Rig

HANDLERS = """
import time
from pathlib import Path
from workers import handler

@handler("slow")
def slow(job):
    Path("began").touch()
    while not Path("told to stop").exists():
        time.sleep(0.01)
    time.sleep(1)
    return {"attempt": job.attempt}
"""


@pytest.mark.parametrize("part", ["serve", "worker", "celery worker"])
def test_sigterm_lets_the_job_in_hand_finish(part, sqlite, casewright, tmp_path, request):
    (tmp_path / "mine.py").write_text(HANDLERS)
    casewright.env["CASEWRIGHT_HANDLERS"] = "mine"
    deploy(rig := Rig(), process("p").service_task("slow").end())
    apply_one(StartProcess("p"))
    if part == "celery worker":
        casewright.env["REDIS_URL"] = request.getfixturevalue("redis_url")
    arguments = ["serve", "--port", free_port()] if part == "serve" else ["worker"]

    with casewright.started(*arguments, cwd=tmp_path) as running:
        wait_until((tmp_path / "began").exists, "the handler")
        running.terminate()
        (tmp_path / "told to stop").touch()
        running.wait(30)

    assert (running.returncode, rig.runs("p")[0].variables) == (0, {"attempt": 1})


def test_a_topic_with_no_handler_is_refused(casewright):
    assert "no handler serves typo" in casewright("worker", "--topics", "typo", check=False).stderr

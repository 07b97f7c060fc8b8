import os
import signal
from pathlib import Path

import pytest

from bpmn.errors import TooLarge
from tests.support.diagrams import process
from tests.support.sheets import sheet
from workers.scenarios import helpers, run_sheets, serving

FILES = {"p.bpmn": process("p").end("done").xml(), "scenarios.csv": sheet("Scenario | A\nStart | p\nExpect end | done")}


@pytest.fixture
def helper():
    run_sheets(FILES)
    return helpers.idle[-1]


@pytest.mark.skipif(not Path("/proc/self/limits").exists(), reason="only Linux shows another process's limits")
def test_a_helper_has_a_cap_on_memory(helper):
    limits = Path(f"/proc/{helper.process.pid}/limits").read_text().splitlines()

    assert [line.split()[3] for line in limits if "data size" in line] == [str(serving.MEMORY_BYTES_MAX)]


def test_running_out_of_memory_is_a_refusal_and_no_bug():
    kind, said = serving.outcome_of(bytearray, 2**60)

    assert (kind, "more than 3 GB" in said) == ("rejection", True)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_leaves_its_parents_helpers_alone(helper):
    if not (child := os.fork()):
        os._exit(len(helpers.idle) + (not helper.pipe.closed))

    assert os.waitpid(child, 0)[1] == 0
    assert (run_sheets(FILES).failures, helpers.idle[-1]) == ([], helper)


def test_a_helper_that_hangs_is_killed_and_one_that_has_ended_is_replaced(helper, monkeypatch):
    helper.process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(TooLarge, match="take more than the limit"):
        patch.setattr(helpers, "GRACE_S", 0)
        helpers.ask("run_sheets", 0, {})

    assert (helper.process.returncode, Path(helper.folder).exists()) == (-signal.SIGKILL, False)

    ended = helpers.Helper()
    ended.process.kill()
    ended.process.wait()
    helpers.idle.append(ended)
    assert run_sheets(FILES).failures == []

import pytest

from bpmn.engine import effects as fx
from tests.support import diagrams as d
from tests.support.engine import start

TERMINATE_ALL = d.tag("terminateEventDefinition", **{"camunda:terminateAll": "true"})


@pytest.mark.parametrize(("is_called", "end"), [(False, "stop"), (True, "inner")])
def test_terminate_all_ends_the_root_process_from_any_depth(is_called, end):
    inner = (
        (d.process("q") if is_called else d.path().start("in"))
        .service_task("check")
        .add("endEvent", "stop", inside=TERMINATE_ALL)
    )
    outer = d.process("p").parallel("fork").service_task("other").at("fork")
    outer = (outer.call("inner", "q") if is_called else outer.subprocess("inner", inner)).service_task("never")

    run = start(outer, *[inner] * is_called).complete("check")

    assert (run.ended_at(), [job.element for job in run.all(fx.JobCreated)]) == (end, ["other", "check"])

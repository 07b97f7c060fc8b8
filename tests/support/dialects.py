"""For diagrams in which one job at a time stands in for foreign code."""

from bpmn.engine import effects as fx
from bpmn.engine import variables
from bpmn.engine.commands import Complete
from tests.support import diagrams as d


def p():
    return d.process("p")


def job(run):
    [waiting] = run.open(fx.JobCreated)
    return waiting


def given(run):
    return variables(run.snapshot, job(run).token)


def work(run, **results):
    return run.do(Complete(job(run).token, results))


def within(xml, marker, extension):
    """Give the element whose opening tag ends with the marker an extension."""
    return xml.replace(marker, marker + d.tag("extensionElements", extension).encode())

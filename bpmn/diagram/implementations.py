"""What does the work of a service task, or of an element that acts like one."""

import re
from dataclasses import replace

from bpmn.diagram import foreign, formulas, scripts
from bpmn.diagram.model import Assignment, Constant, Element, Job, Moment, Script
from bpmn.diagram.tags import Tag


def implementation(tag: Tag) -> Job | Script | None:
    """The job or the expression that an extension asks for."""
    if definition := tag.one("zeebe:taskDefinition"):
        topic = formulas.text(definition, definition.need("type"))
        return Job(topic, formulas.attribute(definition, "retries"), _headers(tag))
    if tag.kind == "serviceTask" and (operator := tag.one("spiffworkflow:serviceTaskOperator")):
        return _operator(operator)
    work = _camunda_work(tag)
    if not isinstance(work, Job):
        return work
    cycle = tag.one("camunda:failedJobRetryTimeCycle")
    attempts = re.match(r"R(\d{1,9})/", cycle.text) if cycle else None
    return replace(work, attempts=Constant(int(attempts[1])) if attempts else None, headers=_headers(tag))


def _camunda_work(tag: Tag) -> Job | Script | None:
    kind = tag.get("camunda:type")
    if kind in ("external", "external-worker"):
        return Job(formulas.text(tag, tag.need("camunda:topic")), is_camunda7=True)
    if kind:
        return _built_in(tag, kind)
    if name := tag.one("camunda:connector", "camunda:connectorId"):
        return Job(foreign.topic(name.text or f"connector.{tag.owner}"), is_camunda7=True)
    if job := scripts.delegate_job(tag, "camunda:"):
        return job
    source = tag.get("camunda:expression")
    return scripts.read_statement(tag, source, tag.get(*scripts.RESULT_VARIABLE)) if source else None


def _built_in(tag: Tag, kind: str) -> Job:
    """Such as mail, http, shell or camel. Its fields are its inputs already."""
    tag.warn(f"a task of the type {kind} becomes a job on the topic {kind}")
    event = tag.one("camunda:eventType")
    given = foreign.constants(eventType=event.text if event else None, resultVariable=tag.get(*scripts.RESULT_VARIABLE))
    given += foreign.constants(caseDefinitionKey=tag.get("camunda:caseDefinitionKey"))
    for part in tag.all("camunda:eventInParameter"):
        source = formulas.template(part, part.get("sourceExpression", "source") or "")
        given += (Assignment((part.need("target"),), source, hides=False),)
    return Job(foreign.topic(kind), is_camunda7=True, parameters=given)


def _operator(tag: Tag) -> Job:
    """SpiffArena's connector. Its parameters are Python, and see what the pre-script has set."""
    given = tuple(
        Assignment((part.need("id"),), formulas.python(part, source), hides=False)
        for part in tag.all("spiffworkflow:parameters", "spiffworkflow:parameter")
        if (source := part.get("value"))
    )
    retry = tag.one("spiffworkflow:retry")
    retries = retry.number("retries", 0) if retry else None
    unnamed = f"spiff__{tag.owner}_result".replace("-", "_")
    result = foreign.constants(resultVariable=tag.get("resultVariable") or unnamed)
    return Job(
        foreign.topic(tag.need("id")), None if retries is None else Constant(retries + 1), parameters=given + result
    )


def read_connector_mappings(tag: Tag, element: Element) -> None:
    """What a connector returns stays with it, and only its outputs go on."""
    for connector in tag.all("camunda:connector"):
        if isinstance(element.work, Job):
            given = formulas.mappings(connector, "input", foreign.Asking(element, Moment.START))
            element.work = replace(element.work, parameters=element.work.parameters + given)
            outputs = formulas.mappings(connector, "output", foreign.Asking(element, Moment.END))
            element.outputs = outputs + element.outputs
            element.keeps_results |= bool(outputs)
        else:
            connector.pass_over("a connector has no effect on this element")


def job_by_default(tag: Tag) -> Job:
    tag.warn(f"nothing says what does this task, so it becomes a job on the topic {tag.id}")
    return Job(foreign.topic(tag.id), None, _headers(tag))


def _headers(tag: Tag) -> dict[str, str]:
    headers = tag.all("zeebe:taskHeaders", "zeebe:header") + tag.all("camunda:properties", "camunda:property")
    return {name: header.get("value") or "" for header in headers if (name := header.get("key", "name"))}

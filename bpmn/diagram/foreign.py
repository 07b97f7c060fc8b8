"""Code that only a worker can run. Each piece becomes a job on a topic that is named after it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bpmn.diagram.model import Assignment, Constant, Element, Hook, Job, Moment
from bpmn.diagram.tags import Refusal, Tag
from bpmn.expressions import JavaCall
from bpmn.expressions.programs import EXECUTION
from bpmn.feel import Expression, ExpressionError, Value
from bpmn.feel.expression import Frame

TOPIC_LENGTH_MAX = 200
HOOKS_MAX = 200
SAME_LANGUAGE = {"js": "javascript", "ecmascript": "javascript", "graal.js": "javascript"}


def topic(name: str) -> Constant:
    return Constant(name[-TOPIC_LENGTH_MAX:])


def java_job(tag: Tag, source: str, call: JavaCall, result: str | None = None) -> Job:
    tag.warn(f"{source[:200]} calls Java, so it becomes a job on the topic {topic(call.name).value}")
    given = constants(expression=source, resultVariable=result)
    arguments = (Assignment(("arguments",), call.arguments),) if call.arguments else ()
    return Job(topic(call.name), is_camunda7=True, parameters=arguments + given)


def script_job(tag: Tag, language: str, source: str, label: str = "", why: str = "", result: str | None = None) -> Job:
    """`label` tells apart the scripts of one element."""
    short = re.sub(r"[^\w.]+", "-", language.rstrip("/").rpartition("/")[2].lower())
    resource = tag.get("resource", "camunda:resource")
    name = topic(resource or ".".join(filter(None, (SAME_LANGUAGE.get(short, short), tag.owner, label))))
    why = why or (f"the file {resource} is not read" if resource else f"{language} does not run here")
    tag.warn(f"{why}, so this script becomes a job on the topic {name.value}")
    given = constants(script=source, scriptFormat=language, resource=resource, resultVariable=result)
    return Job(name, is_camunda7=True, parameters=given)


def constants(**values: str | None) -> tuple[Assignment, ...]:
    return tuple(Assignment((name,), Constant(value), hides=False) for name, value in values.items() if value)


@dataclass(frozen=True)
class Asking:
    """Where a formula that needs a worker can put the hook that fetches its value beforehand."""

    element: Element
    moment: Moment
    whole: bool = False
    earlier: list[Assignment] | None = None
    """In a mapping, those before it, whose results the worker must see."""


@contextmanager
def asking(tag: Tag, place: Asking | None) -> Iterator[None]:
    outer, tag.file.asking = tag.file.asking, place
    try:
        yield
    finally:
        tag.file.asking = outer


def answer(tag: Tag, source: str, job: Job) -> Expression:
    """The value that the job's worker will have returned as `result`."""
    place = tag.file.asking
    if place is None:
        message = f"only a worker can work out {source[:200]!r}, and nothing can wait for one here"
        raise Refusal(tag, f"{message}; set a variable in a service task before, and read that")
    if len(place.element.hooks) >= HOOKS_MAX:
        raise Refusal(tag, f"one element may wait for {HOOKS_MAX} workers at most; split it")
    name = f"{place.element.id}#{len(place.element.hooks)}"
    job = replace(job, parameters=tuple(place.earlier or ()) + job.parameters + constants(resultVariable="result"))
    is_mapping = place.earlier is not None
    place.element.hooks += (
        Hook(place.moment, job, answer=name, may_be_null=is_mapping, whole=place.whole, line=tag.line),
    )
    tag.file.asks_execution = True

    def read(frame: Frame) -> Value:
        answers = frame[0].get(EXECUTION, {}).get("answers", {})
        if name not in answers:
            raise ExpressionError(f"no worker has worked out {source[:200]!r}")
        return answers[name]

    return Expression(source, read, metered=False)

"""What each kind of activity does, and how it repeats, in every dialect."""

import re
from dataclasses import replace
from typing import cast, get_args

from bpmn.diagram import formulas
from bpmn.diagram.human_work import read_human_work
from bpmn.diagram.model import (
    AdHoc,
    Assignment,
    Call,
    Constant,
    Decide,
    Formula,
    Job,
    MultiInstance,
    Passing,
    ResultShape,
    Script,
    StandardLoop,
    Work,
)
from bpmn.diagram.tags import Refusal, Tag

RESULT_VARIABLE = ("camunda:resultVariable", "camunda:resultVariableName")
BEAN_CALL = re.compile(r"[$#]\{\s*(?!execution\b)(\w+\.\w+)\([\w\s,]*\)\s*\}")
PATH = re.compile(r"=\s*(\w+)(\.\w+)*")


def read_work(tag: Tag, kind: str, lane: str | None) -> "Work | None":
    match kind:
        case "serviceTask":
            return implementation(tag) or _job_by_default(tag)
        case "sendTask":
            return implementation(tag) or (None if tag.get("messageRef") else _job_by_default(tag))
        case "scriptTask":
            return implementation(tag) or _script(tag)
        case "businessRuleTask":
            return _decision(tag) or implementation(tag) or _job_by_default(tag)
        case "userTask":
            return read_human_work(tag, lane)
        case "callActivity":
            return _call(tag)
        case "adHocSubProcess":
            return AdHoc(
                sequential=tag.get("ordering") == "Sequential",
                cancels_remaining=tag.flag("cancelRemainingInstances", True),
                until=formulas.content(tag.one("completionCondition")),
                chosen=_ad_hoc_choice(tag.one("zeebe:adHoc")),
            )
    return None


def implementation(tag: Tag) -> Job | Script | None:
    """The job or the expression that an extension asks for."""
    if definition := tag.one("zeebe:taskDefinition"):
        topic = formulas.text(definition, definition.need("type"))
        return Job(topic, formulas.attribute(definition, "retries"), _headers(tag))
    if (kind := tag.get("camunda:type")) not in (None, "external", "external-worker"):
        raise Refusal(tag, f"the task type {kind!r} is not supported; use an external task with a topic")
    if kind:
        return _camunda_job(tag, formulas.text(tag, tag.need("camunda:topic")))
    if delegate := tag.get("camunda:class", "camunda:delegateExpression"):
        return _camunda_job(tag, Constant(delegate.strip("$#{} ")))
    if source := tag.get("camunda:expression"):
        try:
            return Script(formulas.text(tag, source), tag.get(*RESULT_VARIABLE))
        except Refusal:
            if not (call := BEAN_CALL.fullmatch(source)):
                raise
        tag.get(*RESULT_VARIABLE)
        tag.warn(f"{source} calls Java, so it becomes a job on the topic {call[1]}, whose worker sets any result")
        return _camunda_job(tag, Constant(call[1]))
    return None


def _camunda_job(tag: Tag, topic: Formula) -> Job:
    cycle = tag.one("camunda:failedJobRetryTimeCycle")
    attempts = re.match(r"R(\d{1,9})/", cycle.text) if cycle else None
    return Job(topic, Constant(int(attempts[1])) if attempts else None, _headers(tag), is_camunda7=True)


def _job_by_default(tag: Tag) -> Job:
    tag.warn(f"nothing says what does this task, so it becomes a job on the topic {tag.id}")
    return Job(Constant(tag.id), None, _headers(tag))


def _headers(tag: Tag) -> dict[str, str]:
    headers = tag.all("zeebe:taskHeaders", "zeebe:header") + tag.all("camunda:properties", "camunda:property")
    return {name: header.get("value") or "" for header in headers if (name := header.get("key", "name"))}


def _script(tag: Tag) -> Script:
    if script := tag.one("zeebe:script"):
        return Script(formulas.expression(script, script.need("expression")), script.get("resultVariable"))
    script = tag.one("script")
    if script is None or not script.text:
        raise Refusal(tag, "a script task needs a script")
    language = tag.get("scriptFormat", "scriptLanguage") or "a script with no scriptFormat"
    return Script(formulas.script(tag, language, script.text), tag.get(*RESULT_VARIABLE))


def _check_binding(tag: Tag, name: str) -> None:
    if (binding := tag.get(name)) not in (None, "latest", "deployment"):
        raise Refusal(tag, f"binding by {binding} is not supported; use latest or deployment")


def _decision(tag: Tag) -> Decide | None:
    if called := tag.one("zeebe:calledDecision"):
        _check_binding(called, "bindingType")
        return Decide(formulas.text(called, called.need("decisionId")), called.need("resultVariable"))
    if decision := formulas.attribute(tag, "camunda:decisionRef"):
        _check_binding(tag, "camunda:decisionRefBinding")
        shape = tag.get("camunda:mapDecisionResult") or "resultList"
        if shape not in get_args(ResultShape):
            raise Refusal(tag, f"mapDecisionResult may be {', '.join(get_args(ResultShape)[1:-1])}, not {shape!r}")
        return Decide(decision, tag.get(*RESULT_VARIABLE), cast(ResultShape, shape))
    return None


def _call(tag: Tag) -> Call:
    if called := tag.one("zeebe:calledElement"):
        _check_binding(called, "bindingType")
        returns = called.flag("propagateAllChildVariables", True) or tag.all("zeebe:ioMapping", "zeebe:output")
        return Call(
            formulas.text(called, called.need("processId")),
            given=(Passing(local=not called.flag("propagateAllParentVariables", True)),),
            returned=(Passing(),) if returns else (),
            inherits_key=True,
        )
    _check_binding(tag, "camunda:calledElementBinding")
    given = passing(tag, "camunda:in")
    keys = (formulas.attribute(part, "businessKey") for part in tag.all("camunda:in") if not _inherits_key(part))
    return Call(
        formulas.text(tag, tag.need("calledElement")),
        given=(Passing(), *given) if tag.flag("camunda:inheritVariables") else given,
        returned=passing(tag, "camunda:out"),
        inherits_key=tag.flag("camunda:inheritBusinessKey") or any(map(_inherits_key, tag.all("camunda:in"))),
        business_key=next(filter(None, keys), None),
        returns_on_throw=True,
    )


def _inherits_key(tag: Tag) -> bool:
    return bool(re.fullmatch(r"[$#]\{\s*execution\.\w*BusinessKey(\(\))?\s*\}", tag.get("businessKey") or ""))


def passing(tag: Tag, kind: str) -> tuple[Passing, ...]:
    found = []
    for part in tag.all(kind):
        local = part.flag("local")
        if part.get("variables") == "all":
            found.append(Passing(None, local))
        elif not part.get("businessKey"):
            source = formulas.attribute(part, "sourceExpression") or formulas.variable(part.need("source"))
            found.append(Passing(Assignment((part.need("target"),), source), local))
    return tuple(found)


def _ad_hoc_choice(tag: Tag | None) -> Formula | None:
    if tag and tag.get("outputCollection"):
        raise Refusal(tag, "the output collection of an ad-hoc subprocess is not supported; use output mappings")
    return formulas.attribute(tag, "activeElementsCollection")


def read_loop(tag: Tag) -> MultiInstance | StandardLoop | None:
    if loop := tag.one("multiInstanceLoopCharacteristics"):
        return _multi_instance(loop)
    if loop := tag.one("standardLoopCharacteristics"):
        condition, maximum = formulas.content(loop.one("loopCondition")), loop.number("loopMaximum", 1)
        if condition is None and maximum is None:
            raise Refusal(loop, "a loop needs a loopCondition or a loopMaximum")
        return StandardLoop(condition, loop.flag("testBefore"), maximum)
    return None


def _multi_instance(tag: Tag) -> MultiInstance:
    if tag.get("noneBehaviorEventRef", "oneBehaviorEventRef") or tag.all("complexBehaviorDefinition"):
        raise Refusal(tag, "events thrown by a multi-instance's behavior are not supported; throw one inside each item")
    loop = MultiInstance(tag.flag("isSequential"), formulas.content(tag.one("completionCondition")))
    if zeebe := tag.one("zeebe:loopCharacteristics"):
        collects = zeebe.get("outputCollection")
        path = PATH.fullmatch(zeebe.need("outputElement")) if collects else None
        return replace(
            loop,
            collection=formulas.expression(zeebe, zeebe.need("inputCollection")),
            item=zeebe.get("inputElement"),
            first_index=1,
            output_collection=collects,
            output=formulas.expression(zeebe, zeebe.need("outputElement")) if collects else None,
            output_variable=path[1] if path else None,
        )
    source = tag.get("camunda:collection") or _data_name(tag.one("loopDataInputRef"))
    count = tag.one("loopCardinality")
    if not source and not (count and count.text):
        raise Refusal(tag, "a multi-instance needs a collection or a loopCardinality")
    output = _data_name(tag.one("outputDataItem"))
    return replace(
        loop,
        count=formulas.expression(count, count.text) if count and count.text else None,
        collection=(formulas.text(tag, source) if "{" in source else formulas.variable(source)) if source else None,
        item=tag.get("camunda:elementVariable") or _data_name(tag.one("inputDataItem")),
        output_collection=_data_name(tag.one("loopDataOutputRef")) if output else None,
        output=formulas.variable(output) if output else None,
        output_variable=output,
    )


def _data_name(tag: Tag | None) -> str | None:
    """The variable that a data item or a reference to one stands for."""
    if tag is None:
        return None
    item = tag.file.by_id.get(tag.text, tag)
    return item.get("name", "id") if item is not tag or not tag.text else tag.text

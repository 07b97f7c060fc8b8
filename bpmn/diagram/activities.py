"""What each kind of activity does, and how it repeats, in every dialect."""

import re
from dataclasses import replace
from typing import cast, get_args

from bpmn.diagram import foreign, formulas, scripts
from bpmn.diagram.data import variable_name
from bpmn.diagram.human_work import read_human_work
from bpmn.diagram.implementations import implementation, job_by_default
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
from bpmn.diagram.scripts import RESULT_VARIABLE
from bpmn.diagram.tags import Refusal, Tag

PATH = re.compile(r"=\s*(\w+)(\.\w+)*")


def read_work(tag: Tag, kind: str, lane: str | None) -> "Work | None":
    match kind:
        case "serviceTask":
            return _flowable_decision(tag) or implementation(tag) or job_by_default(tag)
        case "task" if name := tag.get("drools:taskName"):
            return Job(foreign.topic(name))
        case "manualTask" if tag.file.is_spiff:
            return read_human_work(tag, lane)
        case "sendTask":
            return implementation(tag) or (None if tag.get("messageRef") else job_by_default(tag))
        case "scriptTask":
            return implementation(tag) or _script(tag)
        case "businessRuleTask":
            return _decision(tag) or implementation(tag) or job_by_default(tag)
        case "userTask":
            return read_human_work(tag, lane)
        case "callActivity":
            return _case(tag) or _call(tag)
        case "adHocSubProcess" if job := implementation(tag):
            tag.all("zeebe:adHoc")
            tag.warn("its worker does all the work, and cannot start the elements inside")
            return job
        case "adHocSubProcess":
            return AdHoc(
                sequential=tag.get("ordering") == "Sequential",
                cancels_remaining=tag.flag("cancelRemainingInstances", True),
                until=formulas.content(tag.one("completionCondition")),
                chosen=_ad_hoc_choice(tag.one("zeebe:adHoc")),
            )
    return None


def _script(tag: Tag) -> Job | Script | None:
    if script := tag.one("zeebe:script"):
        return Script(formulas.expression(script, script.need("expression")), script.get("resultVariable"))
    script, language = tag.one("script"), tag.get("scriptFormat", "scriptLanguage")
    result = tag.get(*RESULT_VARIABLE)
    if not (script and script.text) and not tag.get("camunda:resource"):
        tag.warn("this script task has no script, so it does nothing")
        return None
    return scripts.read_script(tag, language, script.code if script else "", result)


def _check_binding(tag: Tag, name: str) -> None:
    if (binding := tag.get(name)) not in (None, "latest", "deployment"):
        raise Refusal(tag, f"binding by {binding} is not supported; use latest or deployment")


def _decision(tag: Tag) -> Decide | None:
    if called := tag.one("zeebe:calledDecision"):
        _check_binding(called, "bindingType")
        return Decide(formulas.text(called, called.need("decisionId")), called.need("resultVariable"))
    if decision := formulas.attribute(tag, "camunda:decisionRef"):
        _check_binding(tag, "camunda:decisionRefBinding")
        if tag.file.is_spiff and not tag.get(*RESULT_VARIABLE):
            return Decide(decision, None, "variables")
        shape = tag.get("camunda:mapDecisionResult") or "resultList"
        if shape not in get_args(ResultShape):
            raise Refusal(tag, f"mapDecisionResult may be {', '.join(get_args(ResultShape)[1:-1])}, not {shape!r}")
        return Decide(decision, tag.get(*RESULT_VARIABLE), cast(ResultShape, shape))
    for called in tag.all("spiffworkflow:calledDecisionId") + tag.all("spiffworkflow:calledDecision"):
        if called.text:
            return Decide(Constant(called.text), None, "variables")
    return None


def _flowable_decision(tag: Tag) -> Decide | None:
    if tag.attributes.get("camunda:type") != "dmn":
        return None
    tag.get("camunda:type")
    fields = {field.target[0]: field.source for field in formulas.fields(tag)}
    if "decisionTableReferenceKey" not in fields:
        raise Refusal(tag, "a decision task needs the field decisionTableReferenceKey")
    if fields.get("decisionTaskThrowErrorOnNoHits") == Constant("true"):
        tag.warn("decisionTaskThrowErrorOnNoHits has no effect here: with no hit, no variable is set")
    return Decide(fields["decisionTableReferenceKey"], None, "variables")


def _case(tag: Tag) -> Job | None:
    """A worker stands in for a CMMN case. It sees all variables, and sets what the case would return."""
    case = tag.get("camunda:caseRef")
    if case is None or tag.get("calledElement"):
        return None
    given = tuple(each.only for each in passing(tag, "camunda:in") if each.only)
    for part in tag.all("camunda:out"):
        part.pass_over("the worker that stands in for the case must set this variable itself")
    tag.warn(f"CMMN does not run here, so this becomes a job on the topic case.{case}")
    return Job(foreign.topic(f"case.{case}"), is_camunda7=True, parameters=given)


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
    if not tag.get("calledElement"):
        raise Refusal(tag, "nothing says which process this calls; add calledElement, with that process's id")
    if tag.file.is_spiff and not (tag.all("camunda:in") or tag.all("camunda:out")):
        return Call(Constant(tag.need("calledElement")), (Passing(),), (Passing(),), inherits_key=True)
    if tag.get("camunda:calledElementType") not in (None, "key"):
        raise Refusal(tag, "a process can be called by its key only")
    given = passing(tag, "camunda:in")
    with foreign.asking(tag, None):
        returned = passing(tag, "camunda:out")
    keys = (formulas.attribute(part, "businessKey") for part in tag.all("camunda:in") if not _inherits_key(part))
    return Call(
        formulas.text(tag, tag.need("calledElement")),
        given=(Passing(), *given) if tag.flag("camunda:inheritVariables") else given,
        returned=returned,
        inherits_key=tag.flag("camunda:inheritBusinessKey") or any(map(_inherits_key, tag.all("camunda:in"))),
        business_key=next(filter(None, keys), None) or formulas.attribute(tag, "camunda:businessKey"),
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
            raise Refusal(loop, "a loop needs a loopCondition or a loopMaximum; add one")
        return StandardLoop(condition, loop.flag("testBefore"), maximum)
    return None


def _multi_instance(tag: Tag) -> MultiInstance:
    if tag.get("noneBehaviorEventRef", "oneBehaviorEventRef") or tag.all("complexBehaviorDefinition"):
        raise Refusal(tag, "events thrown by a multi-instance's behavior are not supported; throw one inside each item")
    loop = MultiInstance(tag.flag("isSequential"), formulas.content(tag.one("completionCondition")))
    tag.get("spiffworkflow:scriptsOnInstances")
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
    source = tag.get("camunda:collection") or variable_name(tag.one("loopDataInputRef"))
    count = tag.one("loopCardinality")
    if not source and not (count and count.text):
        raise Refusal(tag, "a multi-instance needs a collection or a loopCardinality; add one")
    if index := tag.get("camunda:elementIndexVariable"):
        loop = replace(loop, index=index)
    output = variable_name(tag.one("outputDataItem"))
    return replace(
        loop,
        count=formulas.held(count) if count else None,
        collection=(formulas.text(tag, source) if "{" in source else formulas.variable(source)) if source else None,
        item=tag.get("camunda:elementVariable") or variable_name(tag.one("inputDataItem")),
        output_collection=variable_name(tag.one("loopDataOutputRef")) if output else None,
        output=formulas.variable(output) if output else None,
        output_variable=output,
        needs_output=tag.file.is_spiff and bool(output),
        takes_dict=tag.file.is_spiff,
    )

"""Code that is run for what it does: the work of a service or script task, or of a listener."""

import re
from dataclasses import replace

from bpmn.diagram import foreign, formulas
from bpmn.diagram.model import Job, Script
from bpmn.diagram.tags import Refusal, Tag
from bpmn.expressions import JavaCall, compile_statement
from bpmn.feel import ExpressionError
from bpmn.scripts import Unavailable, compile_python_script

RESULT_VARIABLE = ("camunda:resultVariable", "camunda:resultVariableName")


def read_script(
    tag: Tag, language: str | None, source: str, result: str | None = None, label: str = "", in_task: bool = False
) -> Job | Script:
    if tag.get("resource", "camunda:resource"):
        return foreign.script_job(tag, language or "", source, label, result=result)
    code, source = source, source.strip()
    if not source:
        raise Refusal(tag, f"this {tag.kind} needs a script")
    if language is None:
        # Each engine has its own default, and only SpiffArena's leaves no mark in the text.
        is_python = tag.file.is_spiff and not source.startswith(("${", "#{", "="))
        language = "python" if is_python else "juel" if formulas.JUEL.search(source) else "script"
        language = "feel" if source.startswith("=") else language
    if re.search("juel", language, re.IGNORECASE):
        return read_statement(tag, source, result, in_task)
    if re.search("feel", language, re.IGNORECASE):
        return Script(formulas.expression(tag, source), result)
    if not formulas.PYTHON.search(language):
        return foreign.script_job(tag, language, source, label, result=result)
    tag.file.asks_execution = True
    try:
        return Script(compile_python_script(code), result)
    except Unavailable as error:
        return foreign.script_job(tag, "python", source, label, str(error), result)
    except ExpressionError as error:
        if not tag.file.is_spiff:
            # Camunda 7 has Python 2 under this name.
            return foreign.script_job(tag, language, source, label, "this is not Python 3", result)
        raise Refusal(tag, f"cannot read the script: {error}") from None


def read_statement(tag: Tag, source: str, result: str | None = None, in_task: bool = False) -> Job | Script:
    """`${...}`, which may set variables."""
    if source.startswith("="):
        return Script(formulas.text(tag, source), result)
    try:
        program = compile_statement(source, in_task, for_effect=not result)
    except JavaCall as call:
        return foreign.java_job(tag, source, call, result)
    except ExpressionError as error:
        raise formulas.unreadable(tag, source, error) from None
    formulas.note_juel(tag, source)
    return Script(program, result)


def delegate_job(tag: Tag, prefix: str = "") -> Job | None:
    name = tag.get(f"{prefix}class", f"{prefix}delegateExpression")
    return Job(foreign.topic(name.strip("$#{} ") or name), is_camunda7=True) if name else None


def with_fields(tag: Tag, work: Job | Script) -> Job | Script:
    fields = formulas.fields(tag)
    return replace(work, parameters=fields + work.parameters) if isinstance(work, Job) else work

"""The variables of an instance, an execution or a task. One set of views serves all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse

from bpmn.errors import NotFound
from bpmn.feel import Value, Variables, to_text
from orchestrator import catalog
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import SetVariables, apply_one, tasks
from orchestrator.processes.declared import types_in
from orchestrator.processes.instances import variables_of
from orchestrator.processes.keys import check_keys
from orchestrator.processes.models import Instance, Task
from webapp.engine_rest import ids, values
from webapp.engine_rest.reading import Given, Invalid, Name
from webapp.engine_rest.routes import SERVICES, TASK_WORKERS, Json, route
from webapp.pages.downloads import download


@dataclass(frozen=True)
class Scope:
    actor: Actor
    instance: Instance
    token: int | None = None
    local: bool = False
    task: Task | None = None

    def variables(self) -> Variables:
        found = variables_of(self.instance, self.token, self.local)
        return tasks.readable(catalog.current(), self.task, self.actor, found) if self.task else found

    def variable(self, name: str) -> Value:
        variables = self.variables()
        if name not in variables:
            raise NotFound(f"there is no variable {name[:255]!r} here")
        return variables[name]

    def typed(self, variables: Variables, deserialize: bool) -> Json:
        return values.all_typed(variables, types_in([self.instance.tree])[self.instance.tree], deserialize)

    def change(self, variables: Variables, types: Variables, removed: tuple[str, ...] = ()) -> None:
        id = self.instance.id
        apply_one(SetVariables(id, variables, removed, self.token, self.local, actor=self.actor, types=types))


def running(id: int) -> Instance:
    instance = Instance.objects.select_related("root").filter(id=id, ended_at=None).first()
    if instance is None:
        raise NotFound("this instance does not exist, or has ended")
    return instance


def of_instance(actor: Actor, id: str) -> Scope:
    return Scope(actor, running(ids.existing(id)))


def of_execution(actor: Actor, id: str) -> Scope:
    instance, token = ids.instance_and_token(id)
    return Scope(actor, running(instance), token, local=True)


def of_task(actor: Actor, id: str, local: bool = False) -> Scope:
    task = tasks.workable(ids.existing(id), actor)
    return Scope(actor, running(task.instance_id), task.token, local, task)


class Reading(Given, frozen=True):
    deserialize_values: bool = True
    deserialize_value: bool = True


class Changes(Given, frozen=True):
    modifications: Json = {}
    deletions: list[Name] = []


class Upload(Given, frozen=True):
    value_type: str = "Bytes"


def data_of(name: str, value: Value) -> HttpResponse:
    kind = values.inferred(value)
    if kind == "File":
        return download(value["content"], to_text(value["filename"]), to_text(value.get("mimeType")))
    if kind != "Bytes":
        raise Invalid(f"only a File or Bytes has data, but {name!r} is of the type {kind}")
    return download(value, name)


def uploaded(files: list[UploadedFile], kind: str) -> Value:
    if len(files) != 1 or kind.capitalize() not in ("Bytes", "File"):
        raise Invalid("send one file as multipart/form-data, with a valueType of Bytes or File")
    [file] = files
    settings.LIMITS.check("variables_bytes", file.size or 0, "the file's size")
    if kind.capitalize() == "Bytes":
        return file.read()
    return {"filename": file.name, "mimeType": file.content_type, "content": file.read()}


def serve(pattern: str, scope_of: Callable[[Actor, str], Scope], readers: tuple[Role, ...] = SERVICES) -> None:
    @route(f"GET {pattern}", roles=readers)
    def get_all(actor: Actor, id: str, given: Reading) -> Json:
        scope = scope_of(actor, id)
        return scope.typed(scope.variables(), given.deserialize_values)

    @route(f"GET {pattern}/<name>", roles=readers)
    def get(actor: Actor, id: str, name: str, given: Reading) -> Any:
        scope = scope_of(actor, id)
        return scope.typed({name: scope.variable(name)}, given.deserialize_value)[name]

    @route(f"GET {pattern}/<name>/data", roles=readers)
    def get_data(actor: Actor, id: str, name: str) -> HttpResponse:
        return data_of(name, scope_of(actor, id).variable(name))

    @route(f"POST {pattern}")
    def change(actor: Actor, id: str, given: Changes) -> None:
        scope_of(actor, id).change(*values.written(given.modifications), tuple(given.deletions))

    @route(f"PUT {pattern}/<name>")
    def put(actor: Actor, id: str, name: str, given: Json) -> None:
        scope_of(actor, id).change(*values.written({name: given}))

    @route(f"POST {pattern}/<name>/data")
    def put_data(actor: Actor, id: str, name: str, given: Upload, files: list[UploadedFile]) -> None:
        check_keys(name=name)
        scope_of(actor, id).change({name: uploaded(files, given.value_type)}, {name: None})

    @route(f"DELETE {pattern}/<name>")
    def delete(actor: Actor, id: str, name: str) -> None:
        scope_of(actor, id).change({}, {}, (name,))


serve("process-instance/<id>/variables", of_instance)
serve("execution/<id>/localVariables", of_execution)
serve("task/<id>/variables", of_task, TASK_WORKERS)
serve("task/<id>/localVariables", lambda actor, id: of_task(actor, id, local=True), TASK_WORKERS)


class FormReading(Reading, frozen=True):
    variable_names: str = ""


@route("GET task/<id>/form-variables", roles=TASK_WORKERS)
def form_variables(actor: Actor, id: str, given: FormReading) -> Json:
    scope, wanted = of_task(actor, id), set(given.variable_names.split(","))
    variables = {name: value for name, value in scope.variables().items() if name in wanted or not given.variable_names}
    return scope.typed(variables, given.deserialize_values)

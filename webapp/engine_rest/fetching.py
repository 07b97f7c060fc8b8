"""`fetchAndLock`: what a worker asks for, and what it is given."""

from types import SimpleNamespace
from typing import Annotated

from django.http import HttpRequest, HttpResponseBase
from msgspec import Meta

from bpmn import engine
from bpmn.diagram.model import Job
from bpmn.feel import Variables
from orchestrator import catalog
from orchestrator.catalog.models import Version
from orchestrator.people.actors import Actor
from orchestrator.processes.declared import types_in
from orchestrator.processes.fetching import Fetched, Wish, fetch
from webapp.engine_rest import external_tasks, polling, times, values
from webapp.engine_rest.filters import UNTENANTED, Filters, keyed, named, version_id, where
from webapp.engine_rest.listing import Page, condition
from webapp.engine_rest.reading import ITEMS_MAX, Count, Given, Invalid, Name, is_empty, read
from webapp.engine_rest.routes import Json, route
from webapp.tokens import caller

POLL_MS_MAX = 1_800_000
FILTERS: Filters = {
    **keyed("processDefinitionId", "instance__version", version_id),
    **named("processDefinitionKey", "instance__process"),
    **UNTENANTED,
    "businessKey": where("instance__business_key"),
}


class Topic(Given, frozen=True):
    topic_name: Name
    lock_duration: external_tasks.Duration
    variables: frozenset[str] | None = None
    local_variables: bool = False
    deserialize_values: bool = False
    include_extension_properties: bool = False
    process_variables: Json = {}


class Fetch(Given, frozen=True):
    worker_id: Name
    max_tasks: Count
    topics: Annotated[list[Json], Meta(max_length=ITEMS_MAX)] = []
    async_response_timeout: Annotated[int, Meta(ge=0, le=POLL_MS_MAX)] = 0
    use_priority: bool = False
    """All have the same priority."""
    sorting: list[Json] = []

    @property
    def order(self) -> str:
        sorts = Page(sorting=self.sorting).sorts()
        if any(sort.sort_by != "createTime" for sort in sorts):
            raise Invalid("sortBy must be createTime")
        return {"asc": "id", "desc": "-id"}[sorts[0].sort_order] if sorts else "available_at"


def topic_and_wish(fields: Json) -> tuple[Topic, Wish]:
    topic = read({name: value for name, value in fields.items() if name not in FILTERS}, Topic)
    where = condition(FILTERS, {name: value for name, value in fields.items() if not is_empty(value)})
    return topic, Wish(topic.topic_name, topic.lock_duration * times.MILLISECOND, where, topic.process_variables)


@route("POST external-task/fetchAndLock")
def fetch_and_lock(request: HttpRequest, actor: Actor, given: Fetch) -> list[Json] | HttpResponseBase:
    asked, order = [topic_and_wish(fields) for fields in given.topics], given.order
    wishes = [wish for _, wish in asked]

    def take() -> list[Json]:
        fetched = fetch(given.worker_id, wishes, given.max_tasks, order)
        if not fetched:
            return []
        types, deployed = types_in({each.job.root_id for each in fetched}), catalog.current()
        return [
            locked(
                each,
                given.worker_id,
                asked[each.wish][0],
                deployed.version(each.owner.version),
                types[each.job.root_id],
            )
            for each in fetched
        ]

    def take_later() -> list[Json] | None:
        """A poll may outlast its token."""
        return (take() or None) if caller(request) == actor else []

    tasks = take()
    if tasks or not (given.async_response_timeout and given.max_tasks):
        return tasks
    return polling.long_poll(wishes, take_later, given.async_response_timeout / 1000)


def locked(fetched: Fetched, worker: str, topic: Topic, version: Version, types: Variables) -> Json:
    job = SimpleNamespace(**fetched.job._asdict(), key=version.key, number=version.number, version=version.id)
    job.business_key, job.worker, job.available_at = fetched.owner.business_key, worker, fetched.until
    variables = engine.variables(fetched.owner.snapshot, job.token, topic.local_variables, properties=False)
    if topic.variables is not None:
        variables = {name: value for name, value in variables.items() if name in topic.variables}
    return {
        **external_tasks.shape(job),
        "errorDetails": job.error_details,
        "variables": values.all_typed(variables, types, topic.deserialize_values),
        "extensionProperties": properties(version, job.element) if topic.include_extension_properties else {},
    }


def properties(version: Version, element: str) -> dict[str, str]:
    process = catalog.process_of(version)
    # The job of a process's own listener names the process as its element.
    work = process.elements.get(element, process.body).work
    return work.headers if isinstance(work, Job) else {}

"""Keeps the index by which cases that share a card, a terminal or a counterparty find each other."""

from collections.abc import Collection, Iterator
from itertools import islice

from bpmn import engine
from bpmn.engine.effects import KEY_LENGTH_MAX
from bpmn.feel import Value, Variables, to_text
from bpmn.forms.form import as_list, dig
from orchestrator.catalog import Catalog, process_of
from orchestrator.database import delete_rows, insert_rows, look_up
from orchestrator.processes.models.links import Link
from orchestrator.processes.writes import InstanceRow, storable

PROPERTY = "casewright:links"
LINKS_MAX = 200
COLUMNS = ("root_id", "name", "value")


def index_links(catalog: Catalog, changed: Collection[InstanceRow]) -> None:
    """Call it under the instances' locks. Those of a process that declares no links cost next to nothing."""
    versions = {instance.version_id for instance in changed}
    declared = {id: paths for id in versions if (paths := process_of(catalog.version(id)).properties.get(PROPERTY))}
    cases = [instance for instance in changed if instance.version_id in declared and instance.snapshot]
    wanted = {
        (case.id, *link)
        for case in cases
        for link in islice(links_in(engine.variables(case.snapshot or ""), declared[case.version_id]), LINKS_MAX)
    }
    old = [case.id for case in cases if not case.is_new]
    known = set(
        look_up("SELECT root_id, name, value FROM orchestrator_link WHERE root_id = ANY(%s)", old) if old else ()
    )
    delete_rows(Link, COLUMNS, known - wanted)
    insert_rows(Link, COLUMNS, wanted - known)


def links_in(variables: Variables, paths: str) -> Iterator[tuple[str, str]]:
    """Each path is looked for among the variables and in each alert's event, the latest first."""
    sources = [variables, *(dig(alert, ("event",)) for alert in reversed(as_list(variables.get("alerts"))))]
    wanted = [(path.strip(), tuple(path.strip().split("."))) for path in paths.split(",")]
    found = ((name, key) for source in sources for name, path in wanted for key in keys_in(dig(source, path)))
    return iter(dict.fromkeys(found))


def keys_in(content: Value) -> Iterator[str]:
    for item in content if isinstance(content, list) else [content]:
        if not isinstance(item, list | dict | bool) and 0 < len(key := storable(to_text(item))) <= KEY_LENGTH_MAX:
            yield key

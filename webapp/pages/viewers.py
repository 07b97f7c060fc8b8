"""What the browser's diagram and form viewers are given."""

import json
from collections.abc import Iterable

from bpmn.feel import Variables, to_json
from bpmn.forms import Form
from bpmn.pictures import with_layout
from orchestrator import catalog
from orchestrator.catalog.contents import remembering
from orchestrator.catalog.models import Version
from orchestrator.processes.narration import Story, name_in
from orchestrator.processes.standing import open_incidents_of

laid_out = remembering(with_layout, 64)


def plain_diagram(version: Version) -> dict[str, object]:
    return {"xml": laid_out(version), "process": version.key, "marks": {}, "description": version.name or version.key}


def instance_diagram(story: Story) -> dict[str, object]:
    version, path = catalog.current().version(story.instance.version_id), story.path
    failed = dict.fromkeys(open_incidents_of(story.instance).values_list("element", flat=True), 1)

    def named(elements: Iterable[str]) -> str:
        return ", ".join(name_in(version, element) for element in elements) or "nothing"

    return plain_diagram(version) | {
        "marks": path.marks | {"failed": failed},
        "description": f"Passed: {named(path.completed)}. Now at: {named(path.active)}.",
    }


def filled_form(form: Form, variables: Variables, outcome: str | None = None) -> object:
    """`outcome` is the key of the field whose options the keys 1 to 4 choose."""
    return json.loads(to_json({"schema": form.schema, "data": variables, "outcome": outcome}))

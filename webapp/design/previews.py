"""What the page of a version shows of its file."""

from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from webapp.design import decisions
from webapp.pages import viewers


def preview_of(version: Version) -> dict[str, object]:
    match version.kind:
        case Kind.PROCESS:
            return {"diagram": viewers.plain_diagram(version)}
        case Kind.FORM:
            return {"form": viewers.filled_form(catalog.form_of(version), {})}
        case Kind.DECISION:
            return {"decisions": decisions.plain(catalog.decision_of(version))}
        case Kind.RULES | Kind.CALENDAR:
            return {"source": version.content().decode(errors="replace")}
    return {"model": catalog.model_of(version)}

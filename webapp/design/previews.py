"""What the page of a version shows of its file."""

from bpmn.dmn import Table
from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from webapp.pages import viewers


def preview_of(version: Version) -> dict[str, object]:
    match version.kind:
        case Kind.PROCESS:
            return {"diagram": viewers.plain_diagram(version)}
        case Kind.FORM:
            return {"form": viewers.filled_form(catalog.form_of(version), {})}
        case Kind.DECISION:
            logic = catalog.decision_of(version).logic
            return about_table(logic) if isinstance(logic, Table) else {"source": logic.text}
        case Kind.RULES:
            return {"source": version.content().decode(errors="replace")}
    return {"model": catalog.model_of(version)}


def about_table(table: Table) -> dict[str, object]:
    rows = [[*(cell and cell.test for cell in rule.inputs), *rule.outputs] for rule in table.rules]
    texts = [[expression.text if expression else "-" for expression in row] for row in rows]
    return {
        "table": table,
        "inputs": [column.label or column.expression.text for column in table.inputs],
        "rules": list(zip(table.rules, texts, strict=True)),
    }

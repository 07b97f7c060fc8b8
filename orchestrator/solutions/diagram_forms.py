"""The forms that a diagram holds or names by file, each made a form-js form with versions of its own."""

import posixpath
from collections.abc import Iterator, Mapping

from bpmn.errors import Finding, InvalidFiles, Rejection
from bpmn.feel import Value, Variables, from_json, to_json
from bpmn.forms import Form, FormSource, read_form
from bpmn.forms.json_schema import from_json_schema
from orchestrator.catalog import Artifact
from orchestrator.catalog.models import Kind


def forms_of_diagram(
    diagram: str, sources: list[FormSource], files: Mapping[str, bytes], warnings: list[Finding]
) -> Iterator[tuple[Artifact, Form]]:
    for source in sources:
        if schema := _schema(diagram, source, files, warnings):
            content = to_json(schema).encode()
            try:
                form = read_form(diagram, content)
            except InvalidFiles as invalid:
                raise InvalidFiles(_at_task(diagram, source, finding) for finding in invalid.findings) from None
            warnings += [_at_task(diagram, source, finding) for finding in form.warnings]
            yield Artifact(Kind.FORM, source.key, source.name or source.key, diagram, content), form


def _at_task(diagram: str, source: FormSource, finding: Finding) -> Finding:
    where = ", ".join(filter(None, [source.file or "its form", finding.element]))
    return Finding(diagram, f"in {where}: {finding.message}", source.element, source.line)


def _schema(diagram: str, source: FormSource, files: Mapping[str, bytes], warnings: list[Finding]) -> Variables | None:
    def warn(message: str) -> None:
        warnings.append(Finding(diagram, message, source.element, source.line))

    def read(name: str | None) -> Value:
        if not name:
            return None
        if (file := _nearest(diagram, name, files)) is None:
            warn(f"its form needs the file {name}; deploy that together with this diagram")
            return None
        try:
            return from_json(files[file].decode("utf-8-sig").strip() or "{}")
        except (Rejection, UnicodeError) as error:
            raise InvalidFiles([Finding(file, str(error))]) from None

    if source.schema is not None or (schema := read(source.file)) is None:
        return source.schema
    if type(schema) is dict and "components" in schema:
        return schema | {"id": source.key}
    ui = read(source.ui_file)
    try:
        form = from_json_schema(source.key, schema, ui, lambda message: warn(f"in {source.file}: {message}"))
    except Rejection as rejection:
        # The process can still run, and a service token can complete this task.
        warn(f"{source.file} cannot be shown as a form: {rejection}")
        return None
    return form | {"components": [*source.above, *form["components"]]}


def _nearest(diagram: str, name: str, files: Mapping[str, bytes]) -> str | None:
    """Beside the diagram; or else anywhere, as an upload loses its folders, if only one has that name."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(diagram), name))
    namesakes = [file for file in files if posixpath.basename(file) == posixpath.basename(name)]
    return beside if beside in files else namesakes[0] if len(namesakes) == 1 else None

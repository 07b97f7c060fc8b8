"""All that one diagram's own file can show."""

from dataclasses import replace

from bpmn.analysis.contradictions import contradictions
from bpmn.analysis.flow import flow_faults
from bpmn.analysis.schema import deviations, misspellings
from bpmn.diagram import Diagram, read_diagram
from bpmn.diagram.tags import BPMN
from bpmn.errors import Finding, InvalidFiles
from bpmn.xml import parse_xml


def check_diagram(file: str, xml: bytes) -> Diagram:
    """As `read_diagram`, with more errors and warnings. What was once deployed is only read, and so keeps running."""
    diagram, root = read_diagram(file, xml), parse_xml(file, xml)
    keys = {process.key for process in diagram.processes}
    executable = [each for each in root.iterchildren(f"{{{BPMN}}}process") if each.get("id", "").strip() in keys]
    if errors := [*misspellings(file, executable), *contradictions(file, root, executable)]:
        raise InvalidFiles(by_line(errors))
    known_lines = {warning.line for warning in diagram.warnings if "connects nothing" in warning.message}
    warnings = diagram.warnings + [each for each in deviations(file, root) if each.line not in known_lines]
    warnings += [finding for process in diagram.processes for finding in flow_faults(file, process)]
    return replace(diagram, warnings=by_line(warnings))


def by_line(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line or 0)

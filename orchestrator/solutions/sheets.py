"""A solution's scenario sheets: where they are kept, and what a deployment must prove with them."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from bpmn.diagram import Process
from orchestrator import catalog
from orchestrator.catalog.models import Deployment, File, Kind, Version
from orchestrator.examples import examples
from orchestrator.solutions.checks import of_kind
from orchestrator.solutions.files import Solution, is_sheet, kind_of, read_folder
from orchestrator.solutions.parts import Parts

Files = Mapping[str, bytes]
Live = Mapping[tuple[str, str], Version]

examiners: list[Callable[[Files], None]] = []
"""Each runs the sheets among some files, and raises unless all pass. `workers` registers its own."""


def sheets_among(files: Files) -> dict[str, bytes]:
    return {name: content for name, content in files.items() if is_sheet(name)}


def stored_sheets(solution: str, up_to: int | None = None) -> dict[str, bytes]:
    """Those of its last deployment that had any, unless a later one has removed them."""
    deployments = Deployment.objects.filter(solution=solution, **({} if up_to is None else {"id__lte": up_to}))
    ended = max(deployments.filter(ends_sheets=True).values_list("id", flat=True), default=0)
    names = File.objects.filter(deployment__in=deployments.filter(id__gt=ended)).values_list("deployment", "name", "id")
    sheets = [(deployment, id) for deployment, name, id in names if is_sheet(name)]
    last = max(sheets)[0] if sheets else None
    files = File.objects.filter(id__in=[id for deployment, id in sheets if deployment == last])
    return {name: bytes(content) for name, content in files.values_list("name", "blob__content")}


def solution_with_sheet(names: Iterable[str]) -> str | None:
    return File.objects.filter(name__in=names).order_by("id").values_list("deployment__solution", flat=True).last()


def sheets_after(solution: Solution, parts: Parts, live: Live) -> dict[str, bytes]:
    """A whole solution's sheets replace the stored ones, so that one can be renamed. Any others join them."""
    name, brought = str(solution.name), sheets_among(solution.files)
    is_whole = all(key in parts for key, v in live.items() if v.deployment.solution == name and not v.is_converted)
    return brought if solution.has_all_sheets or (brought and is_whole) else stored_sheets(name) | brought


def examine(solution: Solution, parts: Parts, live: Live) -> None:
    """Run the sheets on the solution as it would be, unless those very bytes are known to pass."""
    name, sheets = str(solution.name), sheets_after(solution, parts, live)
    is_live = all(key in live and live[key].content() == part.artifact.content for key, part in parts.items())
    if not sheets or (is_live and sheets == stored_sheets(name)):
        return
    whole = {**staying_files(name, parts, live), **solution.files, **sheets}
    # Our own tests run the sheets of what we ship.
    if any(whole == read_folder(folder) for folder in examples().values()):
        return
    for examiner in examiners:
        examiner(whole)


def staying_files(solution: str, parts: Parts, live: Live) -> dict[str, bytes]:
    """The solution's live files that these parts leave in place, and those of the solutions that it uses."""
    replaced = {(version.deployment_id, version.file) for key, version in live.items() if key in parts}
    staying = {key: version for key, version in live.items() if (version.deployment_id, version.file) not in replaced}
    processes = [part.definition for part in of_kind(parts, Kind.PROCESS)]
    versions: list[Version] = []
    reached: set[str] = set()
    needed = {solution}
    while needed:
        reached |= needed
        added = [version for version in staying.values() if version.deployment.solution in needed]
        versions += added
        processes += [catalog.process_of(version) for version in added if version.kind == Kind.PROCESS]
        needed = {staying[key].deployment.solution for key in used_by(processes) if key in staying} - reached
    files = [*companions(reached), *((v.deployment.solution, v.file, v.content()) for v in by_age(versions))]
    return {name if owner == solution else f"{owner}/{name}": content for owner, name, content in files}


def by_age(versions: Iterable[Version]) -> list[Version]:
    """Those that stand for a file."""
    return sorted((each for each in versions if not each.is_converted), key=lambda version: version.deployment_id)


def companions(solutions: set[str], up_to: int | None = None) -> Iterator[tuple[str, str, bytes]]:
    """The newest of the files that define nothing themselves, but that others may import or name."""
    defining = Version.objects.filter(deployment__solution__in=solutions).values("file")
    others = File.objects.filter(deployment__solution__in=solutions).exclude(name__in=defining).order_by("id")
    if up_to is not None:
        others = others.filter(deployment__lte=up_to)
    newest = {(owner, name): id for owner, name, id in others.values_list("deployment__solution", "name", "id")}
    for (owner, name), id in newest.items():
        if name.lower().endswith(".json") or kind_of(name) == Kind.DECISION:
            yield owner, name, bytes(File.objects.values_list("blob__content", flat=True).get(id=id))


def used_by(processes: Iterable[Process]) -> Iterator[tuple[str, str]]:
    for reference in (reference for process in processes for reference in process.references):
        yield reference.kind, reference.key
        if model := reference.headers.get("model"):
            yield Kind.MODEL, model

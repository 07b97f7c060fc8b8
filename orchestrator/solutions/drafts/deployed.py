"""A deployed solution as files, now or as an earlier deployment left it."""

from orchestrator import catalog
from orchestrator.catalog.models import Blob, Deployment, File, Kind
from orchestrator.solutions import sheets


def last_deployment(solution: str) -> int:
    return Deployment.objects.filter(solution=solution).order_by("id").values_list("id", flat=True).last() or 0


def deployed_files(solution: str, up_to: int | None = None) -> dict[str, bytes]:
    if up_to == 0:
        return {}
    live = (version for kind in Kind for version in catalog.current().all_of(kind, up_to))
    versions = sheets.by_age(version for version in live if version.deployment.solution == solution)
    # Not a version's own content, which for a form that was drawn from a diagram is not a file.
    stored = File.objects.filter(deployment__in={version.deployment_id for version in versions})
    hashes = {(id, name): sha256 for id, name, sha256 in stored.values_list("deployment", "name", "blob")}
    files = {name: content for _, name, content in sheets.companions({solution}, up_to)} if versions else {}
    for name, id in {version.file: version.deployment_id for version in versions}.items():
        files[name] = bytes(Blob.objects.get(sha256=hashes[id, name]).content)
    return files | sheets.stored_sheets(solution, up_to)

"""A deployed solution as files, now or as an earlier deployment left it."""

from orchestrator import catalog
from orchestrator.catalog.models import Deployment, Kind
from orchestrator.solutions import sheets


def last_deployment(solution: str) -> int:
    return Deployment.objects.filter(solution=solution).order_by("id").values_list("id", flat=True).last() or 0


def deployed_files(solution: str, up_to: int | None = None) -> dict[str, bytes]:
    if up_to == 0:
        return {}
    live = (version for kind in Kind for version in catalog.current().all_of(kind, up_to))
    versions = sheets.by_age(version for version in live if version.deployment.solution == solution)
    files = {name: content for _, name, content in sheets.companions({solution}, up_to)} if versions else {}
    files |= {name: version.content() for name, version in {version.file: version for version in versions}.items()}
    return files | sheets.stored_sheets(solution, up_to)

"""The catalog, as a designer looks through it."""

import io
import zipfile
from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Max

from bpmn.errors import NotFound
from orchestrator.catalog.lookup import live
from orchestrator.catalog.models import Deployment, File, Kind, Version

HISTORY_SHOWN = 100


@dataclass(frozen=True)
class Shelf:
    """A solution as it is now."""

    name: str
    last_deployment: Deployment
    live: list[Version]


def shelves() -> list[Shelf]:
    versions = defaultdict(list)
    for version in (version for kind in Kind for version in live(kind)):
        versions[version.deployment.solution].append(version)
    last = Deployment.objects.values("solution").annotate(last=Max("id")).values("last")
    deployments = Deployment.objects.filter(id__in=last).order_by("solution")
    return [Shelf(deployment.solution, deployment, versions[deployment.solution]) for deployment in deployments]


def shelf_of(deployment: int) -> Shelf:
    """By any of its deployments, as a solution's name may be any text."""
    name = find_deployment(deployment).solution
    return next(shelf for shelf in shelves() if shelf.name == name)


def find_deployment(id: int) -> Deployment:
    deployment = Deployment.objects.filter(id=id).first()
    if deployment is None:
        raise NotFound(f"there is no deployment {id}")
    return deployment


def deployments_of(solution: str) -> list[Deployment]:
    deployments = Deployment.objects.filter(solution=solution).prefetch_related("versions")
    return list(deployments.order_by("-id")[:HISTORY_SHOWN])


def versions_like(version: Version) -> list[Version]:
    versions = Version.objects.filter(kind=version.kind, key=version.key).select_related("deployment")
    return list(versions.order_by("-deployment")[:HISTORY_SHOWN])


def files_of(deployment: Deployment) -> dict[str, bytes]:
    files = File.objects.filter(deployment=deployment).values_list("name", "blob__content")
    return {name: bytes(content) for name, content in files}


def zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(files.items()):
            archive.writestr(name, content)
    return buffer.getvalue()

"""Adding files to the catalog."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import connection
from django.db.models import Max

from orchestrator import clock
from orchestrator.catalog.models import Blob, Deployment, File, Kind, ModelVersion, Revision, Version
from orchestrator.database import execute, transactional
from orchestrator.people.actors import SYSTEM


@dataclass(frozen=True)
class Artifact:
    """Something that a file defines. One diagram may define several."""

    kind: str
    key: str
    name: str
    file: str
    content: bytes
    imports: tuple[tuple[str, bytes], ...] = ()
    """The other files that it is made of, each with its name. A change in one makes a new version too."""


@dataclass(frozen=True)
class Stored:
    deployment: Deployment
    new_versions: list[Version]


def lock_revision() -> Revision:
    return Revision.objects.select_for_update().get_or_create(id=1, defaults={"number": 0})[0]


def lock_out_readers() -> None:
    """Every command reads the revision, so this waits for those under way, and holds back others until commit."""
    if connection.vendor != "sqlite":
        execute("LOCK TABLE orchestrator_revision IN ACCESS EXCLUSIVE MODE")


def next_revision() -> int:
    revision = lock_revision()
    revision.number += 1
    revision.stamp = secrets.token_hex()
    revision.save()
    return revision.number


@transactional
def store(
    solution: str,
    artifacts: Sequence[Artifact],
    *,
    other_files: Mapping[str, bytes] | None = None,
    by: str = SYSTEM.name,
    source: str = "",
    even_if_unchanged: bool = False,
) -> Stored:
    """Make a new version of each artifact whose file has changed. If none has, the deployment is the earlier one."""
    lock_revision()
    files = {name: content for each in artifacts for name, content in (*each.imports, (each.file, each.content))}
    files |= other_files or {}
    # An artifact that was drawn from a file, as a form from a diagram, has content of its own.
    contents = {*files.values(), *(artifact.content for artifact in artifacts)}
    hashes = {content: hashlib.sha256(content).hexdigest() for content in contents}
    imports = {artifact: {name: hashes[content] for name, content in artifact.imports} for artifact in artifacts}
    newest = {
        artifact: Version.objects.filter(kind=artifact.kind, key=artifact.key).order_by("deployment").last()
        for artifact in artifacts
    }
    changed = {
        artifact: version.number if version else 0
        for artifact, version in newest.items()
        if even_if_unchanged
        or version is None
        or (version.sha256, version.imports) != (hashes[artifact.content], imports[artifact])
    }
    if artifacts and not changed:
        return Stored(Deployment.objects.get(id=max(v.deployment_id for v in newest.values() if v)), [])

    deployment = Deployment.objects.create(
        id=next_revision(), solution=solution, source=source, deployed_at=clock.now(), deployed_by=by
    )
    Blob.objects.bulk_create([Blob(sha256, content) for content, sha256 in hashes.items()], ignore_conflicts=True)
    File.objects.bulk_create([File(deployment=deployment, name=name, blob_id=hashes[files[name]]) for name in files])
    numbers = {
        artifact: number_model(artifact.key, hashes[artifact.content], ModelVersion.Origin.DEPLOYED, by).number
        for artifact in changed
        if artifact.kind == Kind.MODEL
    }
    versions = [
        Version(
            deployment=deployment,
            kind=artifact.kind,
            key=artifact.key,
            number=numbers.get(artifact, number + 1),
            name=artifact.name,
            file=artifact.file,
            blob_id=hashes[artifact.content],
            imports=imports[artifact],
        )
        for artifact, number in changed.items()
    ]
    return Stored(deployment, Version.objects.bulk_create(versions))


def number_model(key: str, sha256: str, origin: ModelVersion.Origin, by: str) -> ModelVersion:
    """The same bytes keep their number. Call it under the revision's lock."""
    versions = ModelVersion.objects.filter(key=key)
    number = (versions.aggregate(last=Max("number"))["last"] or 0) + 1
    new = {"number": number, "origin": origin, "registered_at": clock.now(), "registered_by": by}
    return versions.get_or_create(key=key, blob_id=sha256, defaults=new)[0]


def repeated_files(solution: str, source: str, files: Mapping[str, bytes]) -> dict[str, int]:
    """Those that are as this source last deployed them in this solution, each with that deployment."""
    namesakes = File.objects.filter(deployment__solution=solution, deployment__source=source, name__in=files)
    latest = File.objects.filter(id__in=namesakes.values("name").annotate(last=Max("id")).values("last"))
    return {
        file.name: file.deployment_id for file in latest if file.blob_id == hashlib.sha256(files[file.name]).hexdigest()
    }


@transactional
def discard(deployment: Deployment) -> None:
    """Take a deployment out, with the bytes that no other has. Nothing may still run on its versions."""
    next_revision()
    hashes = {row.blob_id for rows in (deployment.files.all(), deployment.versions.all()) for row in rows}
    deployment.delete()
    Blob.objects.filter(sha256__in=hashes, file=None, version=None, modelversion=None).only("sha256").delete()

"""Which version applies."""

from functools import cache, lru_cache

from django.db.models import Max, OuterRef, Subquery

from bpmn.errors import NotFound
from orchestrator.catalog.models import ModelVersion, Version
from orchestrator.database import look_up


class Catalog:
    """The catalog at one revision. Nothing in it changes, so every answer is remembered."""

    def __init__(self, revision: int) -> None:
        self.revision = revision
        self.version = cache(self._version)
        self.newest = lru_cache(maxsize=4096)(self._newest)
        self.all_of = lru_cache(maxsize=256)(self._all_of)
        self.model_version = lru_cache(maxsize=256)(self._model_version)

    def used_by(self, process: int, started_at_revision: int, kind: str, key: str) -> Version | None:
        """An instance stays on its own solution as it was at its start, and takes the newest of any other."""
        then = self.newest(kind, key, started_at_revision)
        if then and then.deployment.solution == self.version(process).deployment.solution:
            return then
        return self.newest(kind, key)

    def _version(self, version: int) -> Version:
        found = Version.objects.select_related("deployment").filter(id=version).first()
        if found is None:
            raise NotFound(f"there is no version with the id {version}")
        return found

    def _model_version(self, key: str, number: int) -> ModelVersion:
        found = ModelVersion.objects.filter(key=key, number=number).first() if 0 < number < 2**31 else None
        if found is None:
            raise NotFound(f"there is no version {number} of the model {key}")
        return found

    def _newest(self, kind: str, key: str, revision: int | None = None) -> Version | None:
        versions = Version.objects.filter(kind=kind, key=key, deployment__lte=revision or self.revision)
        return versions.select_related("deployment").order_by("deployment").last()

    def _all_of(self, kind: str, revision: int | None = None) -> list[Version]:
        versions = Version.objects.filter(kind=kind, deployment__lte=revision or self.revision)
        last = versions.filter(key=OuterRef("key")).values("key").annotate(last=Max("deployment")).values("last")
        return list(versions.filter(deployment=Subquery(last)).select_related("deployment").order_by("key"))


def current() -> Catalog:
    rows = look_up("SELECT number, stamp FROM orchestrator_revision")
    return _at(*rows[0]) if rows else Catalog(0)


@lru_cache(maxsize=4)
def _at(revision: int, stamp: str) -> Catalog:
    return Catalog(revision)


def live(kind: str) -> list[Version]:
    """The newest version of each key."""
    return current().all_of(kind)


def in_deployment(deployment: int, kind: str) -> list[Version]:
    """What was live right after that deployment, whichever solution brought it."""
    return current().all_of(kind, deployment)

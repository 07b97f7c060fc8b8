"""The versions of a model, and adding one that is not live yet."""

import hashlib
import re

from django.conf import settings
from msgspec import convert, json

from bpmn.errors import NotFound, Rejection
from orchestrator import catalog
from orchestrator.audit.log import record
from orchestrator.catalog.models import Blob, Kind, ModelVersion
from orchestrator.catalog.storing import lock_revision, next_revision, number_model
from orchestrator.database import transactional
from orchestrator.mojo import read_model
from orchestrator.people.actors import SYSTEM, Actor, Role
from orchestrator.scoring.cards import Card, completed

Origin = ModelVersion.Origin
# It becomes the name of a file.
NEW_NAME = re.compile(r"\w[\w .-]{0,99}")


def register(
    key: str, content: bytes, card: Card | None = None, by: Actor = SYSTEM, origin: Origin = Origin.UPLOADED
) -> ModelVersion:
    """Nothing that is live changes. Bytes that the model already has keep their number, and take a card if given."""
    by.require(Role.DESIGNER, Role.SERVICE)
    if not (NEW_NAME.fullmatch(key) or (key.isprintable() and ModelVersion.objects.filter(key=key).exists())):
        raise Rejection(f"{key!r:.120} cannot name a model; use up to 100 letters, digits, spaces, _, - and .")
    settings.LIMITS.check("model_bytes", len(content), f"the size of {key}.zip")
    read_model(f"{key}.zip", content, settings.LIMITS.model_bytes)
    # Through JSON, which turns a metric that is not a number into null.
    stored = json.decode(json.encode(completed(card or Card(), content)))
    # One that could not be read back would hold up the figures of all models.
    convert(stored, Card)
    return _register(key, content, stored, card is not None, by, origin)


@transactional
def _register(key: str, content: bytes, card: object, replaces_card: bool, by: Actor, origin: Origin) -> ModelVersion:
    lock_revision()
    sha256 = hashlib.sha256(content).hexdigest()
    Blob.objects.bulk_create([Blob(sha256, content)], ignore_conflicts=True)
    version = number_model(key, sha256, origin, by.name)
    if replaces_card or version.card is None:
        version.card = card
        version.save(update_fields=["card"])
        next_revision()
        record(by.name, "RegisterModel", f"model {key}", version=version.number, sha256=sha256)
    return version


def find_version(key: str, number: int) -> ModelVersion:
    if not key.isprintable():
        raise NotFound(f"there is no model {key!r}")
    return catalog.current().model_version(key, number)


def version_named(name: str) -> ModelVersion | None:
    """By the variable `model_version`, which a worker from elsewhere may have set to anything."""
    key, _, number = name.rpartition(":")
    try:
        return find_version(key, int(number))
    except (ValueError, NotFound):
        return None


def versions_of(key: str) -> list[ModelVersion]:
    """The newest first."""
    if key.isprintable() and (versions := list(ModelVersion.objects.filter(key=key).order_by("-number"))):
        return versions
    known = ", ".join(model_names()) or "none yet"
    raise NotFound(f"there is no model {key!r:.120}; the models are: {known}")


def model_names() -> list[str]:
    return list(ModelVersion.objects.order_by("key").values_list("key", flat=True).distinct())


def live_version(key: str) -> ModelVersion | None:
    deployed = catalog.current()
    live = deployed.newest(Kind.MODEL, key)
    return deployed.model_version(key, live.number) if live else None

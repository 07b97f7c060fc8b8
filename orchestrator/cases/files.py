"""A case's files. They are in the database, so a backup has them and erasing the case removes them."""

import re
import unicodedata
from hashlib import sha256

from django.conf import settings

from bpmn.errors import NotFound, Rejection, TooLarge
from orchestrator import clock
from orchestrator.cases.case import lock_case
from orchestrator.cases.models import Attachment, AttachmentContent, Download
from orchestrator.database import transactional
from orchestrator.limits import MB
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import tasks

NAME_BYTES_MAX = 200
# A name says nothing about what a browser would make of a file. None of these can hold a script for our pages.
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}


def size_refusal() -> str:
    limit = settings.LIMITS.attachment_bytes / MB
    return f"is larger than the {limit:,.4g} MB that a file may have (CASEWRIGHT_LIMIT_ATTACHMENT_BYTES)"


def check_size(name: str, size: int) -> None:
    if size > settings.LIMITS.attachment_bytes:
        raise TooLarge(f"the file {plain_name(name)} {size_refusal()}")


def attach(task: int, actor: Actor, name: str, content: bytes) -> Attachment:
    """The same bytes under the same name are kept once, so an upload can be repeated."""
    actor.require(Role.HANDLER, Role.LEAD)
    check_size(name := plain_name(name), len(content))
    if not content:
        raise Rejection(f"the file {name} is empty")
    return store(task, actor, name, content, sha256(content).hexdigest())


@transactional
def store(task: int, actor: Actor, name: str, content: bytes, digest: str) -> Attachment:
    root = lock_case(task, actor)
    media_type = next((kind for kind, start in SIGNATURES.items() if re.match(start, content, re.DOTALL)), "")
    details = {"actor": actor.name, "at": clock.now(), "size": len(content), "media_type": media_type}
    file, is_new = Attachment.objects.get_or_create(details, root_id=root, name=name, sha256=digest)
    if is_new:
        AttachmentContent.objects.create(attachment=file, content=content)
        tasks.add_evidence(root, actor)
    return file


def plain_name(name: str) -> str:
    """Without folders, invisible characters and what Windows refuses, so that it is safe to save anywhere."""
    last_part = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[-1]
    shown = re.sub(r'[<>:"|?*]', "_", "".join(filter(str.isprintable, " ".join(last_part.split()))))
    stem, dot, ending = shown.strip(". ").rpartition(".")
    if len(ending) > 20 or not dot:
        stem, dot, ending = stem + dot + ending, "", ""
    return (stem.encode()[:NAME_BYTES_MAX].decode(errors="ignore") or "file") + dot + ending


def files_of(root: int) -> list[Attachment]:
    return list(Attachment.objects.filter(root=root).order_by("id"))


@transactional
def hand_out(task: int, actor: Actor, id: int, to_preview: bool = False) -> Attachment:
    """Records who had the file. Read its bytes afterwards, when the case is no longer locked."""
    actor.require(Role.HANDLER, Role.LEAD)
    file = Attachment.objects.filter(root=lock_case(task, actor), id=id).first()
    if file is None:
        raise NotFound(f"this case has no file {id}")
    way = Download.Way.PREVIEWED if to_preview and file.media_type else Download.Way.DOWNLOADED
    record_download(file.root_id, actor, way, file.name)
    return file


def record_download(root: int, actor: Actor, way: Download.Way, name: str) -> None:
    Download.objects.create(root_id=root, actor=actor.name, at=clock.now(), way=way, name=name)


def content_of(file: Attachment) -> bytes:
    stored = AttachmentContent.objects.filter(attachment=file).first()
    if stored is None:
        raise NotFound(f"the file {file.name} has been erased")
    return bytes(stored.content)

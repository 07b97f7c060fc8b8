"""Changing a draft. No change destroys another person's work: what it displaces is set aside."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import QuerySet

from bpmn.errors import Conflict, NotFound, Rejection
from orchestrator import clock
from orchestrator.audit.log import record
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.solutions.drafts.deployed import last_deployment
from orchestrator.solutions.drafts.models import DraftFile, SolutionDraft
from orchestrator.solutions.files import OUTSIDE, SUFFIXES, check_sizes, is_sheet, kind_of
from orchestrator.zips import is_shown

NAME_LENGTH_MAX = 200


@dataclass(frozen=True)
class Saving:
    content: bytes
    base: str
    """The SHA-256 of the file as this window last knew it."""
    window: str
    sequence: int
    keeps_original: bool = False
    """The editor could not read all of the file, so this save drops some of it."""


@dataclass(frozen=True)
class Saved:
    file: DraftFile
    copy: DraftFile | None = None
    """Where the content went instead, if someone else had changed or deleted the file."""


def find_draft(id: int, by: Actor) -> SolutionDraft:
    return first_of(SolutionDraft.objects.filter(id=id), by)


def lock_draft(id: int, by: Actor) -> SolutionDraft:
    return first_of(SolutionDraft.objects.select_for_update().filter(id=id), by)


def first_of(drafts: QuerySet[SolutionDraft], by: Actor) -> SolutionDraft:
    by.require(Role.DESIGNER)
    if (draft := drafts.first()) is None:
        raise NotFound("there is no such draft; someone may have discarded it")
    return draft


def all_drafts() -> list[SolutionDraft]:
    return list(SolutionDraft.objects.order_by("-changed_at", "-id"))


def listed(draft: SolutionDraft) -> QuerySet[DraftFile]:
    return draft.files.filter(aside="").defer("content").order_by("name")


def put_aside(draft: SolutionDraft) -> QuerySet[DraftFile]:
    return draft.files.exclude(aside="").defer("content").order_by("-saved_at", "-id")


def contents(draft: SolutionDraft) -> dict[str, bytes]:
    return {name: bytes(content) for name, content in listed(draft).values_list("name", "content")}


def find_file(draft: SolutionDraft, id: int) -> DraftFile:
    if (file := draft.files.defer("content").filter(id=id).first()) is None:
        raise NotFound(f"the draft has no file {id}")
    return file


@transactional
def start(solution: str, files: Mapping[str, bytes], by: Actor, base: int | None = None) -> SolutionDraft:
    by.require(Role.DESIGNER)
    now = clock.now()
    draft = SolutionDraft.objects.create(
        solution=solution,
        base=last_deployment(solution) if base is None else base,
        started_at=now,
        started_by=by.name,
        changed_at=now,
        changed_by=by.name,
    )
    put(draft.id, files, by)
    return draft


@transactional
def discard(id: int, by: Actor) -> None:
    draft = lock_draft(id, by)
    record(by.name, "DiscardDraft", f"solution {draft.solution}", files=[file.name for file in listed(draft)])
    draft.delete()


@transactional
def put(id: int, files: Mapping[str, bytes], by: Actor) -> None:
    """Add these files, in place of any of the same name."""
    draft = lock_draft(id, by)
    for name, content in files.items():
        file = listed(draft).filter(name=name).first() or DraftFile(draft=draft, name=name)
        if file.sha256 != digest(content):
            if file.id:
                keep_copy(file, f"replaced by {by.name}")
            write(file, content, by)
    touch(draft, by)


@transactional
def add(id: int, name: str, content: bytes, by: Actor) -> DraftFile:
    draft = lock_draft(id, by)
    check_new_name(draft, name)
    file = write(DraftFile(draft=draft, name=name), content, by)
    touch(draft, by)
    return file


@transactional
def update(id: int, name: str, was: bytes | None, content: bytes, by: Actor) -> None:
    """Store what was worked out from the file's earlier content, if it still has that."""
    draft = lock_draft(id, by)
    if was is None:
        add(id, name, content, by)
    elif file := listed(draft).filter(name=name, sha256=digest(was)).first():
        write(file, content, by)
        touch(draft, by)
    else:
        raise Conflict(f"someone has just changed {name}; try again")


@transactional
def save(id: int, file_id: int, saving: Saving, by: Actor) -> Saved:
    draft = lock_draft(id, by)
    file = find_file(draft, file_id)
    # A window whose last answer got lost has a stale base, but is in conflict with nobody.
    is_own = file.window == saving.window
    if not file.aside and (file.sha256 == digest(saving.content) or (is_own and saving.sequence <= file.sequence)):
        return Saved(file)
    if file.aside or not (is_own or file.sha256 == saving.base):
        copy = put_aside(draft).filter(window=saving.window).first() or DraftFile(draft=draft)
        if saving.sequence > copy.sequence:
            copy.name, copy.aside = file.name, f"it was {file.aside}" if file.aside else f"{file.saved_by} saved first"
            write(copy, saving.content, by, saving.window, saving.sequence)
        return Saved(file, copy)
    if saving.keeps_original and not is_own:
        keep_copy(file, f"as it was before {by.name} edited it here")
    write(file, saving.content, by, saving.window, saving.sequence)
    touch(draft, by)
    return Saved(file)


@transactional
def rename(id: int, file_id: int, name: str, by: Actor) -> None:
    draft = lock_draft(id, by)
    if (file := find_file(draft, file_id)).name != name:
        check_new_name(draft, name)
        draft.files.filter(id=file.id).update(name=name)
        touch(draft, by)


@transactional
def delete(id: int, file_id: int, by: Actor) -> None:
    draft = lock_draft(id, by)
    listed(draft).filter(id=file_id).update(aside=f"deleted by {by.name}", window="")
    touch(draft, by)


@transactional
def restore(id: int, copy_id: int, by: Actor, replaces: str | None = None) -> DraftFile:
    """Bring back what was set aside. `replaces` is the SHA-256 of the file that the user was told about."""
    draft = lock_draft(id, by)
    copy = find_file(draft, copy_id)
    if not copy.aside:
        return copy
    namesake = listed(draft).filter(name=copy.name).first()
    if namesake and replaces not in (None, namesake.sha256):
        raise Conflict(f"{namesake.saved_by} has changed {copy.name} again; look at that first")
    put(id, {copy.name: bytes(copy.content)}, by)
    copy.delete()
    return listed(draft).get(name=copy.name)


@transactional
def forget(id: int, copy_id: int, by: Actor) -> None:
    put_aside(lock_draft(id, by)).filter(id=copy_id).delete()


def write(file: DraftFile, content: bytes, by: Actor, window: str = "", sequence: int = 0) -> DraftFile:
    check_sizes([(file.name, len(content))])
    file.content, file.sha256, file.size = content, digest(content), len(content)
    file.saved_at, file.saved_by, file.window, file.sequence = clock.now(), by.name, window, sequence
    file.save()
    return file


def keep_copy(file: DraftFile, why: str) -> None:
    same = {name: getattr(file, name) for name in ("name", "content", "sha256", "size", "saved_at", "saved_by")}
    DraftFile.objects.create(draft_id=file.draft_id, aside=why, **same)


def touch(draft: SolutionDraft, by: Actor) -> None:
    check_sizes(listed(draft).values_list("name", "size"))
    SolutionDraft.objects.filter(id=draft.id).update(changed_at=clock.now(), changed_by=by.name)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_new_name(draft: SolutionDraft, name: str) -> None:
    if OUTSIDE.search(name) or "\\" in name or not name.isprintable() or not is_shown(name):
        raise Rejection(f"{name[:NAME_LENGTH_MAX]!r} cannot name a file; give a name such as forms/review.form")
    if not (kind_of(name) or is_sheet(name) or name.endswith(".json")):
        raise Rejection(f"a file's name must end in {', '.join(SUFFIXES)} or .scenarios.csv")
    if listed(draft).filter(name=name).exists():
        raise Conflict(f"the draft already has a file {name}")

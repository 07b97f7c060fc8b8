"""What handlers write down about a case."""

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection, TooLarge
from orchestrator import clock
from orchestrator.cases.case import lock_case
from orchestrator.cases.models import Note
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import tasks

NOTE_LENGTH_MAX = 20_000


@transactional
def add_note(task: int, actor: Actor, text: str, supersedes: int | None = None) -> Note:
    actor.require(Role.HANDLER, Role.LEAD)
    if not (text := text.replace("\r\n", "\n").replace("\0", "").strip()):
        raise Rejection("a note needs some text")
    if len(text) > NOTE_LENGTH_MAX:
        raise TooLarge(f"a note holds {NOTE_LENGTH_MAX:,} characters, and this has {len(text):,}; attach it as a file")
    root = lock_case(task, actor)
    if supersedes is not None:
        check_correctable(root, supersedes, actor)
    tasks.add_evidence(root, actor)
    return Note.objects.create(root_id=root, actor=actor.name, at=clock.now(), text=text, supersedes=supersedes)


def check_correctable(root: int, id: int, actor: Actor) -> None:
    note = Note.objects.filter(root=root, id=id).first()
    if note is None:
        raise NotFound(f"this case has no note {id}")
    if note.actor != actor.name:
        raise Forbidden(f"only {note.actor} may correct this note; add one of your own")
    if Note.objects.filter(supersedes=id).exists():
        raise Conflict("this note has been corrected already; correct the new one")


def notes_of(root: int) -> list[Note]:
    """The oldest first, superseded ones too."""
    return list(Note.objects.filter(root=root).order_by("id"))


def standing(notes: list[Note]) -> list[Note]:
    """Those that nothing supersedes, the latest first."""
    superseded = {note.supersedes for note in notes}
    return [note for note in reversed(notes) if note.id not in superseded]

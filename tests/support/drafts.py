from orchestrator.people.accounts import ensure_user
from orchestrator.solutions.drafts import editing


def designer(name):
    return ensure_user(name, ["designer"]).actor


def draft_of(files, solution="claims"):
    return editing.start(solution, files, designer("dee"))


def address_of(draft, file=None):
    return f"/design/drafts/{draft.id}" + (f"/files/{editing.listed(draft).get(name=file).id}" if file else "")

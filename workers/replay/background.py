"""A draft's replay, started from a page. A thread of the server reads the history, and a helper process plays it."""

import logging
import time
from contextlib import suppress
from datetime import datetime
from threading import Thread

from django.db import connection

from bpmn.errors import Rejection
from orchestrator.people.actors import Actor
from orchestrator.replay import kept
from orchestrator.replay.models import Replay
from orchestrator.solutions import Solution
from orchestrator.solutions.drafts import editing
from workers.replay.running import POLL_S, Plan, plan, replay

logger = logging.getLogger(__name__)


def start(id: int, start: datetime | None, end: datetime | None, replays_live: bool, by: Actor) -> Thread:
    """Raises at once where the draft has errors, or the period is empty."""
    draft = editing.find_draft(id, by)
    # First, so that a file which is saved meanwhile makes the result stale.
    fingerprint = kept.fingerprint_of(draft)
    planned = plan(Solution(draft.solution, editing.contents(draft)), start, end, replays_live)
    row = kept.begin(id, fingerprint, start, end, replays_live, by)
    thread = Thread(target=run, args=[row, planned], name="replay", daemon=True)
    thread.start()
    return thread


def run(row: Replay, planned: Plan) -> None:
    told_at = -float(POLL_S)

    def progress(stage: str, share: float) -> None:
        nonlocal told_at
        if time.monotonic() - told_at >= POLL_S:
            told_at = time.monotonic()
            kept.update(row.id, stage=stage, share=share)

    try:
        with suppress(kept.Stopped):
            try:
                kept.finish(row, replay(planned, progress))
            except Rejection as rejection:
                kept.update(row.id, state=Replay.State.FAILED, error=str(rejection))
            except kept.Stopped:
                raise
            except Exception:
                logger.exception("the replay of the draft %s crashed", row.draft_id)
                kept.update(row.id, state=Replay.State.FAILED, error="it crashed; the server's log says where")
    finally:
        connection.close()

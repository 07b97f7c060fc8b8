"""What each part of the case page is given. Parts are replaced one by one, and never the form."""

import secrets
from collections.abc import Sequence
from decimal import Decimal

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError

from bpmn.errors import Rejection
from orchestrator.cases import drafts, evidence, facts, files, notes, related
from orchestrator.cases.answers import outcome_question
from orchestrator.cases.case import Case, Mark, sees_cases
from orchestrator.cases.timeline import MOMENTS_SHOWN, Timeline
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import access, tasks
from orchestrator.processes.alerts import Alert
from webapp.pages import viewers

STAFF = (Role.HANDLER, Role.LEAD)
COLLEAGUES_SHOWN = 200
PATTERNS_IN_FULL = 5
Context = dict[str, object]


class MarkField(forms.Field):
    def to_python(self, value: str | None) -> Mark:
        try:
            return Mark(*map(int, value.split("."))) if value else Mark()
        except (TypeError, ValueError):
            raise ValidationError("this is not a mark that a page was given") from None


class Seen(forms.Form):
    seen = MarkField()


def about_form(case: Case, actor: Actor) -> Context:
    if not case.is_open:
        return {"case": case}
    try:
        tasks.workable(case.task.id, actor)
    except Rejection as rejection:
        return {"case": case, "barrier": rejection}
    try:
        form = case.form
    except Rejection as rejection:
        return {"case": case, "form_problem": rejection}
    if form is None:
        return {"case": case}
    draft, outcome = drafts.draft_of(case.task.id, actor), outcome_question(form) if sees_cases(actor) else None
    filled = viewers.filled_form(form, drafts.with_draft(case, draft), outcome and ".".join(outcome[1].path))
    return {"case": case, "form": filled, "draft": draft, "window": secrets.token_hex(8)}


def about_dialogs(case: Case) -> Context:
    colleagues = access.possible_assignees(case.task).values_list("username", flat=True)
    return {
        "colleagues": colleagues[:COLLEAGUES_SHOWN] if case.is_open else [],
        "file_bytes_max": settings.LIMITS.attachment_bytes,
        "size_refusal": files.size_refusal(),
    }


def about_evidence(timeline: Timeline, actor: Actor) -> Context:
    """What a verdict rests on. It changes only when the handler asks for it."""
    case = timeline.case
    shown, field = case.alerts.shown if case.alerts else [], evidence.subject_field(case)
    proposal, columns = timeline.proposal, evidence.columns_of([alert.event for alert in shown], field)[:2]
    has = filled_in(shown, ("amount", "score", "decision"))
    return about_reasons(case, case.main_alert) | {
        "seen": case.mark,
        "subject_field": field,
        "has": has,
        "alert_columns": columns,
        "alert_span": 1 + len(columns) + has["amount"] + has["score"],
        "activity": evidence.activity_of(case),
        "facts": [(label, value) for label, value in facts.facts_of(case) if label != field],
        "tables": facts.tables_of(case),
        "earlier": related.earlier_cases(case, actor),
        "linked": related.linked_cases(case, actor),
        "proposal": proposal,
        "since_proposal": timeline.evidence_after(proposal) if proposal else [],
    }


def filled_in(rows: Sequence[object], columns: Sequence[str]) -> dict[str, bool]:
    """A column that would be empty is left out."""
    return {name: any(getattr(row, name) not in (None, "") for row in rows) for name in columns}


def about_reasons(case: Case, alert: Alert | None) -> Context:
    if alert is None:
        return {}
    weights = [abs(Decimal(reason.contribution)) for reason in alert.reasons]
    return {
        "case": case,
        "chosen": alert,
        "is_scored": alert.score is not None or bool(weights),
        "causes_by_choice": case.alerts and len(case.alerts.items) > PATTERNS_IN_FULL,
        "reasons": list(zip(alert.reasons, weights, strict=True)),
        "strongest_weight": max(weights, default=0),
    }


def about_history(timeline: Timeline) -> Context:
    return {
        "case": timeline.case,
        "diagram": viewers.instance_diagram(timeline.story),
        "moments": timeline.moments[:MOMENTS_SHOWN],
        "moments_hidden": max(0, len(timeline.moments) - MOMENTS_SHOWN),
    }


def about_progress(timeline: Timeline, actor: Actor, seen: Mark) -> Context:
    """What follows the case by itself, and the news that does not."""
    case = timeline.case
    news = timeline.news(seen, actor.name)
    # A long history that was not read for its news is left to its tabs, which ask for it when they come into view.
    history = {} if timeline.is_long and seen == case.mark else about_history(timeline)
    return history | {
        "case": case,
        "seen": seen,
        "news": news,
        "has_news": bool(news) or case.mark.evidence > seen.evidence,
        "new_alerts": sum(len(moment.alerts) for moment in news),
        "notes": notes.standing(timeline.notes),
        "files": timeline.files[::-1],
    }

"""Mail about people's own work. It names steps and case numbers, and nothing that a case holds."""

import logging
from datetime import UTC
from threading import Event

from django.conf import settings
from django.core.mail import EmailMessage

from orchestrator.queues import notices
from orchestrator.queues.models import Notice
from workers.loops import surviving

logger = logging.getLogger(__name__)

SWEEP_S = 30
HEADINGS = {Notice.Kind.ASSIGNED: "assigned to you", Notice.Kind.DUE: "due within the hour, or overdue"}


def can_mail() -> bool:
    return bool(settings.EMAIL_HOST and settings.DEFAULT_FROM_EMAIL)


def keep_mailing(stop: Event) -> None:
    """Run it in a thread of its own, as a slow mail server must not hold up timers."""
    while can_mail() and not stop.wait(SWEEP_S):
        surviving(send_what_is_due, stop)


def send_what_is_due() -> None:
    notices.find_notices()
    while letter := notices.take_letter():
        try:
            written(letter).send()
        except OSError as error:
            logger.error("a mail about tasks could not be sent, and will be tried again: %s", type(error).__name__)
        else:
            notices.mark_sent(letter)


def written(letter: notices.Letter) -> EmailMessage:
    subject, text = [], []
    for kind, heading in HEADINGS.items():
        if lines := [line(notice) for notice in letter.notices if notice.kind == kind]:
            subject.append(f"{len(lines)} task{'s' * (len(lines) > 1)} {heading}")
            text += [f"{heading.capitalize()}:", *lines]
    text.append("You asked for these mails under Mail, beside your queues, and can end them there.")
    first, last = letter.notices[0], letter.notices[-1]
    headers = {"Message-ID": f"<notices-{first.task_id}-{first.id}-{last.id}@casewright>"}
    return EmailMessage("; ".join(subject), "\n\n".join(text), to=[letter.address], headers=headers)


def line(notice: Notice) -> str:
    task = notice.task
    due = f", due {task.due.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if task.due else ""
    link = f"\n{settings.PUBLIC_URL}/work/tasks/{task.id}" if settings.PUBLIC_URL else ""
    return f"Case {task.root_id}: {task.name or task.element}{due}{link}"

"""`casewright.mail`: send a plain-text mail."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email
from msgspec import Struct

from bpmn.errors import Rejection
from orchestrator.processes.leases import Job
from workers.builtin.inputs import input_of


class Mail(Struct, forbid_unknown_fields=True):
    to: str | list[str]
    subject: str
    text: str = ""


def send_mail(job: Job) -> None:
    if not (settings.EMAIL_HOST and settings.DEFAULT_FROM_EMAIL):
        raise Rejection("sending mail needs CASEWRIGHT_MAIL_URL and CASEWRIGHT_MAIL_FROM")
    mail = input_of(job, "mail", Mail)
    recipients = [mail.to] if isinstance(mail.to, str) else mail.to
    for recipient in recipients or [""]:
        try:
            validate_email(recipient)
        except ValidationError:
            raise Rejection(f"{recipient!r} is not a mail address") from None
    headers = {"Message-ID": f"<{job.key}@casewright>"}
    EmailMessage(" ".join(mail.subject.split()), mail.text, to=recipients, headers=headers).send()

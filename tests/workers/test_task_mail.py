import pytest
from django.core.mail import EmailMessage

from bpmn.errors import Rejection
from orchestrator.people.accounts import ensure_user
from orchestrator.processes import AssignTask, ClaimTask, CompleteTask, apply
from orchestrator.queues.notices import wish_mail
from tests.support.cases import task_of
from tests.support.tasks import alert, deploy_desk
from workers.task_mail import send_what_is_due


@pytest.fixture
def ann(rig, settings):
    settings.PUBLIC_URL = "https://cases.example"
    deploy_desk(rig)
    apply([alert(card, due="PT3H") for card in ("secret-1", "secret-2", "secret-3", "secret-4")])
    user = ensure_user("ann", ["handler"], ["fraud"])
    wish_mail(user, "ann@example.com")
    return user


def test_those_who_asked_are_told_once_of_what_is_given_to_them_and_once_when_it_is_nearly_due(rig, ann, mailoutbox):
    apply([AssignTask(task_of(f"secret-{n}"), user) for n, user in [(1, "ann"), (2, "ann"), (3, "bob")]])
    rig.do(ClaimTask(task_of("secret-4"), actor=ann.actor))

    for _ in range(5):
        send_what_is_due()
        rig.advance(minutes=40)

    assert [(mail.to, mail.subject) for mail in mailoutbox] == [
        (["ann@example.com"], "2 tasks assigned to you"),
        (["ann@example.com"], "3 tasks due within the hour, or overdue"),
    ]
    text = mailoutbox[0].body
    assert f"https://cases.example/work/tasks/{task_of('secret-1')}" in text and "secret" not in text


def test_a_mail_that_fails_is_sent_later_without_what_has_been_done_meanwhile(rig, ann, mailoutbox, monkeypatch):
    def refuse(mail):
        raise ConnectionRefusedError

    apply([AssignTask(task_of(f"secret-{n}"), "ann") for n in (1, 2)])
    with monkeypatch.context() as patch:
        patch.setattr(EmailMessage, "send", refuse)
        send_what_is_due()
    rig.do(CompleteTask(task_of("secret-1"), {"verdict": "genuine"}))
    rig.advance(minutes=5)
    send_what_is_due()

    assert [mail.subject for mail in mailoutbox] == ["1 task assigned to you"]


def test_a_bad_address_is_refused_and_none_ends_the_mail(rig, ann, mailoutbox):
    with pytest.raises(Rejection, match="not a mail address"):
        wish_mail(ann, "ann@example.com\nBcc: x@example.com")
    wish_mail(ann, "")
    rig.do(AssignTask(task_of("secret-1"), "ann"))
    send_what_is_due()

    assert mailoutbox == []

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from orchestrator.processes import AssignTask, ClaimTask, CompleteTask, apply
from orchestrator.processes.models import Task
from orchestrator.queues.saved import save_view
from orchestrator.queues.selection import Queue, Selection
from tests.support.browser import check_page
from tests.support.cases import MARKUP, signed_in, task_of
from tests.support.diagrams import process
from tests.support.tasks import alert, deploy_desk, files_of, staff

SIGNS = {
    "travel": "Used in three countries within two hours",
    "card_testing": "Five small payments, then a large one",
    "score": "Amount is 14 times the card's usual",
    "terminal": "Terminal had 6 frauds this week",
}


@pytest.fixture
def rig(rig):
    rig.now = datetime.now(UTC)
    deploy_desk(rig)
    return rig


def fill(rig):
    """Two weeks at a desk, up to now."""
    random, people = Random(4), [staff(name) for name in ("ann", "bruno", "chiara", "dmitri")]
    rig.now -= timedelta(hours=8 * 40)
    for _ in range(40):
        cards = [f"4716 •••• {random.randrange(1000, 9999)}" for _ in range(random.randrange(2, 7))]
        held = list(Task.objects.filter(state="active", element="triage"))
        commands = [
            alert(
                card,
                f"0.{random.randrange(50, 99)}",
                Decimal(random.randrange(2000, 240_000)) / 100,
                f"PT{random.choice([10, 30, 60, 90])}H",
                random.choice(["Germany", "Spain", "Netherlands", "Italy"]),
                rule=(rule := random.choice(list(SIGNS))),
                because=SIGNS[rule],
                model_version=f"card_fraud {random.choice([3, 4, 4])}",
            )
            for card in cards + [each.subject for each in held if random.random() < 0.03]
        ]
        for each in held:
            if (luck := random.random()) < 0.17:
                verdict = {"verdict": "fraud" if luck < 0.012 else "genuine"}
                commands.append(CompleteTask(each.id, verdict, actor=random.choice(people)))
            elif luck > 0.8:
                commands.append(AssignTask(each.id, random.choice(people).name))
        apply(commands)
        rig.advance(hours=8)


def test_a_lead_follows_a_figure_to_its_rows_and_saves_them_as_a_view(rig, visit):
    fill(rig)
    page = visit("lea", "lead", ["fraud", "seniors"])
    page.goto("/work/queues/open")
    check_page(page, "queue-open")
    page.get_by_role("link", name="Team figures").click()
    expect(page.get_by_role("heading", name="Inflow and closures")).to_be_visible()
    check_page(page, "team")

    figure = page.get_by_role("link", name="Due in 24 hours")
    count = int(figure.locator("strong").text_content())
    figure.click()
    expect(page.locator("tbody tr")).to_have_count(count)
    page.get_by_role("checkbox", name="Unassigned").check()
    expect(page).to_have_url(re.compile(r"open\?due_within_h=24&unassigned=1$"))
    page.get_by_role("button", name="Save as a view").click()
    page.get_by_label("Name").fill("Free and due today")
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="Free and due today")).to_be_visible()
    entry = page.get_by_role("link", name="Free and due today")
    expect(entry).to_contain_text(f"{page.locator('tbody tr').count()} in all")


def test_a_handler_works_the_queue_by_keys_and_its_rows_stay_where_they_are(rig, visit):
    apply([alert(f"C{n}", f"0.{9 - n}", because=SIGNS["travel"]) for n in range(6)])
    staff("bob")
    page = visit("ann", "handler", ["fraud"])
    rows, results, dialog = page.locator(".row-link"), page.locator("#bulk-results"), page.get_by_role("dialog")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    expect(rows).to_have_count(6)
    page.wait_for_load_state()
    rig.do(alert("Urgent", "0.99"))
    press("j", "d")
    expect(page.get_by_role("tooltip")).to_contain_text("8 hours from")
    expect(rows.first).to_be_focused()
    press("a")
    expect(results).to_contain_text("Claimed: 1")
    press("j")
    expect(page.get_by_role("tooltip")).to_have_count(0)
    press("r")
    expect(dialog.get_by_label("To")).to_be_focused()
    press("b", "Control+Enter")
    expect(results).to_contain_text("To bob: 1")
    expect(rows.nth(1)).to_be_focused()
    press("j", "s")
    expect(dialog).to_contain_text("Snooze 1 task")
    check_page(page, "queue-snooze")
    press("Enter")
    expect(results).to_contain_text("Snoozed: 1")
    expect(rows.nth(2)).to_be_focused()

    press("j", "x", "j", "x")
    rig.do(alert("C4"))
    page.get_by_role("button", name="Complete").click()
    dialog.get_by_label("Genuine").check()
    check_page(page, "queue-complete")
    press("Enter")
    expect(results).to_contain_text("Completed: 1 Refused: 1")
    expect(results.get_by_role("listitem").first).to_contain_text("C4 This case has new evidence")
    expect(page.get_by_role("link", name="Show 1 new")).to_be_visible()
    expect(rows).to_have_text([f"C{n}" for n in range(6)])
    check_page(page, "queue-results")

    page.get_by_role("button", name="Complete").click()
    dialog.get_by_label("Note").fill("Known customer")
    dialog.get_by_label("Genuine").check()
    press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("new evidence")
    expect(dialog.get_by_label("Note")).to_have_value("Known customer")
    press("Escape")

    page.get_by_role("link", name="Show 1 new").click()
    expect(rows).to_have_text(["Urgent", "C4", "C5"])
    press("/", "c", "5", "Enter")
    expect(rows).to_have_text(["C5"])
    press("n")
    expect(page).to_have_url(re.compile(f"/work/tasks/{task_of('C5')}$"))


@pytest.mark.parametrize("path", ["queues/available", "queues/open?q=c&overdue=1", "views/counts", "team"])
def test_a_page_takes_the_same_queries_however_many_rows_it_has(rig, path):
    client, lead = signed_in("lea", "lead", ["fraud"]), staff("lea", "lead")

    def queries_after_adding(cards):
        apply([alert(card, due="PT1H", rule=card) for card in cards])
        apply([ClaimTask(task_of(card), card) for card in cards[::3]])
        apply([CompleteTask(task_of(card), {"verdict": "genuine"}) for card in cards[1::3]])
        for card in cards[:5]:
            save_view(lead, card, Selection(Queue.OPEN, q=card), None)
        rig.advance(hours=2)
        client.get(f"/work/{path}")
        with CaptureQueriesContext(connection) as captured:
            assert client.get(f"/work/{path}").status_code == 200
        return len(captured)

    assert queries_after_adding(["ca", "cb", "cc"]) == queries_after_adding([f"c{n}" for n in range(45)]) <= 20


def test_subjects_values_and_names_stay_text(rig):
    client, lead = signed_in("lea", "lead", ["fraud"]), staff("lea", "lead")
    apply([alert(card, country=MARKUP, because=MARKUP, rule=MARKUP) for card in (MARKUP, "done")])
    apply([CompleteTask(task_of("done"), {"verdict": "genuine"}), AssignTask(task_of(MARKUP), MARKUP)])
    save_view(lead, MARKUP, Selection(Queue.OPEN, q=MARKUP), "")

    answers = [
        client.get("/work/queues/open", {"q": MARKUP, "assignee": MARKUP}),
        client.get("/work/team"),
        client.post("/work/bulk/claim", {"task": f"{task_of(MARKUP)}:0"}),
    ]

    assert [("&lt;img" in answer.text, "<img src=x" in answer.text) for answer in answers] == [(True, False)] * 3


def test_a_partys_queue_shows_nothing_of_the_case(rig):
    ask = process("ask").user_task("answer", assignee="pat").end()
    rig.deploy(files_of(ask, amount="=98765", reason='="secret"', **{"column:Secret": '="secret"'}))
    rig.start("ask", "secret")

    text = signed_in("pat", "party").get("/work/queues/mine").text

    assert "answer" in text and not re.search("secret|98,?765", text, re.IGNORECASE)


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("bulk/claim", {}),
        ("bulk/claim", {"task": "1:x"}),
        ("bulk/snooze", {"task": "1:0", "until": "time", "time": "0001-01-01T00:00+14:00"}),
        ("bulk/assign", {"task": "1:0", "user": "a\0"}),
        ("take-next?min_score=high", {}),
        ("queues/done/save", {"name": "x"}),
    ],
)
def test_a_faulty_request_is_refused(rig, path, sent):
    assert signed_in("ann", "handler").post(f"/work/{path}", sent).status_code == 400

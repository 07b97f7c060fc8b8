"""An admin's stories, in Chromium against the real server."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from orchestrator import solutions
from orchestrator.processes import (
    AssignTask,
    CompleteJob,
    CompleteTask,
    FailJob,
    SendMessage,
    SetVariables,
    StartProcess,
    SuspendInstance,
    apply,
    apply_one,
    leases,
)
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import Incident, Instance, Job, Task
from tests.support.browser import check_page
from tests.support.cases import fraud_files, pay_live
from tests.support.diagrams import after, message, process

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sqlite")]
OUTAGE = "Connection refused: cards.internal:8443"


def deploy(*processes):
    solutions.deploy(solutions.from_files({f"{each.key}.bpmn": each.xml() for each in processes}))


def refund(*steps):
    flow = process("refund", name="Refund").exclusive("size").when("=amount > 500")
    for id, name in steps or [("check", "Check the claim")]:
        flow.user_task(id, name=name, groups="refunds", due="P2D")
    flow.service_task("pay", "pay-out", name="Pay out", on_timeout=after("P1D", "late").end("gave_up", name="Gave up"))
    return (
        flow.catch("booked", message("Booked"), name="Booked").end("paid", name="Paid").at("size").otherwise().to("pay")
    )


def start(count=1, **variables):
    return [each.instance for each in apply([StartProcess("refund", variables, f"R-{n + 1:03}") for n in range(count)])]


def shape(page, element):
    return page.locator(f".djs-shape[data-element-id={element}]")


def test_an_outage_leaves_5000_incidents_and_three_clicks_retry_them(visit):
    deploy(refund())
    start(5000, amount=20)
    while jobs := leases.claim("pay-out", "payments-1", 1000, timedelta(minutes=5)):
        apply([FailJob(job.id, "payments-1", error=OUTAGE, attempts_left=0) for job in jobs])
    [other] = start(amount=None)
    page = visit("root", "admin")

    page.get_by_role("link", name="Operate").click()
    cause = page.get_by_role("row", name=OUTAGE)
    expect(cause).to_contain_text("5,000")
    expect(cause).to_contain_text("Pay out")
    check_page(page, "operate-outage")
    cause.get_by_role("link", name="Retry all").click()
    check_page(page, "operate-count")
    page.get_by_role("button", name="Retry 5,000 incidents").click()

    expect(page.get_by_role("heading", level=1)).to_contain_text("Finished", timeout=120_000)
    expect(page.get_by_role("link", name="Done 5,000")).to_be_visible()
    check_page(page, "operate-batch")
    page.get_by_role("link", name="Batches").first.click()
    check_page(page, "operate-batches")
    page.goto(f"/operate/instances/{other}")
    expect(page.locator(".djs-shape.failed")).to_have_attribute("data-element-id", "size")
    check_page(page, "operate-incident")
    assert [incident.instance_id for incident in Incident.objects.filter(resolved_at=None)] == [other]
    assert Job.objects.exclude(available_at=None).count() == 5000


def test_a_wrong_variable_is_mended_and_the_token_moved(visit):
    deploy(refund())
    [id] = start(amount=1999, currency="EUR", customer={"name": "A. Berg", "since": 2019})
    page = visit("root", "admin")
    page.goto(f"/operate/instances/{id}")
    page.get_by_role("link", name="Repair").click()

    page.get_by_label("Value of amount").fill("19.99")
    shape(page, "pay").click()
    page.get_by_role("button", name="Move the token here").click()
    page.get_by_label("Reason").fill("Entered in cents")
    difference = page.get_by_role("region", name="The difference")
    expect(difference).to_contain_text("amount changed: 1999 → 19.99")
    expect(difference).to_contain_text("Then waits atPay out")
    check_page(page, "operate-repair")

    apply_one(SetVariables(id, {"currency": "SEK"}))
    page.get_by_role("button", name="Apply at once").click()
    expect(difference).to_contain_text("has moved")
    page.get_by_role("button", name="keeping my changes").click()
    expect(difference).to_contain_text("1999 → 19.99")
    expect(page.get_by_label("Reason")).to_have_value("Entered in cents")
    page.get_by_role("button", name="Apply at once").click()

    expect(page.get_by_label("Why it waits")).to_contain_text("No worker for pay-out")
    expect(page.get_by_role("row", name="amount")).to_contain_text("root")
    expect(page.get_by_text("Entered in cents")).to_be_visible()
    variables = variables_of(Instance.objects.get(id=id))
    assert (str(variables["amount"]), variables["currency"]) == ("19.99", "SEK")
    check_page(page, "operate-instance")
    page.get_by_role("link", name="As of here").last.click()
    expect(page.get_by_role("row", name="currency")).to_contain_text("EUR")
    expect(page.locator(".djs-shape.active")).to_have_attribute("data-element-id", "check")
    page.get_by_role("tab", name="Waits").click()
    check_page(page, "operate-waits")


def test_running_instances_move_to_a_new_version(visit):
    deploy(refund())
    ids, _ = start(3, amount=900), start(2, amount=20)
    task = Task.objects.get(instance=ids[0])
    apply_one(AssignTask(task.id, "ann"))
    deploy(refund(("assess", "Assess the claim"), ("approve", "Approve")))
    page = visit("root", "admin")
    page.goto("/operate/migration")
    check_page(page, "operate-migrations")
    page.get_by_role("link", name="Move to version 2").click()

    page.get_by_role("button", name="Dry run").click()
    expect(page.get_by_role("heading", name="2 can move, 3 are blocked")).to_be_visible()
    check_page(page, "operate-migration")
    page.get_by_label("Check the claim becomes").select_option(label="Assess the claim")
    page.reload()
    page.get_by_role("button", name="Dry run").click()
    expect(page.get_by_role("heading", name="5 can move, 0 are blocked")).to_be_visible()
    page.get_by_role("button", name="Migrate 5 instances to version 2").click()
    expect(page.get_by_role("link", name="Done 5")).to_be_visible()

    moved = Task.objects.get(id=task.id)
    assert (moved.name, moved.assignee, moved.due) == ("Assess the claim", "ann", task.due)
    page.goto(f"/operate/instances/{ids[0]}")
    expect(shape(page, "assess")).to_contain_class("active")
    apply_one(CompleteTask(task.id))
    expect(shape(page, "approve")).to_contain_class("active")
    page.get_by_role("link", name="Version 1, until").click()
    expect(shape(page, "check")).to_contain_class("active")
    check_page(page, "operate-migrated")


def test_a_list_updates_but_not_under_the_cursor_and_keeps_what_is_typed(visit):
    deploy(refund())
    start(2, amount=900, land="SE"), start(amount=900, land="NO"), start(2, amount=20, land="SE")
    page = visit("root", "admin")
    page.goto("/operate/instances?process=refund")
    rows = page.locator("#rows tbody tr")
    shape(page, "check").click()
    expect(rows).to_have_count(3)

    page.get_by_label("Condition 1").fill("land = SE")
    rows.first.hover()
    start(amount=800, land="SE")
    expect(page.get_by_role("link", name="4 at Check the claim")).to_be_visible()
    expect(rows).to_have_count(3)
    page.get_by_role("button", name="Show what has changed").click()
    expect(rows).to_have_count(4)

    page.get_by_role("button", name="Add a condition").click()
    page.keyboard.type("amount > 850\n")
    expect(page).to_have_url(re.compile("where=amount"))
    expect(rows).to_have_count(2)
    check_page(page, "operate-process")
    rows.first.get_by_role("checkbox").check()
    apply_one(SuspendInstance(1))
    expect(rows.last).to_contain_text("Suspended")
    page.get_by_role("button", name="Suspend…").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Suspend 1 instance?")


def test_the_other_pages_pass_axe_and_a_token_is_shown_once(visit):
    solutions.deploy(solutions.from_files(fraud_files(), "card_fraud"))
    deploy(refund())
    *_, flagged = [pay_live(f"t{n}", f"C{n}", amount) for n, amount in enumerate((20, 35, 950, 600))]
    start(3, amount=20)
    [job] = leases.claim("pay-out", "payments-1", 1, timedelta(minutes=5))
    apply([CompleteJob(job.id, "payments-1"), SendMessage("Booked", "R-1", {"ledger": "2030/0117"})])
    page = visit("root", "admin")
    page.goto("/operate/people")
    page.get_by_role("button", name="Add a user").click()
    page.get_by_label("User name").fill("ann")
    page.get_by_role("textbox", name="Groups").fill("refunds")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("needs a role")
    page.get_by_role("checkbox", name="Handler").check()
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_label("New token")).to_be_visible()
    check_page(page, "operate-person")
    page.reload()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    expect(page.get_by_label("New token")).to_have_count(0)

    pages = {name: name for name in ("people", "audit", "workers", "messages")} | {
        "message": "messages/1",
        "heat": "instances?process=card_fraud&layer=frequency",
        "scores": f"instances/{flagged.id}#tab=scores",
        "case": f"instances/{Instance.objects.filter(process='fraud_case').first().id}",
        "decisions": f"instances/{flagged.id}?#tab=decisions",
    }
    for name, path in pages.items():
        page.goto(f"/operate/{path}")
        if path.startswith("instances"):
            expect(page.locator(".djs-shape").first).to_be_visible()
        check_page(page, f"operate-{name}")


def test_a_key_is_corrected_and_an_id_of_both_versions_is_remapped(visit):
    deploy(process("a").catch("wait", message("Paid")).user_task("one").user_task("two").end())
    apply([StartProcess("a", business_key="042"), SendMessage("Paid", "42")])
    page = visit("root", "admin")
    page.goto("/operate/messages")
    page.get_by_role("link", name="Paid").click()
    page.get_by_label("Corrected key").fill("042")
    check_page(page, "operate-corrected-key")
    page.get_by_role("button", name="Resend").click()
    expect(page.get_by_text("Resent 1 message.")).to_be_visible()
    task = Task.objects.get(element="one")

    deploy(process("a").catch("wait", message("Paid")).user_task("two").user_task("one").end())
    page.goto(f"/operate/migration?source={task.instance.version_id}")
    page.get_by_text("mapped by id").click()
    page.get_by_label("Instead, map").select_option("one")
    page.get_by_label("onto").select_option("two")
    page.get_by_role("button", name="Add to the plan").click()
    expect(page.get_by_label("one becomes")).to_have_value("one two")
    check_page(page, "operate-remapped")
    page.get_by_role("button", name="Dry run").click()
    page.get_by_role("button", name="Migrate 1 instance").click()
    expect(page.get_by_role("link", name="Done 1")).to_be_visible()
    assert Task.objects.get(id=task.id).element == "two"

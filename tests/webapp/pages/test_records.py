from dataclasses import replace

from orchestrator import outbox
from orchestrator.streams import set_aside
from orchestrator.streams.receiving import receive
from tests.support.cases import signed_in
from tests.support.records import record
from webapp.operate.acting import PAGE_SIZE

PAYMENT = '{"card": "C1", "terminal": "T1", "amount": 5}'


def test_an_admin_sees_a_bad_record_as_text_corrects_it_and_resends_it(rig):
    rig.deploy("card_fraud")
    receive([record("card.payment", b"</textarea><script>\xff\0")])
    admin, path = signed_in("root", "admin"), f"/operate/records/{set_aside.waiting().get().id}"

    assert "not valid JSON" in admin.get("/operate/records").text
    assert "&lt;/textarea&gt;&lt;script&gt;" in admin.get(path).text
    refused = admin.post(f"{path}/resend", {"value": '{"card": "typed"}'})
    assert (refused.status_code, "typed" in refused.text, "is missing" in refused.text) == (400, True, True)
    assert "Nothing is set aside" in admin.post(f"{path}/resend", {"value": PAYMENT}, follow=True).text
    assert (len(rig.runs("card_fraud")), "Resent by root" in admin.get(path).text) == (1, True)


def test_records_are_paged_discarded_and_resent_together(rig):
    receive([record("card.payment", PAYMENT.encode()) for _ in range(PAGE_SIZE + 2)])
    rig.deploy("card_fraud")
    admin = signed_in("root", "admin")

    first = admin.get("/operate/records").context
    oldest = admin.get("/operate/records", {"before": first["older"]}).context["rows"]
    admin.post(f"/operate/records/{oldest[-1].id}/discard")
    page = admin.post(f"/operate/records/up-to/{first['rows'][0].id}/resend", follow=True)

    assert (len(oldest), len(rig.runs("card_fraud")), "Resent 51 records" in page.text) == (2, 51, True)


def test_the_page_says_what_holds_new_work_back(rig, settings):
    settings.LIMITS, settings.KAFKA_SERVERS = replace(settings.LIMITS, backlog=1), ["127.0.0.1:9092"]
    outbox.append([("alerts", None, "1")] * 2)
    outbox.end_turn(outbox.take_turn("alerts"), [], "no such topic")

    page = signed_in("root", "admin").get("/operate/records").text

    assert ("records for the Kafka topic alerts" in page, "no such topic" in page) == (True, True)

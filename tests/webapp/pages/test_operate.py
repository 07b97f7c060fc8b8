import re
from datetime import timedelta
from html import unescape
from itertools import product

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from lxml import etree

from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.people.actors import SYSTEM, Role
from orchestrator.processes import MigrateInstance, MigrationPlan, SetVariables, StartProcess, apply, leases, listing
from orchestrator.reports import finding, sieves
from orchestrator.reports.event_log import event_log
from orchestrator.solutions.removing import remove
from tests.support.cases import MARKUP, fraud_files, pay, signed_in
from tests.support.diagrams import after, condition, for_each, message, process
from tests.support.instances import deploy, open_incidents, person, started
from workers.rig import running_rig


@pytest.fixture
def rig(database):
    with running_rig() as rig:
        yield rig


@pytest.fixture
def admin(rig):
    return signed_in("root", "admin")


def listed(client, **filters):
    return [row.instance.id for row in client.get("/operate/instances", filters).context["rows"]]


def variables_shown(client, id, **parameters):
    changes = client.get(f"/operate/instances/{id}", parameters).context["variables"]
    return {change.name: (change.value, change.actor) for change in changes}


def headline(client, run):
    return client.get(f"/operate/instances/{run.id}").context["reasons"][0].text


def counted(client, question, **parameters):
    """Returns what confirms it."""
    page = client.get("/operate/batches/new", parameters)
    assert question in page.text
    return lambda: client.post("/operate/batches/start", parameters | {"up_to": page.context["up_to"]}, follow=True)


def deciding(key):
    """Stops unless `fine` is set."""
    return process(key).exclusive("is_fine").when("=fine").user_task("look").end().at("is_fine").otherwise().end("no")


def test_filters_combine(rig, admin):
    deploy(rig, deciding("a"), deciding("b"))
    ended, waiting, stopped = (rig.start("a", "k", **v).id for v in ({"fine": False}, {"fine": True}, {}))
    cancelled = rig.start("b", "other", fine=True).id
    admin.post(f"/operate/instances/{cancelled}/cancel", {"reason": "A test run"})

    assert listed(admin) == [cancelled, stopped, waiting, ended]
    assert listed(admin, process="a") == listed(admin, business_key="k") == [stopped, waiting, ended]
    assert listed(admin, state="active") == listed(admin, state="active", business_key="k") == [stopped, waiting]
    assert listed(admin, state="completed") == [ended]
    assert listed(admin, state="cancelled") == listed(admin, state="cancelled", process="b") == [cancelled]
    assert listed(admin, incident="on", process="a") == [stopped]
    assert listed(admin, incident="on", process="b") == listed(admin, business_key="k", process="b") == []
    assert "A test run" in admin.get(f"/operate/instances/{cancelled}").text
    tallies = admin.get("/operate/").context["tallies"]
    assert [(t.version.key, t.active, t.incidents, t.started) for t in tallies] == [("a", 2, 1, 3), ("b", 0, 0, 1)]


def test_paging_neither_skips_nor_repeats_while_instances_start(rig, admin, monkeypatch):
    deploy(rig, process("a").end())
    ids = [placed.instance for placed in apply([StartProcess("a")] * 70)]
    first = admin.get("/operate/instances").context
    rig.start("a")

    assert [row.instance.id for row in first["rows"]] + listed(admin, before=first["older"]) == ids[::-1]
    monkeypatch.setattr(listing, "COUNT_MAX", 60)
    assert ">60+<" in admin.get("/operate/").text


@pytest.mark.parametrize("where", [["n > 1", "n < 5"], ["name ~ old"]])
def test_a_wide_search_says_how_far_it_looked_and_goes_on(rig, admin, monkeypatch, where):
    deploy(rig, process("a").end())
    ids = [rig.start("a", n=n, name="older" if n == 3 else "new").id for n in (3, 3, 0, 9, 0, 9)]
    monkeypatch.setattr(finding, "FIRST_LOOK", 3)
    assert listed(admin, where="n = 3") == ids[1::-1]
    monkeypatch.setattr(sieves, "FEW", 3)

    page = admin.get("/operate/instances", {"where": where})

    assert f"Nothing matches from instance {ids[3]} on" in page.text and "No instance matches" not in page.text
    assert listed(admin, where=where, before=page.context["older"]) == ids[1::-1]
    newest = rig.start("a", n=3, name="old").id
    assert listed(admin, where=where) == [newest]


def test_history_can_be_read_after_the_version_that_it_began_on_is_removed(rig, admin):
    run = started(rig, process("a").user_task("first").user_task("old").end())
    run.complete("first")
    source = run.stored().version
    deploy(rig, process("a").user_task("new").end())
    rig.do(MigrateInstance(run.id, MigrationPlan(source.id, source.id + 1, {"old": "new"})))

    remove(source.deployment_id, SYSTEM)
    run.complete("new")

    for path in (f"instances/{run.id}", f"instances/{run.id}/path.svg", "instances?process=a", "reports?process=a"):
        assert admin.get(f"/operate/{path}").status_code == 200
    assert [row[6] for row in event_log("a")][2:4] == ["first", "old"]


def test_an_instance_says_why_it_waits(rig, admin):
    waits = process("a").parallel("fork").service_task("block", "block-card").end()
    waits.at("fork").user_task("look", groups="legal", on_timeout=after("PT1H").end()).end()
    run = started(rig, waits.at("fork").catch("paid", message("Paid")).end(), business_key="042")

    page = unescape(admin.get(f"/operate/instances/{run.id}").text)

    for reason in ("No worker for block-card", "offered to legal", "2030-01-07 10:00", "“Paid” with the key “042”"):
        assert reason in page


def test_an_instance_is_drawn_on_its_own_version(rig, admin):
    run = started(rig, process("a").user_task("old_step").end())
    deploy(rig, process("a").user_task("new_step").end())

    diagram = admin.get(f"/operate/instances/{run.id}").context["leg"].diagram

    assert "new_step" not in diagram["xml"]
    assert diagram["marks"] == {"taken": {"start": 1, "start-old_step": 1}, "active": {"old_step": 1}, "failed": {}}


def test_a_called_instance_keeps_its_variables_after_its_end(rig, admin):
    deploy(rig, process("inner").script("sum", "=6 * 7", "answer").end())
    outer = started(rig, process("outer").call("ask", "inner").end())

    [called] = admin.get(f"/operate/instances/{outer.id}").context["called"]

    assert variables_shown(admin, called.id) == {"answer": (42, "(system)")}


def test_retrying_a_cause_leaves_other_causes_and_later_incidents(rig, admin):
    deploy(rig, deciding("a"), deciding("b"))
    runs = [rig.start("a"), rig.start("a"), rig.start("b")]
    largest, _ = admin.get("/operate/incidents").context["groups"]
    assert (largest.count, listed(admin, cause=largest.newest)) == (2, [runs[1].id, runs[0].id])
    start = counted(admin, "Retry 2 incidents?", kind="retry", cause=largest.newest)
    runs.append(rig.start("a"))
    untouched = {incident.id for run in runs[2:] for incident in run.incidents()}
    before = {incident.id for incident in open_incidents()}

    start()
    rig.settle()

    assert before & {incident.id for incident in open_incidents()} == untouched


def test_cancelling_what_has_ended_says_so(rig, admin):
    run = started(rig, process("a").end())

    assert "has ended" in admin.post(f"/operate/instances/{run.id}/cancel", follow=True).text


def test_the_first_line_names_each_kind_of_wait(rig, admin):
    joins = process("joins").exclusive("one").when("=true").parallel("both").end().at("one").otherwise().to("both")
    deploy(
        rig,
        process("job").service_task("block", "block-card", on_timeout=after("P1D").end()).end(),
        process("calls").call("ask", "job").end(),
        process("message").catch("paid", message("Paid")).end(),
        process("condition").catch("enough", condition("=sum > 9")).end(),
        joins,
    )
    runs = {key: rig.start(key, "042", sum=1) for key in ("job", "calls", "message", "condition", "joins")}
    leases.claim("block-card", "w", 0, timedelta(minutes=1))
    rig.send("Paid", "42")
    rig.advance(minutes=14)

    said = {key: headline(admin, run) for key, run in runs.items()}

    assert said.pop("calls").endswith("which waits at “block”. No worker has asked for block-card for 14 minutes")
    assert said.pop("joins").startswith("The join waits for its other branches")
    assert re.fullmatch("The condition “=?sum > 9” does not hold yet", said.pop("condition"))
    assert said == {
        "job": "No worker has asked for block-card for 14 minutes",
        "message": "A message “Paid” came with the key “42”, and this waits for “042”",
    }


def test_a_suspended_instance_says_who_did_it_and_is_found_until_it_is_resumed(rig, admin):
    run, _ = started(rig, process("a").user_task("look").end()), rig.start("a")

    admin.post(f"/operate/instances/{run.id}/suspension", {"suspended": "true"})
    assert (headline(admin, run), listed(admin, suspended="on")) == ("root has suspended it", [run.id])
    admin.post(f"/operate/instances/{run.id}/suspension")
    assert listed(admin, suspended="on") == []


def test_variables_and_the_path_are_shown_as_of_any_step(rig, admin):
    run = started(rig, process("a").user_task("first").user_task("second").end(), sum=1)
    rig.do(SetVariables(run.id, {"sum": 2}, actor=person("ada", Role.ADMIN)))
    run.complete("first", sum=3)
    step = admin.get(f"/operate/instances/{run.id}").context["history"][1].entry.step

    assert variables_shown(admin, run.id, step=step) == {"sum": (2, "ada")}
    assert admin.get(f"/operate/instances/{run.id}", {"step": step}).context["leg"].marks["active"] == {"first": 1}
    assert admin.get(f"/operate/instances/{run.id}", {"step": 999}).status_code == 404


def test_a_screening_shows_its_score_and_the_rule_that_matched(rig, admin):
    rig.deploy(fraud_files())
    page = admin.get(f"/operate/instances/{pay(rig, 'C1', 600).id}")

    [(_, _, [table])], [(_, scored, _)] = page.context["decisions"], page.context["scores"]

    assert [row.cells[-1] for row in table.rows if row.matched] == ['"review"']
    assert scored["model_version"] == "card_fraud_model:1"
    assert page.text.count(">Matched<") == 1


def test_the_image_of_a_path_holds_no_script_and_shows_the_old_diagram_on_request(rig, admin):
    run = started(rig, process("a").user_task("old", name=MARKUP).end())
    source = run.stored().version_id
    deploy(rig, process("a").user_task("new").end())
    rig.do(MigrateInstance(run.id, MigrationPlan(source, source + 1, {"old": "new"})))
    tool = Client(
        SERVER_NAME="localhost", headers={"Authorization": f"Bearer {issue_token(ensure_user('t', ['service']))}"}
    )

    now, before = (
        admin.get(f"/operate/instances/{run.id}/path.svg"),
        tool.get(f"/api/instances/{run.id}/path.svg?leg=1"),
    )

    for image, element in ((now, "new"), (before, "old")):
        picture = etree.fromstring(image.content)
        assert picture.xpath("//*[@data-mark='active']/@data-element") == [element]
        assert not picture.xpath("//*[local-name()='script' or local-name()='img'] | //@*[starts-with(name(), 'on')]")
        assert image["Content-Security-Policy"] == "sandbox; default-src 'none'"
    assert tool.get(f"/api/instances/{run.id}/path.svg?leg=3").status_code == 404


def test_each_number_on_the_diagram_opens_its_instances(rig, admin):
    deploy(rig, deciding("a"))
    for variables in [{"fine": True}] * 3 + [{"fine": False}] * 4 + [{}] * 2:
        rig.start("a", **variables)

    for layer, expected in (("live", [2, 2, 3]), ("frequency", [9, 9, 3, 4])):
        page = admin.get("/operate/instances", {"process": "a", "layer": layer}).text
        pins = re.findall(r'<a class="token[^>]*href="([^"]*)"[^>]*>(?:! )?(\d+)<', page)
        assert [int(number) for _, number in pins] == expected
        assert [len(admin.get(unescape(link)).context["rows"]) for link, _ in pins] == expected


def test_a_condition_that_cannot_be_read_stays_on_the_page(rig, admin):
    runs = [
        started(rig, deciding("a"), fine=True, sum=sum, land=land) for sum, land in ((5, "SE"), (9, "SE"), (9, "NO"))
    ]

    refused = admin.get("/operate/instances", {"where": ["land = SE", "sum is 9"]})

    assert listed(admin, where=["land = SE", "sum > 6"]) == [runs[1].id]
    assert (refused.status_code, refused.context["conditions"]) == (400, ["land = SE", "sum is 9"])


def test_the_overview_names_what_is_behind_and_opens_its_instances(rig, admin):
    job = started(rig, process("a").service_task("block", "block-card").end())
    timed = started(rig, process("b").user_task("look", on_timeout=after("PT1M").end()).end())
    rig.send("Stray", "7")
    rig.now += timedelta(minutes=11)

    tiles = {tile.name: tile for tile in admin.get("/operate/").context["tiles"]}

    def behind(name):
        return tiles[name].figure, [row.instance.id for row in admin.get(tiles[name].link).context["rows"]]

    assert behind("Started, last hour") == ("2", [timed.id, job.id])
    assert (behind("Oldest job"), behind("Timer lag")) == (("11 min", [job.id]), ("10 min", [timed.id]))
    assert (tiles["Topics with no worker"].note, tiles["Held messages"].figure) == ("block-card", "1")
    assert "fell due 10 minutes ago" in admin.get(f"/operate/instances/{timed.id}").text


def test_a_batch_takes_what_was_ticked_or_else_what_matches_and_can_be_paused(rig, admin):
    runs = [started(rig, process("a").user_task("look").end(), sum=sum) for sum in range(4)]
    batch = counted(admin, "Cancel 2 instances?", kind="cancel", where="sum >= 2")().context["batch"]
    counted(admin, "Suspend 1 instance?", kind="suspend", where="sum < 2", id=runs[0].id)()
    admin.post(f"/operate/batches/{batch.id}/steering", {"do": "pause"})
    rig.settle()
    assert (listed(admin, state="cancelled"), listed(admin, suspended="on")) == ([], [runs[0].id])

    runs[3].complete("look")
    admin.post(f"/operate/batches/{batch.id}/steering", {"do": "resume"})
    rig.settle()

    [failed] = admin.get(f"/operate/batches/{batch.id}").context["items"]
    assert (listed(admin, state="cancelled"), failed.target, "has ended" in failed.error) == (
        [runs[2].id],
        runs[3].id,
        True,
    )
    assert batch.selection == "with a condition on sum"


def test_an_expired_message_is_resent_and_a_topic_is_paused(rig, admin):
    run = started(
        rig, process("a").user_task("first").catch("paid", message("Paid")).service_task("ship").end(), business_key="7"
    )
    rig.send("Paid", "7", sum=MARKUP)
    rig.advance(hours=2)
    run.complete("first")
    [expired] = admin.get("/operate/messages", {"list": "expired"}).context["rows"]
    page = admin.get(f"/operate/messages/{expired.id}", {"list": "expired"}).text
    assert "this very key" in page and MARKUP not in page

    for told in ("Resent 1 message.", "no longer there"):
        assert told in admin.post("/operate/messages/settle", {"list": "expired", "id": expired.id}, follow=True).text
    admin.post("/operate/workers/pause", {"topic": "ship", "paused": "true"})

    assert headline(admin, run) == "The topic ship is paused"


def test_no_page_asks_more_of_the_database_as_instances_and_items_grow(rig, admin):
    deploy(rig, deciding("a"), process("many").service_task("each", loop=for_each("=items")).end())

    def queries(size):
        apply([StartProcess("a")] * size + [StartProcess("a", {"fine": True})] * size)
        run = rig.start("many", items=list(range(size)))
        for number in range(size):
            rig.send("Stray", str(number))
            ensure_user(f"user-{size}-{number}", ["handler"], [f"group-{number}"])
        pages = "", "incidents", "instances", "instances?process=a", f"instances/{run.id}", f"instances/{run.id}/repair"
        counts = {}
        for path in (*pages, "batches/new?kind=retry", "messages", "workers", "people", "audit", "migration"):
            admin.get(f"/operate/{path}")
            with CaptureQueriesContext(connection) as asked:
                assert admin.get(f"/operate/{path}").status_code == 200
            counts[re.sub(r"\d", "", path)] = len(asked)
        return counts

    assert queries(2) == queries(12)


def test_an_edited_address_or_form_is_answered_and_never_crashes(rig, admin):
    run = started(rig, deciding("a"))
    deploy(rig, process("a").end())
    version, here = run.stored().version_id, f"instances/{run.id}"
    asked = [
        (admin.get, "instances", {}, "process version cause topic started_since started_until where layer id"),
        (admin.get, here, {}, "step leg before"),
        (admin.get, "batches/new", {"kind": "retry"}, "kind id version"),
        (admin.get, "migration", {"source": version}, "source target map"),
        (admin.get, "people", {}, "role page"),
        (admin.get, "audit", {}, "since text"),
        (admin.post, "migration/dry-run", {"source": version}, "map renew so_far"),
        (admin.post, f"{here}/repair", {}, "move scope"),
    ]

    for ask, path, given, names in asked:
        for name, odd in product(names.split(), ("\0", "9" * 30, "0001-01-01T00:00+14:00")):
            assert ask(f"/operate/{path}", given | {name: odd}).status_code < 500, (path, name, odd)

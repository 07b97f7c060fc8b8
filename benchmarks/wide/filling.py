"""An installation with some of everything, and copies of it all."""

from datetime import timedelta
from random import Random

from django.apps import apps

from benchmarks.crowd import multiply
from benchmarks.wide.records import records
from orchestrator import solutions
from orchestrator.audit.log import record
from orchestrator.cases import files, notes
from orchestrator.database import execute, query
from orchestrator.documents import drafts
from orchestrator.examples import examples
from orchestrator.people.accounts import ensure_user
from orchestrator.processes import CompleteJob, CompleteTask, FailJob, SendMessage, StartProcess, apply, leases
from orchestrator.processes.models import Instance, Job, Task
from orchestrator.queues.saved import save_view
from orchestrator.queues.selection import Queue, Selection
from orchestrator.repair import batches
from orchestrator.reports.following import catch_up
from orchestrator.rollout import changes, following
from orchestrator.rules.evaluator import SHIFT
from orchestrator.rules.times import DAY_US
from orchestrator.scoring import versions
from orchestrator.solutions.drafts import starting
from orchestrator.streams.receiving import receive
from tests.support import decisions
from tests.support.diagrams import after, message, on, process
from workers import demo_traffic

CLAIMS, PEOPLE, STRAYS = 3000, 40, 500
GROUPS = ["fraud", "claims", *demo_traffic.LEAD.groups]
CLAIM = (
    process("claim")
    .decision("sort", "claim_lane", "lane")
    .service_task("appraise")
    .user_task(
        "settle",
        groups="claims",
        boundaries=[after("P30D", "late").end("lapsed"), on(message("Withdrawn", "=number"), "gone").end("withdrawn")],
    )
    .end("settled")
)
LANES = decisions.decision("claim_lane", decisions.table('amount => lane\n< 3000 => "fast"\n- => "slow"'))


def fill_with_examples() -> None:
    for name in examples():
        solutions.deploy(solutions.find_solution(name))
    demo_traffic.seed()


def fill_with_claims() -> None:
    """They wait at each of their elements, have ended, or have incidents. Beside them is one of each other thing."""
    random, lanes = Random(11), decisions.definitions(LANES)
    admin = ensure_user("wide", ["admin", "lead"], GROUPS).actor
    people = [ensure_user(f"user{number}", ["handler"], GROUPS).actor for number in range(PEOPLE)]
    solutions.deploy(solutions.from_files({"claim.bpmn": CLAIM.xml(), "lanes.dmn": lanes}))
    claims = [
        {"number": f"N{n}", "amount": random.randrange(9000), "region": random.choice("NSEW")} for n in range(CLAIMS)
    ]
    apply([StartProcess("claim", claim, str(claim["number"])) for claim in claims])
    jobs = list(Job.objects.filter(topic="appraise").order_by("id").values_list("id", flat=True))[CLAIMS // 10 :]
    leases.claim("appraise", "wide", CLAIMS, timedelta(days=9), jobs)
    apply([FailJob(job, "wide", error="Connection refused", attempts_left=0) for job in jobs[1 : CLAIMS // 10]])
    apply([CompleteJob(job, "wide", variables={"worth": job % 97}) for job in jobs[CLAIMS // 10 :]])
    tasks = Task.objects.filter(element="settle").order_by("id").values_list("id", flat=True)
    apply([CompleteTask(task, {"paid": True}, actor=random.choice(people)) for task in tasks[CLAIMS // 3 :]])
    apply([SendMessage("Stray", str(key), time_to_live=timedelta(days=9)) for key in range(STRAYS)])
    receive(records("card.payment", [b"not JSON"] * STRAYS))
    for number in range(STRAYS):
        record(f"user{number % PEOPLE}", "RepairInstance", f"instance {number}")
    batches.pause(batches.start("suspend", Instance.objects.filter(process="claim", ended_at=None), admin).id, admin)
    solutions.deploy(solutions.from_files({"claim.bpmn": CLAIM.xml().replace(b"lapsed", b"old"), "lanes.dmn": lanes}))

    case = demo_traffic.open_tasks("fraud_case", "review")[0].id
    notes.add_note(case, admin, "Called the cardholder.")
    files.attach(case, admin, "letter.pdf", b"%PDF-1.4\n")
    save_view(admin, "Large", Selection(Queue.AVAILABLE, min_amount=1000), "fraud")
    starting.from_live("card_fraud", admin)
    drafts.start({"type": "RevenueReport", "party": "carpenter-1", "month": "2020-01-01", "revenue": 5}, admin)
    model = next(examples()["card_fraud"].glob("*.zip")).read_bytes()
    changes.share(versions.register("card_fraud_model", model + b"\0", by=admin), 10, admin, "")
    following.catch_up()
    catch_up()
    execute("VACUUM ANALYZE")


def enlarge(times: int) -> None:
    """Each copy of the log is earlier than the one before, and its documents are of other parties."""
    names = ("event", "position"), ("filing", "number"), ("instance", "id"), ("score", "id"), ("measureindex", "id")
    events, filings, instances, scores, indexes = (
        query(f"SELECT max({c}) FROM orchestrator_{t}")[0][0] for t, c in names
    )
    position, days = f"position + n * {events}", demo_traffic.HISTORY_DAYS
    earlier = f"- n * {days * DAY_US}"

    def copy(table: str, source: str = "", first: int = 1, /, **changed: str) -> None:
        fields = apps.get_model("orchestrator", table)._meta.concrete_fields
        columns = [field.column for field in fields if field.column != "id" or "id" in changed]
        values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
        execute(
            f"""INSERT INTO orchestrator_{table} ("{'", "'.join(columns)}") SELECT {values}
                FROM generate_series({first}::bigint, {times - 1}) n, {source or f"orchestrator_{table}"} ORDER BY n"""
        )

    execute("CREATE TEMP TABLE scores AS SELECT * FROM orchestrator_score")
    execute("TRUNCATE orchestrator_score")
    multiply(times)
    event = f"event + n * {events}"
    copy("score", "scores", 0, id=f"id + n * {scores}", instance_id=f"instance_id + n * {instances}", event=event)
    execute(f"UPDATE orchestrator_instance SET event = event + (id - 1) / {instances} * {events} WHERE event > 0")
    renamed = {"event_id": "event_id || '-' || n", "document": "replace(document, ',\"', ',\"' || n)"}
    copy("event", position=position, time_us=f"time_us {earlier}", **renamed)
    copy("key", day=f"day - n * {days}", time_us=f"time_us {earlier}", position=position)
    copy("filing", number=f"number + n * {filings}", position=position, concerns="concerns || '-' || n")
    copy("derivation", position=position, place=f"place + (n * {events} << {SHIFT})")
    copy("pendingtimer", place=f"place + (n * {events} << {SHIFT})", trigger=f"trigger + n * {events}")
    copy("measureindex", id=f"id + n * {indexes}", key="key || n", label="label || n", words="words || n")
    copy("measurebucket", series_id=f"series_id + n * {indexes}")
    copy("measureplace", series_id=f"series_id + n * {indexes}")
    copy("scoretally", day=f"day - n * {days}")
    copy("heldmessage", key="key || '-' || n")
    copy("setaside", fingerprint="fingerprint || n")
    copy("auditentry")
    copy("batch", state="'finished'")
    end = events * times
    query("SELECT setval(pg_get_serial_sequence('orchestrator_measureindex', 'id'), %s)", indexes * times)
    execute("UPDATE orchestrator_log SET position = %s, filed = %s", end, filings * times)
    execute("UPDATE orchestrator_monitor SET position = %s, place = %s", end, end << SHIFT)
    execute("UPDATE orchestrator_storedmeasure SET position = %s, derived_position = %s", end, end)
    execute("UPDATE orchestrator_counting SET position = %s", end)
    execute("VACUUM FULL orchestrator_instance")
    execute("VACUUM ANALYZE")

import io
import json
from dataclasses import replace
from hashlib import sha256
from urllib.parse import quote
from zipfile import ZipFile

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orchestrator.cases.files import plain_name
from orchestrator.cases.models import Attachment, Download
from orchestrator.processes import AssignTask, CancelInstance, CompleteTask
from tests.support.cases import MARKUP, assessment, signed_in, task_of
from tests.support.instances import person

HTMX = {"HX-Request": "true"}


@pytest.fixture
def ann(rig):
    return signed_in("ann", "handler")


@pytest.fixture
def case(rig):
    rig.deploy(assessment(links="payee"))
    rig.start("assessment", "L1", payee=MARKUP, limit=1000)
    return f"/work/tasks/{task_of('L1')}"


def upload(client, case, name, content):
    return client.post(f"{case}/files?name={quote(name, safe='')}", content, "application/octet-stream", headers=HTMX)


@pytest.mark.parametrize(
    ("name", "content", "shown_as"),
    [
        ("scan.txt", b"\x89PNG\r\n\x1a\n...", "image/png"),
        ("statement.pdf", b"%PDF-1.7", "application/pdf"),
        ("page.png", b"<html><script>alert(1)</script>", None),
        ("drawing.svg", b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>', None),
    ],
)
def test_only_what_really_is_an_image_or_a_pdf_is_shown_in_the_browser(ann, case, name, content, shown_as):
    upload(ann, case, name, content)
    file = f"{case}/files/{Attachment.objects.get(sha256=sha256(content).hexdigest()).id}"

    previewed, saved = ann.get(f"{file}/preview"), ann.get(file)

    assert (previewed["Content-Type"], previewed["X-Content-Type-Options"]) == (
        shown_as or saved["Content-Type"],
        "nosniff",
    )
    assert previewed["Content-Disposition"].startswith("inline" if shown_as else "attachment")
    assert (saved.content, saved["Content-Type"]) == (content, "application/octet-stream")
    assert saved["Content-Disposition"] == f'attachment; filename="{name}"'
    assert [d.way for d in Download.objects.order_by("id")] == ["previewed" if shown_as else "downloaded", "downloaded"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("C:\\scans\\Zoe\u0308 <1>.pdf", "Zoë _1_.pdf"),
        ("../..", "file"),
        ("a\r\nb\u202e.txt", "a b.txt"),
        ("é" * 300 + ".pdf", "é" * 100 + ".pdf"),
    ],
)
def test_a_name_is_made_safe_to_save(given, kept):
    assert plain_name(given) == kept


def test_a_file_past_the_limit_is_refused_unread_and_one_at_it_is_kept_once(ann, case, settings):
    settings.LIMITS = replace(settings.LIMITS, attachment_bytes=2**20)
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000

    refused = upload(ann, case, "film.mp4", bytes(2**20 + 1))
    assert (refused.status_code, "film.mp4 is larger than the 1 MB" in refused.text) == (413, True)
    assert len(refused.wsgi_request.read()) == 2**20 + 1

    assert [upload(ann, case, "film.mp4", bytes(2**20)).status_code for _ in range(2)] == [200, 200]
    assert Attachment.objects.get().size == 2**20


def test_nothing_of_a_case_reaches_someone_without_a_task_in_it(rig, ann, case):
    upload(ann, case, "secret.txt", b"secret")
    file = Attachment.objects.get().id
    rig.do(AssignTask(task_of("L1"), "ann"))
    rig.start("assessment", "L2")
    bob, own = signed_in("bob", "handler"), f"/work/tasks/{task_of('L2')}"
    pages = ["", "/evidence", "/export", "/alerts/1", "/alerts/1/features", f"/files/{file}", f"/files/{file}/preview"]
    fields = {"text": "x", "user": "bob", "hours": 1, "window": "b", "revision": 1}

    answers = [bob.get(case + page) for page in pages] + [bob.get(f"{own}/files/{file}"), upload(bob, case, "a", b"1")]
    answers += [bob.post(f"{case}/{to}", fields) for to in ("notes", "claim", "assign", "snooze", "draft", "submit")]

    assert {answer.status_code for answer in answers} == {404, 409}
    assert "secret" not in bob.get(f"{case}/news?mark=1").text + "".join(answer.text for answer in answers)
    assert (Download.objects.count(), Attachment.objects.count()) == (0, 1)


def test_the_export_holds_the_whole_case_under_its_hashes(ann, case):
    upload(ann, case, "same.txt", b"one")
    upload(ann, case, "../same.txt", b"two")
    ann.post(f"{case}/notes", {"text": MARKUP})
    ann.post(f"{case}/submit", {"answers": '{"outcome": "refuse"}', "seen": str(ann.get(case).context["seen"])})

    archive = ZipFile(io.BytesIO(ann.get(f"{case}/export").getvalue()))

    sums = dict(line.split("  ")[::-1] for line in archive.read("SHA256SUMS").decode().splitlines())
    assert sums == {name: sha256(archive.read(name)).hexdigest() for name in archive.namelist()[:-1]}
    record, summary = json.loads(archive.read("case.json")), archive.read("summary.html").decode()
    assert [(archive.read(f["path"]), sums[f["path"]] == f["sha256"]) for f in record["files"]] == [
        (b"one", True),
        (b"two", True),
    ]
    assert (record["subject"], record["notes"][0]["text"], record["variables"]["outcome"]) == ("L1", MARKUP, "refuse")
    assert ("Refuse" in summary, "&lt;img src=x" in summary, MARKUP in summary) == (True, True, False)
    assert "exported by ann" in ann.get(case).text


def test_the_page_asks_as_many_questions_of_a_long_story_as_of_a_short_one(rig, ann):
    rig.deploy(assessment(links="payee"))

    def queries_after(rounds):
        for round in range(rounds):
            earlier = rig.start("assessment", "L1", payee=[round, "DE02"])
            earlier.complete("assess", outcome="grant")
            rig.do(CompleteTask(task_of("L1"), actor=person("bob")))
            rig.start("assessment", f"other-{rounds}-{round}", payee=[round, "DE02"])
        run = rig.start("assessment", "L1", payee=[*range(rounds), "DE02"])
        run.complete("assess", outcome="grant")
        case = f"/work/tasks/{task_of('L1')}"
        for round in range(rounds):
            ann.post(f"{case}/notes", {"text": "A note"})
            upload(ann, case, f"{round}.txt", b"1")
        with CaptureQueriesContext(connection) as queries:
            assert "Proposal" in ann.get(case).text
        count = len(queries)
        rig.do(CancelInstance(run.id))
        return count

    assert queries_after(1) == queries_after(6) <= 30

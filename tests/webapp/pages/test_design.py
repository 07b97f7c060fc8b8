import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from orchestrator.catalog.browsing import zipped
from orchestrator.catalog.models import Deployment, Version
from tests.support.cases import fraud_files, signed_in
from tests.support.diagrams import process


@pytest.fixture
def dee(database):
    return signed_in("dee", "designer")


def upload(client, files, **fields):
    return client.post("/design/upload", {"files": [SimpleUploadedFile(*file) for file in files.items()]} | fields)


def unzipped(response):
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_zip_deploys_and_comes_back_unchanged(dee):
    files = fraud_files()
    assert "New versions" in upload(dee, {"cards.zip": zipped(files)}).text
    assert "Nothing has changed" in upload(dee, {"cards.zip": zipped(files)}).text

    deployment = Deployment.objects.get(solution="cards", deployed_by="dee")
    assert unzipped(dee.get(f"/design/deployments/{deployment.id}/download")) == files
    shown = {
        "process": "BPMNShape",
        "decision": "[0.5..0.9)",
        "form": "components",
        "rules": "windows:",
        "calendar": "zone:",
        "model": "amount",
    }
    for version in Version.objects.all():
        assert shown[version.kind] in dee.get(f"/design/versions/{version.id}").text
        assert dee.get(f"/design/versions/{version.id}/download").content == files[version.file]


def test_a_solution_downloads_with_the_files_that_were_changed_since(dee):
    files = {"a.bpmn": process("a").end().xml(), "b.bpmn": process("b").end().xml()}
    changed = {"a.bpmn": process("a").task("more").end().xml()}
    upload(dee, files, solution='x/"y"\nz')
    upload(dee, changed)

    first = Deployment.objects.earliest("id").id
    assert "a&nbsp;v2" in dee.get(f"/design/solutions/{first}").text
    assert unzipped(dee.get(f"/design/solutions/{first}/download")) == files | changed


def test_one_broken_file_keeps_all_from_being_stored(dee):
    broken = process("bad").script("sum", "=1 +", "total").end().xml()

    response = upload(dee, {"good.bpmn": process("good").end().xml(), "bad.bpmn": broken})

    [finding] = response.context["findings"]
    assert (response.status_code, finding.file, finding.element, finding.line) == (422, "bad.bpmn", "sum", 4)
    assert not Deployment.objects.exists()


def test_a_missing_worker_is_a_warning(dee):
    response = upload(dee, {"a.bpmn": process("a").service_task("call", "nobody-serves").end().xml()})

    assert (response.status_code, "nobody-serves" in response.text) == (200, True)


def test_no_files_is_a_refusal(dee):
    assert "nothing to deploy" in upload(dee, {}).text


def test_a_diagram_is_shown_in_its_own_encoding(dee):
    xml = '<?xml version="1.0" encoding="ISO-8859-1"?>' + process("a").task("t", name="Prüfung").end().xml().decode()
    upload(dee, {"a.bpmn": xml.encode("latin-1")})

    assert "Prüfung" in dee.get(f"/design/versions/{Version.objects.get().id}").context["diagram"]["xml"]

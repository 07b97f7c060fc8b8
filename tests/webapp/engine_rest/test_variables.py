import pytest

from tests.support.diagrams import process, signal

WAITING = process("p").service_task("work").user_task("review").end()
JAVA = {"objectTypeName": "com.acme.Order", "serializationDataFormat": "application/x-java-serialized-object"}
TYPED = {
    "short": ("Short", 7, {}),
    "integer": ("Integer", 7, {}),
    "long": ("Long", 7, {}),
    "double": ("Double", 7.0, {}),
    "flag": ("Boolean", False, {}),
    "text": ("String", "a\0é", {}),
    "no text": ("String", None, {}),
    "null": ("Null", None, {}),
    "date": ("Date", "2027-01-04T08:00:00.123+0000", {}),
    "bytes": ("Bytes", "AP8=", {}),
    "json": ("Json", '{"$":[1,0.1]}', {}),
    "json text": ("Json", '"a"', {}),
    "object": ("Object", '{"n":1}', JAVA | {"serializationDataFormat": "application/json"}),
    "opaque": ("Object", "rO0ABQ==", JAVA),
}
SENT = {name: {"type": kind, "value": value, "valueInfo": info} for name, (kind, value, info) in TYPED.items()}


def test_declared_types_are_kept(api):
    api.deploy(WAITING)

    id = api.post("process-definition/key/p/start", variables=SENT)["id"]

    assert api.get(f"process-instance/{id}/variables", deserializeValues="false") == SENT
    assert api.fetch("work")[0]["variables"] == SENT
    past = api.get("history/variable-instance", processInstanceId=id, deserializeValues="false")
    assert {row["name"]: {field: row[field] for field in ("type", "value", "valueInfo")} for row in past} == SENT


def test_expressions_see_plain_values(lite):
    sums = "=[long + short + double, object.n, date.year, doc.filename]"
    lite.deploy(process("p").script("s", sums, "seen").exclusive("g").when("${long == 7}").end("done"))
    doc = {"type": "File", "value": "", "valueInfo": {"filename": "a.txt"}}

    started = lite.post("process-definition/key/p/start", variables=SENT | {"doc": doc}, withVariablesInReturn=True)

    assert started["ended"]
    assert started["variables"]["seen"] == {"type": "Json", "value": [21, 1, 2027, "a.txt"], "valueInfo": {}}


def test_a_type_lasts_until_it_is_replaced_or_no_longer_suits(lite):
    lite.deploy(process("p").script("s", "=big * 10000", "big").script("t", "=same + 1", "same").user_task("u").end())
    short = {"type": "Short", "value": 7}
    id = lite.post("process-definition/key/p/start", variables=dict.fromkeys(("big", "same", "put"), short))["id"]

    lite.put(f"process-instance/{id}/variables/put", value=7)

    types = {name: typed["type"] for name, typed in lite.get(f"process-instance/{id}/variables").items()}
    assert types == {"big": "Integer", "same": "Short", "put": "Integer"}


def test_a_signal_carries_its_types_to_every_subscriber(lite):
    first = lite.started(process("p").catch("wait", signal("go")).user_task("u").end())
    second = lite.start("p")

    lite.post("signal", name="go", variables={"n": SENT["long"]})

    assert [lite.get(f"process-instance/{id}/variables/n") for id in (first, second)] == [SENT["long"]] * 2


def test_values_are_coerced_to_their_type_and_wrong_ones_are_refused(lite):
    path = f"process-instance/{lite.started(WAITING)}/variables/v"
    for kind, sent, read in [
        ("integer", "5", 5),
        ("String", 5, "5"),
        ("Double", "1.5", 1.5),
        ("Boolean", "true", True),
    ]:
        lite.put(path, type=kind, value=sent)
        assert lite.get(path)["value"] == read
    wrong = [("Integer", 1.7), ("Integer", 2**40), ("Integer", True), ("Long", "x"), ("Date", "2027-01-04")]
    wrong += [("Bytes", "?"), ("Json", "{"), ("Null", 1), ("File", "AP8="), ("String", []), ("Money", 1)]
    for kind, sent in wrong:
        assert "'v'" in lite.put(path, 400, type=kind, value=sent)["message"]
    lite.put(path, 400, value=1, valueInfo={"transient": True})
    lite.post("process-definition/key/p/start", 400, variables={"bare": 1})


@pytest.mark.parametrize("media_type", ["text/plain", "text/html\r\nSet-Cookie: a=b"])
def test_a_file_is_downloaded_and_never_shown(lite, media_type):
    id = lite.started(WAITING)
    info = {"filename": 'a"\n.txt', "mimeType": media_type}
    lite.put(f"process-instance/{id}/variables/doc", type="file", value="aGk=", valueInfo=info)

    download = lite.send("GET", f"execution/{id}/localVariables/doc/data")

    assert lite.get(f"process-instance/{id}/variables/doc") == {"type": "File", "value": None, "valueInfo": info}
    assert download.content == b"hi"
    assert download["Content-Disposition"] == r'attachment; filename="a\".txt"'
    assert download["Content-Type"] == (media_type if media_type == "text/plain" else "application/octet-stream")


def test_a_file_is_uploaded(lite):
    path = f"process-instance/{lite.started(WAITING)}/variables/doc"

    lite.upload(f"{path}/data", {"a.bin": b"\xff"}, valueType="File")

    assert lite.get(path)["valueInfo"]["filename"] == "a.bin"
    assert lite.send("GET", f"{path}/data").content == b"\xff"


def test_local_variables_stay_in_their_scope(lite):
    id = lite.started(process("p").user_task("review").user_task("next").end(), shared=1, gone=2)
    [task] = lite.get("task")

    lite.put(f"task/{task['id']}/localVariables/mine", value=3)
    lite.post(f"task/{task['id']}/variables", modifications={"shared": {"value": 4}}, deletions=["gone"])

    assert lite.values(f"task/{task['id']}/variables") == {"shared": 4, "mine": 3}
    assert lite.values(f"execution/{task['executionId']}/localVariables") == {"mine": 3}
    assert lite.values(f"process-instance/{id}/variables") == {"shared": 4}
    assert lite.column("name", "variable-instance", taskIdIn=task["id"]) == ["mine"]
    lite.post(f"task/{task['id']}/complete")
    assert lite.column("name", "variable-instance") == ["shared"]
    assert lite.column("state", "history/variable-instance", variableName="gone", includeDeleted="true") == ["DELETED"]


def test_oversized_variables_name_the_limit(lite):
    refusal = lite.put(f"process-instance/{lite.started(WAITING)}/variables/v", 413, value="x" * 5_000_000)

    assert "4,194,304" in refusal["message"]

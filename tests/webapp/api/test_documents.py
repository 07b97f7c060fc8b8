import json

import pytest
from django.test import Client
from lxml import etree

from orchestrator.people.accounts import ensure_user, issue_token
from tests.support.documents import RULES, payslip, revenue
from tests.support.rules import deploy_rules

ATOM = {"a": "http://www.w3.org/2005/Atom"}


class Caller:
    def __init__(self, name, role):
        self.client = Client(headers={"Authorization": f"Bearer {issue_token(ensure_user(name, [role]))}"})

    def __call__(self, method, path, body=None, kind="application/json"):
        content = body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(method, f"/api/{path}", content, kind)
        return response.status_code, response.json() if response.content else None

    def feed(self, address):
        root = etree.fromstring(self.client.get(address).content)
        links = {link.get("rel"): link.get("href") for link in root.findall("a:link", ATOM)}
        return root, links, [json.loads(each.text) for each in root.findall("a:entry/a:content", ATOM)]


@pytest.fixture
def service(sqlite):
    deploy_rules(RULES.decode())
    return Caller("bank", "service")


def test_xml_and_json_publish_the_same_version_and_a_correction_shows_its_changes(service):
    xml = '<Revenue id="2024/1" party="Åse" month="2024-03-01"><revenue>100</revenue></Revenue>'.encode("latin-1")
    receipt = {"type": "Revenue", "id": "2024/1", "version": 1, "cursor": 1, "repeated": False}
    assert service("POST", "documents", xml, "text/xml; charset=iso-8859-1") == (200, receipt)
    assert service("POST", "documents", revenue(party="Åse", id="2024/1"))[1]["repeated"]

    assert service("PUT", "documents/Revenue/2024/1", {"revenue": 5})[0] == 409
    corrections = [revenue(n, "Åse", id=f"c{n}", corrects="2024/1") for n in (1, 2)]
    status, [first, second] = service("POST", "documents", corrections)
    assert (status, first["version"], "current version of this Revenue is c1" in second["error"]) == (409, 2, True)
    assert service("POST", "events", corrections[1] | {"time": "2024-04-01T00:00:00Z"})[0] == 409

    _, read = service("GET", "documents/Revenue/c1")
    assert (read["current"], read["changes"]) == (True, [{"field": "revenue", "before": 100, "after": 1}])


def test_a_party_drafts_publishes_and_reads_its_lane(service):
    kari = Caller("kari", "party")
    service("POST", "documents", [payslip(id="p1"), payslip("ola")])

    _, draft = kari("POST", "drafts", {"type": "Revenue", "revenue": 1})
    assert (Caller("root", "admin")("GET", f"drafts/{draft['id']}")[0], "month" in draft["problem"]) == (404, True)
    _, draft = kari("PATCH", f"drafts/{draft['id']}", b"<x><month>2024-03-01</month></x>", "application/xml")
    assert (draft["problem"], kari("POST", f"drafts/{draft['id']}/publish")[0]) == (None, 200)

    _, page = kari("GET", "lanes?limit=1")
    _, rest = kari("GET", f"lanes?after={page['cursor']}")
    assert [(each["entries"][0]["id"], each["more"]) for each in (page, rest)] == [("p1", True), (draft["id"], False)]
    assert kari("GET", "lanes?party=ola")[0] == 404


def test_following_a_feeds_links_gives_each_entry_once_in_both_directions(service):
    odd = "a<b>&\x01\uffff"
    service("POST", "documents", [payslip(f"{odd}{n}", id=str(n)) for n in range(5)])
    root, first, seen = service.feed("/api/lanes.atom?party=acme&limit=2")
    for element in (root, *root.findall("a:entry", ATOM)):
        assert [len(element.findall(f"a:{name}", ATOM)) for name in ("id", "title", "updated", "author")] == [1] * 4
    service("POST", "documents", [payslip(f"e{n}", id=str(n)) for n in range(5, 8)])

    links = first
    while "next" in links:
        _, links, entries = service.feed(links["next"])
        seen += entries
    links = first
    for _ in range(3):
        _, links, entries = service.feed(links["previous"])
        seen = entries + seen

    assert ([entry["id"] for entry in seen], seen[-1]["body"]["employee"]) == (list("76543210"), f"{odd}0")


@pytest.mark.parametrize("path", ["documents", "drafts"])
def test_odd_input_is_refused_and_never_crashes(service, path):
    odd = [None, 3, "x", [], {}, [None], {"a": {}}, "\0", True, "x" * 300]
    bodies = [*odd, *(revenue() | {name: value} for name in ("id", "type", "time", "party") for value in odd)]
    bodies += [payslip() | {name: value} for name in ("corrects", "sources", "anomalies", "phase") for value in odd]
    for caller in (service, Caller("acme", "party")):
        assert [body for body in bodies if caller("POST", path, body)[0] >= 500] == []
    for address in ("lanes?party=%00", "lanes?after=-1", "lanes?type=Tick", "documents/%00/1", "drafts/%00"):
        assert service("GET", address)[0] in (400, 404)

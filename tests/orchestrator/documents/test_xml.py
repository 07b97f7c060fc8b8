import gzip
import json
from io import BytesIO

import pytest

from bpmn.errors import Rejection
from orchestrator.documents.xml_documents import XmlDocuments
from orchestrator.ingestion import lay_out, open_events
from orchestrator.rules import read_rules
from orchestrator.tables import Spelling
from tests.support.documents import RULES

TYPES = read_rules("hub.rules.yaml", RULES).event_types
REPORT = '<Revenue id="007"><Party>Bjørn</Party><Month>2024-03-01</Month><Revenue>12.50</Revenue></Revenue>'
FIELDS = {"id": "007", "party": "Bjørn", "month": "2024-03-01", "revenue": "12.50", "type": "Revenue"}


def read(content, types=TYPES, encoding=None):
    content = content.encode() if isinstance(content, str) else content
    return [fields for _, fields in XmlDocuments(lambda: BytesIO(content), types, encoding)]


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\r\n{REPORT}'


@pytest.mark.parametrize(
    "content",
    [
        REPORT.encode("utf-8-sig"),
        declared("ISO-8859-1").encode("latin-1"),
        declared("windows-1252").encode("cp1252"),
        declared("UTF-16").encode("utf-16"),
        declared("UTF-16BE").encode("utf-16-be"),
        declared("utf-16").encode("utf-8"),
        f"\n  {declared('UTF-8')}<!-- made by hand -->",
        '<Revenue id="007" party="Bj&#248;rn" month="2024-03-01+01:00" revenue=" 12.50 "/>',
        """<s:Envelope xmlns:s="urn:soap" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><s:Header/><s:Body>
           <t:revenue xmlns:t="urn:tax" xmlns="urn:parts" xsi:schemaLocation="urn:tax tax.xsd" t:ID="007">
             <Header><PARTY><![CDATA[Bjørn]]></PARTY><t:month>2024-03-01Z</t:month></Header>
             <Body><revenue>
               12.50
             </revenue></Body></t:revenue></s:Body></s:Envelope>""",
        '<rows><row type="revenue" id="007" party="Bjørn" month="2024-03-01"><revenue>12.50</revenue></row></rows>',
    ],
)
def test_xml_as_systems_write_it_gives_the_same_fields(content):
    assert read(content) == [FIELDS]


@pytest.mark.parametrize(
    ("inside", "fields"),
    [
        ("<lines><line>a</line></lines>", {"lines": ["a"]}),
        ("<Line>a</Line><pay>1</pay><Line>b</Line>", {"lines": ["a", "b"], "pay": "1"}),
        ('<line n="1"><x>2</x></line>', {"lines": [{"n": "1", "x": "2"}]}),
        ("<lines/><pay/>", {"lines": [], "pay": None}),
        ('<pay currency="NOK">5</pay>', {"pay": "5", "pay_currency": "NOK"}),
        ('<pay xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/>', {"pay": None}),
        ("<tel>1</tel><tel>2</tel>", {"tel": ["1", "2"]}),
        ("<type>monthly</type>", {"type_given": "monthly"}),
        ('<anomalies><a field="pay">low</a></anomalies>', {"anomalies": [{"field": "pay", "message": "low"}]}),
        ('<sources><pay type="T" id="1"/></sources>', {"sources": {"pay": {"type": "T", "id": "1"}}}),
    ],
)
def test_attributes_and_repeated_elements_follow_the_declared_fields(inside, fields):
    assert read(f"<Payslip>{inside}</Payslip>") == [fields | {"type": "Payslip"}]


def test_a_misspelled_document_among_good_ones_is_not_passed_over():
    found = read(f"<Batch month='x' party='y'>{REPORT}<Revenu><party>a</party><revenue>1</revenue></Revenu></Batch>")
    assert [fields["type"] for fields in found] == ["Revenue", "Revenu"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f'<!DOCTYPE r [<!ENTITY a "aaaa">]>{REPORT}', "DOCTYPE"),
        (f"<!DOCTYPE r>{REPORT}".encode("utf-16"), "DOCTYPE"),
        ("<a>" * 100, "nested more than"),
        (f"<Revenue><party>{'x' * 4_200_000}</party></Revenue>", "more than 4,000,000 bytes"),
        ("<r>" + "".join(f"<n{n}/>" for n in range(10_001)), "different names"),
        (f"<r>\n{REPORT}\n</s>", "line 3: this is not well-formed"),
        (REPORT.encode("latin-1"), "name its encoding"),
        (declared("punycode"), "not known"),
        ("<html><p>Hello</p></html>", "no element"),
        ("", "not well-formed"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_bad_xml_is_refused_with_its_cause(content, words):
    with pytest.raises(Rejection, match=words):
        read(content)


def test_files_of_xml_and_of_laid_out_json_open_as_the_same_table(tmp_path):
    fields = FIELDS | {"time": "2024-04-01T10:00:00"}
    row = REPORT.replace('<Revenue id="007">', '<Melding id="007" time="2024-04-01T10:00:00">')[:-10] + "</Melding>"
    files = {"a.json": json.dumps([fields], indent=2).encode(), "b.xml.gz": gzip.compress(f"<L>{row}</L>".encode())}
    found = []
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        table = open_events(tmp_path / name, Spelling(), TYPES, "Revenue")
        found.append([row.values for row in table.read(lay_out(table, TYPES, "Revenue").kinds)])
    assert found[0] == found[1] != []


def test_the_declared_items_of_a_list_are_the_same_from_xml_as_from_json():
    rules = b"events: {Bill: {fields: {party: string, lines: [{amount: number, text: optional string}]}}}"
    types = read_rules("bill.rules.yaml", rules).event_types
    envelope = {"id": "1", "time": "2024-01-01T00:00:00Z", "party": "p"}
    wanted = types["Bill"].check(envelope | {"lines": [{"amount": 5}]})

    for lines in ("<lines><l><Amount>5</Amount></l></lines>", "<lines><amount>5</amount></lines>", "<line>5</line>"):
        assert types["Bill"].check(envelope | read(f"<Bill>{lines}</Bill>", types)[0]) == wanted
    with pytest.raises(Rejection, match=r"lines\[2\].amount: must be a number"):
        types["Bill"].check(envelope | {"lines": [{"amount": 5}, {"amount": "x"}]})

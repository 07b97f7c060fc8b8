import pytest

from bpmn.errors import InvalidFiles
from bpmn.xml import parse_xml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("doctype", ["<!DOCTYPE a>", '<!DOCTYPE a SYSTEM "a.dtd">', '<!DOCTYPE a [<!ENTITY e "x">]>'])
def test_a_doctype_is_refused(doctype, encoding):
    with pytest.raises(InvalidFiles, match="DOCTYPE is not allowed"):
        parse_xml("a.bpmn", f"{doctype}<a/>".encode(encoding))


@pytest.mark.parametrize(
    ("content", "line"), [(b"<a>\n<b>\n</a>", 3), (b"", 1), (b"<a>" * 5000, 1)], ids=["tags", "empty", "deep"]
)
def test_broken_xml_is_refused_with_its_line(content, line):
    with pytest.raises(InvalidFiles, match=f"^a.bpmn:{line}: this is not well-formed"):
        parse_xml("a.bpmn", content)

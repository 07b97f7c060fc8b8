"""Reading XML that a user uploaded."""

from lxml import etree

from bpmn.errors import Finding, InvalidFiles


def parse_xml(file: str, content: bytes) -> etree._Element:
    """The root element, without comments. Nothing outside the content is ever read."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise InvalidFiles([Finding(file, f"this is not well-formed XML: {error.msg}", line=error.lineno)]) from None
    if root.getroottree().docinfo.internalDTD is not None:
        line = content.count(b"\n", 0, max(content.find(b"<!DOCTYPE"), 0)) + 1
        raise InvalidFiles([Finding(file, "a DOCTYPE is not allowed; remove it", line=line)])
    return root

"""A lane's page as an Atom feed (RFC 4287), paged by links (RFC 5005)."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5

from django.conf import settings
from django.urls import reverse
from lxml import etree
from lxml.builder import ElementMaker  # type: ignore[import-not-found]

from bpmn.feel import to_json
from orchestrator import clock
from orchestrator.documents.versions import Version, as_json
from orchestrator.rules.headings import Lane

ATOM = "http://www.w3.org/2005/Atom"
MEDIA_TYPE = "application/atom+xml"
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

A = ElementMaker(namespace=ATOM, nsmap={None: ATOM})


def feed(lane: Lane, entries: Sequence[Version], links: Mapping[str, str], absolute: Callable[[str], str]) -> bytes:
    """`entries` has the newest first, and `links` the addresses by their relation."""
    title = f"{lane.type or 'All'} documents" + (f" of {lane.party}" if lane.party else "")
    root = A.feed(
        A.id(urn("lane", lane.type, lane.party)),
        A.title(fit(title)),
        A.updated(stamp(max((each.about.filed_at for each in entries), default=clock.now()))),
        A.author(A.name("Casewright")),
        *(A.link(rel=relation, type=MEDIA_TYPE, href=absolute(address)) for relation, address in links.items()),
        *(entry(each, absolute) for each in entries),
    )
    return etree.tostring(root, xml_declaration=True, encoding="utf-8")


def entry(version: Version, absolute: Callable[[str], str]) -> object:
    about, header = version.about, version.about.header
    words = [about.type, header.concerns, header.period and str(header.period), f"version {about.number}"]
    return A.entry(
        A.id(urn("version", about.type, about.id)),
        A.title(fit(", ".join(filter(None, words)))),
        A.updated(stamp(about.filed_at)),
        A.published(stamp(about.time)),
        A.author(A.name(fit(header.reported_by or "Casewright"))),
        A.category(term=about.type),
        A.link(rel="alternate", type="text/html", href=absolute(reverse("documents:version", args=[about.cursor]))),
        A.content(fit(to_json(as_json(version))), type="text"),
    )


def urn(*parts: str | None) -> str:
    return uuid5(NAMESPACE_URL, f"{settings.PUBLIC_URL}#{to_json(list(parts))}").urn


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat()


def fit(text: str) -> str:
    """What XML cannot hold is written as JSON would, so an entry's content stays exact."""
    return NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)

"""Who may read and publish which documents. A user with the role `party` is the party of that name."""

from collections.abc import Mapping
from dataclasses import dataclass

from bpmn.errors import Forbidden
from bpmn.feel import Variables
from orchestrator.events import event_types
from orchestrator.people.actors import Actor, Role
from orchestrator.rules import EventType
from orchestrator.rules.headers import Header

READERS = (Role.SERVICE, Role.DESIGNER, Role.PARTY)
WRITERS = (Role.SERVICE, Role.PARTY)
# What the authority says of a document. Its reporter cannot say it too.
NOT_FROM_PARTIES = ("phase", "anomalies", "trail")


@dataclass(frozen=True)
class Reader:
    party: str | None
    """None for one who reads everything."""
    types: Mapping[str, EventType]

    def reads_type(self, name: str) -> bool:
        heading = self.types[name].heading if name in self.types else None
        return self.party is None or (heading is not None and heading.parties_may != "nothing")

    @property
    def document_types(self) -> dict[str, EventType]:
        return {name: known for name, known in self.types.items() if known.heading and self.reads_type(name)}

    def reads(self, type_name: str, concerns: str | None, reported_by: str | None) -> bool:
        return self.party is None or (self.party in (concerns, reported_by) and self.reads_type(type_name))


def reader(by: Actor) -> Reader:
    by.require(*READERS)
    return Reader(None if by.has(Role.SERVICE, Role.DESIGNER) else by.name, event_types())


def writer(by: Actor) -> Reader:
    """A designer who is also a party reads everything, but writes as that party."""
    by.require(*WRITERS)
    return Reader(None if by.is_trusted else by.name, event_types())


def may_write(by: Actor, known: EventType) -> bool:
    if not known.heading or known.is_derived:
        return False
    return by.is_trusted or (by.has(Role.PARTY) and known.heading.parties_may == "publish")


def may_correct(by: Actor, known: EventType, header: Header) -> bool:
    """Where the reporter is part of the identity, what another party reports is another document."""
    if not (known.heading and known.identity and may_write(by, known)):
        return False
    is_open_to_subject = known.heading.reporter_field not in known.identity
    return by.is_trusted or by.name == header.reported_by or (by.name == header.concerns and is_open_to_subject)


def check_party_writes(party: str, known: EventType, fields: Variables, is_draft: bool = False) -> None:
    """It has to be the reporter, so that it cannot put words in another's mouth. A draft may not say yet."""
    heading = known.heading
    assert heading
    if heading.parties_may != "publish":
        raise Forbidden(f"a party may not publish a {known.name}")
    reporter = heading.header(fields).reported_by
    if reporter != party and not (is_draft and reporter is None):
        raise Forbidden(f"a party publishes only what it reports itself; `{heading.reporter_field}` must be {party}")
    for name in NOT_FROM_PARTIES:
        if (
            name in heading.marks
            and fields.get(name)
            and not (name == "phase" and (fields[name],) == heading.phases[:1])
        ):
            raise Forbidden(f"a party cannot give a document's `{name}`; leave it out")

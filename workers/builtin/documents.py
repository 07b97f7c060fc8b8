"""`casewright.documents`: read a party's documents."""

from datetime import date

from msgspec import Struct

from bpmn.feel import Variables
from orchestrator.documents.standing import standing_documents
from orchestrator.processes.leases import Job
from workers.builtin.inputs import input_of


class Lookup(Struct, forbid_unknown_fields=True):
    type: str
    party: str
    since: date = date.min
    until: date = date.max


def read_documents(job: Job) -> Variables:
    lookup = input_of(job, "lookup", Lookup)
    return {"documents": standing_documents(lookup.type, lookup.party, lookup.since, lookup.until)}

"""A small hub of documents, and its users."""

from orchestrator.documents import lanes, publishing, rights
from orchestrator.people.actors import SYSTEM, Actor, Role

RULES = b"""
timezone: Europe/Oslo
events:
  Revenue: {fields: {party: string, month: date, revenue: number}, identity: [party, month]}
  Payslip:
    fields: {employee: string, employer: string, year: number, pay: number, lines: optional list}
    identity: [employee, employer, year]
  Licence: {fields: {party: string, trade: string}}
  Tick: {fields: {shop: string}}
documents:
  Payslip: {concerns: employee, reported_by: employer, phases: [filed, checked]}
  Licence: {parties_may: read}
  Loss: {parties_may: read}
rules:
  Loss:
    each: Revenue
    identity: [party, month]
    when: event.revenue < 0
    emit:
      party: event.party
      month: event.month
      revenue: event.revenue
      anomalies: '[{field: "revenue", message: "is negative"}, if event.revenue < -100 then "ask" else null]'
      sources: "{revenue: event}"
  Suspicion: {each: Revenue, when: event.revenue = 666, emit: {party: event.party}}
"""


def as_party(name):
    return Actor(name, frozenset({Role.PARTY}))


def revenue(amount=100, party="kari", **more):
    return {"type": "Revenue", "party": party, "month": "2024-03-01", "revenue": amount} | more


def payslip(employee="kari", employer="acme", **more):
    return {"type": "Payslip", "employee": employee, "employer": employer, "year": 2024, "pay": 500} | more


def publish(document, by=SYSTEM):
    [result] = publishing.publish([document], by)
    if isinstance(result, Exception):
        raise result
    return result


def lane(type=None, party=None, by=SYSTEM, **place):
    reader = rights.reader(by)
    return lanes.newer(reader, lanes.lane_for(reader, type, party), **place)


def ids(page):
    return [entry.about.id for entry in page.entries]

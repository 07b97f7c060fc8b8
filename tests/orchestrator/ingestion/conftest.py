from contextlib import closing
from datetime import timedelta
from itertools import islice

import pytest

from orchestrator import catalog
from orchestrator.catalog.models import Kind
from orchestrator.events import event_types, stored
from orchestrator.ingestion import Load, lay_out, log_merged
from orchestrator.tables import open_table

RULES = b"""
timezone: Europe/Berlin
events:
  Payment: {fields: {card: string, amount: number}}
  Verdict:
    fields: {payment: string, card: string, paid_at: date and time, fraud: boolean}
    identity: [payment]
  Order: {fields: {customer: string, items: list}}
"""


class Rig:
    def __init__(self, folder):
        self.file = folder / "table.csv"
        self.bad_rows = []
        catalog.store("shop", [catalog.Artifact(Kind.RULES, "shop", "shop", "shop.rules.yaml", RULES)])

    def load(self, text, delay=timedelta(), batches=None, **options):
        self.file.write_text(text)
        table = open_table(self.file)
        with closing(Load(table, lay_out(table, event_types(), **options), self.bad_rows.append, delay)) as load:
            load.read()
            self.positions = list(islice(log_merged([load]), batches))
        return load

    def events(self):
        return stored.at_positions(range(10_000))

    def ids(self):
        return [event.id for event in sorted(self.events(), key=lambda event: event.position)]


@pytest.fixture
def rig(sqlite, tmp_path):
    return Rig(tmp_path)


@pytest.fixture
def rig_on_each_database(database, tmp_path):
    return Rig(tmp_path)

"""Cases for the tests of queues and pages."""

import json
from itertools import count

from django.test import Client

from orchestrator.people.accounts import ensure_user
from orchestrator.processes.models import Task
from orchestrator.solutions import find_solution

MARKUP = '<img src=x onerror="alert(1)">{{ 7*7 }}</script>'
_ids = count(1)


def fraud_files():
    """The example, deciding by amount so that a test knows what it raises: review from 500, decline from 900."""
    files = dict(find_solution("card_fraud").files)
    assert b"<text>score</text>" in files["card_decision.dmn"]
    files["card_decision.dmn"] = files["card_decision.dmn"].replace(b">score<", b">event.amount / 1000<")
    return files


def pay(rig, card, amount, terminal="T1"):
    rig.advance(minutes=1)
    return rig.log("CardTransaction", id=f"tx-{next(_ids)}", card=card, terminal=terminal, amount=amount)


def task_of(subject):
    return Task.objects.get(state="active", root__business_key=subject).id


def form_file(key, *components):
    return {f"{key}.form": json.dumps({"id": key, "type": "default", "components": components}).encode()}


def signed_in(name, role, groups=(), **options):
    client = Client(SERVER_NAME="localhost", **options)
    client.force_login(ensure_user(name, [role], groups))
    return client

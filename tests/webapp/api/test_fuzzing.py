"""schemathesis, against a real server. FUZZ_EXAMPLES and FUZZ_SEED make a longer or another run."""

import os
import subprocess
import sys

import pytest

from orchestrator import clock
from orchestrator.events.models import Event
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.processes.models import Instance
from tests.support.bank import Bank
from tests.support.diagrams import message, process
from tests.support.documents import RULES, publish, revenue
from tests.support.instances import deploy
from workers.rig import Rig

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Made-up names would all be refused at the door, so most are swapped for those that are deployed.
HOOKS = """
import schemathesis

KNOWN = {
    "/api/instances": {"process": "order"},
    "/api/messages": {"name": "Paid"},
    "/api/events": {"type": "CardTransaction", "time": "2030-01-01T00:00:00Z", "card": "C", "terminal": "T"},
    "/api/documents": {"type": "Revenue", "party": "p", "month": "2024-01-01", "revenue": 1},
    "/api/drafts": {"type": "Revenue"},
    "/api/feeds/{reader}": {"time": "2024-01-01T00:00:00Z", "symbol": "AAPL", "price": 1, "volume": 1},
}
RULES_PATH = {"name": "bank", "window": "history", "parameter": "large"}
RULES_QUERY = {"key": "A", "by": "account", "from": "2020-01-01", "to": "2100-01-01", "type": [], "after": 0}
RULES_BODY = {"version": 1}
MODELS = {"name": "card_fraud_model", "number": 1, "version": 1}
STORED = {
    "/api/documents/{type}/{id}": {"type": "Revenue", "id": "r2", "against": "r1"},
    "/api/measures/{file}/{name}": {"file": "stock_measures", "name": "measures", "key": "a", "from": "", "to": ""},
    "/api/feeds/{reader}": {"reader": "stock_ticks"},
}

@schemathesis.hook
def before_call(context, case, kwargs):
    if (known := STORED.get(case.path)) and len(str(case.path_parameters) + str(case.query)) % 4:
        for part in filter(None, (case.path_parameters, case.query)):
            part.update((name, known[name]) for name in known if name in part)
    if case.path.startswith("/api/rules"):
        for part, known in ((case.path_parameters, RULES_PATH), (case.query, RULES_QUERY), (case.body, RULES_BODY)):
            if isinstance(part, dict) and len(str(part)) % 4:
                part.update((name, known[name]) for name in known if name in part)
        return
    if case.path.startswith("/api/models/") and len(str(case.path_parameters) + str(case.query) + str(case.body)) % 4:
        for part in (case.path_parameters, case.body):
            if isinstance(part, dict):
                part.update((name, MODELS[name]) for name in MODELS if name in part)
    if case.path not in KNOWN:
        return
    for item in case.body if isinstance(case.body, list) else [case.body]:
        if isinstance(item, dict) and len(str(item)) % 4:
            item.update(KNOWN[case.path])
            if case.path == "/api/events":
                item.update(id=ascii(item)[:200], amount=1)
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, casewright):
    if url := request.getfixturevalue(request.param):
        casewright.env["DATABASE_URL"] = url
    Rig().deploy("card_fraud")
    deploy(Rig(), process("order").catch("paid", message("Paid")).end())
    Rig().deploy("stock_measures")
    Rig().deploy({"hub.rules.yaml": RULES})
    bank = Bank(Rig())
    bank.rig.now = clock.now()
    for amount in (5000, 6000, 7000):
        bank.deposit("A", amount)
    bank.rig.log("StockTick", id="t", tags=["a"], price=1, volume=1, locations=["Oslo"])
    publish(revenue(id="r1"))
    publish(revenue(-5, id="r2", corrects="r1"))
    with casewright.serving() as (address, _):
        yield address


def test_no_request_gets_a_500_or_an_answer_that_the_document_does_not_allow(address, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    options = {
        "header": f"Authorization: Bearer {issue_token(ensure_user('robot', ['service']))}",
        "checks": CHECKS,
        "phases": "coverage,fuzzing",
        "max-examples": os.environ.get("FUZZ_EXAMPLES", 20),
        "seed": os.environ.get("FUZZ_SEED", 1),
        "generation-database": "none",
        "request-timeout": 60,
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/api/openapi.json", "--no-color"]
    command += [f"--{name}={value}" for name, value in options.items()]

    environment = os.environ | {"SCHEMATHESIS_HOOKS": "hooks"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert run.returncode == 0, run.stdout + run.stderr
    assert Event.objects.filter(type="CardTransaction").exists() and Instance.objects.filter(process="order").exists()

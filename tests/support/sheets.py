"""A small solution, and scenario sheets written as the tables that they hold."""

import csv
import io
import json

from tests.support import decisions
from tests.support.diagrams import after, error, message, on, process, signal, tag

FORM = {
    "id": "verdict",
    "type": "default",
    "components": [
        {
            "type": "radio",
            "key": "verdict",
            "label": "Your verdict",
            "values": [{"label": "Pay it", "value": "pay"}, {"label": "Refuse it", "value": "refuse"}],
            "validate": {"required": True},
        },
        {"type": "textarea", "key": "note"},
        {"type": "checkbox", "key": "urgent"},
        {"type": "datetime", "subtype": "date", "key": "pay_on"},
    ],
}
RULES = """
events:
  Claimed: {fields: {customer: string, amount: number}}
publish:
  Claimed: {message: Claim filed}
"""
ROUTE = """
amount => route | limit
< 100 => "auto" | 100
[100..5000] => "review" | 5000
> 5000 => "review" | 99999
"""
FOUR_EYES = tag("zeebe:properties", tag("zeebe:property", name="casewright:fourEyes", value="review"))


def claims():
    claim = (
        process("claim", name="Insurance claim")
        .decision("choose", "routing", "routing", name="Choose a route")
        .add("exclusiveGateway", "small", name="Amount > 100?")
        .when('=routing.route = "review"')
        .user_task(
            "review", name="Review", form="verdict", groups="clerks", on_timeout=after("P2D", "deadline").end("late")
        )
        .add("userTask", "approve", name="Approve", extensions=FOUR_EYES)
        .service_task("pay", "bank", name="Pay out", boundaries=[on(error("CLOSED"), "closed").end("unpaid")])
        .end("paid", name="Paid")
        .at("small")
        .otherwise()
        .to("pay")
    )
    intake = (
        process("intake", message("Claim filed"))
        .script("copy", "=event.amount", "amount")
        .catch("papers", message("Papers came", "=event.customer"))
        .catch("opening", signal("Office opens"))
        .call("handle", "claim")
        .end("handled")
    )
    return {
        "claim.bpmn": claim.xml(),
        "intake.bpmn": intake.xml(),
        "routing.dmn": decisions.definitions(decisions.decision("routing", decisions.table(ROUTE))),
        "verdict.form": json.dumps(FORM).encode(),
        "claims.rules.yaml": RULES.encode(),
    }


def rows_in(table):
    return [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()]


def sheet(table, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows_in(table))
    return text.getvalue().encode()

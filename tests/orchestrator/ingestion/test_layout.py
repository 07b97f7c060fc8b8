from decimal import Decimal

import pytest

from bpmn.errors import Rejection
from orchestrator.ingestion import lay_out
from orchestrator.tables import open_table

PAYMENT = "id,time,card,amount,fraud\np1,2024-05-01 10:00,7,1.5,1\n"


def test_the_columns_show_the_type_whatever_their_case(rig):
    rig.load("AMOUNT,Card,Time,ID\n1.5,007,2024-05-01 10:00,p1\n")

    (event,) = rig.events()
    assert (event.type, event.id, event.fields) == ("Payment", "p1", {"card": "007", "amount": Decimal("1.5")})


def test_a_type_column_mixes_types_and_an_unknown_one_is_a_bad_row(rig):
    rig.load(
        '{"id": 1, "type": "Order", "time": "2024-05-01T10:00Z", "customer": "ann", "items": [{"n": 2}]}\n'
        '{"id": 2, "type": "Payment", "time": "2024-05-01T11:00Z", "card": 7, "amount": 3}\n'
        '{"id": 3, "type": "Paymnet", "time": "2024-05-01T12:00Z", "card": 7, "amount": 3}\n'
    )

    assert {event.type: event.fields for event in rig.events()} == {
        "Order": {"customer": "ann", "items": [{"n": 2}]},
        "Payment": {"card": "7", "amount": 3},
    }
    assert list(map(str, rig.bad_rows)) == ["line 3, column type: expected a deployed event type, found 'Paymnet'"]


def test_other_columns_are_kept_even_if_their_name_is_taken(rig):
    rig.load("time,card,amount,Euros,type,shop\n2024-05-01,7,1.234,2,online,0031\n", mapping={"Amount": "euros"})

    assert rig.events()[0].fields == {
        "card": "7",
        "amount": 2,
        "amount_column": "1.234",
        "type_column": "online",
        "shop": "0031",
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("when,card,sum\n", {}, "no column for time, amount.*when, card, sum.*--map time=COLUMN amount=COLUMN"),
        ("time,card,amount,customer,items\n", {}, "fit Payment, Order. Choose one with --type"),
        (PAYMENT, {"type_name": "Refund"}, "no event type Refund is deployed; there are Payment, Verdict, Order"),
        (PAYMENT, {"type_name": "order"}, "no column for customer, items, which every Order needs"),
        (PAYMENT, {"mapping": {"card": "PAN"}}, "--map card=PAN: .* has no column PAN. Its columns are: id, time"),
        (PAYMENT, {"mapping": {"idd": "id"}}, "--map names idd, which is not a field of Payment"),
        (PAYMENT, {"mapping": {"card": "amount"}}, "amount cannot be read both as string and as number"),
        (PAYMENT, {"mapping": {"amount": "fraud"}, "label": "fraud"}, "fraud is the label"),
        (PAYMENT, {"label": "class"}, "--label class: .* has no column class"),
        ("time,customer,items,fraud\n", {"label": "fraud"}, "--label needs an event type that labels Order"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_with_the_way_out(rig, text, options, message):
    with pytest.raises(Rejection, match=message):
        rig.load(text, **options)


def test_with_nothing_deployed_it_says_what_to_deploy(tmp_path):
    (tmp_path / "table.csv").write_text(PAYMENT)

    with pytest.raises(Rejection, match="casewright deploy card_fraud"):
        lay_out(open_table(tmp_path / "table.csv"), {})

from bpmn.forms import read_form
from orchestrator.cases.answers import Answer, answers_to
from tests.support.cases import form_file


def test_answers_are_told_in_the_words_of_the_form():
    kinds = [{"label": "A car", "value": "car"}, {"label": "A house", "value": "house"}]
    row = [{"type": "textfield", "key": "to", "label": "Lender"}, {"type": "number", "key": "sum"}]
    [file] = form_file(
        "debts",
        {"type": "checklist", "key": "owns", "label": "Owns", "values": kinds},
        {"type": "dynamiclist", "path": "debts", "label": "Debts", "components": row},
        {"type": "textfield", "key": "empty"},
    ).items()
    given = {"owns": ["car", "house"], "debts": [{"to": "Bank", "sum": 400}, {"to": "Kim"}], "empty": ""}

    assert answers_to(read_form(*file), given) == [
        Answer("Owns", "A car, A house"),
        Answer("Debts", "Lender Bank, sum 400; Lender Kim"),
    ]

"""Answers "Features Calculated" with an H2O model's verdict."""

import logging
from pathlib import Path

from bpmn.errors import Rejection
from bpmn.feel import Value, Variables, to_text
from orchestrator.examples import FOLDER
from orchestrator.mojo import read_model
from orchestrator.mojo.model import Model
from orchestrator.rules.fields import NUMBER

logger = logging.getLogger(__name__)

ACTION = "Features Calculated"
SHIPPED_MODEL = FOLDER / "reactive_fraud" / "reactive_fraud_model.zip"
VERDICTS = {"0": "Transaction OK", "1": "Fraudulent Transaction"}


def load(file: Path) -> Model:
    model = read_model(file.name, file.read_bytes())
    if model.classes != tuple(VERDICTS):
        raise Rejection(f"{file} must tell the class 0 from the class 1, fraud; it has {list(model.classes)}")
    return model


def score(model: Model, records: list[Variables]) -> list[Variables]:
    """A transaction that cannot be scored gets no verdict, so its process hands it to a person."""
    scorable, rows = [], []
    for record in records:
        try:
            rows.append(inputs_of(model, record))
            scorable.append(record)
        except Rejection as rejection:
            logger.warning("a transaction gets no verdict: %s", str(rejection))
    scores = model.predict(rows)
    return [
        {
            "id": record["id"],
            "action": VERDICTS[label],
            "p.label": label,
            "p.classProbability": repr(p0),
            "fraudProbability": repr(p1),
        }
        for record, label, p0, p1 in zip(scorable, scores["predict"], scores["p0"], scores["p1"], strict=True)
        if label is not None
    ]


def inputs_of(model: Model, record: Variables) -> Variables:
    """Whatever their letter case: a model may know `v1` as `V1`."""
    data = record.get("data")
    given = {name.lower(): value for name, value in data.items()} if isinstance(data, dict) else {}
    if absent := [name for name in model.inputs if name.lower() not in given]:
        raise Rejection(f"its data lacks {', '.join(absent)}")
    return {name: value_of(model, name, given[name.lower()]) for name in model.inputs}


def value_of(model: Model, name: str, sent: Value) -> str | float | None:
    """Numbers may come as text."""
    text = to_text(sent).strip()
    if not text or name in model.levels:
        return text or None
    if not NUMBER.fullmatch(text):
        raise Rejection(f"its {name} is not a number")
    return float(text)

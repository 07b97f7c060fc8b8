"""What is known of how a model was made."""

import json
from collections.abc import Mapping
from datetime import datetime
from math import isfinite
from typing import Any

from django.conf import settings
from msgspec import Struct, convert
from msgspec.structs import asdict, replace

from orchestrator.catalog.models import ModelVersion
from orchestrator.mojo.archive import DETAILS, Archive
from orchestrator.scoring.profiles import Profile

METRICS = {"AUC": "auc", "pr_auc": "pr_auc", "logloss": "logloss", "RMSE": "rmse"}


class Card(Struct, frozen=True):
    """All of it is optional: a file from elsewhere may say nothing."""

    data_from: datetime | None = None
    data_until: datetime | None = None
    rows: int | None = None
    parameters: dict[str, Any] = {}
    metrics: dict[str, Any] = {}
    importances: dict[str, float] = {}
    """Shares that add up to 1."""
    inputs: dict[str, Profile] = {}
    """Over the training rows. One with `missing` at 0 is an input that the model was never trained to miss."""
    scores: Profile | None = None
    """Best over rows that it was not trained on."""
    note: str = ""


def card_of(version: ModelVersion) -> Card:
    return card_in(version.content()) if version.card is None else convert(version.card, Card)


def completed(card: Card, content: bytes) -> Card:
    """With what the file says, where the card is silent."""
    own = asdict(card_in(content))
    return replace(card, **{name: value for name, value in own.items() if value and not getattr(card, name)})


def card_in(content: bytes) -> Card:
    """H2O leaves these details in a MOJO, but promises no format. So any that cannot be read are left out."""
    archive = Archive(content, settings.LIMITS.model_bytes)
    if DETAILS not in archive.files:
        return Card()
    try:
        details = json.loads(archive.blob(DETAILS), parse_constant=lambda _: None)
        output = details["output"]
        measured = output.get("validation_metrics") or output.get("training_metrics") or {}
        prefix = "" if output.get("validation_metrics") else "training_"
        return Card(
            rows=_number((output.get("training_metrics") or {}).get("nobs"), int),
            parameters={
                each["name"]: each["actual_value"]
                for each in details.get("parameters") or ()
                if isinstance(each.get("actual_value"), int | float | str)
                and each["actual_value"] != each.get("default_value")
            },
            metrics={prefix + name: value for key, name in METRICS.items() if (value := _number(measured.get(key)))},
            importances=_importances(output.get("variable_importances")),
        )
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return Card()


def _importances(table: Mapping[str, Any] | None) -> dict[str, float]:
    """The table is a list of columns: the names first, and the shares last."""
    if not table:
        return {}
    return {str(name): _number(share) or 0.0 for name, share in zip(table["data"][0], table["data"][-1], strict=True)}


def _number(value: object, kind: type = float) -> Any:
    return kind(value) if isinstance(value, int | float) and isfinite(value) else None

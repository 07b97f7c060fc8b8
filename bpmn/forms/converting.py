"""What the converters of other tools' forms share."""

import re
from collections.abc import Iterable

from bpmn.feel import Value, Variables, to_json, to_text

SCHEMA_VERSION = 18
PLAIN_PATH = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
ONE_VARIABLE = re.compile(rf"[$#]\{{\s*({PLAIN_PATH})\s*\}}")
PLAIN_PLACEHOLDER = re.compile(rf"\{{\{{\s*{PLAIN_PATH}\s*\}}\}}")


def form_js(key: str, components: list[Variables]) -> Variables:
    """With ids that stay the same, so that converting the same form again makes no new version."""

    def numbered(parts: list[Variables], prefix: str) -> list[Variables]:
        found = [{"id": f"{prefix}_{number}", **part} for number, part in enumerate(parts, 1)]
        return [p | {"components": numbered(p["components"], p["id"])} if "components" in p else p for p in found]

    return {"id": key, "type": "default", "schemaVersion": SCHEMA_VERSION, "components": numbered(components, "field")}


def without_nulls(settings: Variables) -> Variables:
    return {name: setting for name, setting in settings.items() if setting is not None and setting != {}}


def wording(value: Value) -> str | None:
    """Text that form-js will not take for an expression. Only a placeholder such as `{{name}}` keeps its meaning."""
    text = to_text(value)
    if text.startswith("=") or "{{" in PLAIN_PLACEHOLDER.sub("", text):
        return "=" + to_json(text)
    return text or None


def juel_wording(value: Value) -> str | None:
    return wording(ONE_VARIABLE.sub(r"{{\1}}", to_text(value)))


def choices(pairs: Iterable[tuple[Value, Value]]) -> list[Value]:
    """From values and their labels."""
    return [{"label": to_text(label) or to_text(value), "value": value} for value, label in pairs]


def moment(subtype: str, label: str | None) -> Variables:
    """A date or time field has a label for each of its two boxes, and none for itself."""
    date: Variables = {"dateLabel": label}
    time: Variables = {"timeLabel": "Time" if subtype == "datetime" else label, "timeInterval": 15, "use24h": True}
    time["timeSerializingFormat"] = "utc_offset" if subtype == "datetime" else "no_timezone"
    boxes = {"date": date, "time": time, "datetime": date | time}[subtype]
    return {"type": "datetime", "subtype": subtype, "label": None, **boxes}

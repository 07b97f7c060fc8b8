"""What a situation rests on, down to the events from outside."""

from dataclasses import dataclass
from typing import Literal

from orchestrator.rules import RuleFile
from orchestrator.situations.tables import names_read
from orchestrator.situations.wording import length, stretch, title

Kind = Literal["rule", "window", "event"]
Id = tuple[Kind, str]


@dataclass(frozen=True)
class Part:
    label: str
    note: str
    rests_on: tuple[Id, ...]


def parts_below(rules: RuleFile, situation: str) -> dict[Id, Part]:
    """The situation first. A rule that reads its own output makes a cycle."""
    parts: dict[Id, Part] = {}
    pending: list[Id] = [("rule", situation)]
    while pending:
        if (id := pending.pop(0)) not in parts:
            parts[id] = part_for(rules, id)
            pending += parts[id].rests_on
    return parts


def part_for(rules: RuleFile, id: Id) -> Part:
    kind, name = id
    tables = rules.rule_set.rules if rules.rule_set else {}

    def event(name: str) -> Id:
        return "rule" if name in tables else "event", name

    if kind == "window":
        window = rules.windows[name]
        note = f"the latest {window.count:,}".removesuffix(" 1") if window.count else stretch(window)
        return Part(name, note, tuple(map(event, window.of)))
    if kind == "event":
        schedule = rules.event_types[name].schedule
        return Part(title(name), f"every {schedule.every}" if schedule else "", ())
    rows, read = tables[name], names_read(rules, tables[name])
    below = [event(each) for row in rows for each in row.each]
    below += [("window", window) for window in rules.windows if window in read]
    delay = f"after {length(rows[0].after_us)}" if rows[0].after_us else "at a set time" if rows[0].at else ""
    return Part(title(name), f"{len(rows)} rows" if len(rows) > 1 else delay, tuple(dict.fromkeys(below)))

"""The variables `alerts` and `alerts_closed`, read so that no shape of them can break a page."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from bpmn.feel import Value, Variables, to_text

OPEN_SHOWN_MAX = 200
CLOSED_SHOWN_MAX = 20
REASONS_SHOWN = 5
ENVELOPE = ("id", "type", "time", "position")
Number = Decimal | int


def number(value: Value) -> Number | None:
    return value if type(value) in (int, Decimal) else None


@dataclass(frozen=True)
class Reason:
    """One input of a model, and how far it moved the score."""

    label: str
    value: Value
    contribution: Number
    usual: tuple[Number, Number] | None

    @property
    def in_words(self) -> str:
        """A label alone, such as Amount, says too little in a queue."""
        if (value := number(self.value)) is None or self.usual is None:
            return self.label
        low, high = self.usual
        return self.label + (": unusually high" if value > high else ": unusually low" if value < low else "")


def reason_in(content: Value) -> Reason | None:
    if not isinstance(content, dict) or (contribution := number(content.get("contribution"))) is None:
        return None
    ends = content.get("usual")
    low, high = map(number, ends) if isinstance(ends, list) and len(ends) == 2 else (None, None)
    label = to_text(content.get("label") or content.get("feature"))
    return Reason(label, content.get("value"), contribution, None if low is None or high is None else (low, high))


@dataclass(frozen=True)
class Alert:
    number: int
    """Its place in the list, from 1."""
    content: Value
    closed: bool

    @property
    def event(self) -> Variables:
        event = self._member("event")
        return event if isinstance(event, dict) else {}

    @property
    def position(self) -> int | None:
        position = number(self.event.get("position"))
        return int(position) if position is not None and 0 < position < 2**63 else None

    @property
    def time(self) -> datetime | str | None:
        return self.event.get("time")

    @property
    def score(self) -> Number | None:
        return number(self._member("score"))

    @property
    def amount(self) -> Number | None:
        return number(self.event.get("amount"))

    @property
    def decision(self) -> str:
        return to_text(self._member("decision"))

    @property
    def rule(self) -> str:
        return to_text(self._member("rule"))

    @property
    def because(self) -> str:
        return to_text(self._member("because"))

    @property
    def model_version(self) -> str:
        return to_text(self._member("model_version"))

    @property
    def causes(self) -> list[Variables]:
        """The events that matched its rule. One that is only named has just an `id`."""
        return [cause if isinstance(cause, dict) else {"id": cause} for cause in self._list("causes")]

    @property
    def reasons(self) -> list[Reason]:
        return list(filter(None, map(reason_in, self._list("reasons")[:REASONS_SHOWN])))

    @property
    def top_reason(self) -> str:
        return next((reason.in_words for reason in self.reasons if reason.contribution > 0), self.because or self.rule)

    def _list(self, name: str) -> list[Value]:
        items = self._member(name)
        return items if isinstance(items, list) else []

    def _member(self, name: str) -> Value:
        return self.content.get(name) if isinstance(self.content, dict) else None


@dataclass(frozen=True)
class Alerts:
    items: list[Value]
    closed: int

    @property
    def count_shown(self) -> int:
        """How far a verdict reaches. The rest come back for another review."""
        return min(len(self.items), self.closed + OPEN_SHOWN_MAX)

    @property
    def count_waiting(self) -> int:
        return len(self.items) - self.count_shown

    @property
    def all(self) -> list[Alert]:
        return self._between(0, len(self.items))

    @property
    def shown(self) -> list[Alert]:
        return self._between(max(0, self.closed - CLOSED_SHOWN_MAX), self.count_shown)

    @property
    def at_stake(self) -> list[Alert]:
        """Those without a verdict; or all, once each has one."""
        return self._between(self.closed if self.closed < len(self.items) else 0, len(self.items))

    @property
    def score(self) -> Number | None:
        return max((alert.score for alert in self.at_stake if alert.score is not None), default=None)

    @property
    def amount(self) -> Number | None:
        amounts = [alert.amount for alert in self.at_stake if alert.amount is not None]
        return sum(amounts) if amounts else None

    @property
    def strongest(self) -> Alert | None:
        return max(self.shown, key=lambda alert: (not alert.closed, alert.score or 0), default=None)

    @property
    def top_reason(self) -> str:
        return strongest.top_reason if (strongest := self.strongest) else ""

    def numbered(self, number: int) -> Alert | None:
        return self._between(number - 1, number)[0] if 0 < number <= len(self.items) else None

    def _between(self, start: int, end: int) -> list[Alert]:
        return [Alert(index + 1, self.items[index], index < self.closed) for index in range(start, end)]


def alerts_in(variables: Variables) -> Alerts | None:
    items = variables.get("alerts")
    if not isinstance(items, list):
        return None
    closed = number(variables.get("alerts_closed")) or 0
    return Alerts(items, int(min(max(closed, 0), len(items))))

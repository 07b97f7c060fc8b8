"""Expressions whose result must be of one kind: a condition, a name, a count."""

from datetime import UTC, date, datetime, time

from bpmn.calendars import Calendar, Deadline
from bpmn.diagram.model import Constant, Formula
from bpmn.diagram.schedules import BadSchedule, parse_schedule
from bpmn.engine.scopes import view
from bpmn.engine.tokens import Fault, Token
from bpmn.feel import Expression, ExpressionError, Value, Variables, to_text
from bpmn.feel.values import type_name, whole


class _Watched(dict[str, Value]):
    """A scope that notes the names that were looked for in vain."""

    def __init__(self, scope: Variables) -> None:
        super().__init__(scope)
        self.missed: set[str] = set()

    def get(self, name: str, default: Value = None, /) -> Value:
        return self[name] if name in self else default  # noqa: SIM401 - this is get

    def __contains__(self, name: object) -> bool:
        found = super().__contains__(name)
        if not found:
            self.missed.add(str(name))
        return found

    def __missing__(self, name: str) -> Value:
        self.missed.add(name)
        raise KeyError(name)


def holds(condition: Expression, scope: Variables) -> bool:
    result = _verdict(condition, scope)
    if type(result) is not bool:
        raise unfit("the condition", "true or false", condition, result, scope)
    return result


def _verdict(condition: Expression, scope: Variables) -> Value:
    """A condition that reads a variable that was never set decides nothing, not even `verdict != "decline"`."""
    if condition.names <= scope.keys():
        return condition(scope)
    watched = _Watched(scope)
    result = condition(watched)
    return result if watched.missed.isdisjoint(condition.undefined(scope)) else None


def is_met(condition: Expression, scope: Variables) -> bool:
    """For a conditional event, which keeps waiting while its variables are not there."""
    try:
        result = _verdict(condition, scope)
    except ExpressionError:
        if condition.undefined(scope):
            return False
        raise
    if result is not None and type(result) is not bool:
        raise ExpressionError(str(unfit("the condition", "true or false", condition, result, scope)))
    return bool(result)


def unfit(what: str, wanted: str, formula: Formula, found: Value, scope: Variables) -> Fault:
    if isinstance(formula, Expression):
        what = f"{what} {formula.text.strip()!r}"
        if undefined := formula.undefined(scope):
            return Fault(f"{what} must be {wanted}, but {', '.join(undefined)} is not defined; set it and retry")
    shown = "null" if found is None else f"the {type_name(found)} {to_text(found)[:60]!r}"
    return Fault(f"{what} must be {wanted}, but is {shown}")


def optional(formula: Formula | None, token: Token) -> Value:
    if formula is None:
        return None
    return formula.value if type(formula) is Constant else formula(view(token))


def text(what: str, formula: Formula, token: Token) -> str:
    value = optional(formula, token)
    if type(value) is str and value:
        return value
    if value is None or value == "" or type(value) in (list, dict):
        raise unfit(what, "a text or a number", formula, value, view(token))
    return to_text(value)


def as_count(value: Value) -> int | None:
    number = int(value) if type(value) is str and value.isdecimal() and len(value) < 10 else whole(value)
    return number if number is not None and 0 <= number < 2**31 else None


def count(what: str, formula: Formula, token: Token) -> int:
    value = optional(formula, token)
    if (number := as_count(value)) is None:
        raise unfit(what, "a whole number that is not negative", formula, value, view(token))
    return number


def names(what: str, formula: Formula | None, token: Token) -> tuple[str, ...]:
    """From a list, or from a text with commas."""
    if formula is None:
        return ()
    value = optional(formula, token)
    items = value.split(",") if type(value) is str else value
    # A null would open the task to everyone.
    if type(items) is not list or any(item is None or type(item) in (list, dict) for item in items):
        raise unfit(what, "a list of names", formula, value, view(token))
    return tuple(dict.fromkeys(name for item in items if (name := to_text(item).strip())))


def calendar_named(key: str, token: Token) -> Calendar:
    if found := token.workflow.catalog.find_calendar(key, token.process.version):
        return found
    raise Fault(f"the calendar {key} is not deployed; deploy {key}.calendar.yaml and retry")


def deadline(what: str, formula: Formula | None, calendar: Formula | None, token: Token) -> Deadline | None:
    """From a date, or from a duration that starts now, which a calendar makes working time."""
    value = optional(formula, token)
    if formula is None or value is None or value == "":
        return None
    if type(value) is date:
        return Deadline(datetime.combine(value, time(), UTC), "A date that the process set.")
    written, now = to_text(value), token.workflow.now
    try:
        schedule = parse_schedule("timeDuration" if written.startswith("P") else "timeDate", written)
    except BadSchedule:
        raise unfit(what, "a date or a duration", formula, value, view(token)) from None
    if schedule.period and calendar:
        return schedule.period.worked(now, calendar_named(text("the calendar", calendar, token), token))
    due = schedule.due(now, 0, now)
    explained = f"{schedule.period} from when the task began." if schedule.period else "A time that the process set."
    return Deadline(due, explained) if due else None

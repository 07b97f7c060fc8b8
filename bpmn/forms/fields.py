"""One component of a form, and the checks on one answer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, timedelta
from decimal import Decimal, DecimalException

from bpmn.feel import DECIMAL128, NOW, Expression, Scope, Value, Variables, parse_date_time, to_text
from bpmn.feel.comparison import identity
from bpmn.feel.library.signatures import resolve
from bpmn.feel.library.strings import regex
from bpmn.feel.temporal import parse_date, parse_time
from bpmn.feel.values import NUMBERS

LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
TEXT_FORMATS = {
    "email": (rf"^[\w.!#$%&'*+/=?^`{{|}}~-]+@{LABEL}(?:\.{LABEL})*$", "Enter a valid email address."),
    "phone": (r"^(?:\+|00)[1-9](?:[ ().-]*\d){4,28}$", "Enter an international phone number, such as +4930664040900."),
}
MOMENTS: dict[str, Callable[[str], object]] = {"date": parse_date, "time": parse_time, "datetime": parse_date_time}
# The browser's zone is not known here, so a day has passed only once it has passed everywhere.
FURTHEST_WEST = timedelta(hours=12)
read_number = resolve("number", 1, ())


class BadAnswer(Exception):
    """Its text is shown beside the field."""


@dataclass(frozen=True)
class Field:
    type: str
    path: tuple[str, ...]
    """Where its value lies, from its parent's. A group may have none."""
    settings: Variables
    """Its properties, with nested ones flattened as in `validate.min`."""
    expressions: dict[str, Expression]
    """Those settings that are computed."""
    children: tuple["Field", ...] = ()

    def setting(self, name: str, scope: Scope) -> Value:
        return self.expressions[name](scope) if name in self.expressions else self.settings.get(name)

    def limit(self, name: str, scope: Scope) -> Value:
        return as_number(self.setting(name, scope))


def as_number(value: Value) -> Value:
    return value if type(value) in NUMBERS else read_number(value) if type(value) is str else None


def check(field: Field, answer: Value, scope: Scope) -> Value:
    """The value to store."""
    empty = answer is None or answer == "" or answer == []
    required = any(field.setting(f"validate.{name}", scope) is True for name in ("required", "requiredIf"))
    if required and (empty or (field.type == "checkbox" and answer is False)):
        raise BadAnswer("This field is required.")
    if field.type in ("checklist", "taglist") and empty:
        check_count(field, 0, scope)
    if empty:
        return EMPTY_VALUES.get(field.type)
    return CHECKS[field.type](field, answer, scope)


def check_text(field: Field, answer: Value, scope: Scope) -> str:
    if type(answer) is not str:
        raise BadAnswer("Enter text.")
    length = len(answer.strip())
    if (shortest := field.limit("validate.minLength", scope)) and length < shortest:
        raise BadAnswer(f"Enter at least {to_text(shortest)} characters.")
    if (longest := field.limit("validate.maxLength", scope)) and length > longest:
        raise BadAnswer(f"Enter at most {to_text(longest)} characters.")
    if (pattern := field.settings.get("validate.pattern")) and not regex(pattern).search(answer):
        raise BadAnswer(to_text(field.settings.get("validate.patternErrorMessage")) or f"Match the pattern {pattern}.")
    pattern, message = TEXT_FORMATS.get(to_text(field.settings.get("validate.validationType")), ("", ""))
    if pattern and not regex(pattern).search(answer):
        raise BadAnswer(message)
    return answer


def check_number(field: Field, answer: Value, scope: Scope) -> Value:
    number = as_number(answer)
    if number is None:
        raise BadAnswer("Enter a number.")
    if (lowest := field.limit("validate.min", scope)) is not None and number < lowest:
        raise BadAnswer(f"Enter {to_text(lowest)} or more.")
    if (highest := field.limit("validate.max", scope)) is not None and number > highest:
        raise BadAnswer(f"Enter {to_text(highest)} or less.")
    if (floor := field.limit("validate.above", scope)) is not None and number <= floor:
        raise BadAnswer(f"Enter more than {to_text(floor)}.")
    if (ceiling := field.limit("validate.below", scope)) is not None and number >= ceiling:
        raise BadAnswer(f"Enter less than {to_text(ceiling)}.")
    digits = field.limit("decimalDigits", scope)
    if digits is not None and len(to_text(number).partition(".")[2]) > digits:
        raise BadAnswer(f"Enter at most {to_text(digits)} decimals." if digits else "Enter a whole number.")
    if (step := field.limit("increment", scope)) and not is_multiple(number, step):
        raise BadAnswer(f"Enter a multiple of {to_text(step)}.")
    return to_text(number) if field.settings.get("serializeToString") else number


def is_multiple(number: int | Decimal, step: int | Decimal) -> bool:
    try:
        return not DECIMAL128.remainder(number, step)
    except DecimalException:
        return False


def check_checkbox(field: Field, answer: Value, scope: Scope) -> bool:
    if type(answer) is not bool:
        raise BadAnswer("Answer true or false.")
    return answer


def check_moment(field: Field, answer: Value, scope: Scope) -> str:
    """It stays ISO 8601 text, as in the browser, so that a condition means the same in both places."""
    subtype = field.settings.get("subtype", "date")
    if type(answer) is not str or MOMENTS[subtype](answer) is None:
        raise BadAnswer(f"Enter a valid {subtype.replace('datetime', 'date and time')}.")
    if field.settings.get("disallowPassedDates") and subtype != "time" and (now := scope.get(NOW)):
        earliest_today = (now.astimezone(UTC) - FURTHEST_WEST).date()
        if (day := parse_date(answer[:10])) and day < earliest_today:
            raise BadAnswer("Enter a date that has not passed.")
    return answer


def options(field: Field, scope: Scope) -> set[object]:
    if "valuesExpression" in field.expressions:
        listed = field.setting("valuesExpression", scope)
    elif field.settings.get("valuesKey"):
        listed = scope.get(field.settings["valuesKey"])
    else:
        listed = field.settings.get("values")
    listed = listed if type(listed) is list else []
    return {identity(option.get("value") if type(option) is dict else option) for option in listed}


def check_choice(field: Field, answer: Value, scope: Scope) -> Value:
    if identity(answer) not in options(field, scope):
        raise BadAnswer("Choose one of the options.")
    return answer


def check_choices(field: Field, answer: Value, scope: Scope) -> list[Value]:
    if type(answer) is not list or not options(field, scope).issuperset(map(identity, answer)):
        raise BadAnswer("Choose among the options.")
    chosen = list({identity(choice): choice for choice in answer}.values())
    check_count(field, len(chosen), scope)
    return chosen


def check_count(field: Field, count: int, scope: Scope) -> None:
    if (fewest := field.limit("validate.minItems", scope)) is not None and count < fewest:
        raise BadAnswer(f"Give at least {to_text(fewest)}.")
    if (most := field.limit("validate.maxItems", scope)) is not None and count > most:
        raise BadAnswer(f"Give at most {to_text(most)}.")


CHECKS: dict[str, Callable[[Field, Value, Scope], Value]] = {
    "textfield": check_text,
    "textarea": check_text,
    "number": check_number,
    "checkbox": check_checkbox,
    "datetime": check_moment,
    "radio": check_choice,
    "select": check_choice,
    "checklist": check_choices,
    "taglist": check_choices,
}
EMPTY_VALUES: Variables = {"textfield": "", "textarea": "", "checkbox": False, "checklist": [], "taglist": []}

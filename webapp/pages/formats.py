"""How values are written on a page. Every template has these filters."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import ROUND_FLOOR, Decimal

from django import template
from django.utils.html import format_html
from django.utils.text import capfirst
from msgspec import json

from bpmn.feel import Value, to_json, to_text
from orchestrator import clock

register = template.Library()

NOTHING = "\N{EM DASH}"
BAR_PERCENT_MIN = 4
LINE_LENGTH = 80
FIELDS_IN_A_LINE = 6
TEXT_LENGTH_MAX = 20_000
UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


@register.filter
def sentence(text: object) -> str:
    return f"{capfirst(str(text)).rstrip('.')}."


@register.filter
def lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


@register.filter
def heading(name: str) -> str:
    """A field's or variable's name, as the title of a column."""
    return str(capfirst(name.replace("_", " ")))


@register.filter
def spaced(name: Value) -> str:
    """A rule's or event's name, such as `LargeCashDeposit`, as words."""
    text = to_text(name)
    return heading(text if " " in text else re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda at: f" {at[0].lower()}", text))


@register.filter
def when(moment: datetime | None) -> str:
    """The browser rewrites it in the reader's zone."""
    if not moment:
        return NOTHING
    utc = moment.astimezone(UTC)
    return format_html('<time datetime="{}">{}</time>', utc.isoformat(), f"{utc:%Y-%m-%d %H:%M} UTC")


@register.filter
def lasting(start: datetime, end: datetime | None = None) -> str:
    """The time from `start` until `end`, or until now, in its largest unit."""
    seconds = max(0, ((end or clock.now()) - start).total_seconds())
    for unit, size in UNITS:
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds * 1000:.0f} ms" if end and seconds < 1 else f"{seconds // 1:.0f} s"


@register.filter
def age(moment: datetime) -> str:
    return format_html('<time datetime="{}" data-relative>{}</time>', moment.isoformat(), lasting(moment))


@register.filter
def time_left(due: datetime | None) -> str:
    if not due:
        return NOTHING
    if due > (now := clock.now()):
        return format_html('<time datetime="{}" data-relative>{} left</time>', due.isoformat(), lasting(now, due))
    overdue = '<time class="danger" datetime="{}" data-relative>{} overdue</time>'
    return format_html(overdue, due.isoformat(), lasting(due))


@register.filter
def grouped(count: int) -> str:
    return f"{count:,}"


@register.filter
def up_to(count: int, highest: int) -> str:
    """A count that was stopped early."""
    return f"{highest:,}+" if count > highest else f"{count:,}"


@register.filter
def is_number(content: Value) -> bool:
    return type(content) in (int, Decimal, float)


@register.filter
def fixed(number: Value) -> str:
    """An amount, with two decimals so that a column of them lines up."""
    return f"{Decimal(number):,.2f}" if is_number(number) else NOTHING


@register.filter
def score(number: Value) -> str:
    """Cut rather than rounded, so that it never seems to have reached a threshold that it has not."""
    if not is_number(number):
        return NOTHING
    cut = (Decimal(str(number)) * 100).to_integral_value(ROUND_FLOOR) / 100
    return format_html('<span class="score">{}{}</span>', fixed(cut), bar(number))


@register.filter
def rounded(content: Value) -> str:
    """A measurement, for reading at a glance."""
    if isinstance(content, Decimal) and content != content.to_integral_value():
        return f"{content:,.2f}" if abs(content) >= Decimal("0.1") else f"{content:.2g}"
    if isinstance(content, bool):
        return "yes" if content else "no"
    return NOTHING if content is None else value(content)


@register.filter
def fact(content: Value) -> str:
    """A variable as a handler reads it. Numbers keep all their digits, and are not grouped: one may be a year."""
    if isinstance(content, list) and content and not any(isinstance(item, list | dict) for item in content):
        content = ", ".join(map(to_text, content))
    return rounded(content) if content is None or isinstance(content, bool) else value(content)


@register.filter
def value(content: Value) -> str:
    """Any variable, exactly. One that is long or nested is folded."""
    if isinstance(content, datetime) and content.tzinfo:
        with suppress(OverflowError):
            return when(content)
    if content is None:
        return format_html('<span class="muted">{}</span>', "null")
    nested = isinstance(content, list | dict)
    line = json.format(to_json(content), indent=0) if nested else to_text(content)
    if len(line) <= LINE_LENGTH:
        return line
    whole = json.format(line, indent=2) if nested else line
    if len(whole) > TEXT_LENGTH_MAX:
        whole = f"{whole[:TEXT_LENGTH_MAX]}\n… and {len(whole) - TEXT_LENGTH_MAX:,} more characters"
    folded = '<details class="value"><summary>{}…</summary><pre>{}</pre></details>'
    return format_html(folded, line[:LINE_LENGTH], whole)


@register.filter
def prose(content: Value) -> str:
    """What a person wrote is meant to be read in full."""
    return content if isinstance(content, str) else fact(content)


@register.simple_tag
def bar(number: Value, full: Decimal | int = 1, style: str = "") -> str:
    """A picture of a number that stands beside it."""
    if not is_number(number) or not full or not 0 <= number <= full:
        return ""
    picture = '<svg class="bar {}" aria-hidden="true"><rect width="{}%" height="100%" rx="3"/></svg>'
    return format_html(picture, style, f"{max(100 * number / full, BAR_PERCENT_MIN if number else 0):.0f}")


@register.filter
def member(members: dict[str, Value], name: str) -> Value:
    return members.get(name)


@register.filter
def brief(event: dict[str, Value]) -> list[tuple[str, Value]]:
    """An event in one line: its time, type and first fields, or its id if it has no more."""
    fields = [(name, content) for name, content in event.items() if name not in ("id", "position")]
    return sorted(fields, key=lambda field: (field[0] != "time", field[0] != "type"))[:FIELDS_IN_A_LINE] or pairs(event)


@register.filter
def pairs(members: dict[str, Value]) -> list[tuple[str, Value]]:
    """In a template, `members.items` would find a member of that name."""
    return list(members.items())

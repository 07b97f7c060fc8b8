"""How the Events pages write what comes from a rule file."""

from datetime import datetime

from django import template
from django.utils.html import format_html, format_html_join

from bpmn.feel import Value, Variables
from orchestrator.rules.event_types import ENVELOPE
from orchestrator.rules.functions import point_in
from orchestrator.situations import wording
from orchestrator.situations.conditions import Remark
from orchestrator.situations.explaining import State
from webapp.pages.formats import FIELDS_IN_A_LINE, rounded

register = template.Library()
register.filter("titled", wording.title)
register.filter("key_words", wording.key_words)
register.filter("said", wording.said)

TONES = {State.FIRED: "active", State.SET_ASIDE: "error", State.WAITING: "warning", State.HELD_BACK: "warning"}


@register.filter
def with_code(text: str) -> str:
    """What has no English stands between backticks."""
    parts = enumerate(text.split("`"))
    return format_html_join("", "{}", ((format_html("<code>{}</code>", p) if n % 2 else p,) for n, p in parts))


@register.filter
def opening(text: str) -> str:
    """With a capital. What is in quotes or backticks keeps its spelling."""
    return f"The {text}" if text.startswith("“") else text[:1].upper() + text[1:]


@register.filter
def remark(said: Remark) -> str:
    text = with_code(opening(said.text))
    return format_html("{} {}", text, on_day(said.time)) if said.time else text


@register.filter
def on_day(moment: datetime) -> str:
    """The browser rewrites it in the reader's zone."""
    written = f"{moment:%A %Y-%m-%d %H:%M %Z}"
    return format_html('<time datetime="{}" data-relative data-weekday>{}</time>', moment.isoformat(), written)


@register.filter
def tone(state: State) -> str:
    return TONES.get(state, "")


@register.filter
def figure(content: Value) -> str:
    if point := point_in(content):
        return "{:.4f}, {:.4f}".format(*point)
    if type(content) is list and any(type(item) in (dict, list) for item in content):
        return wording.counted(len(content), "item")
    return wording.said(content) if type(content) is list or type(content) is int else rounded(content)


@register.inclusion_tag("events/fields.html")
def fields(event: Variables, without: str = "") -> Variables:
    shown = [(name, v) for name, v in event.items() if name not in (*ENVELOPE, without) and v is not None]
    return {"fields": shown[:FIELDS_IN_A_LINE], "more": max(len(shown) - FIELDS_IN_A_LINE, 0)}


@register.filter
def spent(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"

"""Times that depend on where the reader is."""

from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.http import HttpRequest

from bpmn.errors import Rejection
from orchestrator import clock

MORNING = time(9)


def zone_of(request: HttpRequest) -> tzinfo:
    """As the browser last told it."""
    try:
        return ZoneInfo(request.COOKIES.get("casewright_zone", "UTC"))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


def snooze_choices(zone: tzinfo) -> dict[str, datetime]:
    now = clock.now()
    today = now.astimezone(zone).date()
    return {
        "For 1 hour": now + timedelta(hours=1),
        "For 4 hours": now + timedelta(hours=4),
        "Until tomorrow, 09:00": datetime.combine(today + timedelta(days=1), MORNING, zone),
        "Until Monday, 09:00": datetime.combine(today + timedelta(days=7 - today.weekday()), MORNING, zone),
    }


def moment_in(zone: tzinfo, written: str) -> datetime:
    try:
        moment = datetime.fromisoformat(written)
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Rejection("choose the time until which to snooze") from None

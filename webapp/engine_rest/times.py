"""Camunda's way of writing a time: `2027-01-04T08:00:00.000+0000`."""

from datetime import UTC, datetime, timedelta

from webapp.engine_rest.reading import Invalid

MILLISECOND = timedelta(milliseconds=1)


def written(time: datetime | None) -> str | None:
    if time is None:
        return None
    return f"{(time.astimezone(UTC) if time.tzinfo else time).isoformat(timespec='milliseconds')[:23]}+0000"


def parsed(text: object) -> datetime:
    """Any ISO 8601 time will do, if it has an offset."""
    try:
        time = datetime.fromisoformat(str(text))
        if time.tzinfo:
            return time.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise Invalid(f"{str(text)[:80]!r} is not a time like 2027-01-04T08:00:00.000+0000; in a query, write + as %2B")


def milliseconds_between(start: datetime, end: datetime | None) -> int | None:
    return (end - start) // MILLISECOND if end else None

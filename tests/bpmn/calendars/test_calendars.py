from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

from bpmn.calendars import read_calendar
from bpmn.diagram.schedules import BadSchedule, parse_schedule
from bpmn.errors import InvalidFiles

BERLIN = ZoneInfo("Europe/Berlin")


def calendar(hours="mon-fri: 09:00-17:00", more=""):
    return read_calendar("a/office.calendar.yaml", f"zone: Europe/Berlin\nhours:\n  {hours}\n{more}".encode())


def deadline(duration, start, on):
    since = datetime.fromisoformat(start).replace(tzinfo=BERLIN).astimezone(UTC)
    return parse_schedule("timeDuration", duration).period.worked(since, on)


def due(duration, start, on):
    return f"{deadline(duration, start, on).due.astimezone(BERLIN):%a %m-%d %H:%M}"


@pytest.mark.parametrize(
    ("duration", "start", "expected"),
    [
        ("P1D", "2027-01-08 15:00", "Mon 01-11 15:00"),
        ("PT4H", "2027-01-08 15:00", "Mon 01-11 11:00"),
        ("PT2H", "2027-01-08 15:00", "Fri 01-08 17:00"),
        ("P1W", "2027-01-08 15:00", "Fri 01-15 15:00"),
        ("P1DT3H", "2027-01-08 15:00", "Tue 01-12 10:00"),
        ("PT1H", "2027-01-09 12:00", "Mon 01-11 10:00"),
        ("P1D", "2027-01-09 12:00", "Tue 01-12 09:00"),
        ("P1D", "2027-03-26 15:00", "Mon 03-29 15:00"),
        ("P1D", "2027-10-29 15:00", "Mon 11-01 15:00"),
    ],
)
def test_working_time_skips_nights_and_weekends_and_follows_the_wall_clock(duration, start, expected):
    assert due(duration, start, calendar()) == expected


def test_holidays_and_days_off_are_skipped_and_named():
    bavaria = calendar(more="holidays: de-by\ndays_off:\n  2027-01-07: Stocktaking")

    assert deadline("P1D", "2027-01-05 15:00", bavaria).explained == (
        "1 working day from Tue 5 Jan 15:00 is Fri 8 Jan 15:00, on the calendar office (Europe/Berlin). "
        "Not counted: Wed 6 Jan (Epiphany), Thu 7 Jan (Stocktaking)."
    )
    assert due("P1D", "2027-05-14 15:00", calendar(more="holidays: NO\ndays_off: [2027-05-18]")) == "Wed 05-19 15:00"


def test_a_day_ends_at_an_early_closing_and_waits_out_a_break():
    week = calendar("Monday: 9-17\n  tue-thu: 09:00-12:00, 13:00-17:00\n  fri: 09:00-13:00")

    assert due("P1D", "2027-01-07 16:00", week) == "Fri 01-08 13:00"
    assert due("P1D", "2027-01-04 12:30", week) == "Tue 01-05 13:00"


def test_hours_are_elapsed_time_in_the_night_that_the_clocks_change():
    assert due("PT3H", "2027-03-28 00:30", calendar("mon-sun: 00:00-24:00")) == "Sun 03-28 04:30"


def test_working_hours_agree_with_counting_quarter_by_quarter():
    random, quarter = Random(1), timedelta(minutes=15)
    week = calendar("sat-mon: 00:00-06:00, 22:00-24:00\n  wed: 9-17")

    def is_open(moment):
        local = moment.astimezone(BERLIN)
        return (
            not 6 <= local.hour < 22 if local.weekday() in (5, 6, 0) else local.weekday() == 2 and 9 <= local.hour < 17
        )

    for _ in range(100):
        start = moment = datetime(2027, random.choice([3, 10]), 24, tzinfo=UTC) + random.randrange(700) * quarter
        quarters = left = random.randrange(1, 200)
        while left:
            left, moment = left - is_open(moment), moment + quarter
        assert week.deadline(start, 0, quarters * quarter).due == moment


@pytest.mark.parametrize(("duration", "cause"), [("P1M", "months"), ("P99999999D", "ten years"), ("-P1D", "negative")])
def test_what_cannot_be_counted_is_refused(duration, cause):
    with pytest.raises(BadSchedule, match=cause):
        deadline(duration, "2027-01-08 15:00", calendar())


def test_a_file_as_windows_saves_it_reads_alike():
    saved = "\ufeffzone: Europe/Berlin\r\nhours:\r\n  Mon \N{EN DASH} Fri: '9:00 - 17:00'\r\ndays_off:\r\n"

    assert read_calendar("x.calendar.yml", saved.encode()).week == calendar().week


@pytest.mark.parametrize(
    "hours",
    [
        "Monday to Friday: 9:00 to 12:00, 13:30 to 24:00",
        "mon-fri: [09.00-12.00, 13.30-00.00]",
        "mon-fri:\n    - 9am - 12pm\n    - 1:30 PM - 12 AM",
    ],
)
def test_hours_are_read_as_people_write_them(hours):
    def week(written):
        return read_calendar("x.calendar.yaml", f"zone: UTC\nhours:\n  {written}".encode()).week

    assert week(hours) == week("mon-fri: 09:00-12:00, 13:30-24:00")


def test_days_off_may_be_named_in_a_list():
    saved = "zone: UTC\nhours: {mon: 9-17}\ndays_off:\n- 2027-02-08: Büro zu\n- 2027-12-31".encode("utf-16")

    assert list(read_calendar("x.calendar.yaml", saved).days_off.values()) == ["Büro zu", "day off"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has zone and hours"),
        (b"\xff\x00(", "not valid YAML"),
        (b"[" * 5000, "not valid YAML"),
        (b"zone: Mars/Base\nhours: {mon: 9-17}", "a zone such as"),
        (b"zone: UTC\nhours: {mon: 9-17}\nholiday: DE", "holiday`"),
        (b"zone: UTC\nhours: {mon: 9-17}\nholidays: DE-XX", "no holidays are known"),
        (b"zone: UTC\nhours: {mon: 9-17}\ndays_off: [24.12.2027]", "such as 2027-12-24"),
        (b"zone: UTC\nhours: {mon: closed}", "needs working hours"),
        (b"zone: UTC\nhours: {mon: 9-17}\nholidays: [2027-01-01]", "dates under days_off"),
        (b"zone: UTC\nhours: {mon: 9am-17pm}", "expected hours"),
        (b"zone: UTC\nhours: {mon: 22-6}", "split a night"),
        (b"zone: UTC\nhours: {mon: '9-12, 11-17'}", "overlap"),
        (b"zone: UTC\nhours: {mon-fri: 9-17, fri: 9-12}", "Friday are given twice"),
        (b"zone: UTC\nhours: {weekdays: 9-17}", "days such as"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_faulty_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidFiles, match=cause):
        read_calendar("x.calendar.yaml", content)

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import reduce
from http import HTTPMethod, HTTPStatus
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpmn.errors import Rejection
from bpmn.feel import (
    YearsMonths,
    compile_expression,
    dumps,
    from_json,
    from_python,
    loads,
    parse_date_time,
    parse_duration,
    to_json,
    to_text,
)

zones = st.sampled_from([None, UTC, ZoneInfo("Europe/Oslo"), timezone(timedelta(hours=-5, minutes=-30))])
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text()
    | st.binary()
    | st.dates()
    | st.timedeltas()
    | st.decimals(allow_nan=False, allow_infinity=False)
    | st.datetimes(timezones=zones)
    | st.times(timezones=zones)
    | st.builds(YearsMonths, st.integers()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["$", "a", "date"]), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(values)
def test_storage_gives_back_what_went_in(value):
    before = repr(value)

    restored = loads(dumps(value))

    assert (restored, to_json(restored), to_text(restored)) == (value, to_json(value), to_text(value))
    assert repr(value) == before


def test_a_dict_that_looks_like_a_tag_stays_a_dict():
    lookalike = from_json(dumps(date(2030, 1, 1)))

    assert loads(dumps(lookalike)) == lookalike


def test_a_function_cannot_be_stored():
    with pytest.raises(Rejection, match="function cannot be stored"):
        dumps({"f": compile_expression("function() 1")({})})


def test_python_values_enter_as_they_read():
    numbers = (0.7, np.float32(0.7), np.float64(0.7), np.int64(3), np.bool_(True), float("nan"), np.float32("inf"))
    others = [np.array([1, 2]), np.datetime64("2030-01-01", "ns"), HTTPMethod.GET, HTTPStatus.OK]

    assert to_json(from_python(numbers)) == "[0.7,0.7,0.7,3,true,null,null]"
    assert to_json(from_python(others)) == '[[1,2],"2030-01-01T00:00:00","GET",200]'


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({1: 2}, "keys"),
        ({1, 2}, "found set"),
        ("\ud800", "Unicode"),
        (Decimal("1e7000"), "range"),
        (Decimal("1e-7000"), "range"),
        (reduce(lambda inner, _: [inner], range(101), 1), "nested"),
    ],
)
def test_what_is_not_a_value_is_refused(value, message):
    with pytest.raises(Rejection, match=message):
        from_python(value)


@pytest.mark.parametrize(
    "text",
    ["{", "NaN", b'"\xff"', '"\\ud800"', "1e99999999999999999999", "9" * 9000, "[" * 99999],
    ids=lambda text: ascii(text[:12]),
)
def test_bad_json_is_refused(text):
    with pytest.raises(Rejection):
        from_json(text)


def test_json_keeps_numbers_exact_and_writes_iso_text():
    oslo = parse_date_time("2030-07-01T12:00:00@Europe/Oslo")

    assert to_json(from_json("[0.10, 1e3, 12345678901234567890123]")) == "[0.10,1000,12345678901234567890123]"
    assert to_json([oslo, timedelta(hours=-36), YearsMonths(14)]) == '["2030-07-01T12:00:00+02:00","-P1DT12H","P1Y2M"]'


def test_equal_numbers_make_the_same_key():
    assert [to_text(n) for n in (100, Decimal("100.0"), Decimal("1e2"), Decimal("-0.0"), None)] == ["100"] * 3 + [
        "0",
        "",
    ]


def test_iso_text_is_read_or_gives_none():
    assert parse_duration("P1W") == parse_duration("PT168H") == timedelta(days=7)
    assert parse_date_time("2030-01-01T01:00:00.000+0100") == datetime(2030, 1, 1, tzinfo=UTC)
    assert {parse_duration(text) for text in ("P", "PT", "1D", "P1Y1D")} == {None}
    assert {parse_date_time(text) for text in ("2030-02-30", "2030-01-01T10:00:00@Mars/Base", "")} == {None}

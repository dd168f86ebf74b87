"""Start times, against a test of every minute, and their descriptions."""

from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daglens.analysis.schedule.cron import RANGES_BY_FIELD, parse_cron
from daglens.analysis.schedule.descriptions import describe_trigger
from daglens.analysis.schedule.minute_sets import (
    build_start_minutes,
    close_gaps,
    count_by_minute,
    extend_minutes,
)
from daglens.analysis.schedule.starts import iter_next_starts, iter_starts
from daglens.resolver.schedules import IntervalTrigger, OneTimeTrigger

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)
#: A zone, and a time shortly before one of its clock changes.
CLOCK_CHANGES = [
    ("UTC", "2027-12-30T23:00Z"),
    ("Europe/Berlin", "2027-03-27T00:00Z"),
    ("Europe/Berlin", "2027-10-30T00:07Z"),
    ("America/Santiago", "2027-04-03T00:00Z"),
    ("America/Santiago", "2027-09-04T00:00Z"),
    ("America/Havana", "2027-11-06T00:00Z"),
    ("Australia/Lord_Howe", "2027-04-02T12:00Z"),
    ("Pacific/Apia", "2011-12-29T00:00Z"),
]
EXPRESSIONS = st.tuples(
    st.sampled_from(["*", "0", "*/45", "10-50/20", "30,59"]),
    st.sampled_from(["*", "0", "1-3", "23", "*/7"]),
    st.sampled_from(["*", "?", "1-31", "*/2", "28-31"]),
    st.sampled_from(["*", "mar-NOV"]),
    st.sampled_from(["*", "sun", "1-5", "*/3"]),
).map(" ".join)


def parse_trigger(expression):
    return parse_cron(expression, allows_seconds=True)


def to_unix_time(text):
    return int(datetime.fromisoformat(text).timestamp())


def matches_local_time(trigger, moment):
    rule = trigger.date_rule
    day_matches = [moment.day in rule.days, moment.isoweekday() % 7 in rule.weekdays]
    is_time = moment.minute in trigger.minutes and moment.hour in trigger.hours and moment.month in rule.months
    return is_time and (any(day_matches) if rule.accepts_either_day_field else all(day_matches))


def list_bits(minutes):
    return [index for index in range(minutes.bit_length()) if minutes >> index & 1]


@QUICK
@given(EXPRESSIONS, st.sampled_from(CLOCK_CHANGES))
def test_a_real_minute_fires_if_its_local_time_matches(expression, clock_change):
    zone, start = clock_change[0], to_unix_time(clock_change[1])
    trigger, end = parse_trigger(expression), start + 2 * 86_400
    expected = [
        time
        for time in range(start, end, 60)
        if matches_local_time(trigger, datetime.fromtimestamp(time, ZoneInfo(zone)))
    ]
    assert list(iter_starts([trigger], zone, start, end)) == expected
    assert [start + 60 * minute for minute in list_bits(build_start_minutes([trigger], zone, start, end))] == expected


@pytest.mark.parametrize("period_minutes", [1, 50, 100_000_000])
def test_minute_set_of_an_interval_and_a_single_time_has_their_starts(period_minutes):
    triggers = [IntervalTrigger(period_minutes * 60), OneTimeTrigger(datetime.fromisoformat("1970-01-01T02:01Z"))]
    minutes = build_start_minutes(triggers, "UTC", 0, 86_400)
    assert list_bits(minutes) == sorted({121, *range(0, 1_440, period_minutes)})


@QUICK
@given(st.lists(st.integers(0, 2**40 - 1), max_size=9), st.integers(1, 12))
def test_minute_set_operations_agree_with_sets(minute_sets, length):
    assert count_by_minute(minute_sets, 40) == [sum(bits >> index & 1 for bits in minute_sets) for index in range(40)]
    for bits in (bits & bits >> 1 & bits >> 2 for bits in minute_sets):
        minutes = list_bits(bits)
        extended = {minute + offset for minute in minutes for offset in range(length)}
        assert list_bits(extend_minutes(bits, length)) == sorted(extended)
        gaps = [range(first, last) for first in minutes for last in minutes if last - first <= length + 1]
        assert list_bits(close_gaps(bits, length)) == sorted(set(minutes).union(*gaps))


@pytest.mark.parametrize(
    ("field", "expected"),
    [("1/2", {1, 3, 5}), ("*/7", {0}), ("MON/3", {1, 4}), ("?/3", {0, 3, 6}), ("1,,2", {1, 2}), ("6/1", {6})],
)
def test_weekday_steps_end_at_saturday(field, expected):
    assert parse_trigger(f"0 0 * * {field}").date_rule.weekdays == expected


@pytest.mark.parametrize(
    "expression", ["0 0 * * 7", "0 0 L * *", "0 0 * * 1#2", "0 22-2 * * *", "* * * *", "TZ=Mars 0 0 * * *", "@reboot"]
)
def test_invalid_expression_has_no_trigger(expression):
    assert parse_trigger(expression) is None


@pytest.mark.parametrize(
    ("expressions", "after", "expected"),
    [
        (["0 0 29 2 *"], "2096-03-01T00:00Z", []),
        (["0 0 29 2 *"], "2099-01-01T00:00Z", ["2104-02-29T00:00Z", "2108-02-29T00:00Z"]),
        (["0 0 29 2 *", "0 0 1 1 *"], "2103-06-01T00:00Z", ["2104-01-01T00:00Z", "2104-02-29T00:00Z"]),
        ([", * * * *"], "2027-01-01T00:00Z", []),
        (["0 0 30 2 mon"], "2027-01-01T00:00Z", ["2027-02-01T00:00Z", "2027-02-08T00:00Z"]),
        (["0 0 * * *"], "8999-12-31T00:00Z", []),
    ],
)
def test_search_ends_with_the_fifth_year_after_the_last_start(expressions, after, expected):
    starts = iter_next_starts(list(map(parse_trigger, expressions)), "UTC", to_unix_time(after))
    assert list(islice(starts, 2)) == list(map(to_unix_time, expected))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0 6 * * 1-5", "At 06:00, Monday through Friday"),
        ("*/45 * * * *", "Every hour at :00 and :45"),
        ("*/15 9-17 * * *", "Every 15 minutes, between 09:00 and 17:59"),
        ("*/7 * * * *", "At 0, 7, 14, 21, 28, 35, 42, 49, and 56 minutes past the hour"),
        ("0 */7 * * *", "At 00:00, 07:00, 14:00 and 21:00 every day"),
        ("15 */2 * * *", "Every 2 hours at :15"),
        ("0 9-17 * * *", "Every hour from 09:00 to 17:00"),
        ("0 6 1 * mon", "At 06:00, on day 1 of the month, and also on Monday"),
        ("0 6 1-31 * mon", "At 06:00 every day"),
        ("0 6 */1 * mon", "At 06:00, on Monday"),
        ("0 6 */10 * *", "At 06:00, on day 1, 11, 21, and 31 of the month"),
        ("0 0 30 2 *", "Never: no date and time matches"),
        ("CRON_TZ=Asia/Tokyo 0 0 1 1 *", "At 00:00, on day 1 of the month, only in January (Asia/Tokyo)"),
        ("*/10 * * * * *", "Every 10 seconds"),
    ],
)
def test_description_says_what_the_engine_does(expression, expected):
    assert describe_trigger(parse_trigger(expression)) == expected


@QUICK
@given(st.tuples(*(st.sets(st.sampled_from(numbers), min_size=1) for numbers in RANGES_BY_FIELD.values())))
def test_every_expression_has_a_description(fields):
    description = describe_trigger(parse_trigger(" ".join(",".join(map(str, numbers)) for numbers in fields)))
    assert description[0].isupper()
    assert "error" not in description.lower()

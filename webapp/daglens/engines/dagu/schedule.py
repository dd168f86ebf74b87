"""Validates `schedule`: cron expressions and one-time timestamps."""

import re
from datetime import datetime
from functools import partial
from typing import NamedTuple

from daglens.analysis.schedule.cron import EXPRESSIONS_BY_DESCRIPTOR, TIME_ZONE_PREFIXES
from daglens.analysis.schedule.time_zones import is_time_zone, suggest_time_zone
from daglens.resolver.limits import SCHEDULE_ENTRIES, WORDS
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    Validator,
    compose_validators,
    report_bad_value,
    report_missing_key,
    require_list_of,
    require_one_of,
    require_pattern,
    require_predicate,
    validate_non_empty,
    validate_text,
)
from daglens.resolver.values import Fields, Value

from .go_format import parse_go_duration
from .keys import TIME_ZONE_HINTS
from .profiles import Profile, describe_availability
from .validators import (
    as_list,
    assign_validator,
    build_block_validator,
    build_versioned_block_validator,
    check_exclusive_keys,
    dispatch_by_type,
    validate_any_map,
    validate_strict_integer,
    validate_trimmed_text,
)


class _CronField(NamedTuple):
    """One field of a cron expression. `aliases` are the names of its numbers, starting at `minimum`."""

    name: str
    minimum: int
    maximum: int
    aliases: tuple[str, ...] = ()


_CRON_FIELDS = (
    _CronField("minute", 0, 59),
    _CronField("hour", 0, 23),
    _CronField("day", 1, 31),
    _CronField("month", 1, 12, tuple("jan feb mar apr may jun jul aug sep oct nov dec".split())),
    _CronField("weekday", 0, 6, tuple("sun mon tue wed thu fri sat".split())),
)
#: One comma-separated term of a field: a wildcard, a value or a range, with an optional step. Captures the bounds.
_CRON_TERM_PATTERN = compile_lazy_pattern(r"(?:[*?]|(\w{1,9})(?:-(\w{1,9}))?)(?:/0*[1-9][0-9]{0,9})?", re.ASCII)
_TIMESTAMP_PATTERN = compile_lazy_pattern(r"\d{4}-\d\d-\d\dT\d\d:\d\d:00(?:Z|[-+]\d\d:\d\d)", re.ASCII)
_FIELD_COUNT_HINT = "Write five fields: minute, hour, day, month and weekday, as in `0 6 * * *`."
#: The keys that only a start entry takes.
START_OPTION_KEYS = ("calendar", "business_days", "params")
_OPTION_KEYS = (*START_OPTION_KEYS, "profile")
_MAX_BUSINESS_DAY = 23

validate_calendar_name = compose_validators(
    validate_trimmed_text,
    require_pattern(
        r"[A-Za-z0-9_-]*", "must be a calendar's name", "Use letters, digits, `_` and `-`, with no extension."
    ),
)


def _parse_cron_bound(text: str, field: _CronField) -> int:
    """Return the number for the digits or the alias in `text`, or -1, which is outside every field's range."""
    if text.isdigit():
        return int(text)
    if text in field.aliases:
        return field.minimum + field.aliases.index(text)
    return -1


def _is_valid_cron_term(term: str, field: _CronField) -> bool:
    """Return whether `term` is well formed, with its bounds in ascending order and within the range of `field`."""
    match = _CRON_TERM_PATTERN.fullmatch(term)
    if not match:
        return False
    bounds = [_parse_cron_bound(text.lower(), field) for text in match.groups() if text]
    return all(field.minimum <= bound <= field.maximum for bound in bounds) and bounds == sorted(bounds)


def check_time_zone(time_zone: str, location: Value, collector: ProblemCollector) -> bool:
    """Return whether Go knows `time_zone`. Report an error at `location` if not."""
    if time_zone in ("Local", "") or is_time_zone(time_zone):
        return True
    hint = suggest_time_zone(time_zone, collector)
    report_bad_value(location, collector, f"names an unknown time zone, {quote_code(time_zone)}", hint)
    return False


def _validate_interval(value: Value, words: list[str], collector: ProblemCollector) -> Value:
    """Return the `words` of `@every DURATION` with the duration in hours and minutes."""
    if words[0] != "@every":
        return report_bad_value(value, collector, "cannot have a time zone before `@every`", "Remove the zone.")
    seconds = parse_go_duration(words[1]) if len(words) == 2 else None
    if not seconds or seconds % 60:
        return report_bad_value(
            value, collector, "needs a whole number of minutes", "Write `@every 15m` or `@every 2h`."
        )
    hours, minutes = divmod(int(seconds) // 60, 60)
    duration = (f"{hours}h" if hours else "") + (f"{minutes}m" if minutes else "")
    interval = value.with_data(f"@every {duration}")
    return interval if duration == words[1] else interval.with_note(f"written as {quote_code(words[1])}")


def _validate_cron_expression(profile: Profile, value: Value, collector: ProblemCollector) -> Value:
    """Validate five cron fields, or a descriptor, after an optional time zone prefix. Collapse the whitespace."""
    collector.budget.consume(WORDS, value.text.count(","))
    words = value.text.split()
    prefix = words[:1] if words and words[0].startswith(TIME_ZONE_PREFIXES) else []
    if prefix and not check_time_zone(prefix[0].partition("=")[2], value, collector):
        return value
    field_texts = words[len(prefix) :]
    is_interval = field_texts[:1] == ["@every"]
    descriptor_expression = EXPRESSIONS_BY_DESCRIPTOR.get(" ".join(field_texts))
    if (is_interval or descriptor_expression) and not profile.has_schedule_descriptors:
        hint = f"{describe_availability(lambda other: other.has_schedule_descriptors)} {_FIELD_COUNT_HINT}"
        return report_bad_value(value, collector, f"is not a cron expression that {profile.title} accepts", hint)
    if is_interval:
        return _validate_interval(value, words, collector)
    if descriptor_expression:
        return value.with_data(" ".join([*prefix, descriptor_expression])).with_note(f"written as `{field_texts[0]}`")
    if len(field_texts) != len(_CRON_FIELDS):
        return report_bad_value(value, collector, "is not a cron expression that Dagu accepts", _FIELD_COUNT_HINT)
    for text, field in zip(field_texts, _CRON_FIELDS, strict=True):
        if not all(_is_valid_cron_term(term, field) for term in text.split(",") if term):
            hint = f"The {field.name} must be from {field.minimum} to {field.maximum}, and a range must be ascending."
            return report_bad_value(value, collector, f"has an invalid {field.name} field, {quote_code(text)}", hint)
    return value.with_data(" ".join(words))


def is_valid_timestamp(text: str) -> bool:
    """Return whether `text` is an existing date and time in RFC 3339 format, with zero seconds."""
    if not _TIMESTAMP_PATTERN.fullmatch(text):
        return False
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def _validate_timestamp(value: Value, collector: ProblemCollector) -> Value:
    """Validate an `at` timestamp, and normalize a zero UTC offset to `Z`."""
    if not is_valid_timestamp(value.text):
        rule = "must be a timestamp with zero seconds and a UTC offset"
        return report_bad_value(value, collector, rule, "Write it as `2030-01-31T06:00:00Z`.")
    return value.with_data(re.sub(r"[-+]00:00$", "Z", value.text))


_validate_business_day = compose_validators(
    validate_strict_integer,
    require_predicate(lambda day: 1 <= abs(day.data) <= _MAX_BUSINESS_DAY, "must be from 1 to 23, or from -23 to -1"),
)
_ENTRY_FIELD_VALIDATORS = {
    "at": compose_validators(validate_trimmed_text, _validate_timestamp),
    "kind": compose_validators(validate_trimmed_text, require_one_of(["cron", "at"])),
    "profile": validate_text,
    "calendar": validate_calendar_name,
    "business_days": compose_validators(
        require_list_of(_validate_business_day),
        validate_non_empty,
        require_predicate(lambda days: len(set(days.to_python())) == len(days.items), "must not repeat a day"),
    ),
    "params": validate_any_map,
}


def _check_entry(entry: Value, collector: ProblemCollector, *, is_start: bool) -> Value:
    """Require exactly one of `at` and `expression` in a map `entry`, and only the options that go with it."""
    check_exclusive_keys(entry.fields, "at", ["expression", "calendar", "business_days"], collector)
    key = "at" if "at" in entry.fields else "expression"
    if key not in entry.fields:
        report_missing_key(key, entry, collector)
    elif entry.get("kind").data not in (None, "at" if key == "at" else "cron"):
        report_bad_value(entry.get("kind"), collector, f"does not match the key {quote_code(key)}")
    for start_key in ("at", *START_OPTION_KEYS):
        if start_key in entry.fields and not is_start:
            report_bad_value(entry.get(start_key), collector, "can only be set on an entry that starts a run")
    day_fields = entry.get("expression").text.split()[-3::2]
    if "business_days" in entry.fields and key == "expression" and day_fields != ["*", "*"]:
        rule = "needs a cron expression with `*` as its day and its weekday"
        report_bad_value(entry.get("business_days"), collector, rule)
    return entry


def get_start_text(entry: Value) -> Value:
    """Return the cron expression or the timestamp of a validated `entry`."""
    return entry.fields.get("at") or entry.fields.get("expression") or entry


def is_cron_start(entry: Value) -> bool:
    """Return whether the validated `entry` recurs, as opposed to naming one time."""
    return "at" not in entry.fields


def flatten_schedules(settings: Fields) -> None:
    """Reduce the entries of each schedule in `settings` to strings. `schedule.options` keeps those with options."""
    starts = settings.get("schedule")
    entries = starts.items if starts else []
    if starts and (options := [entry for entry in entries if not entry.fields.keys().isdisjoint(_OPTION_KEYS)]):
        settings["schedule.options"] = starts.derive_child(options)
    for key in ("schedule", "schedule.stop", "schedule.restart"):
        if key in settings:
            settings[key] = _flatten_entries(settings[key])


def _flatten_entries(entries: Value) -> Value:
    """Return the list `entries`, and the lists that it overrides, with `get_start_text` of each entry."""
    overrides = tuple(override._replace(value=_flatten_entries(override.value)) for override in entries.overrides)
    return Value([get_start_text(entry) for entry in entries.items], entries.origin, overrides)


def _build_entry_list_validator(profile: Profile, *, is_start: bool) -> Validator:
    """Return a validator that normalizes the entry, or list of entries, of one event to a list."""
    validate_expression = partial(_validate_cron_expression, profile)
    field_validators = {"expression": compose_validators(validate_text, validate_expression), **_ENTRY_FIELD_VALIDATORS}
    validate_fields = build_versioned_block_validator(
        profile, "schedule", field_validators, case_sensitive=True, hints=TIME_ZONE_HINTS
    )
    validate_entry = dispatch_by_type(
        "a cron expression or a map",
        str=validate_expression,
        dict=compose_validators(validate_fields, partial(_check_entry, is_start=is_start)),
    )

    def validate_entries(value: Value, collector: ProblemCollector) -> Value:
        """Return `value` as a list of validated entries. An empty string becomes an empty list."""
        if value.data == "":
            return value.with_data([])
        collector.budget.consume(SCHEDULE_ENTRIES, len(as_list(value).items))
        return value.with_data([validate_entry(item, collector) for item in as_list(value).items])

    return validate_entries


def build_schedule_validator(profile: Profile) -> Validator:
    """Return a validator that normalizes `schedule` to a map from `start`, `stop` or `restart` to a list of entries."""
    validate_start = _build_entry_list_validator(profile, is_start=True)
    validate_cron_only = _build_entry_list_validator(profile, is_start=False)
    validate_event_map = build_block_validator(
        {"start": validate_start, **assign_validator("stop restart", validate_cron_only)},
        case_sensitive=True,
        hints=TIME_ZONE_HINTS,
    )

    def validate_schedule(value: Value, collector: ProblemCollector) -> Value:
        """Return `value` as a validated map of events, treating a non-map as the `start` schedule."""
        if isinstance(value.data, dict):
            return validate_event_map(value, collector)
        return value.derive_child({"start": validate_start(value, collector)})

    return validate_schedule

"""Validates `dates`: named dates that Dagu computes from a run's scheduled time."""

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    compose_validators,
    report_bad_value,
    report_missing_key,
    require_list_of,
    require_map_of,
    require_pattern,
    validate_non_blank,
    validate_non_empty,
)
from daglens.resolver.values import Value

from .schedule import check_time_zone
from .validators import (
    as_list,
    build_block_validator,
    check_exclusive_keys,
    dispatch_by_type,
    validate_identifier,
    validate_trimmed_text,
)

STARTING_POINTS = ("scheduled_at", "interval_start", "interval_end", "next_scheduled_at")

_UNIT = "(?:min|h|d|w|mo|y|bd)"
_ANCHOR_SHIFTS = "hour_start day_start week_start month_start year_start bd_or_next bd_or_prev".split()
_UNIT_HINT = "The units are `min`, `h`, `d`, `w`, `mo`, `y` and `bd`."
_BUSINESS_DAY_PATTERN = compile_lazy_pattern(r"bd\Z|\Abd_or_")

_validate_shift = compose_validators(
    validate_trimmed_text,
    require_pattern(
        rf"[-+][0-9]+{_UNIT}|{'|'.join(_ANCHOR_SHIFTS)}",
        "is not a shift",
        f"Write a signed amount such as `-1d`, or a boundary such as `month_start`. {_UNIT_HINT}",
    ),
)
_validate_shifts = dispatch_by_type(
    "a shift or a list of shifts",
    str=_validate_shift,
    list=compose_validators(validate_non_empty, require_list_of(_validate_shift)),
)
_validate_format = require_pattern(
    r"date|date_compact|datetime|rfc3339|unix|[^%]*+(?>%[YymdeHIMSpaAbhBjZzFTRsuwVG%][^%]*+)++",
    "is not a date format",
    "Use `date`, `date_compact`, `datetime`, `rfc3339`, `unix`, or a pattern such as `%Y/%m/%d`.",
)


def _validate_time_zone(time_zone: Value, collector: ProblemCollector) -> Value:
    check_time_zone(time_zone.text.strip(), time_zone, collector)
    return time_zone


def _check_each(date: Value, collector: ProblemCollector) -> Value:
    """Report `each` beside `from`, and an `each` shorter than a day without a `format`."""
    check_exclusive_keys(date.fields, "each", ["from"], collector, "A list of dates starts at `interval_start`.")
    if date.get("each").text.endswith(("min", "h")) and "format" not in date.fields:
        hint = "Add a format with a time: the default one would repeat each date."
        report_missing_key("format", date, collector, hint=hint)
    return date


_validate_date_fields = build_block_validator(
    {
        "shift": _validate_shifts,
        "from": compose_validators(validate_non_blank, validate_trimmed_text),
        "each": compose_validators(
            validate_trimmed_text,
            require_pattern(rf"0*[1-9][0-9]*{_UNIT}", "must be an amount without a sign, such as `1d`", _UNIT_HINT),
        ),
        "format": _validate_format,
        "timezone": compose_validators(validate_non_blank, _validate_time_zone),
    },
    case_sensitive=True,
)
_validate_date = dispatch_by_type(
    "a shift, a list of shifts or a map",
    str=_validate_shifts,
    list=_validate_shifts,
    dict=compose_validators(_validate_date_fields, _check_each),
)


def _join_single_key_maps(dates: Value, collector: ProblemCollector) -> Value:
    """Return a list of maps as one map, and any other value unchanged."""
    if isinstance(dates.data, list) and all(item.fields for item in dates.items):
        return dates.with_data({name: date for item in dates.items for name, date in item.fields.items()})
    return dates


def _check_names(dates: Value, collector: ProblemCollector) -> Value:
    """Report a malformed or reserved name, and a `from` that names no usable date."""
    for name, date in dates.fields.items():
        validate_identifier(date.with_data(name), collector)
        if name in STARTING_POINTS:
            report_bad_value(date, collector, "is the name of a starting point", "Choose another name.")
        start = date.get("from")
        if "each" in dates.get(start.text).fields:
            report_bad_value(start, collector, f"cannot be {quote_code(start.text)}, which is a list of dates")
        elif start.text and start.text not in STARTING_POINTS and start.text not in dates.fields:
            hint = f"Use another date of this file, or {format_list(STARTING_POINTS)}."
            hint = collector.suggest(start.text, [*STARTING_POINTS, *dates.fields], hint)
            report_bad_value(start, collector, f"cannot be {quote_code(start.text)}", hint)
    return dates


def _check_cycles(dates: Value, collector: ProblemCollector) -> Value:
    """Report each cycle of dates that are computed `from` one another."""
    walk_indexes: dict[str, int] = {}
    for walk_index, first_name in enumerate(dates.fields):
        name = first_name
        while name in dates.fields and name not in walk_indexes:
            walk_indexes[name] = walk_index
            name = dates.get(name, "from").text
        if walk_indexes.get(name) == walk_index:
            hint = "Start one of these dates from `scheduled_at`."
            report_bad_value(dates.get(name), collector, "is computed from itself, through `from`", hint)
    return dates


validate_dates = compose_validators(_join_single_key_maps, require_map_of(_validate_date), _check_names, _check_cycles)


def uses_business_days(date: Value) -> bool:
    """Return whether a shift or the `each` of `date` counts business days."""
    shifts = as_list(date.get("shift") if isinstance(date.data, dict) else date).items
    return any(_BUSINESS_DAY_PATTERN.search(amount.text) for amount in (*shifts, date.get("each")))

"""Parses the cron dialect that both engines use.

cronsim expands the fields. Its iterator is not used, because it follows Debian's cron, which moves a time that
daylight saving skips and combines the two day fields by another rule.
"""

from datetime import datetime
from functools import lru_cache

from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.schedules import CronTrigger, DateRule

from .time_zones import is_time_zone

EXPRESSIONS_BY_DESCRIPTOR = {
    "@hourly": "0 * * * *",
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
}
TIME_ZONE_PREFIXES = ("CRON_TZ=", "TZ=")
#: In the order of a six-field expression. The names are those of `CronSim`'s attributes.
RANGES_BY_FIELD = {
    "seconds": range(60),
    "minutes": range(60),
    "hours": range(24),
    "days": range(1, 32),
    "months": range(1, 13),
    "weekdays": range(7),
}
_UNRESTRICTED_TERM_PATTERN = compile_lazy_pattern(r"[*?](?:/0*1)?")


@lru_cache(maxsize=4_096)
def parse_cron(expression: str, *, allows_seconds: bool) -> CronTrigger | None:
    """Return the trigger of `expression`, or None if it is invalid.

    It is an optional time zone prefix, and then a descriptor or five fields. If `allows_seconds`, a sixth can
    come first.
    """
    words = expression.split()
    time_zone = None
    if words and words[0].startswith(TIME_ZONE_PREFIXES):
        name = words.pop(0).partition("=")[2]
        time_zone = None if name == "Local" else name or "UTC"  # Go's names for the server's zone and for UTC.
    words = EXPRESSIONS_BY_DESCRIPTOR.get(" ".join(words), " ".join(words)).split()
    if len(words) == len(RANGES_BY_FIELD) - 1:
        words.insert(0, "0")
    elif not allows_seconds:
        return None
    if time_zone and not is_time_zone(time_zone):
        return None
    try:
        fields = [_expand_field(name, text) for name, text in zip(RANGES_BY_FIELD, words, strict=True)]
    except ValueError:
        return None
    seconds, minutes, hours = (tuple(sorted(numbers)) for numbers in fields[:3])
    days, months, weekdays = fields[3:]
    day_terms = f"{words[3]},{words[5]}".split(",")
    accepts_either = not any(map(_UNRESTRICTED_TERM_PATTERN.fullmatch, day_terms))
    return CronTrigger(seconds, minutes, hours, DateRule(days, months, weekdays, accepts_either), time_zone)


def _expand_field(field_name: str, text: str) -> frozenset[int]:
    """Return the numbers that the field `text` lists. Empty terms are ignored. Raise `ValueError` if it is invalid."""
    return frozenset(number for term in set(text.split(",")) if term for number in _expand_term(field_name, term))


@lru_cache(maxsize=4_096)
def _expand_term(field_name: str, term: str) -> frozenset[int]:
    from cronsim import CronSim, CronSimError

    field_range = RANGES_BY_FIELD[field_name]
    bounds, slash, step = term.partition("/")
    # Open ranges get an explicit end, because cronsim's weekdays end at 7, a second Sunday.
    if bounds in ("*", "?"):
        bounds = f"{field_range[0]}-{field_range[-1]}"
    elif slash and "-" not in bounds:
        bounds = f"{bounds}-{field_range[-1]}"
    expression = " ".join(f"{bounds}{slash}{step}" if name == field_name else "*" for name in RANGES_BY_FIELD)
    try:
        numbers = frozenset(getattr(CronSim(expression, datetime.min), field_name))
    except CronSimError as error:
        raise ValueError(f"Invalid term {term!r} in the {field_name} field.") from error
    if not numbers.issubset(field_range):  # Weekday 7, and cronsim's `L` and `#`.
        raise ValueError(f"Term {term!r} is outside the range of the {field_name} field.")
    return numbers

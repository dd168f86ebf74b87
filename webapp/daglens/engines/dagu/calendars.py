"""Business calendars: the built-in `weekdays`, and the files in `calendars/`.

A file that is not understood in full gives no calendar, so that no wrong time is shown.
"""

import posixpath
from collections.abc import Iterator, Mapping
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from daglens.resolver.generic_yaml import GenericYamlReader
from daglens.resolver.limits import LimitError, SoftLimitExceeded
from daglens.resolver.model import Workflow
from daglens.resolver.problems import ProblemCollector, filter_errors
from daglens.resolver.schedules import BusinessCalendar
from daglens.resolver.sources import Source
from daglens.resolver.values import Span, Value

_WEEKDAYS = BusinessCalendar("weekdays")
_WEEKDAY_NAMES = "sunday monday tuesday wednesday thursday friday saturday".split()
_WEEKDAYS_BY_NAME = {name[:length]: index for index, name in enumerate(_WEEKDAY_NAMES) for length in (3, None)}
_MAX_FILE_LENGTH = 100_000
_MAX_INCLUDED_CALENDARS = 20


class CalendarError(Exception):
    """A calendar file is not understood. `reason` is a sentence that quotes nothing from the file."""

    def __init__(self, reason: str, span: Span | None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.span = span


class _CalendarFile(NamedTuple):
    """The dates that one file lists itself, and the names of the calendars that it includes."""

    calendar: BusinessCalendar
    included_names: tuple[str, ...] = ()


def find_calendar(name: str, workflow: Workflow, sources: Mapping[str, Source]) -> BusinessCalendar | None:
    """Return the calendar `name` of `workflow`, with those that it includes. Return None if one of them is unknown."""
    results = list(_iter_calendar_files(name, workflow, sources))
    calendars = tuple(result.calendar for result in results if isinstance(result, _CalendarFile))
    return _merge_calendars(calendars) if len(calendars) == len(results) else None


def list_calendar_errors(name: str, workflow: Workflow, sources: Mapping[str, Source]) -> list[CalendarError]:
    """Return an error for each file of the calendar `name`, and of those that it includes, that is not understood."""
    return [result for result in _iter_calendar_files(name, workflow, sources) if isinstance(result, CalendarError)]


def _iter_calendar_files(
    name: str, workflow: Workflow, sources: Mapping[str, Source]
) -> Iterator[_CalendarFile | CalendarError | None]:
    """Yield the result for the calendar `name` and for each that it includes. None stands for a missing file."""
    names = [name]
    for calendar_name in names:  # Grows with each new `include`.
        if len(names) > _MAX_INCLUDED_CALENDARS:
            yield None
            return
        result = _find_calendar_file(calendar_name, workflow, sources)
        yield result
        if isinstance(result, _CalendarFile):
            names += [included_name for included_name in result.included_names if included_name not in names]


@lru_cache(maxsize=64)
def _merge_calendars(calendars: tuple[BusinessCalendar, ...]) -> BusinessCalendar:
    """Return the first of `calendars` with the listed dates of all of them, and the earliest `last_date`."""
    return calendars[0]._replace(
        holidays=frozenset().union(*(calendar.holidays for calendar in calendars)),
        extra_days=frozenset().union(*(calendar.extra_days for calendar in calendars)),
        last_date=min(calendar.last_date for calendar in calendars),
    )


def _find_calendar_file(
    name: str, workflow: Workflow, sources: Mapping[str, Source]
) -> _CalendarFile | CalendarError | None:
    if name == _WEEKDAYS.name:
        return _CalendarFile(_WEEKDAYS)
    for directory in _iter_search_directories(workflow):
        if source := sources.get(posixpath.join(directory, "calendars", f"{name}.yaml")):
            return _parse_calendar_file(name, source.path, source.text)
    return None


def _iter_search_directories(workflow: Workflow) -> Iterator[str]:
    """Yield the directory of the base file, where Dagu looks, and then those above the workflow's file."""
    yield from map(posixpath.dirname, workflow.bases[:1])
    components = workflow.file.split("/")
    yield from ("/".join(components[:length]) for length in reversed(range(len(components))))


@lru_cache(maxsize=64)
def _parse_calendar_file(name: str, path: str, text: str) -> _CalendarFile | CalendarError:
    """Return the calendar in the file `path` with `text`, or the first reason why it is not understood."""
    try:
        root = _read_root(Source(path, text))
        weekdays = frozenset(map(_parse_weekday, _list_entries(root.get("weekdays"))))
        calendar = BusinessCalendar(
            name,
            weekdays or _WEEKDAYS.weekdays,
            frozenset(map(_parse_date, _list_entries(root.get("holidays")))),
            frozenset(map(_parse_date, _list_entries(root.get("extra_business_days")))),
            _parse_date(root.get("through")) if root.get("through").data else date.max,
        )
        return _CalendarFile(calendar, tuple(dict.fromkeys(map(_parse_name, _list_entries(root.get("include"))))))
    except CalendarError as error:
        return error.with_traceback(None)


def _read_root(source: Source) -> Value:
    """Return the root map of `source`. Raise `CalendarError`."""
    collector = ProblemCollector()
    try:
        documents = GenericYamlReader(source, collector).read() if len(source.text) <= _MAX_FILE_LENGTH else None
    except (LimitError, SoftLimitExceeded):
        documents = None
    if documents is None:
        raise CalendarError("It is too large.", Span.from_position(source.path))
    for error in filter_errors(collector.problems):
        raise CalendarError("It has a syntax error.", error.span)
    root = documents[0].root if documents else None
    if root is None or not isinstance(root.data, dict):
        raise CalendarError("It must be a map.", Span.from_position(source.path))
    return root


def _list_entries(value: Value) -> list[Value]:
    """Return `value` if it is a scalar, a list's items, or a map's keys. An item can be a map with a `date`."""
    if value.fields:
        return [field.with_data(key) for key, field in value.fields.items()]
    return [item.fields.get("date", item) for item in value.items] or ([value] if value.data else [])


def _parse_date(value: Value) -> date:
    try:
        return date.fromisoformat(value.text.strip())
    except ValueError:
        raise CalendarError("A date must be written as `2030-12-25`.", value.origin.span) from None


def _parse_weekday(value: Value) -> int:
    weekday = _WEEKDAYS_BY_NAME.get(value.text.strip().lower())
    if weekday is None:
        raise CalendarError("A weekday must be a name such as `mon`.", value.origin.span)
    return weekday


def _parse_name(value: Value) -> str:
    if not value.text.strip():
        raise CalendarError("`include` must list the names of calendars.", value.origin.span)
    return value.text.strip()

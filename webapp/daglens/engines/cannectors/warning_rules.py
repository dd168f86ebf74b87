"""Warnings for settings that load, but then fail in `cannectors validate` or `run`, or have an unexpected effect."""

import re
from collections.abc import Collection

from daglens.analysis.schedule.cron import TIME_ZONE_PREFIXES
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.values import Fields, Value

from .placeholders import VARIABLE_PATTERN, find_template_error

#: The start of the shell syntax `${NAME:-fallback}` or `${NAME-fallback}`.
_VARIABLE_FALLBACK_PATTERN = re.compile(r"\$\{[A-Z_][A-Z0-9_]*+:?-")


def check_placeholders(settings: Fields, collector: ProblemCollector) -> None:
    """Warn about invalid templates and variable fallbacks in the strings of `settings`, at any depth.

    Skip built-in values, and values for which `collector` already has a problem.
    """
    reported_spans = {problem.span for problem in collector.problems}
    for setting in settings.values():
        for value in setting.walk():
            if "{" in value.text and value.error_span is not None and value.error_span not in reported_spans:
                _check_string_placeholders(value, collector)


def _check_string_placeholders(value: Value, collector: ProblemCollector) -> None:
    """Warn if `value` has a template syntax error or a `${NAME:-fallback}` variable."""
    if error := find_template_error(value.text):
        message = f"`cannectors validate` reads this as a template, and it has {error}."
        collector.add_warning("bad-template", value, message, "Complete the tag, or put a space between the braces.")
    if _VARIABLE_FALLBACK_PATTERN.search(value.text):
        message = "A variable cannot have a fallback, so `${NAME:-…}` is used literally."
        collector.add_warning("literal-variable", value, message, "Write `${NAME}`, and set the variable.")


def check_schedule(schedule: Value, collector: ProblemCollector) -> None:
    """Warn unless `schedule` has 5 or 6 cron fields.

    Skip a descriptor such as `@every 15m`, a schedule with a variable, and one that already has a problem.
    """
    cron_fields = [field for field in schedule.text.split() if not field.startswith(TIME_ZONE_PREFIXES)]
    if not cron_fields or cron_fields[0].startswith("@") or VARIABLE_PATTERN.search(schedule.text):
        return
    is_reported = any(problem.span == schedule.error_span for problem in collector.problems)
    if not is_reported and len(cron_fields) not in (5, 6):
        message = "`schedule` does not have 5 or 6 cron fields, so `cannectors run` exits immediately."
        collector.add_warning("bad-schedule", schedule, message, "Write it like `*/15 * * * *` or `@every 15m`.")


def check_item_name(item_name: Value, enclosing_item_names: Collection[str], collector: ProblemCollector) -> None:
    """Warn if a loop's `item_name` is one of `enclosing_item_names`."""
    if item_name.text and item_name.text in enclosing_item_names:
        message = "An enclosing loop has the same `itemName`, so this loop fails when a record reaches it."
        collector.add_warning("item-name", item_name, message, "Rename one of them.")

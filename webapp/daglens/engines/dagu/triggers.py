"""Validators for the root keys that start runs without a schedule: `watch` and `restart_policy`."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import compose_validators, report_bad_value, require_predicate, validate_non_blank
from daglens.resolver.values import ABSENT, Fields, Value

from .go_format import parse_go_duration
from .validators import build_block_validator, fill_defaults, require_keyword, validate_trimmed_text

#: The root keys that a service cannot have, and does not inherit.
SERVICE_EXCLUDED_KEYS = ("schedule", "schedule.stop", "schedule.restart", "retry_policy")
_SERVICE_POLICIES = ("always", "unless-stopped")
#: Go's glob syntax: literal characters, escapes and closed character classes.
_GLOB_PATTERN = compile_lazy_pattern(r"(?>[^\[\\]|\\.|\[(?>[^\]\\]|\\.)++\])*+")


def _validate_interval(interval: Value, collector: ProblemCollector) -> Value:
    if interval.text and (parse_go_duration(interval.text) or 0) < 1:
        hint = "Write `30s`, `5m` or `24h`. There is no unit for days."
        report_bad_value(interval, collector, "must be a duration of at least one second", hint)
    return interval


_validate_glob = require_predicate(lambda glob: _GLOB_PATTERN.fullmatch(glob.text), "is not a valid glob pattern")
validate_watch = compose_validators(
    build_block_validator(
        {
            "path": validate_non_blank,
            "pattern": compose_validators(validate_trimmed_text, _validate_glob),
            "interval": compose_validators(validate_trimmed_text, _validate_interval),
        },
        required=["path"],
    ),
    fill_defaults(interval="10s"),
)
validate_restart_policy = require_keyword("no", *_SERVICE_POLICIES, blank_default="no")


def is_service(settings: Fields) -> bool:
    """Return whether the root `settings` make Dagu start the workflow again whenever it ends."""
    return settings.get("restart_policy", ABSENT).text in _SERVICE_POLICIES

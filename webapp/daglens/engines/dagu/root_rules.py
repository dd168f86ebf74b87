"""Constraints between a workflow's root settings, most of which hold only after the base file is merged."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import report_bad_value
from daglens.resolver.values import ABSENT, Fields, Value

from .dates import uses_business_days
from .declared_params import DeclaredParams
from .profiles import Profile
from .root import DocumentRoot
from .schedule import is_cron_start
from .triggers import SERVICE_EXCLUDED_KEYS, is_service
from .validators import REFERENCE_PATTERN, check_exclusive_keys, filter_non_empty
from .workspaces import has_workspace_label

_INVALID_QUEUE_PATTERN = compile_lazy_pattern(r"\A\.\.?\Z|[/\\\x00-\x1f\x7f-\x9f]|\$\{")
_PARAM_REFERENCE_PATTERN = compile_lazy_pattern(r"\$\{params\.([^{}]++)\}")
_CALENDAR_HINT = "Set `calendar`, for example to the built-in `weekdays`."


def check_base_settings(settings: Fields, collector: ProblemCollector) -> None:
    """Report the root `settings` that a base file cannot have."""
    hint = "Set it in each workflow that needs it."
    if "sandbox" in settings:
        report_bad_value(settings["sandbox"], collector, "cannot be set in a base file", hint)
    if is_service(settings):
        report_bad_value(settings["restart_policy"], collector, "can only be `no` in a base file", hint)


def check_workflow_settings(
    settings: Fields, roots: list[DocumentRoot], profile: Profile, collector: ProblemCollector
) -> None:
    """Check the merged `settings`. `roots` are the workflow's root, then that of its base file if it has one."""
    non_empty_settings = filter_non_empty(settings)
    if "node" in non_empty_settings:
        conflicting_keys = ["ssh", "container", "worker_selector", "worker_selector.local"]
        check_exclusive_keys(non_empty_settings, "node", conflicting_keys, collector, "The node gives the connection.")
        if has_workspace_label(settings):
            report_bad_value(settings["node"], collector, "cannot be set in a workflow with a `workspace` label")
    check_exclusive_keys(settings, "sandbox", ["container"], collector)
    if is_service(roots[0].settings):
        _check_service(settings, roots[0].settings, collector)
    starts = settings.get("schedule", ABSENT).items
    _check_calendars(settings, starts, collector)
    queue = settings.get("queue", ABSENT) if profile.checks_queue_names else ABSENT
    start_params = [start.get("params") for start in starts if start.get("params").data]
    if queue.text or start_params:
        declared_params = DeclaredParams.from_roots(roots)
        _check_queue(queue, declared_params, collector)
        for name, value in (entry for params in start_params for entry in params.fields.items()):
            if declared_params.check_name(name, value, collector):
                declared_params.check_value(name, value, profile, collector)


def _check_service(settings: Fields, own_settings: Fields, collector: ProblemCollector) -> None:
    """Require a wait between the runs of a service, and no other way of starting it."""
    hint = "A service is started again whenever it ends."
    check_exclusive_keys(filter_non_empty(own_settings), "restart_policy", SERVICE_EXCLUDED_KEYS, collector, hint)
    wait_seconds = settings.get("restart_wait_sec", ABSENT).data or 0
    if isinstance(wait_seconds, int) and wait_seconds < 1:
        rule = "needs a `restart_wait_sec` of at least 1"
        report_bad_value(settings["restart_policy"], collector, rule, "Add the seconds to wait between two runs.")


def _check_calendars(settings: Fields, starts: list[Value], collector: ProblemCollector) -> None:
    """Report the schedule entries and dates that count business days without a calendar."""
    root_calendar = settings.get("calendar", ABSENT).text

    def has_calendar(start: Value) -> bool:
        return (start.get("calendar").text or root_calendar) not in ("", "none")

    for start in starts:
        if "business_days" in start.fields and not has_calendar(start):
            report_bad_value(start.get("business_days"), collector, "needs a calendar", _CALENDAR_HINT)
    if "dates" in settings and not all(map(has_calendar, list(filter(is_cron_start, starts)) or [ABSENT])):
        for date in filter(uses_business_days, settings["dates"].fields.values()):
            rule = "counts business days, so each scheduled start needs a calendar"
            report_bad_value(date, collector, rule, _CALENDAR_HINT)


def _check_queue(queue: Value, declared_params: DeclaredParams, collector: ProblemCollector) -> None:
    """Check a literal `queue` as a directory name, and otherwise the parameters that it refers to."""
    if REFERENCE_PATTERN.search(queue.text):
        for name in _PARAM_REFERENCE_PATTERN.findall(queue.text):
            declared_params.check_name(name.strip(), queue, collector)
    elif _INVALID_QUEUE_PATTERN.search(queue.text):
        report_bad_value(queue, collector, "is not a valid name", "Write it without slashes, and not as `.` or `..`.")

"""The differences between two releases that change what a workflow does, although none of its values changes."""

import re
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Fields, Value, get_value_at

from .discovery import find_reserved_directory, is_test_file
from .engine import get_profile
from .environment import iter_outer_variable_names
from .executors import LOCAL_EXECUTOR_TYPES
from .patterns import NUMERIC_PREFIX
from .references import iter_command_substitutions
from .route_outcomes import find_route_dependants
from .runtime_behavior import RuntimeBehavior

_RELATIVE_PATH = re.compile(r"(?<![\w./$}-])\.\.?/")


class Behavior(NamedTuple):
    """What one release does: a few words for a diff, and a sentence without its subject."""

    state: str
    predicate: str


class BehaviorDifference(NamedTuple):
    """One way in which releases differ at run time. It is reported at the panel row `field`.

    A release has the behaviour `enabled` if `is_enabled` is true for it, and otherwise `disabled`. `find_affected`
    gets the workflow as the first kind loads it, and yields its affected steps, or None for the whole workflow.
    """

    field: str
    is_enabled: Callable[[RuntimeBehavior], object]
    find_affected: Callable[[Workflow], Iterable[Step | None]]
    enabled: Behavior
    disabled: Behavior

    def get_behavior(self, runtime: RuntimeBehavior) -> Behavior:
        """Return the behaviour of a release with `runtime`."""
        return self.enabled if self.is_enabled(runtime) else self.disabled


def _has_retry_limit(values: Fields) -> bool:
    return bool(get_value_at(values, "retry_policy", "limit").data)


def _iter_retried_handlers(workflow: Workflow) -> Iterator[Step]:
    return (handler for handler in workflow.handlers.values() if _has_retry_limit(handler.values))


def _iter_handlers_with_env(workflow: Workflow) -> Iterator[Step]:
    return (handler for handler in workflow.handlers.values() if handler.values.get("env", ABSENT).items)


def _iter_deferred_handlers(workflow: Workflow) -> Iterator[Step]:
    if "failure" in workflow.handlers and _has_retry_limit(workflow.values):
        yield workflow.handlers["failure"]


def _iter_handlers_after_timeout(workflow: Workflow) -> Iterator[Step]:
    if workflow.values.get("timeout_sec", ABSENT).data:
        yield from (workflow.handlers[event] for event in ("failure", "abort", "exit") if event in workflow.handlers)


def _iter_bodies_with_outer_variables(workflow: Workflow) -> Iterator[Step]:
    """Yield the body steps that get a variable from outside their loop, and have its name in one of their strings."""
    for step in workflow.walk():
        if step.depth:
            texts = (node.text for value in step.values.values() for node in value.walk())
            words = {word for text in texts for word in re.findall(r"\w+", text)}
            if not words.isdisjoint(iter_outer_variable_names(get_profile(workflow), workflow, step)):
                yield step


def _iter_values(workflow: Workflow) -> Iterator[tuple[Step | None, Fields]]:
    yield None, workflow.values
    yield from ((step, step.values) for step in workflow.walk())


def _iter_numeric_comparers(workflow: Workflow) -> Iterator[Step | None]:
    """Yield each step, or None for the root, that has a `num:` pattern."""
    for step, values in _iter_values(workflow):
        checks: list[Value] = [*values.get("preconditions", ABSENT).items, values.get("repeat_policy", ABSENT)]
        patterns = [*(check.get("expected").text for check in checks), *values.get("routes", ABSENT).fields]
        if any(pattern.startswith(NUMERIC_PREFIX) for pattern in patterns):
            yield step


def _iter_command_substituters(workflow: Workflow) -> Iterator[Step | None]:
    for step, values in _iter_values(workflow):
        if any(iter_command_substitutions("env", values.get("env", ABSENT))):
            yield step


def _iter_repeats_with_timeout(workflow: Workflow) -> Iterator[Step]:
    for step in workflow.steps:
        if step.values.get("repeat_policy", ABSENT).data and step.values.get("timeout_sec", ABSENT).data:
            yield step


def _iter_relative_path_users(workflow: Workflow) -> Iterator[Step]:
    """Yield the local steps that have no working directory, and a `./` or `../` path in their code."""
    for step in workflow.walk():
        is_local = step.values.get("type", ABSENT).text in LOCAL_EXECUTOR_TYPES
        if is_local and not (step.get_effective_value("working_dir") or ABSENT).data:
            code = (node.text for key in ("command", "script", "exec") for node in step.values.get(key, ABSENT).walk())
            if any(map(_RELATIVE_PATH.search, code)):
                yield step


def _iter_unlisted_workflow(workflow: Workflow) -> Iterator[None]:
    runtime = get_profile(workflow).runtime
    is_unlisted = is_test_file(workflow.file, runtime) or find_reserved_directory(workflow.file, runtime)
    if is_unlisted and workflow.id == workflow.file:
        yield None


#: By the subject under which a diff reports each.
BEHAVIOR_DIFFERENCES = {
    "when another route is chosen": BehaviorDifference(
        "depends",
        attrgetter("skips_route_dependants"),
        lambda workflow: find_route_dependants(workflow).branch_steps,
        Behavior("skipped", "skips the steps behind a route that is not chosen"),
        Behavior("runs", "skips only the route's own targets"),
    ),
    "when no route matches": BehaviorDifference(
        "depends",
        attrgetter("skips_route_dependants"),
        lambda workflow: find_route_dependants(workflow).join_steps,
        Behavior("skipped", "skips a step that joins a router's branches if no route matches"),
        Behavior("runs", "runs the join whatever the router's value"),
    ),
    "handler retries": BehaviorDifference(
        "retry_policy",
        attrgetter("retries_handlers"),
        _iter_retried_handlers,
        Behavior("applied", "retries a handler by its `retry_policy`"),
        Behavior("ignored", "runs a handler once"),
    ),
    "handler env": BehaviorDifference(
        "env",
        attrgetter("applies_handler_env"),
        _iter_handlers_with_env,
        Behavior("applied", "gives a handler its own `env`"),
        Behavior("ignored", "ignores a handler's `env`"),
    ),
    "while the run has retries left": BehaviorDifference(
        "retry_policy",
        attrgetter("defers_failure_handler"),
        _iter_deferred_handlers,
        Behavior("waits", "runs the `failure` handler only after the last attempt of a run"),
        Behavior("runs", "runs the `failure` handler after each failed attempt of a run"),
    ),
    "after the workflow's timeout": BehaviorDifference(
        "timeout_sec",
        attrgetter("runs_handlers_after_timeout"),
        _iter_handlers_after_timeout,
        Behavior("runs", "runs the handlers of a run that timed out"),
        Behavior("fails", "fails the handlers of a run that timed out, without running them"),
    ),
    "variables from outside the loop": BehaviorDifference(
        "env",
        attrgetter("passes_variables_to_bodies"),
        _iter_bodies_with_outer_variables,
        Behavior("set", "gives a `foreach` body earlier outputs and the loop's `env`"),
        Behavior("empty", "gives a `foreach` body neither earlier outputs nor the loop's `env`"),
    ),
    "num: patterns": BehaviorDifference(
        "preconditions",
        attrgetter("compares_numbers"),
        _iter_numeric_comparers,
        Behavior("numbers", "compares numbers for a `num:` pattern, and fails on any other value"),
        Behavior("text", "compares a `num:` pattern as plain text"),
    ),
    "command substitution": BehaviorDifference(
        "env",
        attrgetter("runs_env_commands"),
        _iter_command_substituters,
        Behavior("run", "runs backticks in `env`"),
        Behavior("kept as text", "keeps backticks as text in `env`"),
    ),
    "after an attempt times out": BehaviorDifference(
        "repeat_policy",
        attrgetter("repeats_after_timeout"),
        _iter_repeats_with_timeout,
        Behavior("may repeat", "applies `repeat_policy` after a timeout"),
        Behavior("fails", "ends a repeating step at its first timeout"),
    ),
    "relative paths start at": BehaviorDifference(
        "working_dir",
        attrgetter("uses_temporary_working_dir"),
        _iter_relative_path_users,
        Behavior("a temporary directory", "runs a step without `working_dir` in a new directory for each run"),
        Behavior("the file's directory", "runs a step without `working_dir` in its file's directory"),
    ),
    "file discovery": BehaviorDifference(
        "schedule",
        attrgetter("test_file_suffixes"),
        _iter_unlisted_workflow,
        Behavior("not scheduled", "neither lists nor schedules `*.test.yaml` files, or those in `skills/` and `a2a/`"),
        Behavior("scheduled", "gives no special meaning to these paths"),
    ),
}

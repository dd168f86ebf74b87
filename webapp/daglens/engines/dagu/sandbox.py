"""Validates `sandbox`, which runs local commands and coding agents apart from the host."""

from collections.abc import Iterable

from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import (
    accept_any,
    compose_validators,
    require_list_of,
    require_pattern,
    require_predicate,
    require_range,
    validate_non_blank,
    validate_text,
)
from daglens.resolver.values import ABSENT, Fields, Value

from .credentials import validate_connection_name
from .edges import StepProblemScope
from .validators import (
    REFERENCE_PATTERN,
    assign_validator,
    build_block_validator,
    dispatch_by_type,
    validate_strict_integer,
)


def _validate_name(name: Value, collector: ProblemCollector) -> Value:
    return name if REFERENCE_PATTERN.search(name.text) else validate_connection_name(name, collector)


_validate_settings = build_block_validator(
    {
        **assign_validator("image setup", validate_non_blank),
        "name": _validate_name,
        **assign_validator("exclude network", require_list_of(validate_text)),
        "cpus": compose_validators(validate_strict_integer, require_range(1)),
        **assign_validator(
            "memory disk", require_pattern(r"[1-9][0-9]*[MG]iB", "must be a size", "Write `512MiB` or `4GiB`.")
        ),
    },
    case_sensitive=True,
)
validate_step_sandbox = dispatch_by_type(
    "`true`, a map or the name of a sandbox", bool=accept_any, str=validate_non_blank, dict=_validate_settings
)
validate_root_sandbox = compose_validators(
    validate_step_sandbox,
    require_predicate(lambda sandbox: sandbox.data is not False, "can be `false` only on a step"),
)


def check_sandbox_names(settings: Fields, steps: Iterable[Step], collector: ProblemCollector) -> None:
    """Report each `sandbox` string in the root `settings` or in `steps` that is the `name` of no sandbox map."""
    root_sandbox = settings.get("sandbox", ABSENT)
    sandboxes = {step: step.values["sandbox"] for step in steps if "sandbox" in step.values}
    names = {sandbox.get("name").text: None for sandbox in (root_sandbox, *sandboxes.values())}

    def check_name(sandbox: Value) -> None:
        if sandbox.text and sandbox.text not in names:
            message = f"No sandbox in this workflow is called {quote_code(sandbox.text)}."
            hint = collector.suggest(sandbox.text, names, "Describe it once, as a map with this `name`.")
            collector.add_error("bad-value", sandbox, message, hint)

    check_name(root_sandbox)
    for step, sandbox in sandboxes.items():
        with StepProblemScope(step, collector):
            check_name(sandbox)

"""The constraints on `nodes`, `sandbox` and `identity`, which decide where and as whom a step runs."""

from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import report_bad_value
from daglens.resolver.values import ABSENT, Fields, get_value_at

from .edges import StepProblemScope
from .executors import LOCAL_EXECUTOR_TYPES
from .validators import check_exclusive_keys, filter_non_empty
from .workspaces import has_workspace_label

_PLACEMENT_KEYS = frozenset({"nodes", "sandbox", "identity"})
_SUBWORKFLOW_TYPES = ("dag", "subworkflow", "nodes")
_NODES_EXCLUDED_KEYS = ("parallel", "foreach", "worker_selector", "container", "shell_packages", "repeat_policy")


def takes_sandbox(values: Fields) -> bool:
    """Return whether a step with `values` can run in a sandbox."""
    return _has_type(values, "harness") and not values.get("nodes", ABSENT).data


def takes_identity(values: Fields) -> bool:
    """Return whether a step with `values` can be given an identity."""
    if values.get("nodes", ABSENT).data or get_value_at(values, "container", "exec").data:
        return False
    return _has_type(values, "docker", "container", "harness", "s3")


def _has_type(values: Fields, *other_types: str) -> bool:
    """Return whether the step is a local command, or has one of `other_types`."""
    type_name = values.get("type", ABSENT).text
    return "human_task" not in values and (type_name in LOCAL_EXECUTOR_TYPES or type_name in other_types)


def check_placement(step: Step, settings: Fields, collector: ProblemCollector, *, is_in_body: bool) -> None:
    """Check the placement keys of `step` against its other keys and the merged root `settings`."""
    if _PLACEMENT_KEYS.isdisjoint(step.values) and _PLACEMENT_KEYS.isdisjoint(settings):
        return
    values = filter_non_empty(step.values)
    with StepProblemScope(step, collector):
        if "nodes" in values:
            _check_nodes(values, settings, collector, is_in_body=is_in_body)
        _check_sandbox(step.values, settings, collector)
        _check_identity(step, settings, collector, is_in_body=is_in_body)


def _check_nodes(values: Fields, settings: Fields, collector: ProblemCollector, *, is_in_body: bool) -> None:
    """Check the `nodes` of a step, whose `values` are the non-empty ones."""
    nodes = values["nodes"]
    check_exclusive_keys(values, "nodes", _NODES_EXCLUDED_KEYS, collector)
    check_exclusive_keys(values.get("with", ABSENT).fields | values, "nodes", ["host", "ip"], collector)
    is_call = values.get("type", ABSENT).text in _SUBWORKFLOW_TYPES
    if not (is_call or _has_type(values, "ssh", "sftp")) and values.keys().isdisjoint(_NODES_EXCLUDED_KEYS):
        report_bad_value(nodes, collector, "works only on a local command, `ssh.run`, `sftp.*` and `dag.run`")
    elif is_in_body and not is_call:
        report_bad_value(nodes, collector, "works only on `dag.run` inside a `foreach`")
    destination = get_value_at(values, "with", "destination")
    if get_value_at(values, "with", "direction").text == "download" and "${node.name}" not in destination.text:
        rule = "needs `${node.name}` in the `destination` of a download, or all nodes would write one file"
        report_bad_value(nodes, collector, rule)
    if has_workspace_label(settings):
        report_bad_value(nodes, collector, "cannot be used in a workflow with a `workspace` label")
    if settings.get("node", ABSENT).data:
        report_bad_value(nodes, collector, "cannot be used in a workflow with `node: required`")


def _check_sandbox(values: Fields, settings: Fields, collector: ProblemCollector) -> None:
    """Report a `sandbox` on a step that cannot have one, and a container under the root `sandbox`."""
    sandbox = values.get("sandbox", ABSENT)
    container = values.get("container", ABSENT)
    if sandbox.data and (container.data or "container" in settings):
        report_bad_value(sandbox, collector, "cannot be used together with a `container`")
    elif sandbox.data and not takes_sandbox(values):
        report_bad_value(sandbox, collector, "works only on a local command or a coding agent, without `nodes`")
    elif container.data and "sandbox" in settings and sandbox.data is not False:
        rule = "cannot be used under the workflow's `sandbox`"
        report_bad_value(container, collector, rule, "Add `sandbox: false` to this step.")


def _check_identity(step: Step, settings: Fields, collector: ProblemCollector, *, is_in_body: bool) -> None:
    """Report an `identity` on a step that cannot have one, and a loop whose body would miss the root's."""
    identity = step.values.get("identity", ABSENT)
    if identity.data is not None and is_in_body:
        report_bad_value(identity, collector, "cannot be set inside a `foreach`", "Set `identity: false` on the loop.")
    elif identity.data and not takes_identity(step.values):
        rule = "works only on a local command, a new container, a coding agent or an `s3` step, without `nodes`"
        report_bad_value(identity, collector, rule)
    elif settings.get("identity", ABSENT).data and identity.data is None and not is_in_body and _runs_commands(step):
        message = f"The body of {quote_code(step.name)} cannot get the workflow's `identity`."
        hint = "Add `identity: false` to this step, or move the body to a workflow and call that."
        collector.add_error("conflict", step.values["foreach"], message, hint)


def _runs_commands(loop: Step) -> bool:
    """Return whether the body of `loop` has, at any depth, a step that would otherwise get an identity."""
    return any(_has_type(step.values, "docker", "container", "s3") or _runs_commands(step) for step in loop.body)

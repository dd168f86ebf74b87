"""Constraints between the keys of a step: those that require or exclude one another."""

from daglens.resolver.validators import report_bad_value, report_missing_key
from daglens.resolver.values import ABSENT, Fields, Value

from .executors import infer_executor_type
from .parallel import FAN_OUT_KEYS
from .step_builder import StepBuilder
from .step_context import StepCheckContext
from .validators import check_exclusive_keys


def check_key_constraints(context: StepCheckContext, builder: StepBuilder, *, is_top_level: bool) -> None:
    """Report the step's keys that conflict with, or lack, another step key or a root setting.

    `is_top_level` is false for a handler and for a step in a `foreach` body.
    """
    collector = context.collector
    scope = context.scope
    non_empty_values = {key: value for key, value in context.values.items() if value.data}
    if "exec" in non_empty_values:
        check_exclusive_keys(non_empty_values, "exec", ["command", "script", "shell", "shell_packages"], collector)
    if "foreach" in non_empty_values:
        check_exclusive_keys(non_empty_values, "foreach", ["call", "parallel", "type"], collector)
    if "parallel" in non_empty_values and "call" not in non_empty_values:
        hint = "Add `call`, or use `action: dag.run`."
        report_bad_value(context.get("parallel"), collector, "needs a workflow to call", hint)
    if context.values.get("approval", ABSENT).data is not None and scope.get_setting("worker_selector").data:
        rule = "cannot be used in a workflow that has a `worker_selector`"
        report_bad_value(context.get("approval"), collector, rule)
    if "pass_env" in context.values:
        _check_pass_env(context)
    if "fail_on" in non_empty_values and context.get("fail_on", "output").data:
        _check_output_is_own(context, non_empty_values)
    if "stdout" in non_empty_values and "stderr" in non_empty_values:
        _check_streams_differ(context)
    if "artifacts" in scope.settings and scope.get_setting("artifacts", "enabled").data is False:
        _reject_artifact_uses(context, builder)
    for key in ("inputs", "outputs"):
        if key in non_empty_values and "human_task" not in non_empty_values:
            _check_declarations(context, non_empty_values[key], is_top_level=is_top_level)


def _check_pass_env(context: StepCheckContext) -> None:
    """Report `pass_env`, even `false`, on a step that does not run a child workflow itself."""
    pass_env = context.get("pass_env")
    if pass_env.data is not None and (not context.get("call").data or context.get("type").text == "dag_enqueue"):
        report_bad_value(pass_env, context.collector, "works only on `dag.run` or `call`")


def _check_output_is_own(context: StepCheckContext, non_empty_values: Fields) -> None:
    """Report `fail_on.output` on a step whose output is only a summary of its child runs."""
    fan_out_keys = (*FAN_OUT_KEYS, "nodes") if "call" in non_empty_values else FAN_OUT_KEYS
    if not non_empty_values.keys().isdisjoint(fan_out_keys):
        rule = "cannot match the output of a step that fans out, which is only a summary"
        report_bad_value(context.get("fail_on", "output"), context.collector, rule, "Set it on the steps that it runs.")


def check_answer_schema(context: StepCheckContext) -> None:
    """Require an `output_schema` that a language model fills to be an object with properties."""
    schema = context.get("output_schema")
    if schema.data is not None and not (schema.get("type").data == "object" and schema.get("properties").data):
        report_bad_value(schema, context.collector, "needs `type: object` and at least one property")


def _check_streams_differ(context: StepCheckContext) -> None:
    """Report `stdout` and `stderr` that name the same file, or the same artifact."""
    stdout = context.get("stdout")
    stderr = context.get("stderr")
    if not stdout.text and not stderr.text:
        stdout = stdout.get("artifact")
        stderr = stderr.get("artifact")
    if stdout.text and stdout.text == stderr.text:
        hint = "Use `log_output: merged` instead."
        report_bad_value(context.get("stderr"), context.collector, "is the same file as `stdout`", hint)


def _reject_artifact_uses(context: StepCheckContext, builder: StepBuilder) -> None:
    """Report each use of artifacts by the step, in a workflow that disables them."""
    artifact_uses = [context.get("stdout", "artifact"), context.get("stderr", "artifact")]
    if builder.action.text.startswith("artifact."):
        artifact_uses.append(builder.action)
    for value in artifact_uses:
        if value.data:
            rule = "needs artifacts, which the workflow disables"
            report_bad_value(value, context.collector, rule, "Set `artifacts.enabled`.")


def _check_declarations(context: StepCheckContext, declarations: Value, *, is_top_level: bool) -> None:
    """Check that the step can have `declarations`, its `inputs` or `outputs`. An entry with `path` is restricted."""
    if not context.get("id").data:
        report_missing_key("id", declarations, context.collector, "A step with `inputs` or `outputs`")
    paths = [entry.get("path") for entry in declarations.items if entry.get("path").data]
    if not paths:
        return
    violated_rules = []
    if context.scope.workflow_type != "build":
        violated_rules.append("needs `type: build` at the workflow's root")
    if not is_top_level:
        violated_rules.append("cannot be declared in a handler or a `foreach`")
    if not _is_local_command(context):
        violated_rules.append("can only be declared by a plain local command")
    if declarations is context.get("outputs"):
        if len(paths) > 1:
            violated_rules.append("exceeds the limit of one path output per step")
        if context.get("continue_on", "mark_success").data:
            violated_rules.append("cannot be an output of a step with `mark_success`")
    for rule in violated_rules:
        report_bad_value(paths[-1], context.collector, rule)


def _is_local_command(context: StepCheckContext) -> bool:
    """Return whether the step runs a command on the local host. Runs before its executor type is inferred."""
    if context.get("call").data:
        return False
    executor_type = context.get("type")
    if executor_type.data:
        return executor_type.text in ("command", "shell")
    inferred_type = infer_executor_type(context.values, context.scope)
    return inferred_type is None or inferred_type.text in ("foreach", "noop")

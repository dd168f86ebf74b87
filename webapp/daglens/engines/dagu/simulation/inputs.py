"""The parts of a scenario that can matter for a workflow or a step, so that a form offers only those."""

from daglens.resolver.model import Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.simulation import StepInputs
from daglens.resolver.values import Fields, get_value_at

from ..edges import is_router
from ..env_model import VariableSource, iter_workflow_entries
from ..patterns import NUMERIC_PREFIX, REGEX_PREFIX
from .plan import get_output_variable, list_declared_outputs


def list_params(workflow: Workflow) -> Fields:
    """Return the default of each parameter of `workflow`, which is an empty string if it has none."""
    params = dict(iter_workflow_entries(workflow, [VariableSource.PARAMS]))
    for name, declaration in iter_workflow_entries(workflow, [VariableSource.DECLARED_PARAMS]):
        params.setdefault(name, declaration.derive_child(""))
    return params


def get_run_inputs(workflow: Workflow) -> StepInputs:
    """Return the parts of a scenario, besides its parameters, that can keep a run of `workflow` from starting."""
    preconditions = get_value_at(workflow.values, "preconditions").items
    is_command = (not item.get("expected").text or "eval" in item.fields for item in preconditions)
    return StepInputs(has_command_precondition=any(is_command))


def get_step_inputs(step: Step, secrets: Secrets) -> StepInputs:
    """Return the parts of a scenario that can change the result of `step` or of the steps after it."""
    if is_router(step):
        patterns = map(secrets.mask_text, get_value_at(step.values, "routes").fields)
        return StepInputs([pattern for pattern in patterns if not pattern.startswith((REGEX_PREFIX, NUMERIC_PREFIX))])
    has_output_patterns = any(get_value_at(step.values, key, "output").items for key in ("continue_on", "fail_on"))
    repeat_policy = get_value_at(step.values, "repeat_policy")
    return StepInputs(
        reads_stdout=has_output_patterns or bool(get_output_variable(step)),
        has_repeat_condition=bool(repeat_policy.get("condition").text) and not repeat_policy.get("expected").text,
        output_names=[secrets.mask_text(name) for name in list_declared_outputs(step)],
    )

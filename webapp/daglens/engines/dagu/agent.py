"""Rules for workflows of type `agent`, in which a language model selects the steps to run."""

from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import report_bad_value, report_missing_key
from daglens.resolver.values import Layer, Origin, make_engine_value

from .edges import override_continue_on
from .llm import AGENT_ONLY_KEYS
from .scope import DocumentScope

_GENERATED_STEP_NOTE = "added to every agent workflow"


def check_agent_keys(scope: DocumentScope, collector: ProblemCollector) -> None:
    """Report `tasks` and the agent-only keys of `llm` if the workflow's type is not `agent`."""
    if scope.workflow_type == "agent":
        return
    llm_settings = [scope.get_setting("llm", key) for key in AGENT_ONLY_KEYS]
    for setting in (scope.get_setting("tasks"), *llm_settings):
        if setting.data:
            rule = "is only valid in a workflow of type `agent`"
            report_bad_value(setting, collector, rule, "Add `type: agent`, or remove it.")


def add_agent_steps(steps: list[Step], scope: DocumentScope, collector: ProblemCollector) -> list[Step]:
    """Return `steps` followed by the two steps that Dagu adds to an agent workflow.

    Also report missing root keys, and modify each of `steps` to continue on failure.
    """
    is_present_by_key = {
        "llm": "llm" in scope.settings,
        "tasks": bool(scope.get_setting("tasks").data),
        "steps": bool(steps),
    }
    for key, is_present in is_present_by_key.items():
        if not is_present:
            report_missing_key(key, scope.get_setting("type"), collector, "A workflow of type `agent`")
    for step in steps:
        override_continue_on(step, "the agent decides what runs after a failure", failure=True, mark_success=False)
    return [*steps, *_build_generated_steps(scope)]


def _build_generated_steps(scope: DocumentScope) -> list[Step]:
    """Return the `__agent__` step, which runs the model, and the `ask_user` step, which prompts the user."""
    origin = Origin(Layer.ENGINE, note=_GENERATED_STEP_NOTE)
    agent_settings = {"description": "LLM agent", "type": "agent"}
    agent_values = make_engine_value(agent_settings, _GENERATED_STEP_NOTE).fields | {"llm": scope.get_setting("llm")}
    ask_user_settings = {
        "id": "ask_user",
        "description": "Question asked by the agent",
        "outputs": [{"name": "answer", "type": "string"}],
    }
    ask_user_values = make_engine_value(ask_user_settings, _GENERATED_STEP_NOTE).fields
    return [Step("__agent__", origin, "agent", agent_values), Step("ask_user", origin, "human.task", ask_user_values)]

"""Rules for steps that talk with a person: those with `chat`, `ask_user` or `conversation`."""

from itertools import pairwise

from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.topology import AncestorIndex
from daglens.resolver.validators import report_bad_value

from .edges import StepProblemScope
from .step_context import StepCheckContext
from .validators import check_exclusive_keys, filter_non_empty

_TURN_KEYS = ("chat", "ask_user")
_CONVERSATION_KEYS = (*_TURN_KEYS, "conversation")


def check_conversation_step(context: StepCheckContext, *, is_top_level: bool) -> None:
    """Check the keys of a chat or harness step that conflict with talking with a person."""
    values = filter_non_empty(context.values | context.get("llm").fields)
    key = next((key for key in _CONVERSATION_KEYS if key in values), None)
    if key is None:
        return
    collector = context.collector
    if not is_top_level:
        report_bad_value(values[key], collector, "cannot be set in a handler or a `foreach`")
    check_exclusive_keys(values | filter_non_empty(context.get("with").fields), key, ["fallback"], collector)
    check_exclusive_keys(values, "chat", ["ask_user"], collector)
    if key in _TURN_KEYS:
        check_exclusive_keys(values, key, ["repeat_policy", "output_schema"], collector)
    provider = context.get("with", "provider")
    capable_providers = ["claude", "codex"] if "agent_run" in context.values else ["claude"]
    if provider.text in context.scope.profile.harness_providers and provider.text not in capable_providers:
        report_bad_value(provider, collector, "cannot hold a conversation", f"Use {format_list(capable_providers)}.")


def check_conversation_order(steps: list[Step], ancestors: AncestorIndex, collector: ProblemCollector) -> None:
    """Report two of `steps` that name one conversation and could run at the same time."""
    steps_by_conversation: dict[str, list[Step]] = {}
    for step in steps:
        if "conversation" in step.values and (name := step.values["conversation"].text):
            steps_by_conversation.setdefault(name, []).append(step)
    for name, members in steps_by_conversation.items():
        # In a total order, each step has more ancestors than the one before it.
        for earlier, later in pairwise(sorted(members, key=ancestors.count_ancestors)):
            if not ancestors.is_ancestor(earlier, later):
                message = (
                    f"{quote_code(earlier.name)} and {quote_code(later.name)} share the conversation "
                    f"{quote_code(name)}, but could run at the same time."
                )
                with StepProblemScope(later, collector):
                    collector.add_error("conflict", later.values["conversation"], message, "Order them with `depends`.")

"""Rules for handing variables and secrets to one step: `pass_env`, and per-step `secrets`."""

import re
from collections.abc import Iterable, Mapping, Sequence

from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import report_bad_value
from daglens.resolver.values import ABSENT, Fields, Value

from .edges import StepProblemScope
from .evaluated_text import EvaluatedText, is_escaped, iter_evaluated_texts
from .validators import check_unique_names

_SECRET_RELATED_KEYS = frozenset({"secrets", "pass_env"})
#: `$X`, `${X}`, `${X:-...}` or `${env.X}`.
_VARIABLE_PATTERN = compile_lazy_pattern(r"\$(?:\{\s*+(?>env\.)?+(\w++)\s*+(?:\}|:-)|(\w++))", re.ASCII)


def check_step_secrets(
    steps: Sequence[Step], body_steps: Sequence[Step], settings: Fields, collector: ProblemCollector
) -> None:
    """Check the use of the root `secrets` in `settings` by `steps`, among which are the `body_steps`."""
    if "secrets" not in settings and all(_SECRET_RELATED_KEYS.isdisjoint(step.values) for step in steps):
        return
    secrets = settings.get("secrets", ABSENT).items
    names = {secret.get("name").text: None for secret in secrets}
    has_lists = any(_get_list(step).data is not None for step in steps)
    #: A secret that is read from the host's environment is also reachable under that variable.
    names_by_variable = {
        secret.get("key").text: secret.get("name").text for secret in secrets if secret.get("provider").text == "env"
    } | {name: name for name in names}
    for step in body_steps:
        if _get_list(step).data is not None:
            with StepProblemScope(step, collector):
                report_bad_value(_get_list(step), collector, "cannot be set inside a `foreach`")
    for step in steps:
        is_agent_run = "agent_run" in step.values
        if has_lists or is_agent_run or "pass_env" in step.values:
            with StepProblemScope(step, collector):
                _check_lists(step, names, collector)
                if secrets and (has_lists or is_agent_run):
                    _check_step_references(step, names_by_variable, collector)
    if has_lists or any("agent_run" in step.values for step in steps):
        texts = (EvaluatedText(entry, is_path=False) for entry in settings.get("env", ABSENT).items)
        for name, value in _find_secret_references(texts, names_by_variable).items():
            message = f"The root `env` cannot use the secret {quote_code(name)}, which not every step may see."
            collector.add_error("conflict", value, message, "Refer to it in the step that needs it.")


def _get_list(step: Step) -> Value:
    return step.values.get("secrets", ABSENT)


def _check_lists(step: Step, secret_names: Mapping[str, None], collector: ProblemCollector) -> None:
    """Check the names in the step's `secrets` and `pass_env` against the root's `secret_names`."""
    listed_names = _get_list(step)
    if listed_names.data is not None and ("agent_run" in step.values or step.body):
        report_bad_value(listed_names, collector, "cannot be set on a `foreach` or `agent.run` step")
    check_unique_names("listed secrets", listed_names.items, collector)
    for name in listed_names.items:
        if name.text not in secret_names:
            hint = collector.suggest(name.text, secret_names, "Declare it in the workflow's `secrets`.")
            collector.add_error("bad-value", name, f"The workflow has no secret {quote_code(name.text)}.", hint)
    for name in step.values.get("pass_env", ABSENT).items:
        if name.text in secret_names:
            message = f"{quote_code(name.text)} is a secret, so it cannot be passed."
            collector.add_error("bad-value", name, message, "Declare it in the `secrets` of the called workflow.")


def _check_step_references(step: Step, names_by_variable: Mapping[str, str], collector: ProblemCollector) -> None:
    """Report each secret that `step` refers to and does not list."""
    listed_names = {name.text for name in _get_list(step).items}
    hint = "Add it to the step's `secrets`: once one step has that list, every step gets only what it lists."
    if "agent_run" in step.values:
        hint = "An `agent.run` step gets no secret."
    texts = iter_evaluated_texts(step, includes_body=False, includes_verbatim=True)
    for name, value in _find_secret_references(texts, names_by_variable).items():
        if name not in listed_names:
            message = f"{quote_code(step.name)} uses the secret {quote_code(name)}, which it does not get."
            collector.add_error("conflict", value, message, hint)


def _find_secret_references(texts: Iterable[EvaluatedText], names_by_variable: Mapping[str, str]) -> Fields:
    """Return, by the name of a secret, the first of `texts` that refers to it."""
    references: Fields = {}
    for text in texts:
        for match in _VARIABLE_PATTERN.finditer(text.value.text):
            name = names_by_variable.get(match[1] or match[2])
            if name and not is_escaped(text, match.start()):
                references.setdefault(name, text.value)
    return references

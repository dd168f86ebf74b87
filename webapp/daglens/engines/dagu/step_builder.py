"""The mutable state of a step while its action, templates and defaults are applied."""

from dataclasses import dataclass, field
from functools import cache

from daglens.resolver.model import Expansion, NamedValue
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import ABSENT, Fields, Value, get_value_at

from .keys import OLD_KEY_CODE, KeyMatcher, build_availability_hints
from .profiles import Profile
from .validators import check_exclusive_keys

_WORKFLOW_NAME_PATTERN = compile_lazy_pattern(r"[\w-][\w./-]*")


@dataclass(slots=True)
class StepBuilder:
    """A partly built step, whose values are not yet validated or merged."""

    raw_step: Value
    #: For each key, the raw value of the highest layer.
    fields: Fields
    unknown_fields: Fields
    #: For each key, the raw values of the layers below the one in `fields`, lowest first.
    lower_layers: dict[str, list[Value]] = field(default_factory=dict)
    #: Values that an action derives in normal form, which are neither validated nor merged.
    derived_fields: Fields = field(default_factory=dict)
    unused_settings: list[NamedValue] = field(default_factory=list)
    expansions: list[Expansion] = field(default_factory=list)
    #: The label on the step's card: the first custom type or action that the step names.
    kind: str = ""
    #: The name of the built-in action that the step resolved to.
    action: Value = ABSENT
    #: True if the type, action or template failed to resolve. Suppresses follow-on missing-key errors.
    is_unresolved: bool = False

    def get(self, *path: str) -> Value:
        """Return the value at `path` in `fields`, or `ABSENT`."""
        return get_value_at(self.fields, *path)

    def add_unused_setting(self, key: str, value: Value, reason: str) -> None:
        """Record that Dagu ignores `value`. `reason` is shown to the user."""
        self.unused_settings.append(NamedValue(key, value, reason))


def create_step_builder(raw_step: Value, profile: Profile, collector: ProblemCollector) -> StepBuilder:
    """Return a builder with the keys of `raw_step` partitioned into known and unknown.

    Dagu 1.x syntax is reported as an error and converted, so that the step can still be shown.
    """
    if "executor" in raw_step.fields:
        raw_step = _convert_legacy_executor(raw_step, profile, collector)
    if "params" in raw_step.fields and _WORKFLOW_NAME_PATTERN.fullmatch(raw_step.get("run").text):
        raw_step = _convert_legacy_run(raw_step, collector)
    fields, unknown_fields = _get_key_matcher(profile).partition_fields(raw_step, collector, "a step", profile)
    if "config" in fields:
        check_exclusive_keys(fields, "with", ["config"], collector, "`config` is an alias of `with`: keep `with`.")
    return StepBuilder(raw_step, fields, unknown_fields, is_unresolved=bool(unknown_fields))


@cache
def _get_key_matcher(profile: Profile) -> KeyMatcher:
    return KeyMatcher(profile.step_keys, get_hints=_build_key_hints)


def _build_key_hints() -> dict[str, str]:
    hints = build_availability_hints(lambda profile: profile.step_keys)
    hints["run"] += " To call a sub-workflow, write `call`."
    return hints


def _convert_legacy_executor(raw_step: Value, profile: Profile, collector: ProblemCollector) -> Value:
    """Report the Dagu 1.x key `executor`, and return the step with `type` and `config` instead."""
    executor = raw_step.fields["executor"]
    replacement_fields = executor.fields if isinstance(executor.data, dict) else {"type": executor}
    type_name = replacement_fields.get("type", ABSENT).text or "…"
    replacement_text = quote_code(f"type: {type_name}")
    if "config" in replacement_fields:
        replacement_text += " and `config`"
    alternative = ", or use `action` and `with`" if "action" in profile.step_keys else ""
    hint = f"Write {replacement_text} on the step itself{alternative}."
    collector.add_error(OLD_KEY_CODE, executor, "`executor` is the Dagu 1.x spelling.", hint)
    other_fields = {key: value for key, value in raw_step.fields.items() if key != "executor"}
    return raw_step.with_data(replacement_fields | other_fields)


def _convert_legacy_run(raw_step: Value, collector: ProblemCollector) -> Value:
    """Report `run` with `params`, the Dagu 1.x sub-workflow call, and return the step with `call` instead."""
    message = "`run` with `params` is how Dagu 1.x called a sub-workflow. Now `run` is a shell command."
    collector.add_error(OLD_KEY_CODE, raw_step.get("params"), message, "Write `call` in place of `run`.")
    return raw_step.with_data({"call" if key == "run" else key: value for key, value in raw_step.fields.items()})

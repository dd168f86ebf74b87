"""Configures the engine-neutral rules of `analysis.lint` for Cannectors."""

from daglens.analysis.lint import ignored_value, one_step_default, redundant_override, repeated_value, unused_default
from daglens.analysis.usage import UsageSite
from daglens.resolver.model import Step

from ..layers import INHERITED_KEYS
from .nesting import is_nested_filter

#: Module types that inherit `defaults.retry`, although they have no `retry` value without it.
_CALL_TYPES = ("http_call", "soap_call")

_IGNORED_VALUE_OPTIONS = ignored_value.IgnoredValueOptions(
    step_keys=("timeoutMs", "retry"),
    # Often written on every module for symmetry.
    harmless_keys=("onError", "resultKey"),
    toggle_key="enabled",
)
_REDUNDANT_OVERRIDE_OPTIONS = redundant_override.RedundantOverrideOptions(
    defaults_key="defaults",
    step_keys=INHERITED_KEYS,
    root_keys=(),
    finders_by_key={"retry": redundant_override.find_equal_fields},
)


class _CannectorsHoistStrategy(repeated_value.HoistStrategy):
    defaults_key = "defaults"
    keys = INHERITED_KEYS
    field_merged_keys = ("retry",)

    def can_inherit_default(self, step: Step, key: str) -> bool:
        uses_key = key in step.values or (key == "retry" and step.kind in _CALL_TYPES)
        return uses_key and not is_nested_filter(step) and step.kind != "webhook"


def _can_move_default(site: UsageSite, key: str) -> bool:
    """Return False for the output's `onError`: moving it would only suppress `silent-output-loss`."""
    return not (site.step.name == "output" and key == "onError")


RULES = (
    ignored_value.build_rule(_IGNORED_VALUE_OPTIONS),
    one_step_default.build_rule(_can_move_default),
    redundant_override.build_rule(_REDUNDANT_OVERRIDE_OPTIONS),
    repeated_value.build_rule(_CannectorsHoistStrategy()),
    unused_default.build_rule(),
)

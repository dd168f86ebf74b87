"""Reads a document's `defaults` block and layers it over the base file's."""

from functools import cache, partial, reduce

from daglens.resolver.merge import override_value
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import report_wrong_type
from daglens.resolver.values import ABSENT, Fields, Value

from .keys import KeyMatcher, build_availability_hints, is_key_set
from .parallel import FAN_OUT_KEYS
from .profiles import Profile
from .step_fields import ADDITIVE_KEYS, NEAREST_LAYER_RULE, check_default_structure
from .validators import validate_concurrency, with_fields

#: The one default that is not a step key. It applies inside `parallel` and `foreach`.
CONCURRENCY_KEY = "max_concurrent"
#: For each step key, the raw default values, lowest layer first.
DefaultLayers = dict[str, list[Value]]

_CLEAR_RULE = "An empty value in the workflow's `defaults` clears the base file's."


def read_defaults(
    raw_defaults: Value, base_layers: DefaultLayers, profile: Profile, collector: ProblemCollector
) -> DefaultLayers:
    """Return `base_layers` with each value of `raw_defaults` added as the highest layer of its key.

    An empty `env` or `preconditions` clears the inherited entries. As in Dagu, a null `agent` is ignored, and so
    is a key that the base file also sets and that is not set by the test of `is_key_set`.
    """
    if raw_defaults.data is not None and not isinstance(raw_defaults.data, dict):
        report_wrong_type(raw_defaults, collector, "a map")
    fields, _ = _get_key_matcher(profile).partition_fields(raw_defaults, collector, "`defaults`", profile)
    layers = dict(base_layers)
    for key, value in fields.items():
        if key == CONCURRENCY_KEY:
            value = validate_concurrency(value, collector)
        else:
            check_default_structure(key, value, profile, collector)
        if key in base_layers and not is_key_set(fields, key, profile):
            continue
        if key in base_layers and not value.data and ignores_empty_values(raw_defaults, profile):
            continue
        if key == "agent" and value.data is None:
            continue
        if key in ADDITIVE_KEYS and key in base_layers and value.data in (None, [], {}):
            layers[key] = [override_value(base_layers[key][-1], value, _CLEAR_RULE)]
        else:
            layers[key] = [*base_layers.get(key, ()), value]
    return layers


def ignores_empty_values(root_block: Value, profile: Profile) -> bool:
    """Return whether null and zero count as unset in `root_block`, because its root key is not in lowercase."""
    spelling = root_block.origin.key or ""
    return profile.ignores_key_case and spelling != spelling.lower()


@cache
def _get_key_matcher(profile: Profile) -> KeyMatcher:
    def build_hints() -> dict[str, str]:
        step_key_hints = dict.fromkeys(profile.step_keys, "Set it on each step, or in the template of a custom action.")
        return step_key_hints | build_availability_hints(lambda other: other.default_keys)

    return KeyMatcher(profile.default_keys, get_hints=build_hints)


def apply_default_concurrency(values: Fields, default_layers: list[Value]) -> None:
    """Put `defaults.max_concurrent`, given as its layers, below that of the step's `parallel` or `foreach`."""
    for key in FAN_OUT_KEYS:
        if block := values.get(key, ABSENT).fields:
            own_limit = block.get("max_concurrent", ABSENT)
            layers = [*default_layers, own_limit] if own_limit.origin.span else default_layers
            limit = reduce(partial(override_value, rule=NEAREST_LAYER_RULE), layers)
            values[key] = with_fields(values[key], {"max_concurrent": limit})

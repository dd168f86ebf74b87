"""The validator of each step key, and the merge of a key's layers into its effective value."""

from collections.abc import Mapping, Sequence
from functools import cache, partial, reduce
from typing import NamedTuple

from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.limits import consume_value_size
from daglens.resolver.merge import append_items, merge_by_field, override_value
from daglens.resolver.problems import Problem, ProblemCollector
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    require_list_of,
    require_map_of,
    require_range,
    validate_boolean,
    validate_text,
)
from daglens.resolver.values import Fields, Layer, Value

from . import (
    commands,
    connections,
    env,
    identity,
    llm,
    nodes,
    outputs,
    parallel,
    params,
    policies,
    preconditions,
    sandbox,
    validators,
)
from .profiles import Profile
from .validators import assign_validator, dispatch_by_type, validate_trimmed_text

#: Keys whose layers are concatenated, lowest first. `agent` merges by field; for other keys the top layer wins.
ADDITIVE_KEYS = ("env", "preconditions")

# Avoids an enum attribute lookup for each key of each step.
_CALL_SITE = Layer.CALL_SITE
NEAREST_LAYER_RULE = "The nearest layer wins: call site, template, defaults, then base."
_BLOCK_OVERRIDE_RULE = "The nearest layer overrides the entire value: nothing inside it is merged."
_NULL_OVERRIDE_RULE = "A null value clears the inherited value."


class TwoStageValidator(NamedTuple):
    """The validators of a key that is allowed in `defaults`."""

    #: Runs on every default, even one that no step inherits.
    structure_validator: Validator
    #: Runs only when the value is applied to a step.
    rule_validator: Validator = accept_any


@cache
def get_default_field_validators(profile: Profile) -> dict[str, TwoStageValidator]:
    """Return the validators of the keys of `defaults`, by key."""
    return {
        "retry_policy": TwoStageValidator(
            policies.validate_retry_structure, partial(policies.validate_retry_rules, profile)
        ),
        "repeat_policy": TwoStageValidator(
            policies.build_repeat_structure_validator(profile), partial(policies.validate_repeat_rules, profile)
        ),
        "continue_on": TwoStageValidator(
            policies.validate_continue_on, policies.check_output_patterns if profile.checks_patterns else accept_any
        ),
        "timeout_sec": TwoStageValidator(validators.validate_integer, require_range(0)),
        "mail_on_error": TwoStageValidator(validate_boolean),
        "signal_on_stop": TwoStageValidator(validate_text, policies.validate_signal),
        "env": TwoStageValidator(env.build_env_validator(profile), env.build_env_name_validator(profile)),
        "preconditions": TwoStageValidator(accept_any, preconditions.build_preconditions_validator(profile)),
        "agent": TwoStageValidator(validators.build_block_validator(llm.AGENT_DEFAULT_VALIDATORS)),
    }


def check_default_structure(key: str, raw_value: Value, profile: Profile, collector: ProblemCollector) -> None:
    """Check the structure of `raw_value`, as Dagu does even for a value that is never applied to a step."""
    if raw_value.data is not None:
        get_default_field_validators(profile)[key].structure_validator(raw_value, collector)


def _validate_output_schema(schema: Value, collector: ProblemCollector) -> Value:
    """Compile `schema` only to report its problems to `collector`, and return it unchanged."""
    # Imported lazily: it is slow to load, and most workflows have no schema.
    from .json_schema import JsonSchema

    JsonSchema.compile(schema, collector, allows_composed_root=True, allows_untyped_root=True)
    return schema


@cache
def get_step_field_validators(profile: Profile) -> dict[str, Validator]:
    """Return the validators of the keys of a step, by key."""
    return {
        **{
            key: compose_validators(stages.structure_validator, stages.rule_validator)
            for key, stages in get_default_field_validators(profile).items()
        },
        **assign_validator("name id description working_dir script call type stdin", validate_trimmed_text),
        **assign_validator("shell_args shell_packages", validators.validate_string_list),
        "command": commands.validate_command,
        "exec": commands.validate_exec,
        "shell": validators.validate_shell,
        "with": validators.validate_any_map,
        "depends": dispatch_by_type(
            "a step name or a list of names", str=validators.as_list, list=require_list_of(validators.as_text)
        ),
        "stdout": outputs.build_stream_validator(profile, is_stdout=True),
        "stderr": outputs.build_stream_validator(profile, is_stdout=False),
        "log_output": validators.validate_log_output,
        "output": outputs.build_output_validator(profile),
        "output_schema": _validate_output_schema,
        "outputs": outputs.build_declared_outputs_validator(profile),
        "inputs": outputs.validate_declared_inputs,
        "dependencies": outputs.validate_dependencies,
        "approval": outputs.build_approval_validator(profile),
        "params": partial(params.normalize_subworkflow_params, profile),
        "parallel": parallel.build_parallel_validator(profile),
        "foreach": parallel.validate_foreach,
        "value": validate_trimmed_text,
        "routes": require_map_of(validators.validate_string_list),
        "worker_selector": require_map_of(validate_text),
        "container": connections.build_container_validator(profile),
        "llm": llm.build_llm_validator(profile),
        "messages": llm.validate_messages,
        "agent": llm.validate_agent,
        "agent_run": validators.reject_value("is internal to Dagu", "Write `action: agent.run`."),
        "fail_on": policies.validate_fail_on,
        "identity": identity.validate_step_identity,
        "nodes": nodes.validate_nodes,
        "pass_env": env.validate_pass_env,
        "sandbox": sandbox.validate_step_sandbox,
        "secrets": require_list_of(validate_trimmed_text),
    }


class _MergeResult(NamedTuple):
    """A cached merge, with the problems to report and the size to charge on each use."""

    value: Value
    problems: list[Problem]
    size: tuple[int, int]


class FieldMerger:
    """Validates and merges the layers of a step key. Caches inherited values, which many steps share."""

    def __init__(self, profile: Profile) -> None:
        self._validators = get_step_field_validators(profile)
        self._non_null_keys = profile.non_null_step_keys
        self._inherited_results: IdentityCache[_MergeResult] = IdentityCache()

    def merge_fields(
        self, fields: Fields, lower_layers: Mapping[str, Sequence[Value]], collector: ProblemCollector
    ) -> Fields:
        """Return the effective value of each key. `fields` has its highest layer, and `lower_layers` any others."""
        values = {}
        for key, raw_value in fields.items():
            if key in lower_layers:
                values[key] = self._merge_layers(key, (*lower_layers[key], raw_value), collector)
            elif raw_value.origin.layer is _CALL_SITE or raw_value.fragments:  # Belongs to this step alone.
                values[key] = self._validate_layer(key, raw_value, collector)
            else:
                values[key] = self._merge_layers(key, (raw_value,), collector)
        return values

    def _merge_layers(self, key: str, layers: Sequence[Value], collector: ProblemCollector) -> Value:
        """Return the effective value of `key` in normal form. `layers` are its raw values, lowest first."""
        if layers[-1].origin.layer is _CALL_SITE:
            return self._merge_uncached(key, layers, collector)
        result = self._inherited_results.get_or_compute(partial(self._merge_isolated, collector), key, *layers)
        if result.problems:
            collector.extend(result.problems)
        consume_value_size(collector.budget, result.size)
        return result.value

    def _merge_isolated(self, collector: ProblemCollector, key: str, *layers: Value) -> _MergeResult:
        """Merge `layers` on the budget of `collector`, and return the problems instead of reporting them."""
        isolated_collector = collector.create_isolated()
        value = self._merge_uncached(key, layers, isolated_collector)
        return _MergeResult(value, isolated_collector.problems, value.measure_size())

    def _merge_uncached(self, key: str, layers: Sequence[Value], collector: ProblemCollector) -> Value:
        """Validate and merge the `layers` of `key`. The last wins, except for `ADDITIVE_KEYS` and `agent`."""
        if len(layers) == 1:
            return self._validate_layer(key, layers[0], collector)
        if key in ADDITIVE_KEYS:
            return self._join_layers(key, layers, collector)
        if key == "agent":
            return reduce(_merge_agent_blocks, (self._validate_layer(key, layer, collector) for layer in layers))
        # Dagu does not validate an overridden value, so its problems are discarded.
        overridden_value = self._merge_layers(key, layers[:-1], collector.create_isolated())
        top_value = self._validate_layer(key, layers[-1], collector)
        return override_value(overridden_value, top_value, _get_override_rule(layers[-2], layers[-1]))

    def _join_layers(self, key: str, layers: Sequence[Value], collector: ProblemCollector) -> Value:
        """Return the entries of all `layers` in order. Skip a null layer unless it overrides another."""
        set_layers = [layer for layer in layers if layer.data is not None or layer.overrides]
        if not set_layers:
            return self._merge_layers(key, layers[-1:], collector)
        if key == "preconditions" and len(set_layers) > 1:
            # When Dagu concatenates preconditions, a bare map counts as one item, although alone it is an error.
            set_layers = [validators.as_list(layer) if isinstance(layer.data, dict) else layer for layer in set_layers]
        return reduce(append_items, (self._merge_layers(key, [layer], collector) for layer in set_layers))

    def _validate_layer(self, key: str, raw_value: Value, collector: ProblemCollector) -> Value:
        """Return `raw_value` in normal form. Null is valid for most keys."""
        if raw_value.data is None and key not in self._non_null_keys:
            return raw_value
        return self._validators[key](raw_value, collector)


def _merge_agent_blocks(lower_block: Value, upper_block: Value) -> Value:
    return merge_by_field(lower_block, upper_block, _override_agent_field)


def _override_agent_field(_key: str, lower_value: Value, upper_value: Value) -> Value:
    return override_value(lower_value, upper_value, _get_override_rule(lower_value, upper_value))


def _get_override_rule(lower_value: Value, upper_value: Value) -> str:
    """Return the sentence that tells the user why `upper_value` overrides `lower_value`."""
    if upper_value.data is None:
        return _NULL_OVERRIDE_RULE
    return _BLOCK_OVERRIDE_RULE if isinstance(lower_value.data, (list, dict)) else NEAREST_LAYER_RULE

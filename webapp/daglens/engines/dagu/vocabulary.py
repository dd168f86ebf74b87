"""The names that the editor completes in a Dagu file."""

from functools import cache

from daglens.resolver.engine import EditorVocabulary

from .built_in_actions import BUILT_IN_ACTIONS, list_built_in_actions
from .document import HANDLER_EVENTS
from .profiles import Profile
from .validators import partition_supported_keys
from .with_keys import WITH_KEYS_BY_EXECUTOR_TYPE

#: A step key that only Dagu itself sets.
_INTERNAL_STEP_KEY = "agent_run"


@cache
def build_vocabulary(profile: Profile) -> EditorVocabulary:
    """Return the keys and the built-in actions of `profile`."""
    return EditorVocabulary(
        root_keys=sorted(profile.root_keys),
        step_keys=sorted(profile.step_keys - {_INTERNAL_STEP_KEY}),
        keys_by_root_block={"defaults": sorted(profile.default_keys), "handler_on": HANDLER_EVENTS},
        action_key="action",
        inputs_by_action={name: _list_action_inputs(name, profile) for name in list_built_in_actions(profile)},
    )


def _list_action_inputs(name: str, profile: Profile) -> list[str]:
    """Return the known `with` keys of the action `name`, the required ones first."""
    spec = BUILT_IN_ACTIONS[name]
    other_keys = spec.allowed_keys
    if other_keys is None:
        other_keys = (*spec.key_mapping, *WITH_KEYS_BY_EXECUTOR_TYPE.get(spec.executor_type, ()))
    keys, _ = partition_supported_keys(profile, name, dict.fromkeys((*spec.required_keys, *other_keys)))
    return keys

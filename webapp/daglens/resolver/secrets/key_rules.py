"""Finds the values in a tree that are expected to be secrets, from the keys and command-line flags around them.

The rules apply to any YAML. `KeyRoles` adds the keys that have a meaning in a workflow engine.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..regex import compile_lazy_pattern
from ..values import Value
from .names import ContextScore, score_name

#: A map under a secret name that has one of these keys describes a secret. Any other such map is a group of secrets.
_DESCRIPTOR_KEYS = frozenset("type description from $ref mode provider enabled".split())
#: The keys in a group of secrets whose values are not secret.
_NON_SECRET_KEY = compile_lazy_pattern(
    r"(?i)user|login|id$|url|host|port|scope|file|path|name$|mail|region|realm|audience|length"
)
#: An enum member is slow to look up.
_NEUTRAL = ContextScore.NEUTRAL
#: A name that scores `PUBLIC`.
_PUBLIC_NAME = "id"
_STORED_SECRET_NAME = compile_lazy_pattern(r"[a-z0-9][a-z0-9/-]*+")
_LEADING_ASSIGNMENT = compile_lazy_pattern(r"([\w.-]{1,100}+)=")
_LATER_ASSIGNMENT = compile_lazy_pattern(r"\s[\w-]++=")


class KeyRoles(NamedTuple):
    """The keys that change which values around them are secrets."""

    #: Maps whose keys are the user's names for steps, types or routes. A key `refresh_token` there denotes no secret.
    user_named_maps: frozenset[str] = frozenset()
    #: Maps in which the key `key` denotes a secret.
    credential_maps: frozenset[str] = frozenset()
    #: The keys for the name and for the value of a declaration, such as a parameter or a header.
    declaration_names: frozenset[str] = frozenset()
    declaration_values: frozenset[str] = frozenset()
    #: Lists whose items are commands, in which `NAME=value` does not extend to the end of the item.
    command_lists: frozenset[str] = frozenset()
    #: Lists in which one item can hold several `NAME=value` assignments.
    assignment_lists: frozenset[str] = frozenset()
    #: Keys under which variables are defined, which `${NAME}` refers to.
    variable_scopes: frozenset[str] = frozenset()
    #: Under one of `referring_keys`, a map with only one of `reference_keys` says where a secret is stored, as in
    #: `password: {secret: prod/db}`.
    referring_keys: frozenset[str] = frozenset()
    reference_keys: frozenset[str] = frozenset()
    #: Keys whose value is a list of the names of secrets, or of declarations of where they are stored.
    reference_lists: frozenset[str] = frozenset()

    def merge_roles(self, others: Iterable["KeyRoles"]) -> "KeyRoles":
        """Return the union of these roles and `others`."""
        return KeyRoles(*(frozenset().union(*key_sets) for key_sets in zip(self, *others, strict=True)))


#: The conventions of JSON Schema and of configuration files in general.
GENERIC_KEY_ROLES = KeyRoles(
    credential_maps=frozenset({"credentials"}),
    declaration_names=frozenset({"key", "name"}),
    declaration_values=frozenset({"default", "value", "const", "enum", "examples"}),
    command_lists=frozenset({"command", "run", "script"}),
)


class SecretField(NamedTuple):
    """A `value` whose text, from the offset `start`, has the name `name`, which does not score `NEUTRAL`."""

    value: Value
    name: str
    start: int = 0


def get_scalar_text(value: Value) -> str:
    """Return a string or a number as text. Return an empty string for other types, which cannot be secrets."""
    return str(value.data) if type(value.data) in (str, int, float) else ""


def find_secret_fields(value: Value, roles: KeyRoles, key: str = "", secret_name: str = "") -> Iterator[SecretField]:
    """Yield the scalars and `$input` maps in `value` whose names are evidence for a secret, or declare a public value.

    `key` is the map key of `value`. `secret_name` is such a name for `value` itself, or empty if it has none.
    """
    if isinstance(value.data, list):
        yield from _find_fields_in_list(value.data, roles, key, secret_name)
    elif isinstance(value.data, dict) and "$input" not in value.data:
        yield from _find_fields_in_map(value.data, roles, key, secret_name)
    elif secret_name:
        yield SecretField(value, secret_name)


def _find_fields_in_map(
    fields: dict[str, Value], roles: KeyRoles, parent_key: str, secret_name: str
) -> Iterator[SecretField]:
    """Yield the secret fields under `fields`; a non-empty `secret_name` marks the map itself as secret."""
    if parent_key in roles.referring_keys and len(fields) == 1 and _is_secret_reference(fields, roles):
        yield SecretField(next(iter(fields.values())), _PUBLIC_NAME)
        return
    declared_name = ""
    if not roles.declaration_values.isdisjoint(fields):
        declared_name = secret_name or _find_declared_name(fields, roles)
    is_secret_group = bool(secret_name) and fields.keys().isdisjoint(
        _DESCRIPTOR_KEYS | roles.declaration_names | roles.declaration_values
    )
    for key, item in fields.items():
        context = score_name(key)
        if context <= _NEUTRAL and not is_secret_group:  # Hot path: nearly every key.
            item_secret_name = declared_name if declared_name and key in roles.declaration_values else ""
        elif key == "key" and parent_key in roles.credential_maps:
            item_secret_name = "password"
        elif is_secret_group and context < ContextScore.PROBABLE:
            item_secret_name = "" if _NON_SECRET_KEY.search(key) else secret_name
        elif parent_key in roles.user_named_maps or (key in roles.reference_lists and item.items):
            item_secret_name = ""
        else:
            item_secret_name = key
        if item_secret_name or (type(item.data) is not str and _may_contain_fields(item)):
            yield from find_secret_fields(item, roles, key, item_secret_name)


def _may_contain_fields(value: Value) -> bool:
    """Return False for a scalar, and for a list of plain words, such as the names of dependencies."""
    if type(value.data) is not list:
        return type(value.data) is dict
    return any(type(item.data) is not str or "=" in item.data or item.data[:1] == "-" for item in value.data)


def _is_secret_reference(fields: dict[str, Value], roles: KeyRoles) -> bool:
    """Return whether the only entry of `fields` names a stored secret, as in `{secret: prod/db}`."""
    [(key, item)] = fields.items()
    return key in roles.reference_keys and bool(_STORED_SECRET_NAME.fullmatch(item.text))


def _find_declared_name(fields: dict[str, Value], roles: KeyRoles) -> str:
    """Return the name that a map such as `{name: TOKEN, value: abc}` declares, unless it scores `NEUTRAL`."""
    for key in sorted(roles.declaration_names):
        if key in fields:
            name = fields[key].text
            if " " not in name and score_name(name) is not ContextScore.NEUTRAL:
                return name
    return ""


def _find_fields_in_list(
    items: list[Value], roles: KeyRoles, parent_key: str, secret_name: str
) -> Iterator[SecretField]:
    """Yield the items under `secret_name`, the arguments of secret flags, and secret `NAME=value` items."""
    previous_flag = ""
    for item in items:
        text = item.text
        secret_flag = previous_flag if previous_flag and score_name(previous_flag) > ContextScore.NEUTRAL else ""
        if secret_name or isinstance(item.data, (list, dict)):
            yield from find_secret_fields(item, roles, "", secret_name or secret_flag)
        elif secret_flag and not text.startswith("-"):
            yield SecretField(item, secret_flag)
        elif previous_flag in ("-u", "--user") and ":" in text and not text[0].isdigit():
            yield SecretField(item, "password", text.index(":") + 1)
        elif "=" in text:
            assigned_name = _find_assigned_secret_name(text, roles, parent_key)
            if assigned_name:
                yield SecretField(item, assigned_name, len(assigned_name) + 1)
        is_flag = text.startswith("-") and "=" not in text and " " not in text
        previous_flag = text if is_flag else ""


def _find_assigned_secret_name(text: str, roles: KeyRoles, parent_key: str) -> str:
    """Return `NAME` if the list item `text` is a single `NAME=value` with a secret name, otherwise an empty string."""
    if parent_key in roles.command_lists or (parent_key in roles.assignment_lists and _LATER_ASSIGNMENT.search(text)):
        return ""
    match = _LEADING_ASSIGNMENT.match(text)
    return match[1] if match and score_name(match[1]) > ContextScore.NEUTRAL else ""

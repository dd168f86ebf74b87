"""Matches the keys in a file to known keys. Dagu ignores case, but rejects the Dagu 1.x spellings."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.validators import report_unknown_key
from daglens.resolver.values import Fields, Value

from .profiles import NEWER_RELEASE_HINT, PROFILES, Profile, describe_availability

OLD_KEY_CODE = "old-key"

#: Dagu 1.x keys that were renamed, as opposed to converted from camelCase.
_RENAMED_KEYS = {"precondition": "preconditions", "dir": "working_dir", "cancel": "abort"}
#: The names that other workflow tools have for Dagu's keys.
_KEYS_BY_SYNONYM = {
    **dict.fromkeys(("needs", "requires", "after", "depends_on", "dependson"), "depends"),
    **dict.fromkeys(("retries", "max_retries"), "retry_policy"),
    **dict.fromkeys(("environment", "envs"), "env"),
    **dict.fromkeys(("cwd", "workdir", "working_directory"), "working_dir"),
    "cron": "schedule",
    "parameters": "params",
}
_MAX_LISTED_KEYS = 8
#: For the keys with which people try to give a schedule a time zone.
TIME_ZONE_HINTS = dict.fromkeys(
    ("tz", "timezone", "time_zone"), "Put the zone in the cron expression: `CRON_TZ=Europe/Paris 0 6 * * *`."
)


def normalize_key(key: str) -> str:
    """Return `key` in lowercase without underscores, so that its camelCase and snake_case spellings are equal."""
    return key.replace("_", "").lower()


def build_availability_hints(list_keys: Callable[[Profile], Collection[str]]) -> dict[str, str]:
    """Return, for each key that `list_keys` gives for any profile, a hint that names the profiles that have it."""
    keys_by_profile = {profile: list_keys(profile) for profile in PROFILES.values()}

    def describe_key(key: str) -> str:
        return describe_availability(lambda profile: key in keys_by_profile[profile])

    return {key: describe_key(key) for keys in keys_by_profile.values() for key in keys}


def report_unknown_dagu_key(
    key: str, value: Value, collector: ProblemCollector, block_name: str, known_keys: Collection[str], hint: str = ""
) -> None:
    """Report that `block_name` has no `key`. Without a `hint`, suggest the key that was probably meant.

    It never advises removing the key: the workflow would then load, but without the behaviour that its author wanted.
    """
    synonym_key = _KEYS_BY_SYNONYM.get(key.lower())
    if not hint and synonym_key in known_keys:
        hint = f"Did you mean {quote_code(synonym_key)}?"
    if hint:
        report_unknown_key(key, value, collector, block_name, (), hint)
        return
    hint = f"Check the spelling. {NEWER_RELEASE_HINT}"
    if 0 < len(known_keys) <= _MAX_LISTED_KEYS:
        hint = f"{NEWER_RELEASE_HINT} The known keys: {format_list(known_keys, 'and')}."
    report_unknown_key(key, value, collector, block_name, known_keys, hint)


class KeyMatcher:
    """Matches keys against the `known_keys` of one kind of block.

    `get_hints` returns the hints for particular unknown keys, such as those of other profiles.
    """

    def __init__(
        self,
        known_keys: Iterable[str],
        *,
        case_sensitive: bool = False,
        get_hints: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self.known_keys = dict.fromkeys(sorted(known_keys))
        self._is_case_sensitive = case_sensitive
        self._get_hints = cache(get_hints)
        self._keys_by_legacy_spelling = {normalize_key(key): key for key in self.known_keys if "_" in key}
        for legacy_key, key in _RENAMED_KEYS.items():
            if key in self.known_keys:
                self._keys_by_legacy_spelling[legacy_key] = key

    def partition_fields(
        self, block: Value, collector: ProblemCollector, block_name: str, profile: Profile | None = None
    ) -> tuple[Fields, Fields]:
        """Return the known fields of `block` under their canonical keys, and its unknown fields.

        Report unknown, duplicate and legacy keys. Messages call the block `block_name`, such as "a step", and name
        `profile` if it is passed.
        """
        fields = block.fields
        if fields.keys() <= self.known_keys.keys():
            return fields.copy(), {}
        known_fields: Fields = {}
        unknown_fields: Fields = {}
        for raw_key, value in fields.items():
            key = self._resolve_key(raw_key, value, collector)
            if key is None:
                qualified_name = f"{block_name} in {profile.title}" if profile else block_name
                hint = self._get_hints().get(raw_key.lower(), "")
                report_unknown_dagu_key(raw_key, value, collector, qualified_name, self.known_keys, hint)
                unknown_fields[raw_key] = value
            elif key in known_fields:
                first_spelling = known_fields[key].origin.key
                message = f"{quote_code(raw_key)} and {quote_code(first_spelling)} are two spellings of one key."
                collector.add_error("duplicate-key", value, message, "Remove one of them.")
            else:
                known_fields[key] = value
        return known_fields, unknown_fields

    def _resolve_key(self, raw_key: str, value: Value, collector: ProblemCollector) -> str | None:
        """Return the canonical key for `raw_key`, or None. A legacy spelling is reported, and still resolved."""
        key = raw_key if self._is_case_sensitive else raw_key.lower()
        if key in self.known_keys:
            return key
        current_key = self._keys_by_legacy_spelling.get(raw_key.lower())
        if current_key:
            message = f"{quote_code(raw_key)} is the Dagu 1.x spelling."
            collector.add_error(OLD_KEY_CODE, value, message, f"Write {quote_code(current_key)}.")
        return current_key


def has_case_sensitive_key(fields: Fields, key: str) -> bool:
    """Return whether `fields` has `key`, not counting a spelling that differs only in case or underscores.

    Dagu's presence checks are case-sensitive, although it reads the value of a key in any case.
    """
    if key not in fields:
        return False
    spelling = fields[key].origin.key or key
    return spelling == key or normalize_key(spelling) != normalize_key(key)


def is_key_set(fields: Fields, key: str, profile: Profile) -> bool:
    """Return whether `key` in `fields` counts as set when `profile` applies `defaults`."""
    if profile.ignores_key_case and key in fields and (fields[key].origin.key or key).lower() == key:
        return True
    return has_case_sensitive_key(fields, key)

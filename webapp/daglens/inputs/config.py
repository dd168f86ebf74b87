"""Parses and validates `daglens.toml`, a project's configuration file."""

import posixpath
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from daglens.analysis.schedule.time_zones import describe_unknown_time_zone, is_time_zone
from daglens.engines.finding_ids import get_finding_descriptions
from daglens.engines.registry import ENGINES
from daglens.resolver.config_file import ConfigFile, matches_any_pattern
from daglens.resolver.limits import DEPTH, Limit
from daglens.resolver.problems import ProblemCollector, format_list, quote_code

from .errors import InputError
from .file_filter import decode_source

CONFIG_SIZE_LIMIT = Limit(10_000, "bytes in `daglens.toml`")

_STRING_KEYS = ("base", "engine", "timezone", "path_prefix")
_LIST_KEYS = ("exclude", "include", "silence")
#: The keys whose mistakes are findings, which `analysis.team_rules` reports at their lines.
POLICY_KEYS = ("rules", "severity")
_KEYS = (*_STRING_KEYS, *_LIST_KEYS, *POLICY_KEYS)


class ProjectConfig(NamedTuple):
    """The keys of `daglens.toml`. As parsed, `base`, `exclude` and `include` are relative to the file's directory."""

    base: str | None = None
    engine: str | None = None
    exclude: tuple[str, ...] = ()
    silence: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    timezone: str | None = None
    rule_ids: tuple[str, ...] = ()
    #: The whole file, or None if the project has none.
    file: ConfigFile | None = None

    def is_excluded(self, path: str) -> bool:
        """Return True if an `exclude` pattern matches `path`."""
        return matches_any_pattern(path, self.exclude)

    def is_included(self, path: str) -> bool:
        """Return True if an `include` pattern matches `path`, which is then a workflow whatever it contains."""
        return matches_any_pattern(path, self.include)


def validate_finding_ids(finding_ids: Collection[str], source_name: str, rule_ids: Collection[str] = ()) -> None:
    """Raise `InputError` if one of `finding_ids` is neither built in nor in `rule_ids`.

    `source_name` is the flag or file that lists them.
    """
    if not finding_ids:
        return  # Listing the known ids imports the lint rules of every engine.
    known_ids = [*rule_ids, *get_finding_descriptions()]
    for finding_id in finding_ids:
        if finding_id not in known_ids:
            fallback_hint = "`daglens check` prints each finding's id after its message."
            hint = ProblemCollector().suggest(finding_id, known_ids, fallback_hint)
            raise InputError(f"{quote_code(finding_id)} in {source_name} is not the id of a finding. {hint}")


def parse_project_config(path: str, data: bytes) -> ProjectConfig:
    """Parse `data`, the content of the file that messages call `path`. Raise `InputError` or `LimitError`."""
    import tomllib

    CONFIG_SIZE_LIMIT.check(len(data))
    text = decode_source(path, data).text
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{quote_code(path)} is not valid TOML: {error}.") from None
    _check_depth(table)
    for key, value in table.items():
        _validate_entry(path, key, value)
    if "engine" in table and table["engine"] not in ENGINES:
        raise InputError(f"`engine` in {quote_code(path)} must be {format_list(ENGINES)}.")
    if "timezone" in table and not is_time_zone(table["timezone"]):
        raise InputError(f"`timezone` in {quote_code(path)}: {describe_unknown_time_zone(table['timezone'])}")
    rule_ids = _list_rule_ids(table)
    validate_finding_ids(table.get("silence", ()), quote_code(path), rule_ids)
    return ProjectConfig(
        base=table.get("base"),
        engine=table.get("engine"),
        exclude=tuple(table.get("exclude", ())),
        include=tuple(table.get("include", ())),
        silence=tuple(table.get("silence", ())),
        timezone=table.get("timezone"),
        rule_ids=rule_ids,
        file=ConfigFile(path, text, posixpath.dirname(path), table.get("path_prefix", "")),
    )


def _check_depth(value: object, depth: int = 0) -> None:
    """Raise `LimitError` if tables and arrays are nested too deeply in `value`."""
    DEPTH.check(depth)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _list_rule_ids(table: Mapping[str, Any]) -> tuple[str, ...]:
    rules = table["rules"] if isinstance(table.get("rules"), list) else []
    return tuple(str(rule["id"]) for rule in rules if isinstance(rule, dict) and "id" in rule)


def _validate_entry(path: str, key: str, value: object) -> None:
    """Raise `InputError` if `key` is unknown or `value` has the wrong type."""
    if key in _STRING_KEYS:
        if not isinstance(value, str):
            raise InputError(f"{quote_code(key)} in {quote_code(path)} must be a string.")
    elif key in _LIST_KEYS:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise InputError(f"{quote_code(key)} in {quote_code(path)} must be a list of strings.")
    elif key not in POLICY_KEYS:
        hint = ProblemCollector().suggest(key, _KEYS, f"Its keys are {format_list(_KEYS, 'and')}.")
        raise InputError(f"{quote_code(key)} is not a key of {quote_code(path)}. {hint}")

"""Adding a team rule to the `daglens.toml` of a bundle, and removing it again. Every other character stays."""

import re
from dataclasses import replace

from daglens.inputs.bundle import Bundle
from daglens.inputs.config import parse_project_config
from daglens.inputs.errors import InputError
from daglens.inputs.file_filter import CONFIG_FILE_NAME
from daglens.render.rule_report import RuleSuggestion
from daglens.resolver.config_file import ConfigFile
from daglens.resolver.problems import quote_code


def add_rule(bundle: Bundle, rule: RuleSuggestion) -> Bundle:
    """Return `bundle` with `rule` appended to its `daglens.toml`, which is created if needed.

    A rule with the same id is left as it is. Raise `InputError` if the result is invalid, or `LimitError`.
    """
    config = bundle.config or ConfigFile(CONFIG_FILE_NAME, "")
    if rule.rule_id in parse_project_config(config.path, config.text.encode()).rule_ids:
        return bundle
    return _replace_text(bundle, config, config.text + _format_addition(config.text, rule))


def can_remove_rule(bundle: Bundle, rule: RuleSuggestion) -> bool:
    """Return whether the `daglens.toml` of `bundle` has `rule` exactly as `add_rule` writes it."""
    return bundle.config is not None and _find_rule(bundle.config.text, rule) is not None


def remove_rule(bundle: Bundle, rule: RuleSuggestion) -> Bundle:
    """Return `bundle` without `rule`, or unchanged unless `can_remove_rule`. An emptied file is removed."""
    match = bundle.config and _find_rule(bundle.config.text, rule)
    if not (bundle.config and match):
        return bundle
    text = match.string[: match.start()] + match.string[match.end() :]
    return _replace_text(bundle, bundle.config, text) if text.strip() else replace(bundle, config=None)


def _format_addition(text: str, rule: RuleSuggestion) -> str:
    """Return `rule` with the line endings of `text`, preceded by a blank line unless `text` is empty."""
    separator = ""
    if text:
        separator = "\n" if text.endswith("\n") else "\n\n"
    return (separator + rule.text).replace("\n", "\r\n" if "\r\n" in text else "\n")


def _find_rule(text: str, rule: RuleSuggestion) -> re.Match[str] | None:
    """Find `rule` in `text` with the blank line before it, unless its table has further keys."""
    line_break = r"\r?\n"
    table = "".join(re.escape(line) + line_break for line in rule.text.splitlines())
    return re.search(rf"^(?:{line_break})?{table}(?=\s*(?:\[|\Z))", text, re.MULTILINE)


def _replace_text(bundle: Bundle, config: ConfigFile, text: str) -> Bundle:
    try:
        parse_project_config(config.path, text.encode())
    except InputError as error:
        raise InputError(f"{quote_code(config.path)} is unchanged, because it would be invalid. {error}") from None
    return replace(bundle, config=config._replace(text=text))

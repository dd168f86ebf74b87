"""Parses `[[rules]]` and `[severity]` of `daglens.toml`. A mistake is a problem at its line, and disables one entry."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from daglens.resolver.config_file import ConfigFile
from daglens.resolver.field_catalog import FieldCatalog, FieldPath, FieldTree
from daglens.resolver.problems import ProblemCollector, Severity, format_list, quote_code
from daglens.resolver.spelling import find_intended_name
from daglens.resolver.values import Span

from .model import BAD_RULE_ID, DURATION_FIELD, RuleTarget, TeamPolicy, TeamRule
from .rule_keys import KEY_PARSERS, KEYS_BY_ALIAS, RuleValueError, Seconds, parse_choice
from .toml_spans import TomlPath, locate_toml_keys

_CONDITION_KEYS = ("required", "forbidden", "min", "max", "one_of", "pattern")
_DURATION_ALIASES = ("worst_case", "worst_case_sec", "worst_case_seconds", "worst_case_duration_sec")
_OFF = "off"


class RuleVocabulary(NamedTuple):
    """The names that a rule can use. `catalogs` are those of all engines, the project's own first."""

    catalogs: Sequence[FieldCatalog]
    finding_ids: Collection[str]
    custom_types: Collection[str]


def parse_team_policy(config: ConfigFile, document: Mapping[str, Any], vocabulary: RuleVocabulary) -> TeamPolicy:
    """Return the rules and severities in `document`, the parsed `config`, and the problems of invalid ones."""
    return _PolicyParser(config, vocabulary).parse(document)


class _PolicyParser:
    def __init__(self, config: ConfigFile, vocabulary: RuleVocabulary) -> None:
        self._spans = locate_toml_keys(config.path, config.text)
        self._vocabulary = vocabulary
        self._collector = ProblemCollector()
        self._rule_ids: set[str] = set()

    def parse(self, document: Mapping[str, Any]) -> TeamPolicy:
        entries = document.get("rules", [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            hint = "Start each rule with `[[rules]]`, in double brackets."
            self._report(self._spans["rules",], "`rules` must be an array of tables.", hint)
            entries = []
        rules = [self._parse_rule(("rules", index), entry) for index, entry in enumerate(entries)]
        severities = self._parse_severities(document.get("severity", {}))
        problems = sorted(self._collector.problems, key=lambda problem: problem.span or ())
        return TeamPolicy([rule for rule in rules if rule], severities, problems, frozenset(self._rule_ids))

    def _report(self, span: Span, message: str, hint: str = "") -> None:
        self._collector.add_error(BAD_RULE_ID, span, message, hint)

    def _parse_severities(self, table: object) -> dict[str, Severity | None]:
        if not isinstance(table, dict):
            hint = 'Below `[severity]`, write lines such as `unknown-key = "warning"`.'
            self._report(self._spans["severity",], "`severity` must be a table of finding ids.", hint)
            return {}
        severities: dict[str, Severity | None] = {}
        known_ids = [*self._rule_ids, *self._vocabulary.finding_ids]
        for finding_id, value in table.items():
            span = self._spans["severity", finding_id]
            if finding_id not in known_ids:
                hint = self._collector.suggest(finding_id, known_ids)
                self._report(span, f"{quote_code(finding_id)} is not the id of a finding.", hint)
                continue
            try:
                name = parse_choice(value, [*Severity, _OFF])
                severities[finding_id] = None if name == _OFF else Severity(name)
            except RuleValueError as error:
                self._report(span, f"The severity of {quote_code(finding_id)} {error.requirement}.", error.hint)
        return severities

    def _parse_rule(self, path: TomlPath, entry: Mapping[str, Any]) -> TeamRule | None:
        """Return the rule `entry`, or report its mistakes and return None."""
        problem_count = len(self._collector.problems)
        values, spans = self._parse_keys(path, entry)
        if "id" in values:
            self._register_id(values["id"], spans["id"])
        targets = values.get("on", (RuleTarget.STEPS,))
        if "field" in values and ("on" in values or "on" not in spans):
            values["field"] = self._resolve_field(values["field"], targets, spans["field"])
        for step_type in values.get("step_type", ()):
            self._check_step_type(step_type, spans["step_type"])
        if len(self._collector.problems) == problem_count:  # A misspelled key is not also reported as missing.
            self._check_combination(values, spans, self._spans[path])
        if len(self._collector.problems) > problem_count:
            return None
        forbidden = values.get("forbidden", False)
        return TeamRule(
            values["id"],
            self._spans[path],
            values["field"],
            targets,
            is_required=values.get("required", False),
            is_forbidden=forbidden is True,
            forbidden_values=() if isinstance(forbidden, bool) else forbidden,
            allowed_values=values.get("one_of", ()),
            minimum=values.get("min"),
            maximum=values.get("max"),
            pattern=values.get("pattern"),
            paths=values.get("path", ()),
            labels=values.get("label", ()),
            step_types=values.get("step_type", ()),
            message=values.get("message", ""),
            severity=values.get("severity", Severity.ERROR),
        )

    def _parse_keys(self, path: TomlPath, entry: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Span]]:
        """Return the valid values of `entry` and the spans of its known keys, both by the key's main spelling."""
        values, spans = {}, {}
        for written_key, value in entry.items():
            key, span = KEYS_BY_ALIAS.get(written_key, written_key), self._spans[(*path, written_key)]
            if key not in KEY_PARSERS:
                fallback_hint = f"The keys are {format_list(KEY_PARSERS, 'and')}."
                abbreviations = [known for known in KEY_PARSERS if len(known) > 2 and key.startswith(known)]
                hint = self._collector.suggest(abbreviations[0] if abbreviations else key, KEY_PARSERS, fallback_hint)
                self._report(span, f"{quote_code(key)} is not a key of a rule.", hint)
            elif key in spans:
                self._report(span, f"{quote_code(written_key)} repeats {quote_code(key)}.", "Keep one of them.")
            else:
                spans[key] = span
                try:
                    values[key] = KEY_PARSERS[key](value)
                except RuleValueError as error:
                    self._report(span, f"{quote_code(written_key)} {error.requirement}.", error.hint)
        return values, spans

    def _register_id(self, rule_id: str, span: Span) -> None:
        if rule_id in self._vocabulary.finding_ids:
            hint = "Choose another id. To change the severity of that finding, list it under `[severity]`."
            self._report(span, f"{quote_code(rule_id)} is the id of a built-in finding.", hint)
        elif rule_id in self._rule_ids:
            self._report(span, f"Another rule has the id {quote_code(rule_id)}.", "Give each rule its own id.")
        self._rule_ids.add(rule_id)

    def _check_combination(self, values: Mapping[str, Any], spans: Mapping[str, Span], rule_span: Span) -> None:
        """Report the keys that a rule lacks, and those that contradict each other."""
        for key in ("id", "field"):
            if key not in values:
                self._report(rule_span, f"This rule needs {quote_code(key)}.")
        conditions = [key for key in _CONDITION_KEYS if values.get(key, False) is not False]
        if not conditions:
            self._report(rule_span, "This rule has no condition.", f"Add {format_list(_CONDITION_KEYS)}.")
        if "min" in values and "max" in values and values["min"] > values["max"]:
            self._report(spans["min"], "`min` is greater than `max`, so no value can pass.")
        for key in ("min", "max"):
            if isinstance(values.get(key), Seconds) and values.get("field") != (DURATION_FIELD,):
                self._report(spans[key], f"{quote_code(key)} must be a number in the unit of the field.")
        if values.get("forbidden") is True and "pattern" not in values and len(conditions) > 1:
            conditions.remove("forbidden")
            self._report(spans["forbidden"], f"`forbidden = true` contradicts {format_list(conditions, 'and')}.")
        if "step_type" in values and RuleTarget.WORKFLOWS in values.get("on", ()):
            self._report(spans["step_type"], "A rule on workflows cannot be narrowed by step type.")

    def _check_step_type(self, step_type: str, span: Span) -> None:
        """Report `step_type` if it misspells a known type. Any other name may be a custom type in an unchecked file."""
        built_in_types = (name for catalog in self._vocabulary.catalogs for name in sorted(catalog.step_types))
        known_types = [*self._vocabulary.custom_types, *built_in_types]
        if step_type in known_types or "*" in step_type:
            return
        if hint := self._collector.suggest_name(step_type, known_types):
            self._report(span, f"{quote_code(step_type)} is not a step type.", hint)

    def _resolve_field(self, field: FieldPath, targets: Iterable[RuleTarget], span: Span) -> FieldPath:
        """Return `field` in its main spelling. Report it if no engine has it on one of `targets`."""
        name = ".".join(field)
        if name.replace("-", "_") in (DURATION_FIELD, *_DURATION_ALIASES):
            return (DURATION_FIELD,)
        for target in targets:
            if not any(has_field(tree, field) for tree in self._list_trees(target)):
                self._report(span, f"{quote_code(name)} is not a field of {target}.", self._suggest(field, target))
                break
        return field

    def _list_trees(self, target: RuleTarget) -> list[FieldTree]:
        return [get_field_tree(catalog, target) for catalog in self._vocabulary.catalogs]

    def _suggest(self, field: FieldPath, target: RuleTarget) -> str:
        """Return a hint for `field`, which `target` does not have."""
        other_target = RuleTarget.STEPS if target is RuleTarget.WORKFLOWS else RuleTarget.WORKFLOWS
        if any(has_field(tree, field) for tree in self._list_trees(other_target)):
            return f'It is a field of {other_target}. Did you mean `on = "{other_target}"`?'
        trees: list[FieldTree] = [{**tree, DURATION_FIELD: {}} for tree in self._list_trees(target)]
        for tree in trees:
            if corrected_field := _correct_field(tree, field):
                return f"Did you mean {quote_code('.'.join(corrected_field))}?"
        names = [name for tree in trees for name in _list_field_names(tree)]
        return self._collector.suggest(".".join(field), names, "A step's panel shows the names of its fields.")


def get_field_tree(catalog: FieldCatalog, target: RuleTarget) -> FieldTree:
    """Return the fields that `target` has in `catalog`."""
    return catalog.workflow_fields if target is RuleTarget.WORKFLOWS else catalog.step_fields


def has_field(tree: FieldTree | None, field: FieldPath) -> bool:
    """Return True if `field` is in `tree`."""
    if tree is None or not field:
        return True
    return field[0] in tree and has_field(tree[field[0]], field[1:])


def _correct_field(tree: FieldTree | None, field: FieldPath) -> FieldPath | None:
    """Return `field` with each misspelled key corrected, or None if one resembles no key of `tree`."""
    if tree is None or not field:
        return field
    key = field[0] if field[0] in tree else find_intended_name(field[0], tree)
    if key is None:
        return None
    remainder = _correct_field(tree[key], field[1:])
    return None if remainder is None else (key, *remainder)


def _list_field_names(tree: FieldTree) -> list[str]:
    return [*tree, *(f"{key}.{name}" for key, subtree in tree.items() for name in _list_field_names(subtree or {}))]

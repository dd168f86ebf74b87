"""The ids of all problems and lint rules, with their one-line descriptions. Findings are suppressed by id."""

from .registry import ENGINES

#: The problem codes that are not specific to one engine. The others are in `Engine.problem_descriptions`.
_SHARED_PROBLEM_DESCRIPTIONS = {
    "bad-mark": "A `daglens:` directive in a page that is misspelled, or no longer true",
    "bad-option": "A `daglens` code block whose options are not valid, or name something that its workflow lacks",
    "bad-rule": "A mistake in a team rule or a severity in `daglens.toml`",
    "bad-value": "A value that the key does not accept",
    "conflict": "Keys that cannot be used together",
    "cycle": "Steps that depend on one another",
    "duplicate-key": "A key that is written twice in one map",
    "duplicate-name": "A name or an id that is used twice",
    "encoding": "A file in an encoding that the engine cannot read",
    "missing-key": "A required key that is missing",
    "no-base": "A base file that is not among the files",
    "no-effect": "A setting that the engine drops",
    "no-workflow": "A file or a directory with no workflow in it",
    "not-read": "A file that a schema or a `daglens` code block names, and that is not read",
    "syntax": "Text that is not YAML or JSON",
    "unknown-alias": "An alias with no anchor",
    "unknown-key": "A key that the engine does not have",
    "unknown-step": "A reference to a step that does not exist",
    "unknown-type": "A step type, action or module that is not defined",
    "unsupported-key": "A key that this type of step cannot have",
    "unused-waiver": "A `# daglens: ignore[ID]` comment that waives nothing",
    "wrong-type": "A list, map, string or number where another type is required",
}


def get_problem_descriptions() -> dict[str, str]:
    """Return the description of each problem code, sorted by code."""
    descriptions = dict(_SHARED_PROBLEM_DESCRIPTIONS)
    for engine in ENGINES.values():
        descriptions.update(engine.problem_descriptions)
    return dict(sorted(descriptions.items()))


def get_lint_rule_descriptions() -> dict[str, str]:
    """Return the description of each lint rule, sorted by id. Imports the lint rules of every engine."""
    descriptions = {rule.id: rule.description for engine in ENGINES.values() for rule in engine.get_lint_rules()}
    return dict(sorted(descriptions.items()))


def get_finding_descriptions() -> dict[str, str]:
    """Return the description of each problem code and lint rule id. Imports the lint rules of every engine."""
    return get_problem_descriptions() | get_lint_rule_descriptions()

"""Builds small projects from inline YAML, and runs single lint rules on them."""

from textwrap import dedent

from daglens.analysis.lint import run_lint_rules
from daglens.engines.finding_ids import get_lint_rule_descriptions
from daglens.engines.loading import resolve_project

#: Cannectors modules in flow style. `%s` takes further settings, with a leading comma.
INPUT_MODULE_TEMPLATE = "{type: httpPolling, endpoint: 'https://in.example.com'%s}"
OUTPUT_MODULE_TEMPLATE = "{type: httpRequest, endpoint: 'https://out.example.com'%s}"
HTTP_CALL_TEMPLATE = "{type: http_call, endpoint: 'https://call.example.com', body: x%s}"


def build_project(text=None, *, base=None, engine=None, files=None, is_valid=True):
    """Resolve `text` as flow.yaml, `base` as base.yaml, and `files`. Assert that it has no errors iff `is_valid`."""
    texts = {"flow.yaml": text, "base.yaml": base, **(files or {})}
    contents = {path: dedent(content).lstrip("\n").encode() for path, content in texts.items() if content is not None}
    project = resolve_project(contents, "base.yaml" if base else None, engine)
    errors = [problem for problem in project.problems if problem.severity == "error"]
    assert bool(errors) != is_valid, errors
    return project


def build_pipeline_yaml(defaults="{}", *, input_settings="", filters=(), output_settings=""):
    """Return a pipeline with `defaults` on line 2, the input on line 3, the output on 4, and `filters` from line 6."""
    lines = [
        "name: flow",
        f"defaults: {defaults}",
        f"input: {INPUT_MODULE_TEMPLATE % input_settings}",
        f"output: {OUTPUT_MODULE_TEMPLATE % output_settings}",
    ]
    if filters:
        lines.append("filters:")
        lines += [f"  - {module}" for module in filters]
    return "\n".join(lines) + "\n"


def wrap_in_condition(module):
    """Return a `condition` filter that has `module` as its only nested filter."""
    return f"{{type: condition, expression: ok, then: [{module}]}}"


def run_lint_rule(rule_id, text=None, **options):
    """Return the findings of the rule `rule_id` on `build_project(text, **options)`."""
    descriptions = get_lint_rule_descriptions()
    assert rule_id in descriptions
    return run_lint_rules(build_project(text, **options), suppressed_ids=descriptions.keys() - {rule_id})


def summarize_findings(rule_id, text=None, **options):
    """Return each finding of `run_lint_rule` as a tuple of severity, locations, message, hint and snippet, if any."""
    summaries = []
    for finding in run_lint_rule(rule_id, text, **options):
        problem = finding.problem
        locations = " ".join(str(location.span) for location in finding.locations)
        summary = (problem.severity, locations, problem.message, problem.hint)
        summaries.append((*summary, finding.snippet) if finding.snippet else summary)
    return summaries

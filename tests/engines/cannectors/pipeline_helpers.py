"""Builders for small test pipelines. Each module is one line of YAML in flow style."""

from daglens.engines.loading import resolve_project

INPUT_MODULE = "{type: httpPolling, endpoint: 'https://in.example'}"
OUTPUT_MODULE = "{type: httpRequest, endpoint: 'https://out.example'}"
MAPPING_FILTER = "{type: mapping, mappings: []}"
DROP_FILTER = "{type: drop}"


def build_pipeline_yaml(*filters, input=INPUT_MODULE, output=OUTPUT_MODULE, root="version: v1"):
    """Return a pipeline with `root` on line 2, `input` on line 3, `output` on line 4, and `filters` from line 6."""
    lines = ["name: sync", root, f"input: {input}", f"output: {output}"]
    if filters:
        lines.append("filters:")
        lines.extend(f"  - {filter_yaml}" for filter_yaml in filters)
    return "\n".join(lines) + "\n"


def resolve_pipeline_file(content, path="p.yaml"):
    """Return the project with one Cannectors file at `path`. `content` is a string or bytes."""
    return resolve_project({path: content if isinstance(content, bytes) else content.encode()}, engine="cannectors")


def load_pipeline(*filters, **parts):
    """Return the workflow for `build_pipeline_yaml(*filters, **parts)`."""
    (workflow,) = resolve_pipeline_file(build_pipeline_yaml(*filters, **parts)).workflows
    return workflow


def build_module(type_name, *settings):
    """Return a module as a YAML flow map. Each of `settings` is `key: value` text; empty ones are skipped."""
    entries = [f"type: {type_name}", *(setting for setting in settings if setting)]
    return "{" + ", ".join(entries) + "}"


def build_http_call(*settings):
    return build_module("http_call", "endpoint: e, body: b", *settings)


def build_http_request(*settings):
    return build_module("httpRequest", "endpoint: e", *settings)


def build_soap_call(*settings):
    return build_module("soap_call", "endpoint: e, operation: o, body: b", *settings)


def build_sql_call(*settings):
    return build_module("sql_call", "connectionString: a.db", *settings)


def build_condition(*settings):
    return build_module("condition", "expression: ok", *settings)


def build_loop(filters, *settings, item_name="item"):
    return build_module("loop", f"field: lines, itemName: {item_name}, filters: [{filters}]", *settings)


def to_python_dict(fields):
    return {key: value.to_python() for key, value in fields.items()}


def list_problem_codes(owner):
    """Return (severity, code, line) for each problem of `owner`: a project, workflow or step."""
    return [(problem.severity, problem.code, problem.span.line) for problem in owner.problems]


def list_problem_messages(owner):
    return [problem.message for problem in owner.problems]

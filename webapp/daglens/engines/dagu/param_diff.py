"""Compares Dagu parameter declarations as written, because the normal form keeps only their defaults."""

from collections.abc import Iterator, Sequence

from daglens.analysis.diff.value_diff import FieldDiffer
from daglens.resolver.diff_rules import DiffRules, ValueChange, WorkflowVersion
from daglens.resolver.values import ABSENT, Fields, Value

from .built_ins import PARAM_BUILT_INS

_DECLARATION_RULES = DiffRules(excluded_keys=frozenset({"name", "default"}))


def diff_param_declarations(
    old: WorkflowVersion, new: WorkflowVersion, root_changes: Sequence[ValueChange]
) -> Iterator[ValueChange]:
    """Yield the changes to declarations, except for parameters that `root_changes` report as added or removed."""
    old_declarations, new_declarations = _read_declarations(old), _read_declarations(new)
    reported_paths = {change.path for change in root_changes if not (change.old and change.new)}
    for name in new_declarations | old_declarations:
        path = f"params.{name}".rstrip(".")
        if path in reported_paths:
            continue
        field = f"env.{name}" if name else "params"
        old_fields, new_fields = old_declarations.get(name, {}), new_declarations.get(name, {})
        for change in FieldDiffer().diff_fields(old_fields, new_fields, _DECLARATION_RULES, f"{path}."):
            yield change._replace(field=field)


def _read_declarations(version: WorkflowVersion) -> dict[str, Fields]:
    """Return the declaration of each parameter by name, and under "" the schema keywords that apply to all."""
    values = version.workflow.values
    if "params" not in values:
        return {}
    # The declarations in `params.declared` are in the normal form, and are compared as variables.
    normalized_names = values.get("params.declared", ABSENT).fields
    declarations = {}
    for params in _iter_written_params(version):
        for name, fields in _iter_declarations(params):
            if name not in normalized_names:
                declarations[name] = {key: value for key, value in fields.items() if not _is_built_in(key, value)}
    return declarations


def _is_built_in(key: str, value: Value) -> bool:
    return key in PARAM_BUILT_INS and bool(value.data == PARAM_BUILT_INS[key].data)


def _iter_written_params(version: WorkflowVersion) -> Iterator[Value]:
    """Yield `params` as written in each base file, then in the workflow's own document."""
    workflow, sources = version.workflow, version.sources
    documents = []
    for path in workflow.bases:
        if path in sources:
            documents += sources[path].documents[:1]
    documents += [root for root in sources[workflow.file].documents if root.origin.span == workflow.origin.span]
    for document in documents:
        yield from (value for key, value in document.fields.items() if key.lower() == "params")


def _iter_declarations(params: Value) -> Iterator[tuple[str, Fields]]:
    """Yield the declarations in a list of parameters, an inline schema, or a `schema` with `values`."""
    for item in params.items:
        if item.get("name").text:
            yield item.get("name").text, item.fields
    schema = params if params.get("type").data == "object" else params.get("schema")
    for name, declaration in schema.get("properties").fields.items():
        yield name, declaration.fields
    if schema.text and "values" in params.fields:
        yield "", {"schema": schema}
    else:
        yield "", {key: value for key, value in schema.fields.items() if key not in ("type", "properties")}

"""Marks the inputs of custom types as secret where a template uses them as secrets."""

from collections.abc import Iterator

from daglens.resolver.model import Step, Workflow
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.secrets.key_rules import find_secret_fields
from daglens.resolver.secrets.names import ContextScore, is_secret_name
from daglens.resolver.secrets.span_index import SecretSpanIndex
from daglens.resolver.values import Span, Value

_INPUT_REFERENCE = compile_lazy_pattern(r"\.input\.([\w.]++)")
#: Template code that reads all inputs at once: `.input`, `.` or `$`.
_ALL_INPUTS_REFERENCE = compile_lazy_pattern(r"\.input(?![\w.])|\{\{[^{}]{0,100}?\s[.$]\s")
#: Template text that renders to `$NAME`. An input in it is the name of a variable, not a secret.
_VARIABLE_PREFIX = compile_lazy_pattern(r'\$|\{\{-?\s*+(?:printf )?"\$')
#: Passed as a secret name to mark a value as secret regardless of its key.
_GENERIC_SECRET_NAME = "password"

#: The keys that lead to an input, such as `("db", "password")` for `.input.db.password`.
InputPath = tuple[str, ...]


def mark_secret_inputs(index: SecretSpanIndex, workflows: list[Workflow]) -> None:
    """Mark the secret inputs and input defaults of `workflows` in `index`."""
    paths_by_definition = _mark_input_declarations(index, workflows)
    calling_steps = [step for workflow in workflows for step in workflow.walk() if step.expansions]
    visited_ids: set[int] = set()
    untraced_leaves: list[tuple[Step, Value]] = []
    for step in calling_steps:
        for expansion in step.expansions:
            for path in paths_by_definition.get(expansion.definition.span, ()):
                index.mark_secret_fields(expansion.inputs.get(*path), path[-1], _GENERIC_SECRET_NAME)
        for key, value in _iter_rendered_values(step):
            if id(value) not in visited_ids and not _is_source_scalar(value, index):
                visited_ids.add(id(value))
                untraced_leaves += [(step, leaf) for leaf in _mark_rendered_value(index, key, value)]
    _mark_untraced_secrets(index, untraced_leaves)


def _mark_input_declarations(index: SecretSpanIndex, workflows: list[Workflow]) -> dict[Span | None, set[InputPath]]:
    """Mark the defaults of secret inputs. Return the paths of the secret inputs by the span of each custom type."""
    paths_by_definition: dict[Span | None, set[InputPath]] = {}
    for workflow in workflows:
        for custom_type in workflow.custom_types:
            span = custom_type.raw.origin.span
            if span in paths_by_definition:
                continue
            paths = set(_iter_secret_input_paths(custom_type.raw.get("template"), index))
            paths_by_definition[span] = paths
            top_level_names = {path[0] for path in paths if len(path) == 1}
            for name in top_level_names & custom_type.inputs.keys():
                index.mark_secret_fields(custom_type.inputs[name], name, _GENERIC_SECRET_NAME)
    return paths_by_definition


def _iter_secret_input_paths(template: Value, index: SecretSpanIndex) -> Iterator[InputPath]:
    """Yield the inputs that `template` uses as secrets.

    Reading the unrendered template also covers calls that fail to render and defaults that no call uses.
    """
    for expression in _iter_secret_expressions(template, index):
        if not _VARIABLE_PREFIX.match(expression):
            for dotted_path in _INPUT_REFERENCE.findall(expression):
                yield tuple(dotted_path.split("."))


def _iter_secret_expressions(template: Value, index: SecretSpanIndex) -> Iterator[str]:
    """Yield the template text at each position where a secret is expected, with `$input: x` as `.input.x`."""
    for node in template.walk():
        if "{{" in node.text:
            for candidate in index.detector.find_candidates(node.text):
                if candidate.context >= ContextScore.PROBABLE:
                    yield node.text[candidate.start : candidate.end]
    for field in find_secret_fields(template, index.key_roles):
        if not is_secret_name(field.name):
            continue
        dotted_path = field.value.get("$input").text
        if dotted_path:
            yield f".input.{dotted_path.strip()}"
        else:
            yield field.value.text[field.start :]


def _iter_rendered_values(step: Step) -> Iterator[tuple[str, Value]]:
    """Yield the key and the value of everything in `step` that a template may have rendered."""
    for nested_expansion in step.expansions[1:]:
        yield "with", nested_expansion.inputs
    for key, value in step.values.items():
        if key != "custom_type":  # The name of the type is not rendered.
            yield key, value
    yield from step.unknown.items()
    for setting in step.unused:
        yield setting.key, setting.value


def _is_source_scalar(value: Value, index: SecretSpanIndex) -> bool:
    """Return whether `value` is a scalar exactly as it was parsed, which the index has already searched."""
    return not isinstance(value.data, (list, dict)) and index.values_by_span.get(value.origin.span) is value


def _mark_rendered_value(index: SecretSpanIndex, key: str, value: Value) -> Iterator[Value]:
    """Mark the inputs that reached a secret in the rendered `value`, also through template variables and functions.

    Yield the untraced leaves: strings that differ from their source text and have no fragments.
    """
    if isinstance(value.data, (list, dict)):
        index.mark_secret_fields(value, key)
    for node in value.walk():
        if node.fragments:
            if secret_ranges := index.find_secrets(node.text):
                index.mark(node, secret_ranges)
        elif node.text and index.values_by_span.get(node.origin.span, node).data != node.data:
            yield node
        for override in node.overrides:
            yield from _mark_rendered_value(index, key, override.value)


def _mark_untraced_secrets(index: SecretSpanIndex, untraced_leaves: list[tuple[Step, Value]]) -> None:
    """Add to `index.untraced_secrets` each leaf whose template code may read a secret input of its step."""
    spans = {leaf.origin.span for _, leaf in untraced_leaves}
    code_by_span = {span: _extract_template_code(index.values_by_span[span]) for span in spans}
    for step, leaf in untraced_leaves:
        span = leaf.origin.span
        if _uses_secret_input(code_by_span[span], step, index):
            assigned_text = leaf.text.partition("=")[2]  # Of `NAME=value`, the value is also shown alone.
            index.untraced_secrets.update([(span, leaf.text), (span, assigned_text)])


def _extract_template_code(source_value: Value) -> str:
    """Return the template strings and `$input` paths in `source_value`, joined by spaces."""
    return " ".join(node.text for node in source_value.walk() if "{{" in node.text or node.origin.key == "$input")


def _uses_secret_input(code: str, step: Step, index: SecretSpanIndex) -> bool:
    """Return whether the template `code` names a secret input of `step`, or reads all inputs while one is secret."""
    if not code:
        return False
    for expansion in step.expansions:
        for name, input_value in expansion.inputs.fields.items():
            if (name in code or _ALL_INPUTS_REFERENCE.search(code)) and index.contains_secret(input_value):
                return True
    return False

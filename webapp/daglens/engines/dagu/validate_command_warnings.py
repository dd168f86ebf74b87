"""Warnings for files that Dagu runs but that `dagu validate` rejects."""

from collections.abc import Collection

from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.values import Origin, Span, Value
from daglens.resolver.yaml_reader import YamlDocument

_NAME_HINT = (
    "The run history is kept under this name, and without the key the workflow takes its file's name. "
    "Keep the key unless the two are the same."
)


def _add_warning(collector: ProblemCollector, location: Value | Span | None, construct: str, hint: str) -> None:
    """Warn that `dagu validate` rejects `construct`, a noun phrase such as "an empty document"."""
    collector.add_warning("validate-only", location, f"This runs, but `dagu validate` rejects {construct}.", hint)


def check_document_layout(
    path: str, documents: list[YamlDocument], anchored_steps_indexes: Collection[int], collector: ProblemCollector
) -> None:
    """Warn about empty documents, a misplaced or missing `name`, and `steps` that is not a literal list.

    `anchored_steps_indexes` are the indexes of the `documents` whose `steps` has an anchor.
    """
    for index, document in enumerate(documents):
        root = document.root
        start_span = Span.from_position(path, document.line)
        if root is None or not root.data:
            _add_warning(collector, start_span, "an empty document", "Remove this `---`.")
            continue
        if index == 0 and "name" in root.fields:
            _add_warning(collector, root.get("name"), "a `name` in the first document", _NAME_HINT)
        if index > 0 and not root.get("name").text.strip():
            _add_warning(collector, start_span, "a later document without its own `name`", "Add `name`.")
        steps = root.get("steps")
        if not steps.items or steps.origin.alias:
            hint = "Write the steps here, as a list."
            _add_warning(collector, steps.error_span or start_span, "a document without its own list of `steps`", hint)
        elif index in anchored_steps_indexes:
            _add_warning(collector, steps, "an anchor on `steps`", "Put the anchor on a step instead.")


def check_base_type_calls(workflows: list[Workflow], collector: ProblemCollector) -> None:
    """Warn at the first use of each custom type that is defined in the base file.

    Applies to a profile with `validate_command_ignores_base`.
    """
    first_call_spans: dict[str, Span | None] = {}
    for workflow in workflows:
        for step in workflow.walk():
            if _uses_base_file_type(step, workflow):
                first_call_spans.setdefault(step.expansions[0].name, step.origin.span)
    for type_name, span in first_call_spans.items():
        construct = f"{quote_code(type_name)}, because it does not read the base file"
        _add_warning(collector, span, construct, "Test the file with a run instead.")


def _uses_base_file_type(step: Step, workflow: Workflow) -> bool:
    """Return whether `step` is written in the file of `workflow` and its custom type is defined in another file."""
    if not step.expansions or _get_origin_file(step.origin) != workflow.file:
        return False
    return _get_origin_file(step.expansions[0].definition) != workflow.file


def _get_origin_file(origin: Origin) -> str | None:
    return origin.span.file if origin.span else None

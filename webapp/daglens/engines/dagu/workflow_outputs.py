"""Validates the root `outputs`, which publishes outputs of steps as the results of a run."""

import re
from collections.abc import Sequence

from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import compose_validators, report_bad_value, require_map_of, require_predicate
from daglens.resolver.values import ABSENT, Value

from .validators import check_identifier_keys, validate_trimmed_text

_RESULT_PATTERN = compile_lazy_pattern(
    r"\$\{(?:steps\.)?(?P<id>[A-Za-z]\w*)\.outputs\.(?P<name>[A-Za-z_]\w*)\}", re.ASCII
)
#: The executor types whose outputs are known only at run time.
_OPEN_OUTPUT_TYPES = ("action", "foreach", "xlsx")

_validate_result = require_predicate(
    lambda result: _RESULT_PATTERN.fullmatch(result.text),
    "must be exactly one reference to an output",
    "Write `${steps.ID.outputs.NAME}`, with no text around it.",
)
validate_workflow_outputs = compose_validators(
    require_map_of(compose_validators(validate_trimmed_text, _validate_result)), check_identifier_keys
)


def check_result_sources(outputs: Value, steps: Sequence[Step], collector: ProblemCollector) -> None:
    """Report each result in `outputs` whose step is not among `steps`, or does not declare that output."""
    steps_by_id = {step.values["id"].text: step for step in steps if "id" in step.values}
    for result in outputs.fields.values():
        match = _RESULT_PATTERN.fullmatch(result.text)
        if not match:
            continue
        step = steps_by_id.get(match["id"])
        if step is None:
            hint = collector.suggest(match["id"], steps_by_id, "A result names a top-level step by its `id`.")
            report_bad_value(result, collector, f"refers to {quote_code(match['id'])}, which is no step's `id`", hint)
            continue
        names = [entry.get("name").text for entry in step.values.get("outputs", ABSENT).items]
        if match["name"] not in names and not _has_open_outputs(step):
            rule = f"refers to {quote_code(match['name'])}, which {quote_code(step.name)} does not declare"
            report_bad_value(result, collector, rule, collector.suggest(match["name"], names, "Add it to `outputs`."))


def _has_open_outputs(step: Step) -> bool:
    """Return whether `step` can have outputs whose names are known only at run time."""
    values = step.values
    schema = values.get("output_schema", ABSENT)
    decoded_stdout = values.get("stdout", ABSENT).get("outputs").fields
    return bool(
        values.get("call", ABSENT).data
        or values.get("type", ABSENT).text in _OPEN_OUTPUT_TYPES
        or (schema.data is not None and schema.get("additionalProperties").data is not False)
        or (decoded_stdout and decoded_stdout.keys().isdisjoint(("field", "fields")))
    )

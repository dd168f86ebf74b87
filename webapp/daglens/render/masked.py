"""View models of problems, steps, calls and definitions. Each is masked when built, so templates never mask."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from daglens.analysis.usage import DefinitionUsage
from daglens.resolver.model import CustomType, Step, SubworkflowRef, Workflow
from daglens.resolver.problems import Problem, Severity
from daglens.resolver.secrets import Secrets
from daglens.resolver.values import Span, Value


class MaskedProblem(NamedTuple):
    """A `Problem` that is safe to show. Its text fields have other names, so a template fails on an unmasked one."""

    code: str
    severity: Severity
    span: Span | None
    masked_message: str
    masked_hint: str


class MaskedStep(NamedTuple):
    """The masked name and kind of a step, its `child` as `call`, and its `children` as `calls`."""

    name: str
    kind: str
    call: SubworkflowRef | None
    calls: list[SubworkflowRef]


class MaskedCustomType(NamedTuple):
    """The name of a custom type, and its masked description, definition and input schema."""

    name: str
    description: str
    definition: Value
    input_schema: Value


def mask_problem(problem: Problem, secrets: Secrets) -> MaskedProblem:
    """Return `problem` with the secrets in its message and hint masked."""
    message = secrets.mask_message(problem.message, problem.span)
    hint = secrets.mask_message(problem.hint, problem.span)
    return MaskedProblem(problem.code, problem.severity, problem.span, message, hint)


def mask_problems(problems: Iterable[Problem], secrets: Secrets, max_count: int | None = None) -> list[MaskedProblem]:
    """Return the first `max_count` of `problems`, or all of them, masked."""
    return [mask_problem(problem, secrets) for problem in islice(problems, max_count)]


def mask_call(call: SubworkflowRef, secrets: Secrets) -> SubworkflowRef:
    """Return `call` with secrets masked. The name of a workflow that was found is public, so it is kept."""
    if call.workflow:
        return call
    return call._replace(name=secrets.mask_message(call.name), note=secrets.mask_message(call.note))


def mask_step(step: Step, secrets: Secrets) -> MaskedStep:
    """Return the masked text of `step`. Unlike `mask_call`, masks the called name even if the workflow was found."""
    call = step.child._replace(name=secrets.mask_message(step.child.name)) if step.child else None
    calls = [child._replace(name=secrets.mask_message(child.name)) for child in step.children]
    return MaskedStep(secrets.mask_message(step.name), secrets.mask_message(step.kind), call, calls)


def mask_description(workflow: Workflow, secrets: Secrets) -> str:
    """Return the masked description of `workflow`, or "" if it has none."""
    description = workflow.values.get(workflow.engine.description_key)
    return secrets.mask(description).text if description else ""


def mask_custom_types(
    workflow: Workflow, secrets: Secrets, custom_types: Iterable[CustomType]
) -> list[MaskedCustomType]:
    """Return `custom_types`, which `workflow` can call, masked."""
    masked_types = []
    for custom_type in custom_types:
        definition = secrets.mask(custom_type.raw)
        description = definition.get(workflow.engine.description_key).text
        input_schema = definition.get(workflow.engine.input_schema_key)
        masked_types.append(MaskedCustomType(custom_type.name, description, definition, input_schema))
    return masked_types


def mask_schedule(workflow: Workflow, secrets: Secrets) -> list[str]:
    """Return the schedule expressions of `workflow`, masked."""
    return [secrets.mask_message(expression) for expression in workflow.schedule]


def mask_usage(usage: DefinitionUsage, secrets: Secrets) -> DefinitionUsage:
    """Return `usage` with its value and its input schemas masked."""
    inputs = {name: secrets.mask(schema) for name, schema in usage.inputs.items()}
    return usage._replace(value=secrets.mask(usage.value), inputs=inputs)

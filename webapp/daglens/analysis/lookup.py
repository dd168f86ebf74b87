"""Finds a workflow or a step by a selector that a user typed: its key, name or id, or a handler's event."""

from collections.abc import Iterable, Sequence

from daglens.resolver.model import HANDLER_KEY_PREFIX, Step, Workflow
from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.text_format import truncate_line
from daglens.resolver.values import ABSENT

#: Selects the workflow's own settings instead of a step.
WORKFLOW_SETTINGS_SELECTOR = "."

_MAX_LISTED_NAMES = 12
_MAX_LISTED_WORKFLOWS = 8


class NameLookupError(Exception):
    """A name is unknown or ambiguous. The message lists the alternatives."""


def build_name_hint(unknown_name: str, names: Iterable[str], plural_noun: str) -> str:
    """Return a hint with the one of `names` that resembles `unknown_name`, or else with a list of `names`.

    `plural_noun` says what the names are, such as "steps".
    """
    unique_names = list(dict.fromkeys(names))
    if not unique_names:
        return f"It has no {plural_noun}."
    listing = format_list(unique_names[:_MAX_LISTED_NAMES], "and")
    if len(unique_names) > _MAX_LISTED_NAMES:
        listing += f", and {len(unique_names) - _MAX_LISTED_NAMES:,} more"
    return ProblemCollector().suggest(unknown_name, unique_names, f"Its {plural_noun}: {listing}.")


def find_workflow(workflows: list[Workflow], id_or_name: str) -> Workflow:
    """Return the only workflow with the id `id_or_name`, or else with that name. Raise `NameLookupError`."""
    matches = [workflow for workflow in workflows if workflow.id == id_or_name]
    if not matches:
        matches = [workflow for workflow in workflows if workflow.name == id_or_name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        hint = format_choices([workflow.id for workflow in matches])
        raise NameLookupError(f"Several workflows are called {quote_code(id_or_name)}. {hint}")
    names = [workflow.name for workflow in workflows]
    hint = ProblemCollector().suggest(id_or_name, names, format_choices(names))
    raise NameLookupError(f"There is no workflow {quote_code(id_or_name)}. {hint}")


def format_choices(choices: list[str]) -> str:
    """Return a sentence that lists the workflow names or ids in `choices`."""
    return f"Choose from {format_names(choices)}."


def format_names(names: list[str]) -> str:
    """Return at most `_MAX_LISTED_WORKFLOWS` of `names`, quoted and separated by commas."""
    listing = ", ".join(quote_code(truncate_line(name, 80)) for name in names[:_MAX_LISTED_WORKFLOWS])
    return f"{listing} and others" if len(names) > _MAX_LISTED_WORKFLOWS else listing


def find_step(workflows: Sequence[Workflow], selector: str) -> tuple[Workflow, Step | None]:
    """Return the step that `selector` names in `workflows`, which are the documents of one file.

    `name#step` searches only the workflow `name`. Otherwise the first workflow takes precedence. The step is None if
    `selector` names a workflow. Raise `NameLookupError` if there is no match, or more than one.
    """
    workflow_name, _, step_selector = selector.partition("#")
    named_workflows = [workflow for workflow in workflows if workflow.name == workflow_name]
    if step_selector and named_workflows:
        return find_step(named_workflows[-1:], step_selector)
    matches = _match_steps(workflows[:1], selector) or _match_steps(workflows[1:], selector)
    if len(matches) > 1:
        choices = [_build_selector(workflows, workflow, step) for workflow, step in matches[:_MAX_LISTED_NAMES]]
        raise NameLookupError(f"Several steps are called {quote_code(selector)}. Name {format_list(choices)}.")
    if matches:
        return matches[0]
    for workflow in workflows:
        if selector in (WORKFLOW_SETTINGS_SELECTOR, workflow.name):
            return workflow, None
    selectors = [_build_selector(workflows, workflow, step) for workflow in workflows for step in workflow.walk()]
    hint = build_name_hint(selector, selectors, "steps")
    raise NameLookupError(f"{quote_code(workflows[0].file)} has no step {quote_code(selector)}. {hint}")


def _match_steps(workflows: Sequence[Workflow], selector: str) -> list[tuple[Workflow, Step]]:
    """Return the steps that `selector` matches by key, or else by title or id, or else by handler event."""
    steps = [(workflow, step) for workflow in workflows for step in workflow.walk()]
    for matches_selector in (_matches_key, _matches_title_or_id, _matches_handler_event):
        matches = [(workflow, step) for workflow, step in steps if matches_selector(workflow, step, selector)]
        if matches:
            return matches
    return []


def _matches_key(workflow: Workflow, step: Step, selector: str) -> bool:
    return selector == step.key


def _matches_title_or_id(workflow: Workflow, step: Step, selector: str) -> bool:
    step_id = step.values.get(workflow.engine.step_id_key, ABSENT).text
    return selector in (step.title, step_id or step.key)


def _matches_handler_event(workflow: Workflow, step: Step, selector: str) -> bool:
    """Return True if `selector` is the event of the handler `step`, alone or as a path under `Engine.handlers_key`."""
    if not step.key.startswith(HANDLER_KEY_PREFIX):
        return False
    event = step.key.removeprefix(HANDLER_KEY_PREFIX)
    handlers_key = workflow.engine.handlers_key
    return selector == event or (handlers_key is not None and selector == f"{handlers_key}.{event}")


def _build_selector(workflows: Sequence[Workflow], workflow: Workflow, step: Step) -> str:
    """Return the selector that identifies `step` of `workflow` among `workflows`."""
    return step.key if workflow is workflows[0] else f"{workflow.name}#{step.key}"

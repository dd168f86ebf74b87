"""The text of a card that the terminal and Markdown formats share. Names are between backticks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from daglens.analysis.diff import DiffSide
from daglens.resolver.explanation import format_count
from daglens.resolver.problems import quote_code

from .cards import AffectedWorkflow, AffectedWorkflowList, DiffCard, DiffExample, DiffLocation, format_path
from .value_diff import ValueDiff

#: The prefix for each `DiffLine.tag`.
LINE_PREFIXES = {"removed": "-", "added": "+", "": " ", "gap": "⋯"}
_MAX_NAMED_FILES = 2
_MAX_LINE_RANGES = 4


def format_location(location: DiffLocation | None) -> str:
    """Return `file:line`, followed by "(old)" if it is in the old version, or "" for None."""
    if location is None:
        return ""
    return f"{location} (old)" if location.side is DiffSide.OLD else str(location)


def format_locations(locations: Sequence[DiffLocation]) -> str:
    """Return `locations` as line ranges, such as `base.yaml:3-14, 20`, or as a count if they are in many files."""
    file_count = len({location.file for location in locations})
    if file_count > _MAX_NAMED_FILES:
        return format_count(file_count, "file")
    lines_by_file = defaultdict(set)
    for location in locations:
        lines_by_file[location.side, location.file].add(location.line)
    return "; ".join(
        f"{format_path(file)}:{_format_line_ranges(lines)}{' (old)' if side is DiffSide.OLD else ''}"
        for (side, file), lines in lines_by_file.items()
    )


def _format_line_ranges(lines: Iterable[int]) -> str:
    ranges: list[range] = []
    for line in sorted(lines):
        start = ranges.pop().start if ranges and ranges[-1].stop == line else line
        ranges.append(range(start, line + 1))
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in ranges[:_MAX_LINE_RANGES]]
    return ", ".join(texts) + (", …" if len(ranges) > _MAX_LINE_RANGES else "")


def describe_change(value_diff: ValueDiff) -> str:
    """Return "added", "removed" or "a secret changed", or "" if the two values show the change themselves."""
    if value_diff.has_old and value_diff.has_new:
        return "a secret changed" if value_diff.has_secret_change else ""
    return "added" if value_diff.has_new else "removed"


def format_example_label(card: DiffCard, example: DiffExample) -> str:
    """Return the path of `example`, with its step unless `card` affects only that step."""
    return example.path if card.affected_steps.step_count == 1 else f"{example.path} of {example.step_title}"


def iter_card_details(card: DiffCard) -> Iterator[str]:
    """Yield the lines that list the affected steps, the overriding steps and the callers of `card`."""
    affected = card.affected_steps
    if card.has_affected_list:
        if affected.workflow_count == 1 and affected.entries[0].steps:
            # The summary already names the workflow.
            yield _format_step_titles(affected.entries[0])
        else:
            with_steps = not (card.cause.failures or affected.omitted_workflow_count)
            yield from _list_workflow_lines(affected, with_steps=with_steps)
    if card.overriding_steps:
        yield f"Not reached, because the value is overridden in {_format_workflows_inline(card.overriding_steps)}"
    if card.callers:
        caller_count = format_count(card.callers.step_count, "step")
        yield f"Still called, by {caller_count} that will fail, in {_format_workflows_inline(card.callers)}"
    if card.calling_steps:
        yield f"Reached through calls: {_format_workflows_inline(card.calling_steps)}"


def _list_workflow_lines(workflows: AffectedWorkflowList, *, with_steps: bool = True) -> list[str]:
    """Return one line per workflow with its steps, or a single line of names if no steps are shown."""
    omission_lines = []
    if workflows.omitted_workflow_count:
        omission_lines.append(f"and {format_count(workflows.omitted_workflow_count, 'more workflow')}")
    if with_steps and workflows.step_count:
        return [*map(_format_workflow, workflows.entries), *omission_lines]
    names = ", ".join(quote_code(workflow.name) for workflow in workflows.entries)
    return [" ".join([names, *omission_lines])]


def _format_workflows_inline(workflows: AffectedWorkflowList) -> str:
    return " · ".join(_list_workflow_lines(workflows))


def _format_workflow(workflow: AffectedWorkflow) -> str:
    """Format the name of `workflow` with its step titles, or with its step count if none are listed."""
    name = quote_code(workflow.name)
    if workflow.steps:
        return f"{name}: {_format_step_titles(workflow)}"
    if workflow.step_count:
        return f"{name}: {format_count(workflow.step_count, 'step')}"
    return name


def _format_step_titles(workflow: AffectedWorkflow) -> str:
    titles = ", ".join(quote_code(title) for title, _ in workflow.steps)
    return f"{titles} and {workflow.omitted_step_count:,} more" if workflow.omitted_step_count else titles

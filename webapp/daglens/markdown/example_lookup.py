"""Finds the example of a page that a user means by a step's name or by a line."""

from contextlib import suppress
from dataclasses import replace

from daglens.analysis.lookup import NameLookupError, build_name_hint, find_step
from daglens.inputs.bundle import Bundle
from daglens.inputs.errors import InputError
from daglens.inputs.markdown_pages import FenceRole, parse_pages
from daglens.render.project_view import ProjectView
from daglens.resolver import limits
from daglens.resolver.problems import format_list, quote_code

from .block_problems import build_missing_file_problem
from .checking import CheckOptions, ExampleGroup
from .planning import Example, ExamplePlanner
from .widgets import ExampleView

_MAX_LISTED_LINES = 12


def find_example_view(bundle: Bundle, selector: str, line: int | None) -> ProjectView:
    """Return the view of the example that has `line` of the one page of `bundle`, or else the step `selector`.

    Raise `InputError` unless there is exactly one such example, and `LimitError` at a limit.
    """
    budget = limits.Budget()
    [page] = parse_pages(bundle, bundle.page_paths)
    examples = [
        example
        for example in ExamplePlanner(bundle, None, budget).plan_page(page)
        if example.snippet.fence.role is FenceRole.WORKFLOW and not example.snippet.options.is_project_view
        if line is None or _has_line(example, line)
    ]
    if not examples:
        raise InputError(f"{quote_code(page.path)} has no workflow example{f' at line {line}' if line else ''}.")
    if len(examples) == 1 and (missing_file := examples[0].snippet.missing_file):
        raise InputError(build_missing_file_problem(missing_file, examples[0].snippet.span).message)
    views = [
        ExampleView.from_group(ExampleGroup(context, [snippet], bundle, CheckOptions(), budget), snippet)
        for snippet, context in examples
        if not snippet.missing_file
    ]
    view = views[0] if len(views) == 1 else _select_by_step(views, selector, page.path)
    if not view.workflows:
        raise InputError(f"The example at {view.snippet.span} has no workflow. `daglens check` lists its errors.")
    if view.snippet.is_inline:
        return view.project_view
    # A step is looked up among all workflows of the project, which must not include those that the file calls.
    return ProjectView(view.project_view.bundle, replace(view.project_view.project, workflows=view.workflows))


def _has_line(example: Example, line: int) -> bool:
    """Return True if the block of `example` spans `line` of the file that has its delimiters."""
    origins = example.snippet.origins
    return origins[0].line <= line <= origins[-1].line


def _select_by_step(views: list[ExampleView], selector: str, page_path: str) -> ExampleView:
    """Return the only one of `views` that has the step `selector`. Raise `InputError` otherwise."""
    matches = []
    for view in views:
        with suppress(NameLookupError):
            if view.workflows:
                find_step(view.workflows, selector)
                matches.append(view)
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = format_list([f"--line {view.snippet.span.line}" for view in matches[:_MAX_LISTED_LINES]])
        raise InputError(f"Several examples in {quote_code(page_path)} have {quote_code(selector)}. Add {choices}.")
    keys = (step.key for view in views for workflow in view.workflows[:1] for step in workflow.walk())
    raise InputError(
        f"{quote_code(page_path)} has no step {quote_code(selector)}. {build_name_hint(selector, keys, 'steps')}"
    )

"""The problems of a code block itself: its options, its directive, and the files that it names."""

from copy import copy

from daglens.analysis.lookup import NameLookupError, find_step, find_workflow
from daglens.inputs.file_filter import WORKFLOW_SUFFIXES
from daglens.inputs.markdown_pages import BROKEN_DIRECTIVE, SKIP_DIRECTIVE, FenceRole
from daglens.inputs.page_references import is_readable_option_target
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, ProblemCollector, Severity, quote_code
from daglens.resolver.project import Project
from daglens.resolver.values import Span

from .example import ExampleSnippet, MissingFile, MissingKind

BAD_DIRECTIVE_ID = "bad-mark"
BAD_OPTION_ID = "bad-option"
NOT_READ_ID = "not-read"

_DIRECTIVES = (SKIP_DIRECTIVE, BROKEN_DIRECTIVE)


def find_usage_error(snippet: ExampleSnippet) -> Problem | None:
    """Return the error of a `daglens` block whose options are invalid, or do not fit its content."""
    fence, options = snippet.fence, snippet.options
    if fence.language != "daglens":
        return None
    if snippet.parsed_options.error:
        return _build_option_error(snippet, *snippet.parsed_options.error)
    if fence.role is FenceRole.BASE:
        hint = "Change the language to `yaml`: later examples inherit from it."
        return _build_option_error(snippet, "A base file has no graph.", hint)
    if options.is_project_view and snippet.has_text:
        message = f"A code block with `view={options.view}` must be empty."
        return _build_option_error(snippet, message, 'Name the workflows with `directory="..."`.')
    if not options.is_project_view and bool(options.file) == snippet.has_text:
        message = 'A `daglens` code block needs either a workflow inside it or `file="..."`, and not both.'
        return _build_option_error(snippet, message)
    return None


def select_workflow(snippet: ExampleSnippet, workflows: list[Workflow]) -> Workflow:
    """Return the one of the block's `workflows` that its options select. Raise `NameLookupError` if there is none."""
    if not snippet.options.workflow:
        return workflows[0]
    return find_workflow(workflows, snippet.options.workflow)


def find_selection_error(snippet: ExampleSnippet, project: Project, workflows: list[Workflow]) -> Problem | None:
    """Return the error of an option that names something that the block's `workflows` lack. It is not masked."""
    options = snippet.options
    try:
        workflow = select_workflow(snippet, workflows)
    except NameLookupError as error:
        return _build_option_error(snippet, f"Invalid option `workflow`: {error}")
    if options.step:
        named_workflow = copy(workflow)
        named_workflow.file = snippet.file_name
        try:
            find_step([named_workflow], options.step)
        except NameLookupError as error:
            return _build_option_error(snippet, f"Invalid option `step`: {error}")
    if options.whatif is not None and (message := _find_scenario_mistake(options.whatif, project, workflow)):
        return _build_option_error(snippet, f"Invalid option `whatif`: {message}")
    return None


def _find_scenario_mistake(text: str, project: Project, workflow: Workflow) -> str | None:
    from daglens.analysis.scenario_binding import bind_scenario
    from daglens.inputs.scenario_query import ScenarioQuery

    if not workflow.engine.can_simulate:
        return f"runs of {workflow.engine.title} cannot be simulated."
    scenario, messages = ScenarioQuery.parse(text).build_scenario()
    return next(iter(messages or bind_scenario(project, workflow, scenario).warnings), None)


def build_missing_file_problem(missing_file: MissingFile, span: Span) -> Problem:
    """Return the problem of the block at `span`: an error if `missing_file` is absent, and otherwise a warning."""
    if missing_file.is_absent:
        return Problem(NOT_READ_ID, Severity.ERROR, span, *_describe_absent_file(missing_file))
    name = quote_code(missing_file.name)
    message = f"{name} is not among these files, so this example is not checked."
    hint = "Use a directory that contains both the page and that file."
    if missing_file.kind is MissingKind.DIRECTORY:
        message = f"These files have no workflow in the directory {name}, so this code block is not shown."
        hint = "Set `directory` to that of the workflows, and use a directory that contains both it and the page."
    elif missing_file.kind is MissingKind.PRECEDING_INCLUDE:
        message = f"{name} is not among these files and may have this example's base, so it is not fully checked."
    return Problem(NOT_READ_ID, Severity.WARNING, span, message, hint)


def _describe_absent_file(missing_file: MissingFile) -> tuple[str, str]:
    """Return the message and the hint."""
    name = quote_code(missing_file.name)
    if missing_file.kind is MissingKind.DIRECTORY:
        return f"There is no workflow in the directory {name}.", "Set `directory` to that of the workflows."
    if missing_file.kind is MissingKind.FILE:
        if is_readable_option_target(missing_file.name):
            return f"There is no file {name} in this page's directory or above it.", ""
        if missing_file.name.lower().endswith(WORKFLOW_SUFFIXES):
            return f"{name} is not read, because it may hold secrets.", ""
        return f"{name} is not a YAML or JSON file.", ""
    if missing_file.kind is MissingKind.INCLUDE:
        return f"There is no file or section {name} to include.", ""
    return f"There is no file or section {name} to include above this example, which fails without it.", ""


def find_directive_warning(snippet: ExampleSnippet, *, is_broken: bool) -> Problem | None:
    """Return a warning if the block's directive is unknown, or says `broken` although the block loads."""
    directive = snippet.fence.directive
    if directive and directive not in _DIRECTIVES:
        # The directive is not quoted, because a comment's text is not masked.
        message = "The `daglens:` comment above this code block has an unknown directive."
        hint = ProblemCollector().suggest(directive, _DIRECTIVES, "Write `daglens: skip` or `daglens: broken`.")
        return Problem(BAD_DIRECTIVE_ID, Severity.WARNING, snippet.span, message, hint)
    if directive == BROKEN_DIRECTIVE and not is_broken:
        message = "This example is marked as broken, but it loads."
        return Problem(BAD_DIRECTIVE_ID, Severity.WARNING, snippet.span, message, "Remove the comment above it.")
    return None


def _build_option_error(snippet: ExampleSnippet, message: str, hint: str = "") -> Problem:
    return Problem(BAD_OPTION_ID, Severity.ERROR, snippet.span, message, hint)

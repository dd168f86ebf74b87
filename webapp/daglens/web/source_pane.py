"""The view models of the source pane, which shows a file, the effective YAML or the editor."""

from collections import defaultdict
from hashlib import sha256
from typing import Any, NamedTuple

from daglens.analysis.line_impact import LineImpact, find_line_impacts
from daglens.engines.registry import DEFAULT_ENGINE
from daglens.inputs.errors import InputError
from daglens.render.effective_yaml import find_step_line_ranges, render_effective_yaml
from daglens.render.highlight import HighlightToken, highlight_lines
from daglens.render.masked import MaskedProblem, mask_problems
from daglens.resolver.model import CustomType, Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import format_inline
from daglens.resolver.values import Span
from daglens.services.text_edits import decode_editable_file

from .fix_urls import build_fix_url
from .page_context import PageContext

MAX_LISTING_LINES = 1_500
_MAX_PROBLEMS_PER_FILE = 500
_MAX_PROBLEMS_PER_LINE = 3
_MAX_EXCERPT_LENGTH = 300
_MAX_INPUT_DEFAULT_LENGTH = 40


class SourcePaneListing(NamedTuple):
    """At most `MAX_LISTING_LINES` consecutive `lines` of a text, starting at the 1-based `first_line`.

    `highlighted_range` is the first and last line of the selected step in the effective YAML. It is None for a file,
    where a script highlights `GraphPage.highlighted_ranges` instead.
    """

    lines: list[list[HighlightToken]]
    first_line: int
    total_line_count: int
    problems_by_line: dict[int, list[MaskedProblem]]
    highlighted_range: tuple[int, int] | None


class StoredText(NamedTuple):
    """A file's `text` for the editor, the hash `stamp` of its bytes, and the `version` of its upload."""

    text: str
    stamp: str
    version: str


class EditorFile(NamedTuple):
    """The open file's `stored` text, or None and the `error` that prevents editing it."""

    stored: StoredText | None
    error: str = ""


class MaskedSourceLines(dict[str, list[str]]):
    """The masked lines of each file of `project`, by path. A file is masked on first access."""

    def __init__(self, project: Project, secrets: Secrets) -> None:
        self._project = project
        self._secrets = secrets

    def __missing__(self, path: str) -> list[str]:
        lines = self._secrets.mask_source_lines(self._project.sources[path])
        self[path] = lines
        return lines


def compute_content_hash(content: bytes) -> str:
    """Return a short hash of `content`, used to detect conflicting edits."""
    return sha256(content).hexdigest()[:16]


def load_editor_file(context: PageContext) -> EditorFile:
    """Return the open file as the editor needs it."""
    content = context.project_view.bundle.files[context.file or ""]
    try:
        text = decode_editable_file(content).text
    except InputError as error:
        return EditorFile(None, str(error))
    return EditorFile(StoredText(text, compute_content_hash(content), context.project_ref.version))


def build_source_listing(context: PageContext) -> SourcePaneListing:
    """Return the listing of the open file or the effective YAML, centered on the URL's `line` or the selected step."""
    if context.workflow and "effective" in context.args:
        return _build_effective_listing(context, context.workflow)
    return _build_file_listing(context)


def _build_effective_listing(context: PageContext, workflow: Workflow) -> SourcePaneListing:
    """List the effective YAML of `workflow` around the `line` argument or the highlighted step."""
    lines = render_effective_yaml(workflow, context.secrets)
    step_range = find_step_line_ranges(workflow, lines).get(context.step) if context.step else None
    step_line = step_range[0] if step_range else 1
    listing = _slice_listing(lines, center_line=context.get_int_arg("line") or step_line)
    return listing._replace(highlighted_range=step_range)


def _build_file_listing(context: PageContext) -> SourcePaneListing:
    """List the masked file with its problems, centered on the `line` argument or the selected step."""
    lines = _get_masked_lines(context, context.file or "")
    step_span = context.step.origin.span if context.step else None
    step_line = step_span.line if step_span and step_span.file == context.file else 1
    listing = _slice_listing(lines, center_line=context.get_int_arg("line") or step_line)
    return listing._replace(problems_by_line=_group_problems_by_line(context, listing.total_line_count))


def _slice_listing(lines: list[str], center_line: int) -> SourcePaneListing:
    """Return a listing of the `lines` around `center_line`, without problems or a highlighted range."""
    has_trailing_newline = len(lines) > 1 and lines[-1] == ""
    line_count = len(lines) - 1 if has_trailing_newline else len(lines)
    first_line = max(1, min(center_line - MAX_LISTING_LINES // 2, line_count - MAX_LISTING_LINES + 1))
    last_line = min(first_line + MAX_LISTING_LINES - 1, line_count)
    token_lines = list(highlight_lines(lines, first_line, last_line))
    return SourcePaneListing(token_lines, first_line, line_count, problems_by_line={}, highlighted_range=None)


def _group_problems_by_line(context: PageContext, line_count: int) -> dict[int, list[MaskedProblem]]:
    """Return the open file's problems by line number. A problem after the last line is assigned to the last line."""
    problems_by_line = defaultdict(list)
    for problem in _list_file_problems(context):
        line = problem.span.line if problem.span else 1
        problems_by_line[min(line, line_count)].append(problem)
    return {
        line: mask_problems(problems, context.secrets, max_count=_MAX_PROBLEMS_PER_LINE)
        for line, problems in problems_by_line.items()
    }


def highlight_excerpt(context: PageContext, span: Span) -> list[HighlightToken]:
    """Return the tokens of the first line of `span`, masked and truncated. Empty if the file has no such line."""
    lines = _get_masked_lines(context, span.file)
    if not 1 <= span.line <= len(lines):
        return []
    excerpt = lines[span.line - 1].strip()[:_MAX_EXCERPT_LENGTH]
    return next(highlight_lines([excerpt], 1, 1), [])


def _get_masked_lines(context: PageContext, path: str) -> list[str]:
    return context.project_view.get_or_compute(MaskedSourceLines, context.secrets)[path]


def _list_file_problems(context: PageContext) -> list[Problem]:
    """Return the first problems and lint findings in the open file, not masked."""
    path = context.file
    problems = [problem for problem in context.project_view.problems if problem.span and problem.span.file == path]
    return problems[:_MAX_PROBLEMS_PER_FILE]


def find_selected_line_impacts(context: PageContext) -> list[LineImpact]:
    """Return the steps and workflows that the URL's `line` of the open file affects."""
    line = context.get_int_arg("line")
    if not context.file or not line or "effective" in context.args:
        return []
    return find_line_impacts(context.project, context.file, line)


def build_editor_metadata(context: PageContext) -> dict[str, Any]:
    """Return the editor's diagnostics and completions for the open file, as JSON data.

    Nothing is masked: only the owner can open the editor, which shows the whole file.
    """
    workflows = [workflow for workflow in context.project.workflows if context.file in workflow.files]
    engine = workflows[0].engine if workflows else DEFAULT_ENGINE
    custom_types = {custom_type.name: custom_type for workflow in workflows for custom_type in workflow.custom_types}
    return {
        "problems": [_serialize_diagnostic(context, problem) for problem in _list_file_problems(context)],
        "vocabulary": engine.get_vocabulary()._asdict(),
        "syntax": engine.step_syntax._asdict(),
        "types": {name: _serialize_inputs(custom_type) for name, custom_type in custom_types.items()},
    }


def _serialize_diagnostic(context: PageContext, problem: Problem) -> dict[str, Any]:
    """Serialize `problem`, which must have a span, joining its message and hint without backticks."""
    assert problem.span
    return {
        "line": problem.span.line,
        "column": problem.span.column,
        "severity": problem.severity,
        "text": f"{problem.message} {problem.hint}".replace("`", ""),
        "fixUrl": build_fix_url(context, problem.code, problem.span),
    }


def _serialize_inputs(custom_type: CustomType) -> list[dict[str, Any]]:
    """Return a completion entry for each input of `custom_type`, from the input's JSON Schema."""
    entries = []
    for name, schema in custom_type.inputs.items():
        has_default = "default" in schema.fields
        entries.append(
            {
                "name": name,
                "type": schema.get("type").text,
                "about": schema.get("description").text,
                "default": format_inline(schema.get("default"), _MAX_INPUT_DEFAULT_LENGTH) if has_default else None,
            }
        )
    return entries

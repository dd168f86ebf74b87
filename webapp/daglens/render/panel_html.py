"""Render a `Panel` as HTML, for the app's pages and for widgets.

This is Python and not a template because an export renders every panel, and macro calls took most of its time. So
nothing is escaped automatically: pass all text through `escape` or `format_message`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from html import escape
from typing import Protocol

from daglens.analysis.inherited_handlers import count_own_steps
from daglens.resolver.explanation import SummaryItem, format_count
from daglens.resolver.model import Step, SubworkflowRef, Workflow
from daglens.resolver.text_format import LAYER_NAMES, escape_controls

from .link_html import (
    LinkView,
    format_location,
    format_origin,
    format_source_swap_attributes,
    format_step_link,
    format_workflow_link,
)
from .masked import MaskedProblem
from .panel import Panel, PanelGroup, PanelHeader, PanelSetting
from .panel_lines import PanelLine, PanelSegment
from .project_view import ProjectView

# Code and leading inherited rows are collapsed above these sizes.
_MAX_EXPANDED_CODE_LINES = 14
_MAX_EXPANDED_CODE_LENGTH = 2_000
_MAX_EXPANDED_INHERITED_ROWS = 6
_MAX_LISTED_NEIGHBOURS = 6
_MAX_PANEL_PROBLEMS = 20
_MAX_ROW_PROBLEMS = 5
_MAX_LISTED_CALLS = 50
#: The stylesheet has the classes `depth-0` to `depth-5`.
_MAX_INDENT_DEPTH = 5


class PanelView(LinkView, Protocol):
    """The page that a panel is on."""

    @property
    def project_view(self) -> ProjectView:
        """The project that the page shows."""


class ProblemMacro(Protocol):
    """The macro `render_problem` of `macros/common.html`."""

    def __call__(self, view: PanelView, problem: MaskedProblem, show_location: bool = True) -> str:
        """Return the HTML of `problem`."""


def format_message(message: str) -> str:
    """Return `message` as escaped HTML, with the text between backticks in `<code>` elements."""
    html = escape(escape_controls(message))
    if "`" not in message:
        return html
    parts = html.split("`")
    parts[1::2] = [f"<code>{part}</code>" for part in parts[1::2]]
    return "".join(parts)


@lru_cache(maxsize=256)
def format_key(key: str) -> str:
    """Return `key` as escaped HTML that can wrap after each dot and underscore."""
    return escape(key).replace(".", ".<wbr>").replace("_", "_<wbr>")


def render_group(
    group: PanelGroup, collapse_inherited: bool, render_rows: Callable[[Sequence[PanelSetting]], str]
) -> str:
    """Return the heading and rows of `group`. With `collapse_inherited`, many leading inherited rows are collapsed."""
    settings = group.settings
    html = _render_group_heading(group.title, group.note)
    list_tag = '<dl class="long-keys">' if group.has_long_keys else "<dl>"
    if collapse_inherited and (collapsed_count := group.leading_inherited_count) > _MAX_EXPANDED_INHERITED_ROWS:
        summary = format_count(collapsed_count, "inherited entry", "inherited entries")
        rows = render_rows(settings[:collapsed_count])
        html += f'<details class="inherited"><summary>{summary}</summary>{list_tag}{rows}</dl></details>'
        settings = settings[collapsed_count:]
    if settings:
        html += f"{list_tag}{render_rows(settings)}</dl>"
    if group.is_truncated:
        html += _render_note("More settings are omitted. Filter to find them, or read the effective YAML.")
    return html


@lru_cache(maxsize=256)
def _render_group_heading(title: str, note: str) -> str:
    note_html = f" <span>· {escape(note)}</span>" if note else ""
    return f'\n<h3 class="caption">{escape(title)}{note_html}</h3>\n'


def _render_note(note: str) -> str:
    return f'\n<p class="setting-note">{format_message(note)}</p>'


def _render_summary_item(item: SummaryItem) -> str:
    detail = f" <span>{format_message(item.detail)}</span>" if item.detail else ""
    return f"<div><dt>{escape(item.label)}</dt><dd><b>{format_message(item.text)}</b>{detail}</dd></div>\n"


class PanelHtmlRenderer:
    """Renders the parts of panels for `view`. `render_control(view, line)` returns a control to add to a value."""

    def __init__(
        self,
        view: PanelView,
        render_problem: ProblemMacro,
        render_control: Callable[[PanelView, PanelLine], str] | None = None,
    ) -> None:
        self._view = view
        self._render_problem = render_problem
        self._render_control = render_control
        self._render_summary_item = lru_cache(maxsize=64)(_render_summary_item)
        self._format_step_link = cache(partial(format_step_link, view))

    def render_summary(
        self, workflow: Workflow, step: Step | None, panel: Panel, neighbours: Mapping[str, Sequence[Step]]
    ) -> str:
        """Return the header, problems and summary of `step`, or of `workflow` if `step` is None.

        `neighbours` maps "After" and "Before" to steps.
        """
        title = escape_controls(step.title) if step else workflow.name
        subtitles = self._iter_subtitles(workflow, step, panel.step_header, neighbours)
        header = "".join([f'\n<p class="subtitle">{subtitle}</p>' for subtitle in subtitles])
        problems = ""
        for problem in panel.problems[:_MAX_PANEL_PROBLEMS]:
            problems = f"{problems}{self._render_problem(self._view, problem)}"
        items = "".join(map(self._render_summary_item, panel.summary_items))
        return (
            f'<header><h2 id="panel-title">{escape(title)}</h2>{header}</header>\n'
            f'{problems}<dl class="summary-list">{items}</dl>'
        )

    def _iter_subtitles(
        self,
        workflow: Workflow,
        step: Step | None,
        header: PanelHeader | None,
        neighbours: Mapping[str, Sequence[Step]],
    ) -> Iterator[str]:
        """Yield what the step or workflow is and where it is written, then its calls or callers, then `neighbours`."""
        view = self._view
        origin = (step or workflow).origin
        location = format_location(view, origin.span) if origin.span else escape(origin.note)
        if step and header:
            yield f"{self._describe_executor(step, header)} · {location}"
            if header.calls:
                yield f"{'Calls' if step.child else 'Offers as tools:'} {self._format_calls(header.calls)}"
        else:
            yield f"The workflow's own settings · {format_count(count_own_steps(workflow), 'step')} · {location}"
            if callers := view.project_view.callers.get(workflow.id):
                yield f"Called by {', '.join(format_workflow_link(view, caller.id, caller.name) for caller in callers)}"
        phrases = [
            f"{name.lower()} {self._format_steps(workflow, steps)}" for name, steps in neighbours.items() if steps
        ]
        if text := " · ".join(phrases):
            yield text[0].upper() + text[1:]

    def _describe_executor(self, step: Step, header: PanelHeader) -> str:
        """Return the chain of custom types that leads to the executor of `step`, and its name if it has a label."""
        html = ""
        for name, definition, _ in step.expansions:
            location = f" ({format_location(self._view, definition.span)})" if definition.span else ""
            html += f"<b>{escape(name)}</b>{location} → "
        html += escape(escape_controls(header.executor_name))
        if header.name:
            html += f" · <code>{escape(escape_controls(header.name))}</code>"
        return f"{html} · disabled" if step.is_disabled else html

    def _format_calls(self, calls: list[SubworkflowRef]) -> str:
        """Return the first of `calls`, each with its note, and the number of the others."""
        listed_calls = calls[:_MAX_LISTED_CALLS]
        parts = []
        for number, call in enumerate(listed_calls, 1):
            if call.workflow:
                name = format_workflow_link(self._view, call.workflow, call.name)
            else:
                name = f"<code>{escape(escape_controls(call.name))}</code>"
            separator = "." if call.note or number == len(listed_calls) else ","
            parts.append(f"{name}{separator} {format_message(call.note)}".rstrip())
        if len(calls) > len(listed_calls):
            parts.append(f"And {len(calls) - len(listed_calls)} more.")
        return " ".join(parts)

    def _format_steps(self, workflow: Workflow, steps: Sequence[Step]) -> str:
        html = ", ".join([self._format_step_link(workflow, step) for step in steps[:_MAX_LISTED_NEIGHBOURS]])
        if len(steps) > _MAX_LISTED_NEIGHBOURS:
            html += f" and {len(steps) - _MAX_LISTED_NEIGHBOURS} more"
        return html

    def render_groups(
        self, panel: Panel, collapse_inherited: bool, render_suffix: Callable[[PanelSetting], str]
    ) -> str:
        """Return all groups of `panel`. `render_suffix` returns HTML to append to the row of a setting."""

        def render_rows(settings: Sequence[PanelSetting]) -> str:
            return "".join([self.render_row(setting, render_suffix(setting)) for setting in settings])

        return "".join([render_group(group, collapse_inherited, render_rows) for group in panel.groups])

    def render_row(self, setting: PanelSetting, suffix_html: str = "") -> str:
        """Return the row of `setting`, which is one element."""
        html = ""
        for line in setting.lines:
            html += self._render_line(line, setting.is_line_ineffective(line))
        if setting.omitted_line_count:
            omitted_lines = format_count(setting.omitted_line_count, "more line")
            html += _render_note(f"And {omitted_lines}. The effective YAML has them all.")
        if setting.note:
            html += _render_note(setting.note)
        for problem in setting.problems[:_MAX_ROW_PROBLEMS]:
            html = f"{html}{self._render_problem(self._view, problem, show_location=False)}"
        flags = (
            f"{' data-built-in' if setting.is_built_in else ''}{' data-overriding' if setting.is_overriding else ''}"
        )
        key = format_key(setting.key)
        return f'<div class="setting {setting.state}"{flags}><dt>{key}</dt>\n<dd>{html}{suffix_html}</dd></div>\n'

    def _render_line(self, line: PanelLine, is_ineffective: bool) -> str:
        """Return the value of `line`, then its control, its origin, its code block and its notes."""
        text = "".join(map(self._render_segment, line.segments))
        classes = f"line depth-{min(line.depth, _MAX_INDENT_DEPTH)}"
        if is_ineffective:
            classes += " strikethrough"
        trailer = ""
        if line.is_code:
            classes += " has-code"
            trailer = _render_code_block(line, text)
        if line.origin_note:
            trailer += _render_note(line.origin_sentence)
        if line.rule:
            trailer += _render_note(line.rule)
        focus_attribute = control = ""
        if self._render_control and line.value_span:
            focus_attribute, control = ' tabindex="-1"', self._render_control(self._view, line)
        origin = format_origin(self._view, line.origin) if line.origin else ""
        return (
            f'<div class="{classes}"{focus_attribute}><span class="value">{_render_value(line, text, is_ineffective)}'
            f'</span> {control}<span class="origin">{origin}</span>{trailer}</div>\n'
        )

    def _render_segment(self, segment: PanelSegment) -> str:
        """Return `segment`, highlighted if it is a template's input, and linked to its definition if it has one."""
        text, input_origin, reference = segment
        html = escape(text)
        if reference and reference.target and (span := reference.target.span):
            url = self._view.build_source_url(span)
            link = f' href="{escape(url)}"{format_source_swap_attributes(self._view)}' if url else ""
            title = f"Substituted at run time. Defined at {escape(str(span))}"
            html = f'<a class="reference"{link} title="{title}">{html}</a>'
        elif reference:
            html = f'<span class="reference" title="Substituted at run time">{html}</span>'
        if input_origin:
            source = f"{LAYER_NAMES[input_origin.layer]} {input_origin.span or ''}".rstrip()
            html = f'<mark class="{input_origin.layer}" title="From {escape(source)}">{html}</mark>'
        return html


def _render_value(line: PanelLine, text_html: str, is_ineffective: bool) -> str:
    """Return the label of `line`, `text_html` unless that goes in a code block, and the annotation."""
    html = f"<i>{escape(line.label)}</i>" if line.label else ""
    if not line.is_code:
        html += text_html
    if line.label or not line.is_code:
        html = f"<s>{html}</s>" if is_ineffective else f"<code>{html}</code>"
    if is_ineffective:
        html += '<span class="visually-hidden"> (does not apply)</span>'
    return f"{html} <small>{format_message(line.annotation)}</small>" if line.annotation else html


def _render_code_block(line: PanelLine, text_html: str) -> str:
    """Return `text_html`, the value of `line`, as a code block that starts collapsed if it is long."""
    text = line.text
    line_count = text.count("\n") + 1
    if line_count <= _MAX_EXPANDED_CODE_LINES and len(text) <= _MAX_EXPANDED_CODE_LENGTH:
        return f'\n<div class="code"><pre>{text_html}</pre></div>'
    label = f"Show all {line_count} lines" if line_count > 1 else "Show all"
    return (
        f'\n<div class="code collapsible"><pre>{text_html}</pre><label><input class="visually-hidden" type="checkbox">'
        f"<span>{label}</span><span>Show less</span></label></div>"
    )

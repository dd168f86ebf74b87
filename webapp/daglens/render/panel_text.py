"""Render a panel as text for a terminal of any width. No information depends on colour alone."""

from collections.abc import Iterable, Iterator
from io import StringIO

from rich.console import Console
from rich.text import Text

from daglens.analysis.inherited_handlers import count_own_steps
from daglens.resolver.explanation import SummaryItem, format_count
from daglens.resolver.model import Step, Workflow
from daglens.resolver.text_format import LAYER_NAMES, SEVERITY_ICONS, escape_controls
from daglens.resolver.topology import build_child_map, build_parent_map
from daglens.resolver.values import Layer, Origin

from .masked import MaskedProblem
from .panel import Panel, PanelGroup, PanelHeader, PanelSetting
from .panel_lines import PanelLine, join_notes

_LAYER_STYLES = {
    Layer.BUILT_IN: "dim",
    Layer.BASE: "cyan",
    Layer.DEFAULTS: "bright_blue",
    Layer.TEMPLATE: "magenta",
    Layer.CALL_SITE: "yellow",
    Layer.WORKFLOW: "bright_magenta",
    Layer.ENGINE: "green",
}
_SEVERITY_STYLES = {"error": "red", "warning": "yellow", "info": "cyan"}

# Widths are in terminal cells.
#: A longer key gets a line of its own.
_MAX_KEY_WIDTH = 20
_MIN_VALUE_WIDTH = 24
#: In a narrower terminal, every key and summary label gets a line of its own.
_MIN_WIDTH_FOR_KEY_COLUMN = 60
_LAYER_COLUMN_WIDTH = 10
_COLUMN_GAP = 2
_INDENT_WIDTH = 2

_MAX_LISTED_NEIGHBOURS = 6
_INEFFECTIVE_MARKER = "✗ "
_CODE_MARKER = "│ "


def render_panel_text(panel: Panel, workflow: Workflow, step: Step | None, width: int) -> str:
    """Return `panel`, which explains `step` or else `workflow`, wrapped to `width` cells.

    The result contains ANSI colour codes, which `click.echo` strips if the output is not a terminal.
    """
    settings = [setting for group in panel.groups for setting in group.settings]
    key_width = _compute_key_column_width(settings, width)
    value_width = _compute_value_column_width(settings, width - key_width)
    console = Console(file=StringIO(), width=width, force_terminal=True, color_system="standard")
    formatter = _PanelFormatter(console, width, key_width, value_width)
    blocks = [
        [line for text in _format_header(workflow, step, panel.step_header) for line in formatter.wrap_text(text)],
        [line for problem in panel.problems for line in formatter.format_problem(problem, indent=0)],
        list(formatter.format_summary(panel.summary_items)),
        *(list(formatter.format_group(group)) for group in panel.groups),
    ]
    with console.capture() as capture:
        console.print(Text("\n\n").join(Text("\n").join(block) for block in blocks if block), soft_wrap=True)
    return capture.get().rstrip("\n")


def _compute_key_column_width(settings: list[PanelSetting], terminal_width: int) -> int:
    """Return the width of the key column including its gap, which is also the indent of values."""
    if terminal_width < _MIN_WIDTH_FOR_KEY_COLUMN:
        return _INDENT_WIDTH
    key_lengths = [len(setting.key) for setting in settings if len(setting.key) <= _MAX_KEY_WIDTH]
    return max(key_lengths, default=0) + _COLUMN_GAP


def _compute_value_column_width(settings: list[PanelSetting], available_width: int) -> int | None:
    """Return the width of the value column, or None if `available_width` cannot fit an origin column beside it."""
    lines = [line for setting in settings for line in setting.lines]
    origin_width = max((_format_origin(line.origin).cell_len for line in lines if line.origin), default=0)
    max_value_width = available_width - origin_width - _COLUMN_GAP
    if max_value_width < _MIN_VALUE_WIDTH:
        return None
    value_widths = [_format_value_cell(line, is_ineffective=True).cell_len for line in lines if not line.is_code]
    return min(max_value_width, max([_MIN_VALUE_WIDTH, *value_widths]))


class _PanelFormatter:
    """Formats a panel's parts as lines in three columns: key, value and origin.

    If `value_width` is None, each origin is on a line below its value.
    """

    def __init__(self, console: Console, terminal_width: int, key_width: int, value_width: int | None) -> None:
        self._console = console
        self._terminal_width = terminal_width
        self._key_width = key_width
        self._value_width = value_width

    def wrap_text(
        self, text: Text, indent: int = 0, prefix: Text | None = None, max_width: int | None = None
    ) -> Iterator[Text]:
        """Yield `text` wrapped to `max_width`, or to the terminal, with `prefix` in the first line's `indent`."""
        if max_width is None:
            max_width = max(self._terminal_width - indent, 1)
        margin = prefix or Text()
        for wrapped_line in text.wrap(self._console, max_width, overflow="fold"):
            line = Text.assemble(_pad_to_width(margin, indent), wrapped_line)
            line.rstrip()
            yield line
            margin = Text()

    def format_summary(self, items: list[SummaryItem]) -> Iterator[Text]:
        label_width = max((len(item.label) for item in items), default=0) + _COLUMN_GAP
        for item in items:
            detail = f" · {escape_controls(item.detail)}" if item.detail else ""
            text = Text.assemble((escape_controls(item.text), "bold"), (detail, "dim"))
            if self._terminal_width < _MIN_WIDTH_FOR_KEY_COLUMN:
                yield from self.wrap_text(Text(item.label))
                yield from self.wrap_text(text, _INDENT_WIDTH)
            else:
                yield from self.wrap_text(text, label_width, prefix=Text(item.label))

    def format_group(self, group: PanelGroup) -> Iterator[Text]:
        note = f" · {escape_controls(group.note)}" if group.note else ""
        yield from self.wrap_text(Text.assemble((escape_controls(group.title).upper(), "bold"), (note, "dim")))
        for setting in group.settings:
            yield from self._format_setting(setting)
        if group.is_truncated:
            yield from self.wrap_text(Text("More settings are omitted. Name a field, or use `daglens resolve`.", "dim"))

    def format_problem(self, problem: MaskedProblem, indent: int) -> Iterator[Text]:
        style = _SEVERITY_STYLES[problem.severity]
        hint = f" {escape_controls(problem.masked_hint)}" if problem.masked_hint else ""
        location = escape_controls(f" {problem.span or ''} [{problem.code}]")
        text = Text.assemble((escape_controls(problem.masked_message), style), hint, (location, "dim"))
        icon = Text(" " * indent + SEVERITY_ICONS[problem.severity], style)
        return self.wrap_text(text, indent + _INDENT_WIDTH, prefix=icon)

    def _format_setting(self, setting: PanelSetting) -> Iterator[Text]:
        """Yield the lines, note and problems of `setting`; a key too wide for its column gets its own line."""
        key = Text(setting.key)
        if key and key.cell_len + _COLUMN_GAP > self._key_width:
            yield from self.wrap_text(key)
            key = Text()
        for line in setting.lines:
            yield from self._format_line(line, key, is_ineffective=setting.is_line_ineffective(line))
            key = Text()
        if setting.omitted_line_count:
            omitted_lines = format_count(setting.omitted_line_count, "more line")
            yield from self._format_note(f"And {omitted_lines}. `daglens resolve` has them all.")
        yield from self._format_note(setting.note)
        for problem in setting.problems:
            yield from self.format_problem(problem, self._key_width)

    def _format_line(self, line: PanelLine, key: Text, *, is_ineffective: bool) -> Iterator[Text]:
        """Yield the terminal lines of `line`: its value after `key`, which may be empty, its code and its notes."""
        value = _format_value_cell(line, is_ineffective=is_ineffective)
        if self._value_width is not None:
            wrapped_lines = list(self.wrap_text(value, self._key_width, prefix=key, max_width=self._value_width))
            if line.origin:
                origin_column = self._key_width + self._value_width + _COLUMN_GAP
                padded_line = _pad_to_width(wrapped_lines[0], origin_column)
                wrapped_lines[0] = Text.assemble(padded_line, _format_origin(line.origin))
            yield from wrapped_lines
        elif value or key:
            yield from self.wrap_text(value, self._key_width, prefix=key)
        if line.is_code:
            yield from self._format_code(line, is_ineffective=is_ineffective)
        if line.origin and self._value_width is None:
            arrow = Text(" " * self._key_width + "←", "dim")
            yield from self.wrap_text(_format_origin(line.origin), self._key_width + _INDENT_WIDTH, prefix=arrow)
        yield from self._format_note(line.origin_sentence)
        yield from self._format_note(line.rule)

    def _format_code(self, line: PanelLine, *, is_ineffective: bool) -> Iterator[Text]:
        """Yield the value of `line` as a block that extends to the right edge, with a marker on each line."""
        marker = _INEFFECTIVE_MARKER if is_ineffective else _CODE_MARKER
        max_width = max(self._terminal_width - self._key_width - len(marker), 1)
        for code_line in _format_segments(line, is_ineffective=is_ineffective).split("\n", allow_blank=True):
            for wrapped_line in self.wrap_text(code_line, max_width=max_width):
                yield Text.assemble(" " * self._key_width, (marker, "dim"), wrapped_line)

    def _format_note(self, note: str) -> Iterator[Text]:
        """Yield `note` in the value column, or nothing if it is empty."""
        if note:
            yield from self.wrap_text(Text(escape_controls(note), "dim italic"), self._key_width)


def _pad_to_width(text: Text, width: int) -> Text:
    return Text.assemble(text, " " * (width - text.cell_len))


def _format_origin(origin: Origin) -> Text:
    layer_name = Text(LAYER_NAMES[origin.layer], _LAYER_STYLES[origin.layer])
    if origin.span is None:
        return layer_name
    return Text.assemble(_pad_to_width(layer_name, _LAYER_COLUMN_WIDTH), (escape_controls(str(origin.span)), "dim"))


def _format_segments(line: PanelLine, *, is_ineffective: bool) -> Text:
    """Return the value of `line`, with template inputs in their layer's colour and run-time references underlined."""
    text = Text(style="dim strike" if is_ineffective else "", tab_size=4)
    for segment in line.segments:
        styles = []
        if segment.input_origin:
            styles.append(_LAYER_STYLES[segment.input_origin.layer])
        if segment.reference:
            styles.append("underline")
        text.append(segment.text, " ".join(styles))
    return text


def _format_value_cell(line: PanelLine, *, is_ineffective: bool) -> Text:
    """Return the value column of `line`: its label, its value unless that is a code block, and its annotation."""
    value = "" if line.is_code else _format_segments(line, is_ineffective=is_ineffective)
    content = Text.assemble((line.label, "dim"), value)
    marker = _INEFFECTIVE_MARKER if is_ineffective and content else ""
    annotation = escape_controls(line.annotation)
    if content and annotation:
        annotation = f"  {annotation}"
    return Text.assemble((marker, "dim"), " " * (_INDENT_WIDTH * line.depth), content, (annotation, "dim"))


def _format_header(workflow: Workflow, step: Step | None, step_header: PanelHeader | None) -> Iterator[Text]:
    """Yield the unwrapped title and subtitles of the panel."""
    source = _describe_source(workflow, (step or workflow).origin)
    if step is None or step_header is None:
        subtitles = [f"The workflow's own settings · {format_count(count_own_steps(workflow), 'step')}", source]
    else:
        subtitles = [_describe_executor(step, step_header), source, _describe_neighbours(workflow, step)]
        if step_header.calls:
            subtitles.append(f"Calls {', '.join(call.name for call in step_header.calls)}")
    yield Text(escape_controls(step.title if step else workflow.name), "bold")
    for subtitle in subtitles:
        if subtitle:
            yield Text(escape_controls(subtitle), "dim")


def _describe_source(workflow: Workflow, origin: Origin) -> str:
    """Return the location of `origin`, and the engine and base files of `workflow`."""
    parts = [str(origin.span or origin.note), workflow.engine.title]
    if workflow.engine.has_base_files:
        parts.append(f"inherits from {' + '.join(workflow.bases)}" if workflow.bases else "no base file")
    return " · ".join(parts)


def _describe_executor(step: Step, step_header: PanelHeader) -> str:
    """Return the chain of custom types that leads to the executor of `step`."""
    custom_types = [f"{expansion.name} ({expansion.definition.span})" for expansion in step.expansions]
    description = " → ".join([*custom_types, step_header.executor_name])
    return f"{description} · disabled" if step.is_disabled else description


def _describe_neighbours(workflow: Workflow, step: Step) -> str:
    """Return text such as "After a, b · before c", or "" if `step` has no edges."""
    parents = build_parent_map(workflow.edges).get(step)
    children = build_child_map(workflow.edges).get(step)
    description = join_notes(
        f"after {_format_step_titles(parents)}" if parents else "",
        f"before {_format_step_titles(children)}" if children else "",
    )
    return description[:1].upper() + description[1:]


def _format_step_titles(steps: Iterable[Step]) -> str:
    """Return the titles of the first distinct `steps`, and the number of the others."""
    titles = [step.title for step in dict.fromkeys(steps)]
    text = ", ".join(titles[:_MAX_LISTED_NEIGHBOURS])
    if len(titles) > _MAX_LISTED_NEIGHBOURS:
        text += f" and {len(titles) - _MAX_LISTED_NEIGHBOURS:,} more"
    return text

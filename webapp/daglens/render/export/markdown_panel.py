"""Render a panel as Markdown: its summary, a table of values and origins, then its multi-line values as code blocks."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache

from daglens.resolver.explanation import SummaryItem, format_count
from daglens.resolver.text_format import LAYER_NAMES
from daglens.resolver.values import Origin

from ..markdown_text import format_code_block, format_inline_code, format_message, format_table
from ..masked import MaskedProblem
from ..panel import Panel, PanelSetting
from ..panel_lines import PanelLine, join_notes

#: The cells under the headings "Setting", "Value" and "From".
_TableRow = tuple[str, str, str]

_TRUNCATION_ROW = ("", "More settings are omitted. The effective YAML has them all.", "")
#: Most notes are one of a few sentences.
_format_note = lru_cache(maxsize=256)(format_message)
_format_key = lru_cache(maxsize=256)(format_inline_code)


def format_problem_list(problems: Iterable[MaskedProblem]) -> str:
    """Return `problems` as a bulleted list, or "" if there are none."""
    return "\n".join(map(_format_problem_item, problems))


class PanelMarkdownRenderer:
    """Renders panels, without `omitted_problems`, which another page lists."""

    def __init__(self, omitted_problems: Collection[MaskedProblem] = ()) -> None:
        self._omitted_problems = omitted_problems
        self._format_summary_item = cache(_format_summary_item)
        self._format_group_heading = cache(_format_group_heading)

    def iter_blocks(self, panel: Panel, inherited_text: str = "") -> Iterator[str]:
        """Yield the Markdown blocks of `panel`. The first, with the summary and the problems, may be empty.

        `inherited_text` is Markdown that names the settings of the panel that a shared section shows.
        """
        problems = list(panel.problems)
        rows: list[_TableRow] = []
        code_blocks: list[str] = []
        for group in panel.groups:
            rows.append(self._format_group_heading(group.title, group.note))
            for setting in group.settings:
                problems += setting.problems
                _add_setting(setting, rows, code_blocks)
            if group.is_truncated:
                rows.append(_TRUNCATION_ROW)
        list_items = list(map(self._format_summary_item, panel.summary_items))
        if inherited_text:
            list_items.append(f"- **Inherits:** {inherited_text}")
        list_items += [_format_problem_item(problem) for problem in problems if problem not in self._omitted_problems]
        yield "\n".join(list_items)
        if rows:
            yield format_table(("Setting", "Value", "From"), rows)
        yield from code_blocks


def _format_problem_item(problem: MaskedProblem) -> str:
    text = " ".join(format_message(part) for part in (problem.masked_message, problem.masked_hint) if part)
    location = f" at {format_inline_code(str(problem.span))}" if problem.span else ""
    return f"- **{problem.severity.capitalize()}**{location}: {text}"


def _format_summary_item(item: SummaryItem) -> str:
    return f"- **{item.label}:** {format_message(join_notes(item.text, item.detail))}"


def _format_group_heading(title: str, note: str) -> _TableRow:
    note_cell = f"*{format_message(note)}*" if note else ""
    return f"**{format_message(title)}**", note_cell, ""


def _add_setting(setting: PanelSetting, rows: list[_TableRow], code_blocks: list[str]) -> None:
    """Append to `rows` a row for each line of `setting`. The first has its key, and the last its notes.

    A table cell cannot contain a multi-line value, so that is appended to `code_blocks`, after a caption.
    """
    key_cell = _format_key(setting.key)
    last_index = len(setting.lines) - 1
    for index, line in enumerate(setting.lines):
        text = line.value_text
        if "\n" in text:
            value_cell = f"{format_inline_code(line.label.rstrip())} (below)".strip()
            code_blocks += _format_caption(setting, line), format_code_block(text)
        else:
            value_cell = format_inline_code((line.label + text).rstrip())
        if setting.is_line_ineffective(line):
            value_cell = f"<del>{value_cell}</del>"
        setting_note = _get_setting_note(setting) if index == last_index else ""
        if line.annotation or line.origin_note or line.rule or setting_note:
            note = join_notes(line.annotation, line.origin_note, line.rule, setting_note)
            value_cell += f" <small>{_format_note(note)}</small>"
        rows.append((key_cell, "&emsp;" * line.depth + value_cell, format_origin(line.origin) if line.origin else ""))
        key_cell = ""


def _get_setting_note(setting: PanelSetting) -> str:
    if not setting.omitted_line_count:
        return setting.note
    return join_notes(setting.note, f"And {format_count(setting.omitted_line_count, 'more line')}.")


def _format_caption(setting: PanelSetting, line: PanelLine) -> str:
    """Return the caption of the code block that has the value of `line`."""
    caption = format_inline_code(f"{setting.key} {line.label}".strip(" :-"))
    if line.origin:
        caption += f", from {format_origin(line.origin)}"
    if setting.is_line_ineffective(line):
        caption += ", which does not apply"
    return f"{caption}:"


def format_origin(origin: Origin) -> str:
    """Return the layer of `origin`, and its location if it has one."""
    layer_name = LAYER_NAMES[origin.layer]
    return f"{layer_name} {format_inline_code(str(origin.span))}" if origin.span else layer_name

"""Parses the options of a `daglens` code block, for every frontend."""

import re
from typing import NamedTuple

from daglens.engines.registry import ENGINES
from daglens.inputs.markdown_pages import split_info_string
from daglens.resolver.problems import ProblemCollector, format_list, quote_code

_WORD = re.compile(r"[^\s{},]+")
#: The title of a tab in a VitePress `code-group`.
_TAB_TITLE = re.compile(r"\[[^\[\]]*\]")
MAP_VIEW = "map"
SCHEDULE_VIEW = "schedule"

_GRAPH_VIEW = "graph"
_ALLOWED_VALUES = {
    "direction": ("down", "across"),
    "engine": tuple(ENGINES),
    "view": (_GRAPH_VIEW, MAP_VIEW, SCHEDULE_VIEW),
}
#: The options that only a workflow's graph has.
_GRAPH_OPTIONS = ("file", "step", "direction", "whatif")


class ExampleOptions(NamedTuple):
    """The options of a `daglens` code block. The field names are the option names, and None means unset."""

    file: str | None = None
    #: An empty string disables the base file.
    base: str | None = None
    #: An empty string selects the workflow's settings instead of a step.
    step: str | None = None
    direction: str | None = None
    engine: str | None = None
    workflow: str | None = None
    title: str = ""
    #: A scenario in the syntax of `ScenarioQuery`, such as `load=fail,code:load=3`.
    whatif: str | None = None
    view: str | None = None
    #: The workflows of a map or a schedule. By default, the page's directory.
    directory: str | None = None

    @property
    def is_project_view(self) -> bool:
        """True if the block shows the map or the schedule of a directory instead of one workflow."""
        return self.view in (MAP_VIEW, SCHEDULE_VIEW)

    @property
    def uses_base_blocks(self) -> bool:
        """True if the page's base code blocks apply. A file on disk keeps the base files that it really has."""
        return not (self.file or self.is_project_view) and self.base is None

    @property
    def is_horizontal(self) -> bool:
        """True if the graph is laid out from left to right."""
        return self.direction == "across"


class ParsedOptions(NamedTuple):
    """The usable `options` of a code block, and the message and the hint of its first mistake, if it has one."""

    options: ExampleOptions
    error: tuple[str, str] | None


def parse_example_options(raw_options: str) -> ParsedOptions:
    """Parse `raw_options`, the info string after the language. An invalid option is left unset."""
    attributes, remaining_text = split_info_string(raw_options)
    names = ExampleOptions._fields
    values = {name.lower(): value for name, value in attributes if name.lower() in names}
    usage = f'The options are {format_list(names, "and")}, each written as `step="load"`.'
    errors = [
        (_describe_unknown_option(name), ProblemCollector().suggest(name, names, usage))
        for name, _ in attributes
        if name not in names
    ]
    errors += [(_describe_unknown_option(word), usage) for word in _WORD.findall(_TAB_TITLE.sub("", remaining_text))]
    for name, allowed_values in _ALLOWED_VALUES.items():
        if name in values and values[name] not in allowed_values:
            errors.append((f"{quote_code(name)} must be {format_list(allowed_values)}.", ""))
            del values[name]
    options = ExampleOptions(**values)
    return ParsedOptions(options, errors[0] if errors else _find_conflict(options))


def _describe_unknown_option(text: str) -> str:
    return f"{quote_code(text)} is not an option of a `daglens` code block."


def _find_conflict(options: ExampleOptions) -> tuple[str, str] | None:
    """Return the message and the hint for an option that does not apply to the block's view."""
    if not options.is_project_view:
        message = "`directory` does not apply to the graph of one workflow."
        return None if options.directory is None else (message, "Add `view=map` or `view=schedule`, or use `file`.")
    for name in _GRAPH_OPTIONS:
        if getattr(options, name) is not None:
            hint = 'Name the workflows with `directory="..."`.' if name == "file" else "Remove it."
            return f"{quote_code(name)} does not apply to `view={options.view}`.", hint
    return None
